//! What became of a request, for metrics and the access log. Every word in it is the filter's own or the operator's.

use crate::{client::ENDPOINTS, messages::Event};
pub use crate::{forcing::Rung, messages::Tokens};
use std::borrow::Cow;

/// The facts of one request.
#[derive(Clone, Debug)]
pub struct Report {
    /// The endpoint's label.
    pub dialect: &'static str,
    pub outcome: Outcome,
    /// The name of the model's row.
    pub model: Cow<'static, str>,
    pub forced: Option<Rung>,
    pub reasks_answered: u64,
    pub reasks_failed: u64,
    /// The request could not be kept for a re-ask.
    pub reask_skipped: bool,
    pub tokens: Tokens,
}

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Ok,
    /// The filter answered with an error of its own.
    Refused,
    UpstreamError,
    /// Envoy answered: it could not reach the upstream, timed out, or met a limit.
    ProxyError,
    /// The reply failed after its status had gone out.
    Broken,
    ClientLeft,
}

/// One counter, with its labels.
#[derive(Clone, PartialEq)]
pub enum Series<'a> {
    Requests(&'static str, Outcome),
    Forced(Rung),
    Reasks(&'static str),
    /// By model and kind.
    Tokens(Cow<'a, str>, &'static str),
}

const OUTCOMES: [(Outcome, &str); 6] = [
    (Outcome::Ok, "ok"),
    (Outcome::Refused, "refused"),
    (Outcome::UpstreamError, "upstream_error"),
    (Outcome::ProxyError, "proxy_error"),
    (Outcome::Broken, "broken"),
    (Outcome::ClientLeft, "client_left"),
];

const RUNGS: [(Rung, &str); 6] = [
    (Rung::ByModel, "native"),
    (Rung::Instruct, "instruct"),
    (Rung::Correct, "correct"),
    (Rung::Constrain, "constrain"),
    (Rung::Unmet, "unmet"),
    (Rung::Interrupted, "interrupted"),
];

const REASK_RESULTS: [&str; 3] = ["answered", "failed", "skipped"];
const TOKEN_KINDS: [&str; 4] = ["input", "output", "cache_read", "cache_write"];

impl Outcome {
    /// How a reply ends with this event, if it does.
    pub(crate) fn after(event: &Event) -> Option<Self> {
        match event {
            Event::End(_) => Some(Self::Ok),
            Event::Fail(..) => Some(Self::Broken),
            _ => None,
        }
    }
}

impl Report {
    pub(crate) fn new(dialect: &'static str) -> Self {
        Self {
            dialect,
            outcome: Outcome::ClientLeft,
            model: "-".into(),
            forced: None,
            reasks_answered: 0,
            reasks_failed: 0,
            reask_skipped: false,
            tokens: Tokens::default(),
        }
    }

    /// Gives each counter that rises, and by how much. Envoy refuses to add nothing.
    pub fn count(&self, mut add: impl FnMut(Series, u64)) {
        add(Series::Requests(self.dialect, self.outcome), 1);
        if let Some(met) = self.forced {
            add(Series::Forced(met), 1);
        }
        for (result, count) in REASK_RESULTS.into_iter().zip(self.reasks()).filter(|(_, count)| *count > 0) {
            add(Series::Reasks(result), count);
        }
        for (kind, count) in TOKEN_KINDS.into_iter().zip(self.token_counts()).filter(|(_, count)| *count > 0) {
            add(Series::Tokens(Cow::Borrowed(&self.model), kind), count);
        }
    }

    /// The same as `key=value` pairs.
    pub fn line(&self) -> String {
        let mut line = String::with_capacity(200);
        line.extend(["dialect=", self.dialect, " outcome=", label(&OUTCOMES, self.outcome)]);
        line.extend([" model=", &self.model, " forced=", self.forced.map_or("-", |met| label(&RUNGS, met))]);
        for (result, count) in REASK_RESULTS.into_iter().zip(self.reasks()) {
            line.extend([" reasks_", result, "=", itoa::Buffer::new().format(count)]);
        }
        for (kind, count) in TOKEN_KINDS.into_iter().zip(self.token_counts()) {
            line.extend([" ", kind, "=", itoa::Buffer::new().format(count)]);
        }
        line
    }

    fn reasks(&self) -> [u64; 3] {
        [self.reasks_answered, self.reasks_failed, self.reask_skipped.into()]
    }

    fn token_counts(&self) -> [u64; 4] {
        [self.tokens.input, self.tokens.output, self.tokens.cache_read, self.tokens.cache_write]
    }
}

impl Series<'_> {
    /// The counters that should stand at 0 from the start, so that an alert sees their first rise.
    pub fn fixed() -> impl Iterator<Item = Self> {
        let requests = ENDPOINTS.iter().flat_map(|endpoint| OUTCOMES.map(|(it, _)| Self::Requests(endpoint.label, it)));
        requests.chain(RUNGS.map(|(met, _)| Self::Forced(met))).chain(REASK_RESULTS.map(Self::Reasks))
    }

    pub fn into_owned(self) -> Series<'static> {
        match self {
            Self::Requests(dialect, outcome) => Series::Requests(dialect, outcome),
            Self::Forced(met) => Series::Forced(met),
            Self::Reasks(result) => Series::Reasks(result),
            Self::Tokens(model, kind) => Series::Tokens(model.into_owned().into(), kind),
        }
    }

    /// A filter cannot label a counter, so the labels go in its name, in the form that Istio extracts.
    pub fn name(&self) -> String {
        let (labels, name) = match *self {
            Self::Requests(dialect, outcome) => {
                (vec![("dialect", dialect), ("outcome", label(&OUTCOMES, outcome))], "requests")
            }
            Self::Forced(met) => (vec![("step", label(&RUNGS, met))], "forced"),
            Self::Reasks(result) => (vec![("result", result)], "reasks"),
            Self::Tokens(ref model, kind) => (vec![("model", &**model), ("kind", kind)], "tokens"),
        };
        let labels: String = labels.iter().map(|(key, value)| format!("{key}=.={value};.;")).collect();
        format!("{labels}toolgate_{name}_total")
    }
}

fn label<T: PartialEq>(names: &[(T, &'static str)], value: T) -> &'static str {
    names.iter().find(|(named, _)| *named == value).map_or("", |(_, name)| name)
}
