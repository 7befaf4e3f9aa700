//! Reads the items of `input` into the conversation.

use crate::{
    client::openai::{Draft, replay, request::content, tools::arguments},
    failure::{Failure, Result},
    json::Node,
};

pub fn read<'a>(draft: &mut Draft<'a, '_>, input: Node<'a>) -> Result<()> {
    if input.is_string() {
        draft.conversation.user(content::blocks(Some(input), &mut draft.dropped)?);
        return Ok(());
    }
    // A reference to stored text is a small loss only if the text led up to a call.
    let mut stored_text = None;
    for item in input.items().map_err(|_| input.expected("a string or an array of items"))? {
        match (read_item(draft, item)?, stored_text) {
            (Place::StoredText, _) => stored_text = stored_text.or(Some(item)),
            (Place::Call, _) => stored_text = None,
            (Place::EndsTurn, Some(reference)) => return Err(unreadable(reference)),
            (Place::EndsTurn | Place::WithinTurn, _) => {}
        }
    }
    stored_text.map_or(Ok(()), |reference| Err(unreadable(reference)))
}

/// An item's place in the assistant's turn.
enum Place {
    StoredText,
    Call,
    WithinTurn,
    EndsTurn,
}

fn read_item<'a>(draft: &mut Draft<'a, '_>, item: Node<'a>) -> Result<Place> {
    let kind = match item.object()?.kind() {
        kind if !kind.is_empty() => kind,
        _ if item.get("role").is_none() && item.get("id").is_some() => "item_reference".into(),
        _ => "message".into(),
    };
    Ok(match &*kind {
        "message" => return read_message(draft, item),
        "function_call" | "custom_tool_call" => {
            let (name, form) = draft.tools.called(item)?;
            let input = match &*kind {
                "function_call" => arguments::function_input(item.get("arguments"), form)?,
                _ => arguments::custom_input(item.get("input"))?,
            };
            draft.conversation.call(item.need("call_id")?.string()?, name, input);
            Place::Call
        }
        "function_call_output" | "custom_tool_call_output" => {
            let output = content::blocks(item.get("output"), &mut draft.dropped)?;
            draft.conversation.result(item.need("call_id")?.string()?, output);
            Place::EndsTurn
        }
        "reasoning" => {
            match item.text_at("encrypted_content").and_then(|sealed| replay::unseal(&sealed.decode())) {
                Some((blocks, prefix)) => draft.conversation.thinking(blocks, prefix.0),
                None => draft.dropped.note("input.reasoning"),
            }
            Place::WithinTurn
        }
        "item_reference" => {
            draft.dropped.note("input.item_reference");
            match item.need("id")?.string()?.split_once('_') {
                Some(("rs", _)) => Place::WithinTurn,
                Some(("msg", _)) => Place::StoredText,
                _ => return Err(unreadable(item)),
            }
        }
        "additional_tools" => Place::WithinTurn,
        _ => {
            return Err(item.need("type")?.unknown(
                "message, function_call, function_call_output, custom_tool_call, custom_tool_call_output, reasoning, \
                 additional_tools",
            ));
        }
    })
}

fn read_message<'a>(draft: &mut Draft<'a, '_>, message: Node<'a>) -> Result<Place> {
    let (role, content) = (message.need("role")?, message.get("content"));
    match &*role.keyword()? {
        "assistant" => {
            let blocks = content::assistant_blocks(content, &mut draft.dropped)?;
            blocks.into_iter().for_each(|block| draft.conversation.assistant(block));
            return Ok(Place::WithinTurn);
        }
        "user" => draft.conversation.user(content::blocks(content, &mut draft.dropped)?),
        "system" | "developer" => draft.conversation.system(content::blocks(content, &mut draft.dropped)?),
        _ => return Err(role.unknown("system, developer, user, assistant")),
    }
    Ok(Place::EndsTurn)
}

fn unreadable(reference: Node) -> Failure {
    reference.invalid(
        "this item_reference points to a stored item, and toolgate stores nothing. Set `store: false`, so that the \
         client sends the item itself.",
    )
}
