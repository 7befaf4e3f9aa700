//! How much is checked: what the settings say, or less if a request's headers ask for that.

use super::Asked;
use crate::{
    config::{Check, Config},
    failure::{Failure, Result, excerpt},
    headers::Headers,
};

const CHECK_HEADER: &str = "x-toolgate-check";
const ATTEMPTS_HEADER: &str = "x-toolgate-attempts";

/// What the gate may do for one request.
#[derive(Clone, Copy)]
pub struct Scope {
    pub check: Check,
    attempts: u64,
}

impl Scope {
    /// They are meant for the filter alone.
    pub const HEADERS: [&str; 2] = [CHECK_HEADER, ATTEMPTS_HEADER];

    pub fn new(config: &Config, headers: &Headers) -> Result<Self> {
        let mut scope = Self { check: config.check, attempts: config.forcing.attempts };
        let sent = |name| headers.get(name).map(str::trim).filter(|value| !value.is_empty());
        if let Some(value) = sent(CHECK_HEADER) {
            let named = Check::NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(value)).map(|(_, check)| *check);
            scope.check =
                scope.check.min(named.ok_or_else(|| invalid(CHECK_HEADER, value, "always, calls, promises or off"))?);
        }
        if let Some(value) = sent(ATTEMPTS_HEADER) {
            let number = value.parse().ok().filter(|attempts| *attempts > 0);
            scope.attempts =
                scope.attempts.min(number.ok_or_else(|| invalid(ATTEMPTS_HEADER, value, "a whole number from 1 up"))?);
        }
        Ok(scope)
    }

    /// Whether the reply to such a request is checked.
    pub fn covers(self, asked: &Asked) -> bool {
        match self.check {
            Check::Off => false,
            Check::Promises => asked.has_promise(),
            Check::Calls | Check::Always => asked.has_promise() || asked.tools.names().next().is_some(),
        }
    }

    /// A request with no promise gets one re-ask at most.
    pub fn attempts(self, asked: &Asked) -> u64 {
        if asked.has_promise() { self.attempts } else { self.attempts.min(2) }
    }
}

fn invalid(header: &str, value: &str, expected: &str) -> Failure {
    Failure::invalid(header, format_args!("expected {expected}, and not {:?}.", excerpt(value)))
}
