//! The form in which all dialects meet, which is Anthropic's: requests, replies as events, and errors.

mod block;
pub mod error;
mod event;
mod gathered;
mod request;
mod stops;
mod usage;

pub use block::{Block, BlockKind, Body, Sealed, Source};
pub use event::{Delta, Each, Ending, Event, EventWriter, Framing, Stop, whole_input};
pub use gathered::Gathered;
pub use request::{Calls, Content, Definition, Request, Role, Tool, ToolChoice, Turn, output_format};
pub use stops::Stops;
pub use usage::{Tokens, Usage};

use crate::{failure::Result, json::Document};

/// Parses a request, a reply or an event. A tool call's input is the model's own, and is never looked into.
pub fn parse(text: &str) -> Result<Document<'_>> {
    Document::parse_except(text, "input")
}
