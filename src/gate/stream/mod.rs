//! Gathers one attempt's blocks, and lets through at once those that no verdict could take back.

pub mod received;
pub mod release;

use crate::gate::{
    ReplyThinking, Strictness, Terms, judge,
    stream::received::{Fate, Purpose, Received},
};
use crate::{
    json::{Json, Node},
    messages::{BlockKind, Calls, Delta, Ending, Event, EventWriter, Framing, Gathered, Stop, whole_input},
    schema::Validator,
};
use std::collections::BTreeSet;

/// A ping stands in for this many deltas that the client does not get, so that its idle timer keeps quiet.
const DELTAS_PER_PING: u32 = 32;

/// One reply of the upstream's, as far as it has come.
pub struct Attempt {
    /// The blocks that may be needed again, in order.
    pub entries: Vec<Received>,
    /// The JSON answer that the verdict found, if the client does not have it yet.
    pub answer: Option<String>,
    pub allowance: Validator,
    pub is_mended: bool,
    pub has_thinking: bool,
    pub has_server_tool: bool,
    /// An allowed call, the client's or the upstream's own, has begun.
    pub has_allowed_call: bool,
    /// The ids of the upstream's own calls that have no result yet.
    open_server_calls: BTreeSet<String>,
    has_client_call: bool,
    has_live_answer: bool,
    /// All that comes from now on waits for the verdict.
    holds_all: bool,
    /// The entries before this position have been sent or withheld.
    settled: usize,
    current: Current,
    withheld_deltas: u32,
}

/// Where the open block's deltas go.
#[derive(Clone, Copy, PartialEq)]
enum Current {
    /// To the client, and to the last entry.
    Live,
    /// To the client alone.
    Unrecorded,
    /// To the last entry, until they show whether it may go live.
    Undecided,
    Held,
}

impl Attempt {
    /// Nothing of a whole reply goes out before its verdict.
    pub fn new(framing: Framing, terms: &Terms) -> Self {
        let answer_bytes = terms.promise.answer.as_ref().map_or(0, |answer| answer.schema.len());
        Self {
            entries: Vec::new(),
            answer: None,
            allowance: Validator::for_input(terms.promise.tools.bytes() + answer_bytes),
            is_mended: false,
            has_thinking: false,
            has_server_tool: false,
            has_allowed_call: terms.is_resumed,
            open_server_calls: BTreeSet::new(),
            has_client_call: false,
            has_live_answer: false,
            holds_all: framing == Framing::Whole,
            settled: 0,
            current: Current::Held,
            withheld_deltas: 0,
        }
    }

    pub fn open(&mut self, block: Node, terms: &Terms, client: &mut dyn EventWriter) {
        self.check_last_live_call(terms);
        self.allowance.earn(block.raw().len());
        let purpose = self.note(block, terms);
        let is_withheld = purpose == Purpose::Disallowed
            || (purpose == Purpose::Thinking && terms.thinking == ReplyThinking::Removed);
        self.current = if is_withheld { Current::Held } else { self.pace(block, purpose, terms) };
        if self.current == Current::Live {
            self.send_earlier(self.entries.len(), terms, client);
            client.write(Event::Open(block));
            // A server tool's result can be huge, and only a resumed turn needs it again.
            if matches!(purpose, Purpose::Lasting | Purpose::Thinking) && !terms.promise.resumes_pauses {
                self.current = Current::Unrecorded;
                return;
            }
        }
        let fate = match self.current {
            _ if is_withheld => Fate::Withheld,
            Current::Live => Fate::Sent,
            _ => Fate::Held,
        };
        self.entries.push(Received { block: Gathered::new(block), purpose, fate, faults: None });
    }

    pub fn delta(&mut self, delta: Option<Node>, piece: Delta, terms: &Terms, client: &mut dyn EventWriter) {
        if self.current == Current::Undecided {
            self.decide(&piece, terms, client);
        }
        if let Some(entry) = self.entries.last_mut().filter(|_| self.current != Current::Unrecorded) {
            entry.block.add(delta, &piece);
        }
        if matches!(self.current, Current::Live | Current::Unrecorded) {
            return client.write(Event::Delta(delta, piece));
        }
        self.withheld_deltas = (self.withheld_deltas + 1) % DELTAS_PER_PING;
        if self.withheld_deltas == 0 {
            client.write(Event::Ping);
        }
    }

    pub fn close(&mut self, client: &mut dyn EventWriter) {
        match std::mem::replace(&mut self.current, Current::Held) {
            Current::Live | Current::Unrecorded => client.write(Event::Close),
            // A call with no deltas came in one piece too.
            Current::Undecided => {
                self.holds_all |= self.entries.last().is_some_and(|entry| entry.purpose == Purpose::Call)
            }
            Current::Held => {}
        }
    }

    pub fn hold_all(&mut self) {
        self.holds_all = true;
    }

    /// Adds a call that the model wrote as text.
    pub fn add_call(&mut self, block: Gathered, terms: &Terms) {
        let purpose = self.note(block.start(), terms);
        let fate = if purpose == Purpose::Disallowed { Fate::Withheld } else { Fate::Held };
        self.entries.push(Received { block, purpose, fate, faults: None });
    }

    /// Makes the stop reason true of the blocks that the client is to get.
    pub fn restate(&self, ending: &mut Ending, has_client_call: bool) {
        match ending.stop() {
            Stop::Done | Stop::ToolUse if has_client_call => ending.restate("tool_use"),
            // The upstream refuses a user's turn while its own call waits, so the turn must be resumed.
            Stop::ToolUse if !self.open_server_calls.is_empty() => ending.restate("pause_turn"),
            Stop::ToolUse => ending.restate("end_turn"),
            _ => {}
        }
    }

    pub fn of_purpose(&self, purpose: Purpose) -> impl Iterator<Item = &Received> + Clone {
        self.entries.iter().filter(move |entry| entry.purpose == purpose)
    }

    pub fn has(&self, purpose: Purpose) -> bool {
        self.of_purpose(purpose).next().is_some()
    }

    /// Whether it calls an allowed tool of the client's, or the tool that carries the answer.
    pub fn has_call(&self) -> bool {
        self.has(Purpose::Call) || self.has(Purpose::Answer)
    }

    pub fn has_sent(&self, purpose: Purpose) -> bool {
        self.of_purpose(purpose).any(|entry| entry.fate == Fate::Sent)
    }

    /// Where the model's last words begin: after the last thing that a server tool did.
    pub fn last_words_start(&self) -> usize {
        self.entries.iter().rposition(|entry| entry.purpose == Purpose::Lasting).map_or(0, |position| position + 1)
    }

    /// The text that the client has been sent or, if there is none, the model's last words.
    pub fn words(&self) -> String {
        let (start, fate) =
            if self.has_sent(Purpose::Words) { (0, Fate::Sent) } else { (self.last_words_start(), Fate::Held) };
        let words =
            self.entries.iter().skip(start).filter(|entry| entry.purpose == Purpose::Words && entry.fate == fate);
        words.map(|entry| entry.block.text().decode()).collect()
    }

    /// Notes what a block that opens means.
    fn note(&mut self, block: Node, terms: &Terms) -> Purpose {
        let promise = &terms.promise;
        let field = |key| block.text_at(key).unwrap_or_default().decode();
        match BlockKind::of(block) {
            BlockKind::Text => Purpose::Words,
            BlockKind::Thinking => {
                self.has_thinking = true;
                Purpose::Thinking
            }
            BlockKind::Call if promise.is_answer_tool(&field("name")) => Purpose::Answer,
            BlockKind::Call if !promise.allows(&field("name")) => Purpose::Disallowed,
            BlockKind::Call if promise.demand.calls == Calls::One && self.has_client_call => Purpose::Disallowed,
            BlockKind::Call => {
                self.has_client_call = true;
                self.has_allowed_call = true;
                Purpose::Call
            }
            BlockKind::ServerCall => {
                self.has_server_tool = true;
                self.has_allowed_call |= promise.demand.allows(&field("name"));
                self.open_server_calls.insert(field("id").into_owned());
                Purpose::Lasting
            }
            BlockKind::Other => {
                self.has_server_tool |= block.get("tool_use_id").is_some();
                self.open_server_calls.remove(&*field("tool_use_id"));
                Purpose::Lasting
            }
        }
    }

    /// Whether a block that the client may get can go out as it comes.
    fn pace(&mut self, block: Node, purpose: Purpose, terms: &Terms) -> Current {
        let promise = &terms.promise;
        let rule = || promise.tools.rule(&block.text_at("name").unwrap_or_default().decode());
        let current = match purpose {
            _ if self.holds_all => Current::Held,
            Purpose::Call => match rule().map(|rule| rule.strictness) {
                None => Current::Live,
                Some(Strictness::Unenforced) => Current::Held,
                Some(_) if whole_input(block).is_some() => Current::Held,
                Some(_) => Current::Undecided,
            },
            Purpose::Answer | Purpose::Disallowed => Current::Held,
            _ if promise.demand.required && !self.has_allowed_call => Current::Held,
            Purpose::Words => match &promise.answer {
                None => Current::Live,
                Some(_) if self.has_live_answer => Current::Live,
                // Text around a call or a search is no answer, whatever it begins with.
                Some(answer) if answer.tool.is_some() || self.has_client_call || promise.resumes_pauses => {
                    Current::Held
                }
                Some(_) if self.has_unsettled() || block.text_at("text").is_some_and(|it| !it.is_blank()) => {
                    Current::Held
                }
                Some(_) => Current::Undecided,
            },
            Purpose::Thinking if self.has_unsettled() => Current::Held,
            Purpose::Thinking | Purpose::Lasting => Current::Live,
        };
        // What follows a held call waits too, so that the order stays.
        self.holds_all |= current == Current::Held && matches!(purpose, Purpose::Call | Purpose::Answer);
        current
    }

    /// Settles an undecided block by its first delta. Text streams if it begins like JSON. A call that comes in one
    /// piece gains nothing by streaming, so it is checked first.
    fn decide(&mut self, piece: &Delta, terms: &Terms, client: &mut dyn EventWriter) {
        let is_live = match piece {
            Delta::Text(piece) if piece.is_blank() => return,
            Delta::Text(piece) => {
                self.has_live_answer = piece.decode().trim_start().starts_with(['{', '[']);
                self.has_live_answer
            }
            Delta::Input(piece) => {
                self.holds_all = Json::checked_object(piece.decode()).is_ok();
                !self.holds_all
            }
            _ => return,
        };
        self.current = if is_live { Current::Live } else { Current::Held };
        if is_live {
            self.send_earlier(self.entries.len().saturating_sub(1), terms, client);
            if let Some(entry) = self.entries.last_mut() {
                entry.fate = Fate::Sent;
                entry.block.replay(client);
            }
        }
    }

    /// A client may run a call as soon as the next block begins, so nothing follows an invalid strict one.
    fn check_last_live_call(&mut self, terms: &Terms) {
        let Some(entry) = self.entries.last().filter(|it| it.purpose == Purpose::Call && it.fate == Fate::Sent) else {
            return;
        };
        if !self.holds_all && self.settled < self.entries.len() {
            self.holds_all = judge::is_invalid_strict_call(&entry.block, terms, &mut self.allowance);
        }
    }

    fn has_unsettled(&self) -> bool {
        self.entries.iter().skip(self.settled).any(|entry| entry.fate == Fate::Held)
    }

    /// Sends what is held ahead of the block at `position`, which is going live.
    fn send_earlier(&mut self, position: usize, terms: &Terms, client: &mut dyn EventWriter) {
        for entry in self.entries.iter_mut().take(position).skip(self.settled) {
            entry.send_ahead_of_call(terms, client);
        }
        self.settled = position;
    }
}
