//! What differs between models, as a table that the configuration can extend.

use std::borrow::Cow;

/// One row of the table: what a model takes, and how it behaves.
#[derive(Clone)]
pub struct Model {
    /// The row's name, which is also the model's label in metrics.
    pub name: Cow<'static, str>,
    pub forces_natively: bool,
    /// Whether replayed thinking is refused once anything before it has changed.
    pub binds_thinking: bool,
    /// Whether it obeys system-role messages inside the conversation.
    pub system_messages: bool,
    /// Whether it distrusts one that follows a tool's result, and lets the system prompt overrule one.
    pub weak_system_messages: bool,
    /// Whether it refuses a tool loop whose thinking does not come back.
    pub needs_thinking: bool,
    pub thinking: Thinking,
    pub efforts: Cow<'static, [Effort]>,
    pub sampling: bool,
    pub structured_outputs: bool,
    /// Whether the schemas that it enforces may have any number of optional and union-typed parameters.
    pub large_schemas: bool,
    pub prompt_caching: bool,
    pub max_output_tokens: u64,
    pub default_max_tokens: u64,
}

/// Adaptive thinking, and the way to turn it off.
#[derive(Clone, Copy, PartialEq)]
pub enum Thinking {
    Unsupported,
    OnRequest,
    UnlessDisabled,
    UnlessBetweenTools,
    Always,
}

impl Thinking {
    pub const NAMES: [(&str, Self); 5] = [
        ("unsupported", Self::Unsupported),
        ("on_request", Self::OnRequest),
        ("unless_disabled", Self::UnlessDisabled),
        ("unless_between_tools", Self::UnlessBetweenTools),
        ("always", Self::Always),
    ];

    pub fn is_default(self) -> bool {
        !matches!(self, Self::Unsupported | Self::OnRequest)
    }
}

/// A level of `output_config.effort`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    pub const NAMES: [(&str, Self); 5] = [
        ("low", Self::Low),
        ("medium", Self::Medium),
        ("high", Self::High),
        ("xhigh", Self::Xhigh),
        ("max", Self::Max),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, effort)| *effort == self).map_or("low", |(name, _)| name)
    }
}

impl Model {
    /// How many strict tools one request may have.
    pub fn most_strict_tools(&self) -> usize {
        if self.large_schemas { 256 } else { 20 }
    }

    /// The highest effort it takes that is no higher than `wanted`, or else its lowest.
    pub fn effort_near(&self, wanted: Effort) -> Option<Effort> {
        let efforts = || self.efforts.iter().copied();
        efforts().filter(|effort| *effort <= wanted).max().or_else(|| efforts().min())
    }
}

/// Stands for any `claude-*` id that has no row.
const NEWEST: Model = Model {
    name: Cow::Borrowed("claude-other"),
    forces_natively: false,
    binds_thinking: true,
    system_messages: true,
    weak_system_messages: false,
    needs_thinking: false,
    thinking: Thinking::Always,
    efforts: Cow::Borrowed(&[Effort::Low, Effort::Medium, Effort::High, Effort::Xhigh, Effort::Max]),
    sampling: false,
    structured_outputs: true,
    large_schemas: false,
    prompt_caching: true,
    max_output_tokens: 128_000,
    default_max_tokens: 64_000,
};

/// Stands for any other id: only what every Messages upstream accepts.
const PLAIN: Model = Model {
    name: Cow::Borrowed("other"),
    forces_natively: false,
    binds_thinking: true,
    system_messages: false,
    weak_system_messages: false,
    needs_thinking: false,
    thinking: Thinking::Unsupported,
    efforts: Cow::Borrowed(&[]),
    sampling: true,
    structured_outputs: false,
    large_schemas: false,
    prompt_caching: false,
    max_output_tokens: 128_000,
    default_max_tokens: 8192,
};

fn built_in() -> Vec<Model> {
    use {Effort::*, Thinking::*};
    let v5 = Model { forces_natively: true, binds_thinking: false, ..NEWEST };
    let v4_7 = Model { system_messages: false, thinking: OnRequest, ..v5.clone() };
    let v4_6 = Model { efforts: Cow::Borrowed(&[Low, Medium, High, Max]), sampling: true, ..v4_7.clone() };
    let v4_5 = Model { thinking: Unsupported, efforts: Cow::Borrowed(&[]), max_output_tokens: 64_000, ..v4_6.clone() };
    let rows: [(&[&str], Model); 12] = [
        (&["opus-5-6", "sonnet-5-6"], Model { large_schemas: true, ..NEWEST }),
        (&["fable-5-2", "mythos-5-2", "fable-5-1", "mythos-5-1", "opus-5-5"], NEWEST),
        (&["sonnet-5-5"], Model { thinking: UnlessBetweenTools, weak_system_messages: true, ..NEWEST }),
        (
            &["haiku-5-5"],
            Model { forces_natively: true, thinking: UnlessDisabled, weak_system_messages: true, ..NEWEST },
        ),
        (&["fable-5", "mythos-5"], v5.clone()),
        (&["opus-5"], Model { thinking: UnlessDisabled, ..v5.clone() }),
        (&["sonnet-5"], Model { thinking: UnlessDisabled, system_messages: false, ..v5.clone() }),
        (&["opus-4-8"], Model { thinking: OnRequest, ..v5 }),
        (&["opus-4-7"], v4_7),
        (&["opus-4-6", "sonnet-4-6"], v4_6),
        (&["opus-4-5"], Model { efforts: Cow::Borrowed(&[Low, Medium, High]), ..v4_5.clone() }),
        (&["sonnet-4-5", "haiku-4-5"], v4_5),
    ];
    let named = |name: &str, row: &Model| Model { name: format!("claude-{name}").into(), ..row.clone() };
    rows.iter().flat_map(|(names, row)| names.iter().map(move |name| named(name, row))).collect()
}

/// The built-in rows, and the operator's.
pub struct Models {
    rows: Vec<Model>,
    newest: Model,
    plain: Model,
}

impl Default for Models {
    fn default() -> Self {
        Self { rows: built_in(), newest: NEWEST, plain: PLAIN }
    }
}

impl Models {
    /// Dated and vendor-prefixed ids match their row.
    pub fn find(&self, id: &str) -> &Model {
        if let Some(row) = self.rows.iter().find(|row| row.name == id) {
            return row;
        }
        let id = normalise(crate::failure::excerpt(id));
        let best = self.rows.iter().filter(|row| names(&id, &row.name)).max_by_key(|row| row.name.len());
        best.unwrap_or(if id.contains("claude-") { &self.newest } else { &self.plain })
    }

    pub fn turn_off_structured_outputs(&mut self) {
        for row in self.rows.iter_mut().chain([&mut self.newest]) {
            row.structured_outputs = false;
        }
    }

    /// Adds a row, in place of any of the same name.
    pub fn insert(&mut self, id: &str, row: Model) {
        let name = normalise(id);
        self.rows.retain(|row| row.name != name);
        self.rows.push(Model { name: name.into(), ..row });
    }
}

/// Lower-case words between dashes: `us.anthropic/Claude-Sonnet-4.6` is `us-anthropic-claude-sonnet-4-6`.
fn normalise(id: &str) -> String {
    id.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' }).collect()
}

/// A following date does not change the model, but a minor version does: `opus-5-7` is not `opus-5`.
fn names(id: &str, row: &str) -> bool {
    let Some((before, after)) = id.split_once(row) else { return false };
    let mut words = after.split('-');
    let is_minor_version = |word: &str| (1..=2).contains(&word.len()) && word.bytes().all(|b| b.is_ascii_digit());
    (before.is_empty() || before.ends_with('-'))
        && words.next() == Some("")
        && !words.next().is_some_and(is_minor_version)
}
