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

/// Makes [`FIELDS`] and [`Report::line`] of one list. A loop over the first would take twice as long for each request.
macro_rules! fields {
    ($report:ident; in_line { $($name:literal => $value:expr,)* } only_published { $($other:literal => $its:expr,)* }) => {
        pub(crate) static FIELDS: &[Field] =
            &[$(Field { name: $name, read: |$report| $value },)* $(Field { name: $other, read: |$report| $its },)*];

        impl Report {
            /// The log line, of `key=value` pairs.
            pub fn line(&self) -> String {
                let ($report, mut line) = (self, String::with_capacity(384));
                $(
                    line.push_str(concat!(" ", $name, "="));
                    $value.write(&mut line);
                )*
                line.remove(0);
                line
            }
        }
    };
}

fields! {
    report;
    in_line {
        "dialect" => word(Some(report.dialect)),
        "outcome" => word(Some(report.outcome.label())),
        "model" => word(Some(&report.model)),
        "forced" => word(report.forced.map(Forced::label)),
        "reasks_answered" => number(report.reasks_answered),
        "reasks_failed" => number(report.reasks_failed),
        "reasks_skipped" => number(report.reask_skipped.into()),
        "input" => number(report.tokens.input),
        "output" => number(report.tokens.output),
        "cache_read" => number(report.tokens.cache_read),
        "cache_write" => number(report.tokens.cache_write),
        "promise" => word(report.promise.map(Promise::label)),
        "reask_status" => Value::Word(report.reask_failure.map(ReaskFailure::label)),
        "searches" => number(report.tokens.searches),
        "estimated" => number(report.is_estimated.into()),
        "upstream" => word(report.upstream.as_deref()),
        "model_id" => word_if_any(&report.model_id),
        "error" => word_if_any(&report.error),
        "tool" => word_if_any(&report.tool),
        "cost_microdollars" => report.cost().map_or(Value::Absent, number),
    }
    only_published {
        "all_input" => number(report.tokens.all_input()),
        "total" => number(report.tokens.all_input() + report.tokens.output),
        "first_token_ms" => report.first_token.map_or(Value::Absent, |it| number(it.milliseconds)),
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
    #[inline]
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
