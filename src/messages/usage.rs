//! What a reply cost.

use crate::json::{Encode, Node, Out};
use serde_json::{Map, Value};

/// A `usage` object, with the fields that the filter does not know.
#[derive(Clone, Default)]
pub struct Usage(Map<String, Value>);

#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Tokens {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    /// The part of `output` that was thinking.
    pub thinking: u64,
}

impl Usage {
    /// Takes in a later report on the same reply. Its counts are running totals.
    pub fn update(&mut self, report: Node) {
        let report: Map<_, _> = serde_json::from_str(report.raw()).unwrap_or_default();
        if self.0.is_empty() {
            self.0 = report;
        } else {
            self.0.extend(report.into_iter().filter(|(_, value)| !value.is_null()));
        }
    }

    /// Adds the cost of a later attempt.
    pub fn add(&mut self, other: &Self) {
        add_members(&mut self.0, &other.0);
    }

    pub fn tokens(&self) -> Tokens {
        let count = |value: Option<&Value>| value.and_then(Value::as_f64).unwrap_or_default() as u32 as u64;
        Tokens {
            input: count(self.0.get("input_tokens")),
            cache_read: count(self.0.get("cache_read_input_tokens")),
            cache_write: count(self.0.get("cache_creation_input_tokens")),
            output: count(self.0.get("output_tokens")),
            thinking: count(self.0.get("output_tokens_details").and_then(|details| details.get("thinking_tokens"))),
        }
    }
}

fn add_members(sum: &mut Map<String, Value>, other: &Map<String, Value>) {
    for (key, more) in other {
        match (sum.entry(key).or_insert(Value::Null), more) {
            (Value::Object(sum), Value::Object(more)) => add_members(sum, more),
            (Value::Array(sum), Value::Array(more)) => sum.extend(more.iter().cloned()),
            (sum @ Value::Null, _) => *sum = more.clone(),
            (sum, _) => {
                if let Some((left, right)) = sum.as_u64().zip(more.as_u64()) {
                    *sum = left.saturating_add(right).into();
                }
            }
        }
    }
}

impl Encode for Usage {
    fn encode(&self, out: &mut impl Out) {
        out.put(serde_json::to_string(&self.0).as_deref().unwrap_or("{}"));
    }
}

impl Tokens {
    pub fn plus(self, other: Self) -> Self {
        Self {
            input: self.input + other.input,
            cache_read: self.cache_read + other.cache_read,
            cache_write: self.cache_write + other.cache_write,
            output: self.output + other.output,
            thinking: self.thinking + other.thinking,
        }
    }

    pub fn all_input(self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }
}
