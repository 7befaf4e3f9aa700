//! Thinking and searches that a client keeps and sends back. `docs/stored-formats.md` gives the formats, which must stay
//! readable.
//!
//! The upstream refuses a thinking block once anything before it has changed. So such blocks travel in a seal, with a
//! digest of their prefix, and are replayed only while the digest still matches.

mod history;
mod prefix;
mod record;
mod seal;
mod turn;

pub use history::{WaitingSearch, keep_intact, supply_thinking};
use prefix::Prefix;
pub use record::Recorder;
pub use seal::{holds_search, unseal, unsigned};
pub use turn::put_calls_last;

/// Ends the id of a call whose turn was mended or corrected after a seal had been streamed. A call's id is the one
/// thing that every client sends back, so this is how that seal is kept from being replayed.
const VOIDING_SUFFIX: &str = "-edited";

/// When a model is given its earlier thinking.
#[derive(Clone, Copy, PartialEq)]
pub enum Replay {
    /// Only signed thinking, and only under the prefix that it was written for.
    IfIntact,
    Always,
}
