//! A report as counters.

use super::{Forced, Outcome, Promise, ReaskFailure, Report};
use std::borrow::Cow;

/// One counter, with its labels.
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
}

const REASK_RESULTS: [&str; 3] = ["answered", "failed", "skipped"];

impl Report {
    /// Gives each counter that rises, and by how much.
    pub fn count(&self, mut add: impl FnMut(Series, u64)) {
        let mut add = |series, amount| {
            if amount > 0 {
                add(series, amount);
            }
        };
        add(Series::Requests(self.dialect, self.outcome), 1);
        let (model, tokens) = (|| Cow::Borrowed(&*self.model), self.tokens);
        add(Series::Tokens(model(), "input"), tokens.input);
        add(Series::Tokens(model(), "output"), tokens.output);
        add(Series::Tokens(model(), "cache_read"), tokens.cache_read);
        add(Series::Tokens(model(), "cache_write"), tokens.cache_write);
        add(Series::Searches(model()), tokens.searches);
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
        }
    }

    /// A filter cannot label a counter, so the labels go in its name, in the form that Istio extracts.
    pub fn name(&self) -> String {
        let name = |name: &str, labels: &[(&str, &str)]| {
            let labels: String = labels.iter().map(|(key, value)| format!("{key}=.={value};.;")).collect();
            format!("{labels}toolgate_{name}_total")
        };
        match self {
            Self::Requests(dialect, outcome) => name("requests", &[("dialect", dialect), ("outcome", outcome.label())]),
            Self::Forced(step) => name("forced", &[("step", step.label())]),
            Self::Promises(promise) => name("promises", &[("result", promise.label())]),
            Self::Reasks(result) => name("reasks", &[("result", result)]),
            Self::ReaskFailures(failure) => name("reask_failures", &[("status", &failure.label())]),
            Self::Tokens(model, kind) => name("tokens", &[("model", model), ("kind", kind)]),
            Self::Searches(model) => name("searches", &[("model", model)]),
        }
    }
}
