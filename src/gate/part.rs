//! One block of a reply: what it is to the request, what its check found, and how much of it the client has.

use crate::messages::{BlockKind, Gathered};
use std::{borrow::Cow, rc::Rc};

/// One block of a reply.
#[derive(Clone)]
pub struct Part {
    /// As the model wrote it, but for mends to a call. A re-ask quotes this.
    pub block: Rc<Gathered>,
    pub kind: Kind,
    /// What the client gets as text in the block's place.
    pub text: Option<Rc<str>>,
    pub check: Check,
    /// Only the pacer changes this.
    pub sent: Sent,
}

/// What a block is to the request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Words,
    /// Words beside a call, in a reply whose text is otherwise a JSON answer.
    Commentary,
    Thinking,
    /// A call for the client to run.
    Call,
    /// A JSON answer, in words or as the input of the filter's own tool.
    Answer,
    /// What passes unchecked, such as a server tool's call and its result.
    Other,
    /// A call that the choice rules out. The client does not get it, and the model is told.
    RuledOut,
    /// The client does not get it, and nothing is wrong.
    LeftOut,
}

/// What the check of a call or an answer found.
#[derive(Clone, Default)]
pub struct Check {
    /// The faults that are listed, each by its path.
    pub faults: Vec<String>,
    /// How many there are in all. It ranks attempts.
    pub fault_count: usize,
    /// The faults rule out a reply that looks finished.
    pub breaks_promise: bool,
    /// No re-ask can put them right.
    pub is_final: bool,
    /// The call names no tool that was offered.
    pub is_unknown_tool: bool,
    /// The places that were mended.
    pub mended: Vec<String>,
    /// The schema has a rule that was not checked.
    pub is_incomplete: bool,
}

/// How much of a part the client has.
#[derive(Clone, PartialEq)]
pub enum Sent {
    Nothing,
    /// Its block is open at the client. Once the upstream has closed it, this holds the content that has gone.
    Begun(Rc<str>),
    All,
}

impl Part {
    pub fn new(block: Gathered, kind: Kind) -> Self {
        Self { block: block.into(), kind, text: None, check: Check::default(), sent: Sent::Nothing }
    }

    /// The text or the input that the client gets.
    pub fn content(&self) -> Cow<'_, str> {
        match &self.text {
            Some(text) => Cow::Borrowed(text),
            None if self.block.kind == BlockKind::Call => self.block.input(),
            None => self.block.text().decode(),
        }
    }

    pub fn is_value(&self) -> bool {
        matches!(self.kind, Kind::Call | Kind::Answer)
    }

    /// Whether the client gets it as a call to run.
    pub fn is_delivered_call(&self) -> bool {
        self.block.kind == BlockKind::Call && matches!(self.kind, Kind::Call | Kind::Other)
    }

    pub fn is_faulty(&self) -> bool {
        self.is_value() && self.check.fault_count > 0
    }

    /// Whether the client gets something other than what the model wrote, so that later thinking would not replay.
    pub fn is_edited(&self) -> bool {
        self.kind == Kind::RuledOut || self.text.is_some() || !self.check.mended.is_empty()
    }

    /// Keeps it from the client, unless that is too late.
    pub fn leave_out(&mut self) {
        if self.sent == Sent::Nothing {
            self.kind = Kind::LeftOut;
        }
    }
}

impl Check {
    /// For a fault that leaves nothing to check, which ranks below any number of others.
    pub fn failed(fault: impl Into<String>, breaks_promise: bool) -> Self {
        Self { faults: vec![fault.into()], fault_count: UNUSABLE, breaks_promise, ..Self::default() }
    }

    pub fn is_unusable(&self) -> bool {
        self.fault_count >= UNUSABLE
    }

    /// The faults in a line.
    pub fn describe(&self) -> String {
        let listed = self.faults.join("; ");
        match self.fault_count.saturating_sub(self.faults.len()) {
            more if more > 0 && !self.is_unusable() => format!("{listed}; and {more} more"),
            _ => listed,
        }
    }
}

/// More than a value within the limits can have.
const UNUSABLE: usize = 1 << 28;
