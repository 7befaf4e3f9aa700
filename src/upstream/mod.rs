//! The protocols that upstreams speak. Each has a folder that writes a request, reads a reply into events, and words a
//! re-ask. The gate knows none of them.

mod argument_hint;
mod constraint;
pub mod messages;
mod quote;
mod reader;

pub use reader::Reader;

use reader::Tally;

/// How a reply is read.
#[derive(Clone, Copy, Default)]
pub enum Decoding {
    #[default]
    Messages,
}

impl Decoding {
    pub fn reader(self) -> Reader {
        self.with(Tally::default())
    }

    /// A reader that gives no blocks.
    pub fn skimmer(self) -> Reader {
        self.with(Tally { skims: true, ..Tally::default() })
    }

    fn with(self, tally: Tally) -> Reader {
        Reader::new(match self {
            Self::Messages => Box::new(messages::Message::new(tally)),
        })
    }
}
