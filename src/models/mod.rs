//! What differs between models, as a table that the configuration can extend.

mod prices;
mod version;

pub use prices::Prices;

use crate::failure::excerpt;
use std::borrow::Cow;
use version::Version;

/// One row of the table: what a model takes, and how it behaves.
#[derive(Clone)]
pub struct Model {
    /// The row's name, which is also the model's label in metrics.
    pub name: Cow<'static, str>,
    pub is_claude: bool,
    pub forces_natively: bool,
    /// Whether replayed thinking is refused once anything before it has changed.
    pub binds_thinking: bool,
    /// Whether it obeys system-role messages inside the conversation.
    pub system_messages: bool,
    /// Whether it distrusts one that follows a tool's result, and lets the system prompt overrule one.
    pub weak_system_messages: bool,
    /// Whether a tool loop's thinking must come back, signed or not, whatever has changed since.
    pub needs_thinking: bool,
    pub thinking: Thinking,
    /// Whether thinking is turned on by `enabled` and a budget, and not by `adaptive`.
    pub thinking_budget: bool,
    pub efforts: Cow<'static, [Effort]>,
    /// The effort for an OpenAI client that names none.
    pub default_effort: Option<Effort>,
    pub sampling: bool,
    pub structured_outputs: bool,
    /// Whether the schemas that it enforces may have any number of optional and union-typed parameters.
    pub large_schemas: bool,
    pub prompt_caching: bool,
    /// Whether Chat's token limit must go under that name, and not as `max_tokens`.
    pub max_completion_tokens: bool,
    /// Whether a Chat upstream refuses its earlier calls without Gemini's signature.
    pub signed_calls: bool,
    pub max_output_tokens: u64,
    /// An OpenAI client's limit if neither it nor the operator sets one.
    pub default_max_tokens: u64,
    /// The operator's `default_max_tokens` for this row, which beats the one for all models.
    pub own_max_tokens: Option<u64>,
    pub prices: Option<Prices>,
}

/// When a model thinks, and the way to turn that off.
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

    /// The `budget_tokens` that stand for this effort.
    pub fn budget(self) -> u64 {
        match self {
            Self::Low => 2048,
            Self::Medium => 8192,
            Self::High => 16_384,
            Self::Xhigh => 24_576,
            Self::Max => 32_000,
        }
    }
}

impl Model {
    /// Its prices, if the id is this very model's. `gpt-5-mini` has the row of `gpt-5`, and other prices.
    pub fn prices_for(&self, id: &str) -> Option<Prices> {
        let is_release =
            |word: &str| word == "latest" || word.trim_start_matches('v').bytes().all(|b| b.is_ascii_digit());
        self.prices.filter(|_| {
            let id = normalise(excerpt(id));
            names(&id, &self.name)
                && id.split_once(&*self.name).is_some_and(|(_, rest)| rest.split('-').all(is_release))
        })
    }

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
    is_claude: true,
    forces_natively: false,
    binds_thinking: true,
    system_messages: true,
    weak_system_messages: false,
    needs_thinking: false,
    thinking: Thinking::Always,
    thinking_budget: false,
    default_effort: None,
    efforts: Cow::Borrowed(&[Effort::Low, Effort::Medium, Effort::High, Effort::Xhigh, Effort::Max]),
    sampling: false,
    structured_outputs: true,
    large_schemas: false,
    prompt_caching: true,
    max_completion_tokens: false,
    signed_calls: false,
    max_output_tokens: 128_000,
    default_max_tokens: 64_000,
    own_max_tokens: None,
    prices: None,
};

/// Stands for an id of no known family: only what every Messages upstream accepts.
const PLAIN: Model = Model {
    name: Cow::Borrowed("other"),
    is_claude: false,
    forces_natively: false,
    binds_thinking: true,
    system_messages: false,
    weak_system_messages: false,
    needs_thinking: false,
    thinking: Thinking::Unsupported,
    thinking_budget: false,
    default_effort: None,
    efforts: Cow::Borrowed(&[]),
    sampling: true,
    structured_outputs: false,
    large_schemas: false,
    prompt_caching: false,
    max_completion_tokens: false,
    signed_calls: false,
    max_output_tokens: 128_000,
    default_max_tokens: 8192,
    own_max_tokens: None,
    prices: None,
};

fn claude() -> Vec<Model> {
    use {Effort::*, Thinking::*};
    let v5 = Model { forces_natively: true, binds_thinking: false, ..NEWEST };
    let v4_7 = Model { system_messages: false, thinking: OnRequest, ..v5.clone() };
    let v4_6 = Model { efforts: Cow::Borrowed(&[Low, Medium, High, Max]), sampling: true, ..v4_7.clone() };
    let v4_5 = Model { thinking_budget: true, efforts: Cow::Borrowed(&[]), max_output_tokens: 64_000, ..v4_6.clone() };
    let v4 = Model { structured_outputs: false, ..v4_5.clone() };
    let v3 = Model { thinking: Unsupported, ..v4.clone() };
    let rows: [(&[&str], Model); 16] = [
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
        (&["opus-4-1", "opus-4-0", "opus-4"], Model { max_output_tokens: 32_000, ..v4.clone() }),
        (&["sonnet-4-0", "sonnet-4", "3-7-sonnet"], v4),
        (&["3-5-sonnet", "3-5-haiku"], Model { max_output_tokens: 8192, ..v3.clone() }),
        (&["3-opus", "3-sonnet", "3-haiku"], Model { max_output_tokens: 4096, ..v3 }),
    ];
    named("claude-", &rows)
}

/// Other vendors' models, as their documentation has them.
fn others() -> Vec<Model> {
    use Thinking::*;
    let qwen = Model {
        binds_thinking: false,
        thinking: UnlessDisabled,
        thinking_budget: true,
        default_max_tokens: 32_000,
        ..PLAIN
    };
    let hybrid = Model { needs_thinking: true, ..qwen.clone() };
    let always = Model { thinking: Always, ..hybrid.clone() };
    let efforts = Cow::Borrowed([Effort::Low, Effort::Medium, Effort::High].as_slice());
    let reasoner = Model { max_completion_tokens: true, sampling: false, efforts, ..PLAIN };
    let rows: [(&[&str], Model); 12] = [
        (&["gpt-5", "o1", "o3", "o4-mini"], reasoner.clone()),
        // Chat Completions refuses their effort beside tools.
        (&["gpt-5-4"], Model { efforts: PLAIN.efforts, ..reasoner }),
        (&["gemini-3"], Model { signed_calls: true, ..PLAIN }),
        (&["deepseek-v4", "deepseek-flash"], Model { efforts: NEWEST.efforts, ..hybrid.clone() }),
        (&["kimi-k2-5", "kimi-k2-6"], Model { sampling: false, ..hybrid.clone() }),
        (&["kimi-k2-thinking", "kimi-k2-7", "kimi-k3"], Model { sampling: false, ..always.clone() }),
        (&["glm-4-7", "glm-5", "glm-5-1", "glm-5-2"], hybrid.clone()),
        (&["glm-5-3", "glm-5-4"], always.clone()),
        (&["minimax-m2", "minimax-m2-1", "minimax-m2-5", "minimax-m2-7", "minimax-m3-1"], always),
        (&["minimax-m3"], Model { thinking: OnRequest, thinking_budget: false, ..hybrid }),
        (&["qwen3-max", "qwen-plus", "qwen-flash"], Model { thinking: OnRequest, ..qwen.clone() }),
        (&["qwen3-5", "qwen3-6", "qwen3-7", "qwen3-8"], qwen),
    ];
    named("", &rows)
}

fn named(family: &str, rows: &[(&[&str], Model)]) -> Vec<Model> {
    let named = |name: &str, row: &Model| Model { name: [family, name].concat().into(), ..row.clone() };
    rows.iter().flat_map(|(names, row)| names.iter().map(move |name| named(name, row))).collect()
}

/// The built-in rows, and the operator's.
#[derive(Clone)]
pub struct Models {
    rows: Vec<Model>,
    /// The built-in rows that stand for a whole version of another vendor's family, by their names.
    versions: Vec<(Version, Cow<'static, str>)>,
    newest: Model,
    plain: Model,
}

impl Default for Models {
    fn default() -> Self {
        let rows = [claude(), others()].concat();
        let whole_version = |row: &Model| match Version::in_id(&row.name)? {
            (version, "") => Some((version, row.name.clone())),
            _ => None,
        };
        Self { versions: rows.iter().filter_map(whole_version).collect(), rows, newest: NEWEST, plain: PLAIN }
    }
}

impl Models {
    /// The id's own row, or else the one that is most likely to fit.
    pub fn find(&self, id: &str) -> &Model {
        if let Some(row) = self.own_row(id) {
            return row;
        }
        let id = excerpt(id).to_ascii_lowercase();
        if normalise(&id).contains("claude-") { &self.newest } else { self.nearest_row(&id).unwrap_or(&self.plain) }
    }

    /// The row that an id names. A date or a vendor's prefix makes no difference.
    pub fn own_row(&self, id: &str) -> Option<&Model> {
        self.row_named(id).or_else(|| {
            let id = normalise(excerpt(id));
            self.rows.iter().filter(|row| names(&id, &row.name)).max_by_key(|row| row.name.len())
        })
    }

    /// The row of the latest version in the id's family that is no later than the id's own. A model that is older than
    /// every row gets none: it may not think at all, and may refuse their token limit.
    fn nearest_row(&self, id: &str) -> Option<&Model> {
        let (wanted, _) = Version::in_id(id)?;
        let (_, name) = self.versions.iter().filter(|(version, _)| wanted.is_at_least(*version)).max()?;
        self.row_named(name)
    }

    fn row_named(&self, name: &str) -> Option<&Model> {
        self.rows.iter().find(|row| row.name == name)
    }

    pub fn change_all(&mut self, change: impl Fn(&mut Model)) {
        self.rows.iter_mut().chain([&mut self.newest, &mut self.plain]).for_each(change);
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
