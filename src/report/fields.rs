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
    /// `None` is written and published as `-`.
    Word(Option<Cow<'a, str>>),
    Number(u64),
    /// It is written as `-`, and is not published, so that a number which is can always be summed.
    Absent,
}

/// The fields from here on are not in the log line.
const IN_LINE: usize = 20;

pub(crate) static FIELDS: [Field; 23] = [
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
    Field { name: "upstream", read: |report| word(report.upstream.as_deref()) },
    Field { name: "model_id", read: |report| word_if_any(&report.model_id) },
    Field { name: "error", read: |report| word_if_any(&report.error) },
    Field { name: "tool", read: |report| word_if_any(&report.tool) },
    Field { name: "cost_microdollars", read: |report| report.cost().map_or(Value::Absent, number) },
    Field { name: "all_input", read: |report| number(report.tokens.all_input()) },
    Field { name: "total", read: |report| number(report.tokens.all_input() + report.tokens.output) },
    Field {
        name: "first_token_ms",
        read: |report| report.first_token.map_or(Value::Absent, |it| number(it.milliseconds)),
    },
];

impl Report {
    /// The log line, of `key=value` pairs.
    pub fn line(&self) -> String {
        let mut line = String::with_capacity(384);
        for field in FIELDS.iter().take(IN_LINE) {
            line.push_str(field.name);
            line.push('=');
            (field.read)(self).write(&mut line);
            line.push(' ');
        }
        line.pop();
        line
    }
}

impl Field {
    /// What is published, if anything.
    pub fn value(&self, report: &Report) -> Option<String> {
        let (value, mut text) = ((self.read)(report), String::new());
        value.write(&mut text);
        (!matches!(value, Value::Absent)).then_some(text)
    }
}

impl Value<'_> {
    fn write(&self, out: &mut String) {
        match self {
            Self::Word(Some(word)) => out.push_str(word),
            // Most are 0, and a single byte is far cheaper than a copy.
            Self::Number(0) => out.push('0'),
            Self::Number(number) => out.push_str(itoa::Buffer::new().format(*number)),
            Self::Word(None) | Self::Absent => out.push('-'),
        }
    }
}

fn word_if_any(text: &Option<String>) -> Value<'_> {
    if text.is_some() { word(text.as_deref()) } else { Value::Absent }
}

fn word(word: Option<&str>) -> Value<'_> {
    Value::Word(word.map(Cow::Borrowed))
}

fn number(number: u64) -> Value<'static> {
    Value::Number(number)
}
