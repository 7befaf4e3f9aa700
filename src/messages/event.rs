//! A reply as a series of events. Streamed and whole replies both take this form, so what follows is written once.

use super::Usage;
use crate::{
    failure::Failure,
    headers::{EVENT_STREAM, JSON},
    json::{Json, Node, Object, Text},
};

/// `Start`, then `Open`, `Delta`s and `Close` for one block at a time, then `End`. `Fail` may end it anywhere.
pub enum Event<'a> {
    /// The message, whose content is to be ignored.
    Start(Node<'a>),
    /// A block, which may come with its content.
    Open(Node<'a>),
    /// A delta as the upstream wrote it, unless it is of the filter's own making, and what it holds.
    Delta(Option<Node<'a>>, Delta<'a>),
    Close,
    /// Prose ahead of something else, in a reply whose answer is JSON. It must not be taken for the answer.
    Remark(Text<'a>),
    /// The client's copy of this turn differs from what the model wrote or saw, so its thinking cannot be replayed.
    Edited,
    End(Ending),
    /// With the upstream's own error event, if it sent one.
    Fail(&'a Failure, Option<Node<'a>>),
    Ping,
    Unknown(Node<'a>),
}

impl<'a> Event<'a> {
    pub fn delta(delta: Node<'a>) -> Self {
        Self::Delta(Some(delta), Delta::read(delta))
    }
}

/// Takes each event as it is ready.
pub type Each<'a> = &'a mut dyn FnMut(Event);

/// Whether a message comes as events or as one JSON object.
#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Stream,
    Whole,
}

impl Framing {
    pub fn of(is_streamed: bool) -> Self {
        if is_streamed { Self::Stream } else { Self::Whole }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Stream => EVENT_STREAM,
            Self::Whole => JSON,
        }
    }
}

/// Writes a reply in the client's dialect.
pub trait EventWriter {
    fn write(&mut self, event: Event);

    /// What has been written since the last call.
    fn take(&mut self) -> String;
}

/// A piece of a streamed block.
pub enum Delta<'a> {
    Text(Text<'a>),
    Thinking(Text<'a>),
    Signature(Text<'a>),
    /// A piece of a call's input.
    Input(Text<'a>),
    Other,
}

impl<'a> Delta<'a> {
    pub fn read(delta: Node<'a>) -> Self {
        let piece = match &*delta.kind() {
            "text_delta" => delta.text_at("text").map(Self::Text),
            "input_json_delta" => delta.text_at("partial_json").map(Self::Input),
            "thinking_delta" => delta.text_at("thinking").map(Self::Thinking),
            "signature_delta" => delta.text_at("signature").map(Self::Signature),
            _ => None,
        };
        piece.unwrap_or(Self::Other)
    }

    /// Adds the members of a `delta` that holds this piece.
    pub fn write(&self, delta: &mut Object) {
        let (kind, key, piece) = match self {
            Self::Text(piece) => ("text_delta", "text", piece),
            Self::Thinking(piece) => ("thinking_delta", "thinking", piece),
            Self::Signature(piece) => ("signature_delta", "signature", piece),
            Self::Input(piece) => ("input_json_delta", "partial_json", piece),
            Self::Other => return,
        };
        delta.field("type", kind);
        delta.field(key, piece);
    }

    /// A guess at the tokens that it took.
    pub fn tokens(&self) -> u64 {
        const BYTES_PER_TOKEN: usize = 4;
        match self {
            Self::Text(piece) | Self::Thinking(piece) | Self::Input(piece) => {
                piece.len().div_ceil(BYTES_PER_TOKEN) as u64
            }
            Self::Signature(_) | Self::Other => 0,
        }
    }
}

/// The input that a call opens with, unless it is the empty one that deltas follow.
pub fn whole_input(call: Node<'_>) -> Option<Json<'_>> {
    let has_content = |input: &str| input.bytes().any(|b| !matches!(b, b'{' | b'}') && !b.is_ascii_whitespace());
    call.get("input").filter(|input| has_content(input.raw())).map(Json::from)
}

/// How a reply ended, and what it cost.
#[derive(Clone, Default)]
pub struct Ending {
    /// The stop reason as sent.
    pub reason: Text<'static>,
    /// An object of the members that stand beside `stop_reason` in a stream's `delta`.
    pub details: Option<Json<'static>>,
    /// An object of the members that stand beside `usage`.
    pub extras: Option<Json<'static>>,
    /// Why the model refused.
    pub explanation: Option<Text<'static>>,
    pub usage: Usage,
    /// The client does not get the reply's last block, so a cut fell on none that it does get.
    pub is_last_withheld: bool,
    /// The member `toolgate`, if there is anything to tell.
    pub report: Option<Json<'static>>,
}

/// The sorts of stop reason that the filter treats differently.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// The model finished, or met a stop sequence.
    Done,
    ToolUse,
    MaxTokens,
    ContextFull,
    /// The upstream paused the turn, while its own tools ran or after it had compacted the history.
    Paused,
    Refusal,
    BrokenSchema,
    Unknown,
}

impl Ending {
    pub fn stop(&self) -> Stop {
        match self.reason.as_escaped() {
            "end_turn" | "stop_sequence" => Stop::Done,
            "tool_use" => Stop::ToolUse,
            "max_tokens" => Stop::MaxTokens,
            "model_context_window_exceeded" => Stop::ContextFull,
            "pause_turn" | "compaction" => Stop::Paused,
            "refusal" => Stop::Refusal,
            "schema_enforcement_failed" => Stop::BrokenSchema,
            _ => Stop::Unknown,
        }
    }

    /// Whether a client takes the reply for the model's whole answer.
    pub fn is_finished(&self) -> bool {
        matches!(self.stop(), Stop::Done | Stop::ToolUse | Stop::Unknown)
    }

    pub fn restate(&mut self, reason: &'static str) {
        self.reason = Text::escaped(reason);
    }
}
