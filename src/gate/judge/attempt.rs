//! One reply of the upstream's, as far as it has come.

use super::{Judge, words::mark_preamble};
use crate::{
    failure::{Failure, excerpt},
    gate::{
        asked::ReplyThinking,
        part::{Check, Kind, Part},
    },
    json::{Json, Node},
    messages::{BlockKind, Calls, Delta, Ending, Gathered, Stop, Usage},
};
use std::{collections::BTreeSet, rc::Rc};

/// The blocks of one attempt, the resumptions of a paused turn included.
#[derive(Default)]
pub struct Attempt {
    /// All have been checked, but for the last while it is open.
    pub parts: Vec<Part>,
    pub is_open: bool,
    /// A call that the choice allows has begun: the client's, or the upstream's own.
    pub has_allowed_call: bool,
    pub has_client_call: bool,
    /// It is the first attempt, the second or the third.
    pub number: u64,
    /// How often its turn has been resumed.
    pub pauses: usize,
    /// What its paused replies cost.
    usage: Usage,
    /// The upstream's own report that it could not parse the model's call.
    pub unparsed: Option<Failure>,
    /// The model has seen something that the client will not, as in any re-ask.
    is_edited: bool,
    /// The words before this position have been marked as a preamble.
    marked: usize,
}

impl Attempt {
    pub fn first() -> Self {
        Self { number: 1, ..Self::default() }
    }

    /// The attempt of a re-ask.
    pub fn again(number: u64) -> Self {
        Self { number, is_edited: true, ..Self::default() }
    }

    /// Takes the end of a reply, and gives the attempt's. `None` if the turn is paused, and is to be resumed.
    pub fn end(&mut self, mut ending: Ending, may_resume: bool) -> Option<Ending> {
        self.usage.add(&ending.usage);
        let has_call = self.parts.iter().any(|part| part.is_value() || part.is_delivered_call());
        // The upstream refuses a user's turn while its own call waits, so the turn must be resumed.
        if ending.stop() == Stop::ToolUse && !has_call && !waiting_server_calls(&self.parts).is_empty() {
            ending.restate("pause_turn");
        }
        if ending.stop() == Stop::Paused && may_resume {
            self.pauses += 1;
            return None;
        }
        Some(Ending { usage: std::mem::take(&mut self.usage), ..ending })
    }

    pub fn open(&mut self, block: Node, judge: &Judge) {
        self.begin(Gathered::new(block), judge);
    }

    pub fn add(&mut self, delta: Option<Node>, piece: &Delta) {
        if let Some(block) = self.parts.last_mut().and_then(|part| Rc::get_mut(&mut part.block)) {
            block.add(delta, piece);
        }
    }

    pub fn close(&mut self, judge: &mut Judge) {
        if let Some(part) = self.parts.last_mut().filter(|_| std::mem::take(&mut self.is_open)) {
            judge.check(part);
            self.is_edited |= part.is_edited();
        }
    }

    /// Opens a block that has been gathered already.
    pub(super) fn begin(&mut self, block: Gathered, judge: &Judge) {
        let (asked, had_allowed_call) = (&judge.asked, self.has_allowed_call);
        let meant = (block.kind == BlockKind::Call).then(|| asked.meant_by(&block.name())).flatten();
        let renamed = meant.and_then(|name| block.with(&[("name", Json::of(name))]));
        let mended = renamed.iter().map(|_| format!("{}: renamed", excerpt(&block.name()))).collect();
        let block = renamed.unwrap_or(block);
        let kind = self.kind_of(&block, judge);
        let ends_preamble = match kind {
            _ if asked.choice.required => self.has_allowed_call && !had_allowed_call,
            Kind::Call => self.has_client_call,
            _ => block.kind == BlockKind::ServerCall,
        };
        if ends_preamble {
            mark_preamble(self.parts.get_mut(self.marked..).unwrap_or_default(), kind, asked);
            self.marked = self.parts.len();
        }
        if block.kind == BlockKind::Other && block.start().kind() == "fallback" {
            self.void_calls();
        }
        self.parts.push(Part { check: Check { mended, ..Check::default() }, ..Part::new(block, kind) });
        self.is_open = true;
    }

    /// Adds calls that were read out of its words.
    pub(super) fn append(&mut self, mut calls: Self) {
        self.parts.append(&mut calls.parts);
        self.has_allowed_call |= calls.has_allowed_call;
        self.has_client_call |= calls.has_client_call;
    }

    fn kind_of(&mut self, block: &Gathered, Judge { asked, setup, .. }: &Judge) -> Kind {
        match block.kind {
            BlockKind::Thinking if setup.thinking == ReplyThinking::Removed => Kind::LeftOut,
            _ if !setup.is_checked => Kind::Other,
            BlockKind::Text => Kind::Words,
            BlockKind::Thinking if setup.binds_thinking && self.is_edited => Kind::LeftOut,
            BlockKind::Thinking => Kind::Thinking,
            BlockKind::Call => match &*block.name() {
                name if asked.is_answer_tool(name) => Kind::Answer,
                name if !asked.choice.allows(name) => Kind::RuledOut,
                _ if asked.choice.calls == Calls::One && self.has_client_call => Kind::RuledOut,
                name if asked.tools.lacks(name) => Kind::Call,
                _ => {
                    (self.has_client_call, self.has_allowed_call) = (true, true);
                    Kind::Call
                }
            },
            BlockKind::ServerCall => {
                self.has_allowed_call |= asked.choice.allows(&block.name());
                Kind::Other
            }
            BlockKind::Other => Kind::Other,
        }
    }

    /// Another model has taken over from one that declined, and clients drop the calls that came before.
    fn void_calls(&mut self) {
        if std::mem::take(&mut self.has_client_call) {
            self.has_allowed_call = false;
        }
        let calls = self.parts.iter_mut().rev().take_while(|part| part.block.start().kind() != "fallback");
        calls.filter(|part| part.block.kind == BlockKind::Call).for_each(|part| part.kind = Kind::LeftOut);
    }
}

/// The ids of the upstream's own calls that have no result yet, as JSON.
pub(super) fn waiting_server_calls(parts: &[Part]) -> BTreeSet<&str> {
    let mut waiting = BTreeSet::new();
    for block in parts.iter().map(|part| &part.block) {
        match (block.kind, block.start().get("tool_use_id")) {
            (BlockKind::ServerCall, _) => waiting.insert(block.id()),
            (_, Some(id)) => waiting.remove(id.raw()),
            (_, None) => false,
        };
    }
    waiting
}
