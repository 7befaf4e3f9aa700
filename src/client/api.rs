//! What differs between the two vendors' APIs, whatever the endpoint.

use super::openai;
use crate::{failure::Failure, headers::Headers, json::Json, messages};

/// Whose API the client speaks, which decides the shape of errors and the names of headers.
#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Anthropic,
    OpenAi,
}

impl Api {
    /// The status under which this API's clients know one of the upstream's.
    pub fn status(self, status: u16) -> u16 {
        match self {
            Self::Anthropic => status,
            Self::OpenAi => openai::error::status(status),
        }
    }

    pub fn error_body(self, failure: &Failure) -> Json<'static> {
        match self {
            Self::Anthropic => messages::error::body(failure),
            Self::OpenAi => openai::error::body(failure),
        }
    }

    /// The headers that this API's clients read in place of the upstream's. `now` gives seconds since 1970.
    pub fn reply_headers(self, upstream: &Headers, now: impl Fn() -> u64) -> Vec<(&'static str, String)> {
        match self {
            Self::Anthropic => Vec::new(),
            Self::OpenAi => openai::headers::translate(upstream, now).collect(),
        }
    }
}
