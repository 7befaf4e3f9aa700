//! What became of a request, for metrics and the access log. Every word in it is the filter's own or the operator's.

mod fields;
mod series;

pub use crate::messages::Tokens;
pub(crate) use fields::{FIELDS, Field};
pub use series::Series;

use crate::messages::Event;
use std::borrow::Cow;

/// The facts of one request.
#[derive(Clone, Debug)]
pub struct Report {
    /// The endpoint's label.
    pub dialect: &'static str,
    pub outcome: Outcome,
    /// The name of the model's row.
    pub model: Cow<'static, str>,
    /// `None` if no call was forced.
    pub forced: Option<Forced>,
    /// `None` if the reply was not checked.
    pub promise: Option<Promise>,
    pub reasks_answered: u64,
    pub reasks_failed: u64,
    /// How the last re-ask that failed did so.
    pub reask_failure: Option<ReaskFailure>,
    /// The request could not be kept for a re-ask.
    pub reask_skipped: bool,
    pub tokens: Tokens,
    /// The exchange ended before the upstream had counted its tokens, so they are in part a guess.
    pub is_estimated: bool,
    /// From the request's headers to the first content. It is taken only if it is published.
    pub first_token_ms: Option<u64>,
}

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Ok,
    /// The filter, or a check of keys or budgets, answered with an error, and nothing went upstream.
    Refused,
    UpstreamError,
    /// Envoy answered: it could not reach the upstream, timed out, or met a limit.
    ProxyError,
    /// The reply failed, or broke its promise, after the upstream's status 200.
    Broken,
    ClientLeft,
}

/// The step at which a forced choice was met.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Forced {
    /// The model takes a forced choice, and was left to it.
    Native,
    Instruct,
    Correct,
    Constrain,
    Unmet,
    /// An error came, or the client left, before there was a reply to judge.
    Interrupted,
}

/// How a reply that was checked came out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promise {
    /// The first reply kept it.
    Kept,
    /// It did so once its values had been mended.
    Mended,
    /// A re-ask kept it.
    Corrected,
    /// No fault was found, but its schema has a rule that was not checked.
    Unchecked,
    /// The reply was delivered with a fault that breaks no promise.
    Invalid,
    /// The client got an error instead.
    Unmet,
    /// No finished reply came: a refusal, a pause, a cut, an error, or a client that left.
    Interrupted,
}

/// How a re-ask failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReaskFailure {
    /// It was answered with this status. 200 stands for a reply that could not be read.
    Status(u16),
    /// It could not be sent, or nothing came back.
    NoAnswer,
}

impl Report {
    pub(crate) fn new(dialect: &'static str) -> Self {
        Self {
            dialect,
            outcome: Outcome::ClientLeft,
            model: "-".into(),
            forced: None,
            promise: None,
            reasks_answered: 0,
            reasks_failed: 0,
            reask_failure: None,
            reask_skipped: false,
            tokens: Tokens::default(),
            is_estimated: false,
            first_token_ms: None,
        }
    }
}

impl Outcome {
    const ALL: [Self; 6] =
        [Self::Ok, Self::Refused, Self::UpstreamError, Self::ProxyError, Self::Broken, Self::ClientLeft];

    /// How a reply ends with this event, if it does.
    pub(crate) fn after(event: &Event) -> Option<Self> {
        match event {
            Event::End(_) => Some(Self::Ok),
            Event::Fail(..) => Some(Self::Broken),
            _ => None,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Refused => "refused",
            Self::UpstreamError => "upstream_error",
            Self::ProxyError => "proxy_error",
            Self::Broken => "broken",
            Self::ClientLeft => "client_left",
        }
    }
}

impl Forced {
    const ALL: [Self; 6] =
        [Self::Native, Self::Instruct, Self::Correct, Self::Constrain, Self::Unmet, Self::Interrupted];

    fn label(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Instruct => "instruct",
            Self::Correct => "correct",
            Self::Constrain => "constrain",
            Self::Unmet => "unmet",
            Self::Interrupted => "interrupted",
        }
    }
}

impl Promise {
    const ALL: [Self; 7] =
        [Self::Kept, Self::Mended, Self::Corrected, Self::Unchecked, Self::Invalid, Self::Unmet, Self::Interrupted];

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Kept => "kept",
            Self::Mended => "mended",
            Self::Corrected => "corrected",
            Self::Unchecked => "unchecked",
            Self::Invalid => "invalid",
            Self::Unmet => "unmet",
            Self::Interrupted => "interrupted",
        }
    }
}

impl ReaskFailure {
    pub(crate) fn label(self) -> Cow<'static, str> {
        match self {
            Self::Status(status) => status.to_string().into(),
            Self::NoAnswer => "none".into(),
        }
    }
}
