//! Builds a history that the upstream accepts from any that OpenAI does.
//!
//! A repair depends only on what precedes it, up to the next assistant turn. So a longer conversation begins with the
//! same bytes, which caching and replayed thinking rely on.

use crate::{
    client::openai::replay,
    failure::excerpt,
    json::{Json, Text},
    messages::{Block, Body, Content, Request, Role, Sealed, Turn},
    models::Model,
    names::{CALL_ID, Unique},
};
use std::{borrow::Cow, collections::BTreeSet, mem::take};

/// A history that is being built, one message or item at a time.
pub struct Conversation<'a> {
    takes_system_messages: bool,
    distrusts_system_after_results: bool,
    system: Vec<Block<'a>>,
    turns: Vec<Turn<'a>>,
    ids: Unique,
    /// The latest assistant turn, until the next one begins.
    assistant_turn: Vec<Block<'a>>,
    /// Whether that turn has text after a call.
    has_late_text: bool,
    has_sealed: bool,
    /// Thinking and searches that nothing has followed yet.
    pending_sealed: Vec<Block<'a>>,
    /// That turn's calls, by their id upstream, and the result of each.
    calls: Vec<(Text<'a>, Option<Block<'a>>)>,
    /// The client's id and the position of each call that has no result yet.
    unanswered: BTreeSet<(Cow<'a, str>, usize)>,
    /// What the user has said since that turn.
    user_turn: Vec<Block<'a>>,
    /// System messages since the user last spoke.
    pending_system: Vec<Block<'a>>,
}

/// How a call went. Only Anthropic's form of a result can tell of an error.
#[derive(Clone, Copy, PartialEq)]
pub enum CallResult {
    Success,
    Error,
}

impl<'a> Conversation<'a> {
    pub fn new(model: &Model) -> Self {
        Self {
            takes_system_messages: model.system_messages,
            distrusts_system_after_results: model.weak_system_messages,
            system: Vec::new(),
            turns: Vec::new(),
            ids: Unique::new(CALL_ID),
            assistant_turn: Vec::new(),
            has_late_text: false,
            has_sealed: false,
            pending_sealed: Vec::new(),
            calls: Vec::new(),
            unanswered: BTreeSet::new(),
            user_turn: Vec::new(),
            pending_system: Vec::new(),
        }
    }

    /// Only leading ones form `system`: hoisting a later one would void the cache.
    pub fn system(&mut self, blocks: Vec<Block<'a>>) {
        if blocks.iter().any(|block| !matches!(block.body, Body::Text(_))) {
            self.user(blocks.into_iter().map(as_user_text).collect());
        } else if self.turns.is_empty() && self.assistant_turn.is_empty() && self.user_turn.is_empty() {
            self.system.extend(blocks);
        } else {
            self.pending_system.extend(blocks);
        }
    }

    pub fn user(&mut self, blocks: Vec<Block<'a>>) {
        if !blocks.is_empty() {
            self.pending_sealed.clear();
            self.user_turn.extend(self.pending_system.drain(..).map(as_user_text).chain(blocks));
        }
    }

    /// Thinking alone makes no turn: it waits for what it led to.
    pub fn sealed(&mut self, sealed: Sealed) {
        self.has_sealed = true;
        self.pending_sealed.push(Body::Sealed(sealed).into());
    }

    pub fn has_sealed(&self) -> bool {
        self.has_sealed
    }

    pub fn assistant(&mut self, block: Block<'a>) {
        if !self.user_turn.is_empty() || !self.pending_system.is_empty() || self.unanswered.len() < self.calls.len() {
            self.close_turns();
        }
        self.assistant_turn.append(&mut self.pending_sealed);
        self.has_late_text |= !self.calls.is_empty() && !block.is_call();
        self.assistant_turn.push(block);
    }

    pub fn call(&mut self, client_id: Cow<'a, str>, name: Text<'a>, input: Json<'a>) {
        let id = Text::escaped(self.ids.claim(client_id.clone()));
        self.assistant(Body::Call { id: id.clone(), name, input }.into());
        self.unanswered.insert((client_id, self.calls.len()));
        self.calls.push((id, None));
    }

    /// A result that answers no call of the latest assistant turn is kept as the user's text.
    pub fn result(&mut self, client_id: Cow<'a, str>, mut content: Vec<Block<'a>>, outcome: CallResult) {
        // A search may stand after the turn's last call, and waits for that call's result.
        let ends_turn = !self.calls.is_empty() && self.unanswered.len() == self.calls.len();
        self.assistant_turn.extend(self.pending_sealed.drain(..).filter(|_| ends_turn).filter(replay::holds_search));
        let waiting =
            self.unanswered.range((client_id.clone(), 0)..).next().filter(|(id, _)| *id == client_id).cloned();
        let call = waiting.and_then(|key| self.unanswered.take(&key)).and_then(|(_, at)| self.calls.get_mut(at));
        let Some((id, result)) = call else {
            content.insert(0, Block::text(format!("[Result of the tool call {}]", excerpt(&client_id))));
            return self.user(content);
        };
        // A cache mark belongs on the result, not inside it.
        let cache = content.iter_mut().filter_map(|block| block.cache.take()).last();
        let is_breakpoint = content.iter().any(|block| block.is_breakpoint);
        let body = match outcome {
            CallResult::Success => Body::Result { id: id.clone(), content, is_error: false },
            CallResult::Error => error_result(id.clone(), content),
        };
        *result = Some(Block { body, cache, is_breakpoint });
    }

    /// Puts the client's mark on the end of the assistant turn.
    pub fn mark_assistant(&mut self, cache: Json<'a>) {
        if let Some(last) = self.assistant_turn.last_mut() {
            last.cache = Some(cache);
        }
    }

    pub fn finish(mut self, request: &mut Request<'a>) {
        // The upstream needs a last word from the user: it takes no prefill, and no conversation without one.
        if self.calls.is_empty() && self.user_turn.is_empty() && self.pending_system.is_empty() {
            self.user_turn.push(Block::text("Continue."));
        }
        self.close_turns();
        request.system = (!self.system.is_empty()).then_some(Content::Blocks(self.system));
        request.turns = self.turns;
    }

    fn close_turns(&mut self) {
        let missing = |id| {
            let content = vec![Block::text("No result was recorded for this call.")];
            Body::Result { id, content, is_error: true }.into()
        };
        self.unanswered.clear();
        let results = self.calls.drain(..).map(|(id, result)| result.unwrap_or_else(|| missing(id)));
        let mut user_turn: Vec<_> = results.chain(self.user_turn.drain(..)).collect();
        // A system message may stand only between a user turn and an assistant turn.
        let follows_results = matches!(user_turn.last(), Some(Block { body: Body::Result { .. }, .. }));
        if !self.takes_system_messages
            || user_turn.is_empty()
            || (follows_results && self.distrusts_system_after_results)
        {
            user_turn.extend(self.pending_system.drain(..).map(as_user_text));
        }
        if take(&mut self.has_late_text) && !self.assistant_turn.iter().any(Block::is_sealed) {
            replay::put_calls_last(&mut self.assistant_turn);
        }
        let turns = [
            (Role::Assistant, take(&mut self.assistant_turn)),
            (Role::User, user_turn),
            (Role::System, take(&mut self.pending_system)),
        ];
        let turns = turns.into_iter().filter(|(_, blocks)| !blocks.is_empty());
        self.turns.extend(turns.map(|(role, blocks)| Turn::new(role, blocks)));
    }
}

/// The upstream takes `is_error` only with text, and nothing but text. Otherwise words tell of the failure.
fn error_result<'a>(id: Text<'a>, mut content: Vec<Block<'a>>) -> Body<'a> {
    let is_all_text = content.iter().all(|block| matches!(block.body, Body::Text(_)));
    if content.is_empty() || !is_all_text {
        content.insert(0, Block::text("The call failed."));
    }
    Body::Result { id, content, is_error: is_all_text }
}

fn as_user_text(mut block: Block) -> Block {
    if let Body::Text(text) = &mut block.body {
        *text = Text::joined(&[&Text::plain("[System message]\n"), text]);
    }
    block
}
