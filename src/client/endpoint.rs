//! The table of the requests that the filter handles.

use super::{
    Context, Prepared, messages,
    openai::{self, chat, model_list, responses},
};
use crate::{
    failure::{Failure, Result},
    headers::{Headers, JSON},
    json::Json,
    memory::Heap,
};

/// One kind of request that the filter handles.
pub struct Endpoint {
    /// Its `dialect` in metrics and the log.
    pub label: &'static str,
    pub api: Api,
    method: &'static str,
    /// How the client's path ends. Any prefix is kept.
    suffix: &'static str,
    /// What takes the suffix's place upstream.
    upstream_suffix: &'static str,
    /// Its body may be this many times `max_request_bytes`.
    pub size_factor: u64,
    /// The most copies of its body that preparing it can need at once.
    pub copies: usize,
    pub prepare: fn(&str, &Context) -> Result<Prepared>,
}

/// Whose API the client speaks, which decides the shape of errors and the names of headers.
#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Anthropic,
    OpenAi,
}

const MESSAGES: Endpoint = Endpoint {
    label: "messages",
    api: Api::Anthropic,
    method: "POST",
    suffix: "/v1/messages",
    upstream_suffix: "/v1/messages",
    size_factor: 1,
    copies: Heap::COPIES,
    prepare: messages::prepare,
};

pub static ENDPOINTS: [Endpoint; 6] = [
    MESSAGES,
    Endpoint { label: "chat", api: Api::OpenAi, suffix: "/v1/chat/completions", prepare: chat::prepare, ..MESSAGES },
    Endpoint { label: "responses", api: Api::OpenAi, suffix: "/v1/responses", prepare: responses::prepare, ..MESSAGES },
    Endpoint {
        label: "count_tokens",
        suffix: "/v1/messages/count_tokens",
        upstream_suffix: "/v1/messages/count_tokens",
        prepare: messages::prepare_count,
        ..MESSAGES
    },
    // The upstream allows a batch twice the size of a message. It is prepared one entry at a time.
    Endpoint {
        label: "batches",
        suffix: "/v1/messages/batches",
        upstream_suffix: "/v1/messages/batches",
        size_factor: 2,
        copies: 3,
        prepare: messages::prepare_batch,
        ..MESSAGES
    },
    Endpoint {
        label: "models",
        api: Api::OpenAi,
        method: "GET",
        suffix: "/v1/models",
        upstream_suffix: "/v1/models",
        prepare: model_list::prepare,
        ..MESSAGES
    },
];

/// The version that still takes sampling parameters.
const API_VERSION: &str = "2023-06-01";

impl Endpoint {
    /// The endpoint that a request is for, and its `:path` upstream.
    pub fn find(headers: &Headers) -> Option<(&'static Self, String)> {
        let (method, target) = (headers.get(":method")?, headers.get(":path")?);
        let (path, query) = target.split_at_checked(target.find('?').unwrap_or(target.len()))?;
        let mut candidates = ENDPOINTS.iter().filter(|endpoint| endpoint.method == method);
        let (endpoint, prefix) = candidates.find_map(|it| Some((it, path.strip_suffix(it.suffix)?)))?;
        let upstream_path = [prefix, endpoint.upstream_suffix, query].concat();
        match endpoint.has_body() {
            true => Some((endpoint, upstream_path)),
            // Both APIs list their models at one path, and only Anthropic's clients name a version.
            false if headers.get("anthropic-version").is_some() => None,
            false => Some((endpoint, model_list::unpaged(upstream_path))),
        }
    }

    pub fn has_body(&self) -> bool {
        self.method == "POST"
    }

    /// The headers that the upstream needs, whatever the client sent.
    pub fn upstream_headers(&self) -> &'static [(&'static str, &'static str)] {
        const UNCOMPRESSED: (&str, &str) = ("accept-encoding", "identity");
        match self.api {
            Api::Anthropic => &[UNCOMPRESSED],
            Api::OpenAi if self.has_body() => {
                &[UNCOMPRESSED, ("anthropic-version", API_VERSION), ("content-type", JSON)]
            }
            Api::OpenAi => &[UNCOMPRESSED, ("anthropic-version", API_VERSION)],
        }
    }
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
            Self::Anthropic => crate::messages::error::body(failure),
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
