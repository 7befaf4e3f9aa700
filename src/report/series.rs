//! A report as metrics.

use super::{Forced, Outcome, Promise, ReaskFailure, Report};
use std::borrow::Cow;

/// One metric, with its labels. All but the last are counters.
#[derive(Clone, PartialEq)]
pub enum Series<'a> {
    /// By dialect and outcome.
    Requests(&'static str, Outcome),
    Forced(Forced),
    Promises(Promise),
    Reasks(&'static str),
    ReaskFailures(ReaskFailure),
    /// By model and kind.
    Tokens(Cow<'a, str>, &'static str),
    /// By model.
    Searches(Cow<'a, str>),
    /// By model.
    Cost(Cow<'a, str>),
    /// A histogram of streams, by model.
    FirstToken(Cow<'a, str>),
}

const REASK_RESULTS: [&str; 3] = ["answered", "failed", "skipped"];

impl Report {
    /// Gives each counter that rises with its rise, and each histogram with its new value.
    pub fn count(&self, mut add: impl FnMut(Series, u64)) {
        let model = || Cow::Borrowed(&*self.model);
        if let Some(first_token) = self.first_token.filter(|it| it.is_streamed) {
            add(Series::FirstToken(model()), first_token.milliseconds);
        }
        let mut add = |series, amount| {
            if amount > 0 {
                add(series, amount);
            }
        };
        add(Series::Requests(self.dialect, self.outcome), 1);
        let tokens = self.tokens;
        add(Series::Tokens(model(), "input"), tokens.input);
        add(Series::Tokens(model(), "output"), tokens.output);
        add(Series::Tokens(model(), "cache_read"), tokens.cache_read);
        add(Series::Tokens(model(), "cache_write"), tokens.cache_write);
        add(Series::Searches(model()), tokens.searches);
        add(Series::Cost(model()), self.cost().unwrap_or_default());
        let reasks = [self.reasks_answered, self.reasks_failed, self.reask_skipped.into()];
        for (result, count) in REASK_RESULTS.into_iter().zip(reasks) {
            add(Series::Reasks(result), count);
        }
        let once = [
            self.forced.map(Series::Forced),
            self.promise.map(Series::Promises),
            self.reask_failure.map(Series::ReaskFailures),
        ];
        once.into_iter().flatten().for_each(|series| add(series, 1));
    }
}

impl Series<'_> {
    /// The counters that should stand at 0 from the start, so that an alert sees their first rise.
    pub fn fixed(dialects: impl Iterator<Item = &'static str>) -> impl Iterator<Item = Self> {
        let requests = dialects.flat_map(|dialect| Outcome::ALL.map(|outcome| Self::Requests(dialect, outcome)));
        requests
            .chain(Forced::ALL.map(Self::Forced))
            .chain(Promise::ALL.map(Self::Promises))
            .chain(REASK_RESULTS.map(Self::Reasks))
    }

    pub fn into_owned(self) -> Series<'static> {
        match self {
            Self::Requests(dialect, outcome) => Series::Requests(dialect, outcome),
            Self::Forced(step) => Series::Forced(step),
            Self::Promises(promise) => Series::Promises(promise),
            Self::Reasks(result) => Series::Reasks(result),
            Self::ReaskFailures(failure) => Series::ReaskFailures(failure),
            Self::Tokens(model, kind) => Series::Tokens(model.into_owned().into(), kind),
            Self::Searches(model) => Series::Searches(model.into_owned().into()),
            Self::Cost(model) => Series::Cost(model.into_owned().into()),
            Self::FirstToken(model) => Series::FirstToken(model.into_owned().into()),
        }
    }

    pub fn is_histogram(&self) -> bool {
        matches!(self, Self::FirstToken(_))
    }

    /// A filter cannot label a metric, so the labels go in its name, in the form that Istio extracts.
    pub fn name(&self) -> String {
        let name = |name: &str, labels: &[(&str, &str)]| {
            let labels: String = labels.iter().map(|(key, value)| format!("{key}=.={value};.;")).collect();
            format!("{labels}toolgate_{name}{}", if self.is_histogram() { "" } else { "_total" })
        };
        match self {
            Self::Requests(dialect, outcome) => name("requests", &[("dialect", dialect), ("outcome", outcome.label())]),
            Self::Forced(step) => name("forced", &[("step", step.label())]),
            Self::Promises(promise) => name("promises", &[("result", promise.label())]),
            Self::Reasks(result) => name("reasks", &[("result", result)]),
            Self::ReaskFailures(failure) => name("reask_failures", &[("status", &failure.label())]),
            Self::Tokens(model, kind) => name("tokens", &[("model", model), ("kind", kind)]),
            Self::Searches(model) => name("searches", &[("model", model)]),
            Self::Cost(model) => name("cost_microdollars", &[("model", model)]),
            Self::FirstToken(model) => name("first_token_milliseconds", &[("model", model)]),
        }
    }
}
