//! Which requests the filter touches, and how their headers change. Headers go on before the body is known.

use super::Action;
use crate::{
    client::openai::{self, model_list},
    config::Config,
    failure::Failure,
    headers::Headers,
    messages,
    report::Dialect,
};

/// The version that still takes sampling parameters.
const API_VERSION: &str = "2023-06-01";
pub const JSON: &str = "application/json";

const POSTS: [(&str, Dialect); 5] = [
    ("/v1/messages", Dialect::Messages),
    ("/v1/chat/completions", Dialect::Chat),
    ("/v1/responses", Dialect::Responses),
    ("/v1/messages/count_tokens", Dialect::CountTokens),
    ("/v1/messages/batches", Dialect::Batches),
];

/// The dialect of a request that the filter handles, and the changes to its headers.
pub fn route(headers: &Headers, config: &Config) -> Option<(Dialect, Vec<Action>)> {
    let target = headers.get(":path")?;
    let (path, query) = target.split_at_checked(target.find('?').unwrap_or(target.len()))?;
    let (prefix, dialect) = match headers.get(":method")? {
        "POST" => POSTS.iter().find_map(|(suffix, dialect)| Some((path.strip_suffix(suffix)?, *dialect)))?,
        "GET" if headers.get("anthropic-version").is_none() => (path.strip_suffix("/v1/models")?, Dialect::Models),
        _ => return None,
    };
    config.serves(headers.get(":authority").unwrap_or_default()).then_some(())?;
    let mut actions = Vec::with_capacity(5);
    let mut set = |name, value: &str| {
        if headers.bytes(name) != Some(value.as_bytes()) {
            actions.push(Action::SetHeader(name, value.into()));
        }
    };
    set("accept-encoding", "identity");
    if dialect.is_openai() {
        set("anthropic-version", API_VERSION);
    }
    match dialect {
        Dialect::Models => set(":path", model_list::path(target).as_deref().unwrap_or(target)),
        Dialect::Chat | Dialect::Responses => {
            set(":path", &[prefix, "/v1/messages", query].concat());
            set("content-type", JSON);
        }
        Dialect::Messages | Dialect::CountTokens | Dialect::Batches => {}
    }
    if dialect != Dialect::Models {
        actions.push(Action::RemoveHeader("content-length"));
    }
    Some((dialect, actions))
}

impl Dialect {
    pub(super) fn is_openai(self) -> bool {
        matches!(self, Self::Chat | Self::Responses | Self::Models)
    }

    pub(super) fn status(self, status: u16) -> u16 {
        if self.is_openai() { openai::error::status(status) } else { status }
    }

    pub(super) fn error_body(self, failure: &Failure) -> String {
        if self.is_openai() {
            openai::error::body(failure).into_string()
        } else {
            messages::error::body(failure).into_string()
        }
    }
}
