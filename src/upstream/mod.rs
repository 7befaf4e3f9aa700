//! The protocols that upstreams speak. Each has a folder that writes a request, reads a reply into events, and words a
//! re-ask. The gate knows none of them.

mod argument_hint;
pub mod chat;
mod constraint;
pub mod messages;
mod quote;
mod reader;

pub use reader::{Reader, Tally};

/// How a reply is read.
#[derive(Clone, Copy, Default)]
pub enum Decoding {
    #[default]
    Messages,
    Chat(chat::Reading),
}

impl Decoding {
    /// Whether a Chat client gets a Chat upstream's own members.
    pub fn is_relayed(self) -> bool {
        matches!(self, Self::Chat(chat::Reading::Relayed))
    }

    pub fn reader(self, tally: Tally) -> Reader {
        Reader::new(match self {
            Self::Messages => Box::new(messages::Message::new(tally)),
            Self::Chat(reading) => Box::new(chat::Completion::new(tally, reading)),
        })
    }
}
