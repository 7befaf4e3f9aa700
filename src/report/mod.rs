//! What became of a request, for metrics and the access log. Every label is the filter's own word or the
//! operator's. Others' text is only in the log, cut short and percent-encoded.

mod fields;
mod series;

pub use crate::messages::Tokens;
pub(crate) use fields::{FIELDS, Field};
pub use series::Series;

use crate::{
    client::{Target, openai},
    failure::{Failure, excerpt},
    messages::Event,
    models::Prices,
    url,
};
use std::borrow::Cow;

/// The facts of one request.
#[derive(Clone, Debug)]
pub struct Report {
    /// The endpoint's label.
    pub dialect: &'static str,
    pub outcome: Outcome,
    /// The name of the model's row.
    pub model: Cow<'static, str>,
    /// The name of the upstream that the request went to, or that Envoy failed over to.
    pub upstream: Option<String>,
    /// The model's id there.
    pub model_id: Option<String>,
    /// The code of the error that the client got.
    pub error: Option<String>,
    /// The first tool whose call was mended or fell short.
    pub tool: Option<String>,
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
    /// The model's, at the upstream that gave the first reply.
    prices: Option<Prices>,
    /// Of the tokens that have a price.
    microdollars: Option<f64>,
    pub first_token: Option<FirstToken>,
}

/// The time from a request's beginning to its reply's first content.
#[derive(Clone, Copy, Debug)]
pub struct FirstToken {
    pub milliseconds: u64,
    pub is_streamed: bool,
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
            upstream: None,
            model_id: None,
            error: None,
            tool: None,
            forced: None,
            promise: None,
            reasks_answered: 0,
            reasks_failed: 0,
            reask_failure: None,
            reask_skipped: false,
            tokens: Tokens::default(),
            is_estimated: false,
            prices: None,
            microdollars: None,
            first_token: None,
        }
    }

    /// Notes where the request goes.
    pub(crate) fn aim(&mut self, upstream: &str, Target { id, model, .. }: Target) {
        self.upstream = Some(upstream.into());
        if !id.is_empty() {
            (self.model, self.model_id) = (model.name.clone(), Some(as_field(id)));
            self.prices = model.prices_for(id);
            self.microdollars = self.prices.map(|_| 0.0);
        }
    }

    pub(crate) fn note_error(&mut self, failure: &Failure) {
        self.error = Some(as_field(openai::error::name(failure)));
    }

    pub(crate) fn note_tool(&mut self, name: &str) {
        self.tool = Some(as_field(name));
    }

    /// Adds tokens that were spent where the first reply was.
    pub(crate) fn bill(&mut self, tokens: Tokens) {
        self.bill_at(self.prices, tokens);
    }

    pub(crate) fn bill_at(&mut self, prices: Option<Prices>, tokens: Tokens) {
        self.tokens = self.tokens.plus(tokens);
        if let Some(prices) = prices {
            *self.microdollars.get_or_insert(0.0) += prices.microdollars(tokens);
        }
    }

    /// In millionths of a dollar. `None` if the model has no prices.
    pub fn cost(&self) -> Option<u64> {
        self.microdollars.map(|microdollars| microdollars.round() as u64)
    }
}

/// A client's or an upstream's text, in a form that cannot pass for another field or another line.
fn as_field(text: &str) -> String {
    url::encode_word(excerpt(text)).into()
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
