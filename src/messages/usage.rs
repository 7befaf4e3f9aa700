//! What a reply cost.

use crate::json::{Document, Encode, Json, Node};
use serde_json::{Map, Value};

/// A `usage` object, with the fields that the filter does not know.
#[derive(Clone, Default)]
pub struct Usage {
    json: Option<Json<'static>>,
    /// The counts at the object's top level.
    top_level: Tokens,
    /// What its `iterations` show to have been billed besides.
    further: Tokens,
}

/// The members of a `usage` object.
type Members = Map<String, Value>;

/// The counts of a `usage` object.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Tokens {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    /// The part of `output` that was thinking.
    pub thinking: u64,
    /// Web searches, which are billed by their number.
    pub searches: u64,
}

impl Usage {
    /// Takes in a later report on the same reply. Its counts are running totals.
    pub fn update(&mut self, report: Node) {
        let later = Self::read(report);
        // Some servers end a stream with zeros for the input that they counted at its start.
        let is_news = |key: &str, value: &Value| {
            !value.is_null() && (later.top_level.all_input() > 0 || !key.ends_with("input_tokens"))
        };
        self.combine(&later, |known, later| {
            known.extend(
                later.iter().filter(|(key, value)| is_news(key, value)).map(|(key, it)| (key.clone(), it.clone())),
            );
        });
    }

    /// Adds the cost of a later attempt.
    pub fn add(&mut self, other: &Self) {
        // One attempt may list its iterations and the other not, so the joined list does not tell this.
        let further = self.further.plus(other.further);
        self.combine(other, add_members);
        self.further = further;
    }

    /// All that was billed, for the log, the counters and the budgets.
    pub fn tokens(&self) -> Tokens {
        self.top_level.plus(self.further)
    }

    /// What a client is told. Agents size their context by it, which an advisor or a compaction does not add to.
    pub fn top_level_tokens(&self) -> Tokens {
        self.top_level
    }

    fn read(report: Node) -> Self {
        let top_level = Tokens::read(report);
        Self { json: Some(Json::from(report).into_owned()), top_level, further: further_tokens(report, top_level) }
    }

    fn combine(&mut self, other: &Self, how: impl Fn(&mut Members, &Members)) {
        if self.json.is_none() {
            self.clone_from(other);
        } else if let (Some(own), Some(other)) = (&self.json, &other.json) {
            let [mut own, other] = [own, other].map(|json| serde_json::from_str(json.as_str()).unwrap_or_default());
            how(&mut own, &other);
            if let Ok(combined) = Document::parse(&Value::Object(own).to_string()) {
                *self = Self::read(combined.root());
            }
        }
    }
}

/// The tokens of a `usage` object's `iterations` that its top level leaves out.
///
/// The top level counts the model's own iterations, but for an attempt that was declined before a fallback. It never
/// counts those of other types, such as a compaction's or an advisor's.
fn further_tokens(report: Node, top_level: Tokens) -> Tokens {
    let (mut own, mut others) = (Tokens::default(), Tokens::default());
    for iteration in report.get("iterations").into_iter().flat_map(Node::children) {
        let is_own = matches!(&*iteration.kind(), "message" | "fallback_message" | "");
        let sum = if is_own { &mut own } else { &mut others };
        *sum = sum.plus(Tokens::read(iteration));
    }
    own.beyond(top_level).plus(others)
}

fn add_members(sum: &mut Members, other: &Members) {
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
    fn encode(&self, out: &mut String) {
        self.json.as_ref().unwrap_or(&Json::EMPTY_OBJECT).encode(out);
    }
}

impl Tokens {
    fn read(report: Node) -> Self {
        // Capped, so that no sum can overflow.
        let count = |holder: Node, key| u64::from(holder.get(key).and_then(Node::as_number).unwrap_or_default() as u32);
        Self {
            input: count(report, "input_tokens"),
            cache_read: count(report, "cache_read_input_tokens"),
            cache_write: count(report, "cache_creation_input_tokens"),
            output: count(report, "output_tokens"),
            thinking: report.get("output_tokens_details").map_or(0, |details| count(details, "thinking_tokens")),
            searches: report.get("server_tool_use").map_or(0, |tools| count(tools, "web_search_requests")),
        }
    }

    /// By how much each count is higher than `other`'s.
    fn beyond(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_sub(other.input),
            cache_read: self.cache_read.saturating_sub(other.cache_read),
            cache_write: self.cache_write.saturating_sub(other.cache_write),
            output: self.output.saturating_sub(other.output),
            thinking: self.thinking.saturating_sub(other.thinking),
            searches: self.searches.saturating_sub(other.searches),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            input: self.input + other.input,
            cache_read: self.cache_read + other.cache_read,
            cache_write: self.cache_write + other.cache_write,
            output: self.output + other.output,
            thinking: self.thinking + other.thinking,
            searches: self.searches + other.searches,
        }
    }

    /// A guess at the input of a request of this size, which the upstream has not counted.
    pub fn guess_input(request_bytes: usize) -> u64 {
        const BYTES_PER_TOKEN: usize = 4;
        /// An image is far longer than its tokens.
        const MOST_TOKENS: usize = 200_000;
        (request_bytes / BYTES_PER_TOKEN).min(MOST_TOKENS) as u64
    }

    pub fn all_input(self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }
}
