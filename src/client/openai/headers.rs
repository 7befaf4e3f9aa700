//! The upstream's reply headers under the names that OpenAI's clients read.

use crate::headers::Headers;
use time::{OffsetDateTime, format_description::well_known::Rfc3339};

const NAMES: [(&str, &str); 7] = [
    ("request-id", "x-request-id"),
    ("anthropic-ratelimit-requests-limit", "x-ratelimit-limit-requests"),
    ("anthropic-ratelimit-requests-remaining", "x-ratelimit-remaining-requests"),
    ("anthropic-ratelimit-requests-reset", "x-ratelimit-reset-requests"),
    ("anthropic-ratelimit-tokens-limit", "x-ratelimit-limit-tokens"),
    ("anthropic-ratelimit-tokens-remaining", "x-ratelimit-remaining-tokens"),
    ("anthropic-ratelimit-tokens-reset", "x-ratelimit-reset-tokens"),
];

/// `now` gives seconds since 1970: OpenAI gives a reset as the time left.
pub fn translate(upstream: &Headers, now: impl Fn() -> u64) -> impl Iterator<Item = (&'static str, String)> {
    NAMES.into_iter().filter_map(move |(from, to)| {
        let value = upstream.get(from).filter(|value| !value.is_empty())?;
        if from.ends_with("-reset") {
            return Some((to, format!("{}s", unix_time(value)?.saturating_sub(now()))));
        }
        Some((to, value.into()))
    })
}

pub fn unix_time(rfc3339: &str) -> Option<u64> {
    OffsetDateTime::parse(rfc3339, &Rfc3339).ok()?.unix_timestamp().try_into().ok()
}
