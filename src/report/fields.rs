//! A report as named fields: the log line, and the filter state that Envoy's limiters, logs and traces read.

use super::{Forced, Promise, ReaskFailure, Report};
use std::borrow::Cow;

/// One fact of a report, under the name that operators know.
pub(crate) struct Field {
    pub name: &'static str,
    read: fn(&Report) -> Value<'_>,
}

/// A field's value in one report.
enum Value<'a> {
    /// `None` is written as `-`.
    Word(Option<Cow<'a, str>>),
    /// `None` is not written at all, so that what is written can always be summed.
    Number(Option<u64>),
}

/// The fields from here on are not in the log line.
const IN_LINE: usize = 15;

pub(crate) static FIELDS: [Field; 17] = [
    Field { name: "dialect", read: |report| word(Some(report.dialect)) },
    Field { name: "outcome", read: |report| word(Some(report.outcome.label())) },
    Field { name: "model", read: |report| word(Some(&report.model)) },
    Field { name: "forced", read: |report| word(report.forced.map(Forced::label)) },
    Field { name: "reasks_answered", read: |report| number(report.reasks_answered) },
    Field { name: "reasks_failed", read: |report| number(report.reasks_failed) },
    Field { name: "reasks_skipped", read: |report| number(report.reask_skipped.into()) },
    Field { name: "input", read: |report| number(report.tokens.input) },
    Field { name: "output", read: |report| number(report.tokens.output) },
    Field { name: "cache_read", read: |report| number(report.tokens.cache_read) },
    Field { name: "cache_write", read: |report| number(report.tokens.cache_write) },
    Field { name: "promise", read: |report| word(report.promise.map(Promise::label)) },
    Field { name: "reask_status", read: |report| Value::Word(report.reask_failure.map(ReaskFailure::label)) },
    Field { name: "searches", read: |report| number(report.tokens.searches) },
    Field { name: "estimated", read: |report| number(report.is_estimated.into()) },
    Field { name: "total", read: |report| number(report.tokens.all_input() + report.tokens.output) },
    Field { name: "first_token_ms", read: |report| Value::Number(report.first_token_ms) },
];

impl Report {
    /// The log line, of `key=value` pairs.
    pub fn line(&self) -> String {
        let mut line = String::with_capacity(288);
        for field in FIELDS.iter().take(IN_LINE) {
            line.push_str(field.name);
            line.push('=');
            field.write(self, &mut line);
            line.push(' ');
        }
        line.pop();
        line
    }
}

impl Field {
    /// Whether the exchange must look at the clock for it.
    pub fn is_timed(&self) -> bool {
        self.name == "first_token_ms"
    }

    /// `None` if the report has no such number.
    pub fn value(&self, report: &Report) -> Option<String> {
        let mut value = String::new();
        self.write(report, &mut value);
        Some(value).filter(|value| !value.is_empty())
    }

    fn write(&self, report: &Report, out: &mut String) {
        match (self.read)(report) {
            Value::Word(word) => out.push_str(word.as_deref().unwrap_or("-")),
            Value::Number(Some(number)) => out.push_str(itoa::Buffer::new().format(number)),
            Value::Number(None) => {}
        }
    }
}

fn word(word: Option<&str>) -> Value<'_> {
    Value::Word(word.map(Cow::Borrowed))
}

fn number(number: u64) -> Value<'static> {
    Value::Number(Some(number))
}
