//! The stage in which a reply that is no message is held until it is whole, and then replaced.

use super::{Chunk, Host, Shared, Stage, Step, Transition};
use crate::{
    client::{
        Api, Mapping,
        openai::{self, unserved},
    },
    json::{self, Document},
    limits, messages,
    report::Outcome,
    upstream::Reader,
};

/// What a reply is replaced by.
pub(super) enum Replacement {
    /// The error that it stands for, in the client's shape. This is its status.
    Error(u16),
    Mapped(Mapping),
    /// The reason for a 404 to an endpoint that Messages lacks.
    Unserved,
}

impl Replacement {
    pub fn body(self, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        let body = match chunk {
            Chunk { size, .. } if size > limits::REPLY_BYTES || !shared.heap(host).has_room(Reader::COPIES, size) => {
                Vec::new()
            }
            Chunk { end_of_stream: true, .. } => chunk.read(host),
            Chunk { end_of_stream: false, .. } => return (Stage::Replacing(self), Step::wait()),
        };
        self.replace(&body, chunk.size, shared)
    }

    /// Takes the whole body, of which the proxy is holding `size` bytes.
    pub fn replace(self, body: &[u8], size: usize, shared: &mut Shared) -> Transition {
        let replacement = match self {
            Self::Error(status) => {
                let failure = messages::error::from_reply(status, body);
                shared.report.note_error(&failure);
                if is_in_clients_shape(body, shared) {
                    return (Stage::Passing, Step::default());
                }
                shared.endpoint.api.error_body(&failure)
            }
            Self::Unserved => match unserved::explain(body) {
                Some(failure) => {
                    shared.report.note_error(&failure);
                    shared.endpoint.api.error_body(&failure)
                }
                None => return (Stage::Passing, Step::default()),
            },
            Self::Mapped(mapping) => {
                shared.report.outcome = Outcome::Ok;
                let document = json::utf8(body).and_then(Document::parse).ok();
                match document.and_then(|document| mapping(document.root(), &shared.config)) {
                    Some(mapped) => mapped,
                    None => return (Stage::Passing, Step::default()),
                }
            }
        };
        (Stage::Discarding, Step::replace(size, replacement.into_string()))
    }
}

/// Whether an error can pass as the upstream wrote it.
fn is_in_clients_shape(body: &[u8], shared: &Shared) -> bool {
    match shared.endpoint.api {
        Api::Anthropic => messages::error::is_own(body),
        Api::OpenAi => shared.decoding.is_relayed() && openai::error::is_own(body),
    }
}
