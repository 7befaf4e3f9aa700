//! Adds a message's content to the conversation, in either dialect.

use super::{Draft, content, conversation::CallResult};
use crate::{
    client::openai::{replay, tools::arguments},
    failure::Result,
    json::{Node, Text},
    messages::{Block, Body},
};
use std::borrow::Cow;

impl<'a> Draft<'a, '_> {
    /// Adds what the user says, and the results among it in Anthropic's form.
    pub fn user_says(&mut self, mut blocks: Vec<Block<'a>>) -> Result<()> {
        for block in blocks.extract_if(.., |block| matches!(block.body, Body::Sent(_))) {
            let Body::Sent(result) = block.body else { continue };
            let id = result.need("tool_use_id")?.string()?;
            let mut content = content::blocks(result.get("content"), &mut self.dropped)?;
            content.last_mut().into_iter().for_each(|last| last.cache = block.cache.clone().or(last.cache.take()));
            let is_error = result.get("is_error").map_or(Ok(false), Node::flag)?;
            self.conversation.result(id, content, if is_error { CallResult::Error } else { CallResult::Success });
        }
        self.conversation.user(blocks);
        Ok(())
    }

    /// Adds an assistant's text, and the calls among it in Anthropic's form. The upstream takes nothing else from it.
    pub fn assistant_says(&mut self, content: Option<Node<'a>>, speaker: Option<Node<'a>>) -> Result<()> {
        let Some(content) = content else { return Ok(()) };
        let mut blocks = content::parts(Some(content), &mut self.dropped)?;
        name_speaker(&mut blocks, speaker);
        for block in blocks {
            match block.body {
                Body::Text(_) => self.conversation.assistant(block),
                Body::Sent(call) if call.kind() == "tool_use" => {
                    let (name, form) = self.tools.called(call)?;
                    let input = arguments::function_input(call.get("input"), form)?;
                    self.conversation.call(id(call.get("id"))?, name, input);
                }
                _ => return Err(content.invalid("an assistant message can hold only text and calls.")),
            }
        }
        Ok(())
    }

    /// Adds thinking of which the client has kept only the words, if the model wants it even so. False if it does not.
    pub fn assistant_thinks(&mut self, words: &Text) -> bool {
        let is_wanted = self.model.needs_thinking && !words.is_blank();
        if is_wanted {
            self.conversation.sealed(replay::unsigned(words));
        }
        is_wanted
    }
}

/// Puts a message's `name` ahead of its content, as the upstream has no place for it.
pub fn name_speaker(blocks: &mut Vec<Block>, name: Option<Node>) {
    let Some(name) = name.and_then(Node::as_text).filter(|name| !name.is_blank()) else { return };
    match blocks.first_mut().map(|first| &mut first.body) {
        Some(Body::Text(text)) => *text = Text::joined(&[&name, &Text::escaped(": "), text]),
        Some(Body::Sent(_)) | None => {}
        Some(_) => blocks.insert(0, Body::Text(Text::joined(&[&name, &Text::escaped(":")])).into()),
    }
}

/// Calls and results that lack ids pair up in order.
pub fn id(id: Option<Node<'_>>) -> Result<Cow<'_, str>> {
    id.map_or(Ok("".into()), Node::string)
}
