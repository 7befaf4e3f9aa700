//! The stage in which a reply that is no message is held until it is whole, and then replaced.

use super::{Chunk, Host, Shared, Stage, Step, Transition};
use crate::{client::Mapping, limits, messages, report::Outcome};

/// What a reply is replaced by.
pub(super) enum Replacement {
    /// The error that it stands for, in the client's shape. This is its status.
    Error(u16),
    Mapped(Mapping),
}

impl Replacement {
    pub fn body(self, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        let body = match chunk {
            Chunk { size, .. } if size > limits::REPLY_BYTES => Vec::new(),
            Chunk { end_of_stream: true, .. } => chunk.read(host),
            Chunk { end_of_stream: false, .. } => return (Stage::Replacing(self), Step::wait()),
        };
        let replacement = match self {
            Self::Error(status) => shared.endpoint.api.error_body(&messages::error::from_reply(status, &body)),
            Self::Mapped(mapping) => {
                let Ok(mapped) = mapping(&body, &shared.config) else { return shared.break_off() };
                shared.report.outcome = Outcome::Ok;
                mapped
            }
        };
        (Stage::Discarding, Step::replace(chunk.size, replacement.into_string()))
    }
}
