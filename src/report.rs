//! What became of a request, for metrics and the access log. Every word in it is the filter's own or the operator's.

pub use crate::{forcing::Met, messages::Tokens};
use std::borrow::Cow;

#[derive(Clone, Debug)]
pub struct Report {
    pub dialect: Dialect,
    pub outcome: Outcome,
    /// The name of the model's row.
    pub model: Cow<'static, str>,
    pub forced: Option<Met>,
    pub reasks_answered: u64,
    pub reasks_failed: u64,
    /// The request could not be kept for a re-ask.
    pub reask_skipped: bool,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    Messages,
    CountTokens,
    Batches,
    Chat,
    Responses,
    Models,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Series {
    family: Family,
    model: Cow<'static, str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Family {
    Requests(Dialect, Outcome),
    Forced(Met),
    Reasks(&'static str),
    Tokens(&'static str),
}

const DIALECTS: [(Dialect, &str); 6] = [
    (Dialect::Messages, "messages"),
    (Dialect::CountTokens, "count_tokens"),
    (Dialect::Batches, "batches"),
    (Dialect::Chat, "chat"),
    (Dialect::Responses, "responses"),
    (Dialect::Models, "models"),
];

const OUTCOMES: [(Outcome, &str); 6] = [
    (Outcome::Ok, "ok"),
    (Outcome::Refused, "refused"),
    (Outcome::UpstreamError, "upstream_error"),
    (Outcome::ProxyError, "proxy_error"),
    (Outcome::Broken, "broken"),
    (Outcome::ClientLeft, "client_left"),
];

const STEPS: [(Met, &str); 6] = [
    (Met::Native, "native"),
    (Met::Instruct, "instruct"),
    (Met::Correct, "correct"),
    (Met::Constrain, "constrain"),
    (Met::Unmet, "unmet"),
    (Met::Interrupted, "interrupted"),
];

const REASK_RESULTS: [&str; 3] = ["answered", "failed", "skipped"];
const TOKEN_KINDS: [&str; 4] = ["input", "output", "cache_read", "cache_write"];

impl Report {
    pub(crate) fn new(dialect: Dialect) -> Self {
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

    /// What to add to which counter. Envoy refuses to add nothing.
    pub fn counts(&self) -> impl Iterator<Item = (Series, u64)> {
        let forced = self.forced.map(|met| (Family::Forced(met), 1));
        let reasks = REASK_RESULTS.map(Family::Reasks).into_iter().zip(self.reasks());
        let tokens = TOKEN_KINDS.map(Family::Tokens).into_iter().zip(self.token_counts());
        let all =
            [(Family::Requests(self.dialect, self.outcome), 1)].into_iter().chain(forced).chain(reasks).chain(tokens);
        all.filter(|(_, amount)| *amount > 0).map(|(family, amount)| {
            let model = if matches!(family, Family::Tokens(_)) { self.model.clone() } else { "".into() };
            (Series { family, model }, amount)
        })
    }

    /// The same as `key=value` pairs.
    pub fn line(&self) -> String {
        let mut line = String::with_capacity(200);
        line.extend(["dialect=", label(&DIALECTS, self.dialect), " outcome=", label(&OUTCOMES, self.outcome)]);
        line.extend([" model=", &self.model, " forced=", self.forced.map_or("-", |met| label(&STEPS, met))]);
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

impl Series {
    /// The counters that should stand at 0 from the start, so that an alert sees their first rise.
    pub fn fixed() -> impl Iterator<Item = Self> {
        let requests =
            DIALECTS.into_iter().flat_map(|(dialect, _)| OUTCOMES.map(|(it, _)| Family::Requests(dialect, it)));
        let others = STEPS.map(|(met, _)| Family::Forced(met)).into_iter().chain(REASK_RESULTS.map(Family::Reasks));
        requests.chain(others).map(|family| Self { family, model: "".into() })
    }

    /// A filter cannot label a counter, so the labels go in its name, in the form that Istio extracts.
    pub fn name(&self) -> String {
        let (labels, name) = match self.family {
            Family::Requests(dialect, outcome) => {
                (vec![("dialect", label(&DIALECTS, dialect)), ("outcome", label(&OUTCOMES, outcome))], "requests")
            }
            Family::Forced(met) => (vec![("step", label(&STEPS, met))], "forced"),
            Family::Reasks(result) => (vec![("result", result)], "reasks"),
            Family::Tokens(kind) => (vec![("model", &*self.model), ("kind", kind)], "tokens"),
        };
        let labels: String = labels.iter().map(|(key, value)| format!("{key}=.={value};.;")).collect();
        format!("{labels}toolgate_{name}_total")
    }
}

fn label<T: PartialEq>(names: &[(T, &'static str)], value: T) -> &'static str {
    names.iter().find(|(named, _)| *named == value).map_or("", |(_, name)| name)
}
