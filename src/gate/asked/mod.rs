//! What a request's reply has been promised to be.

pub mod instruction;

use crate::{
    config::{Forcing, Wording},
    json::{Json, Text},
    messages::{Calls, ToolChoice},
    schema::InputForm,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};
use xxhash_rust::xxh3::xxh3_64;

/// All that a reply is held to.
#[derive(Default)]
pub struct Promise {
    pub demand: Demand,
    pub tools: Tools,
    pub answer: Option<Answer>,
    /// The client knows no paused turn, so the filter resumes one itself.
    pub resumes_pauses: bool,
}

/// Which tools may or must be called.
#[derive(Default)]
pub struct Demand {
    /// Names as the upstream knows them. `None` allows any tool, and an empty set none.
    pub allowed: Option<BTreeSet<String>>,
    /// If not, the model may also answer in words.
    pub required: bool,
    pub calls: Calls,
}

/// A reply that is to be JSON.
pub struct Answer {
    pub schema: Json<'static>,
    pub is_strict: bool,
    /// The name and form of the filter's own tool whose input is the answer. Without one, an output format shapes it.
    pub tool: Option<(String, InputForm)>,
}

/// The client's own schemas for the tools whose calls are checked.
#[derive(Default)]
pub struct Tools {
    /// All the schemas in one buffer, as a request has many and a reply needs few.
    schemas: String,
    /// By a digest of the tool's name upstream.
    rules: BTreeMap<u64, Rule>,
    /// Whether a name that is missing here is that of no tool at all.
    pub is_complete: bool,
    pub has_strict: bool,
}

/// How one tool's calls are checked.
pub struct Rule {
    schema: Range<usize>,
    pub strictness: Strictness,
    pub form: InputForm,
}

/// Whether valid arguments are promised, and who sees to it.
#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// They are only tried for.
    BestEffort,
    /// The upstream enforces the whole schema, so a call may stream as it comes.
    Enforced,
    /// Only the filter does, so a call is held until it has been checked.
    Unenforced,
}

impl Promise {
    /// Whether there is nothing to check.
    pub fn is_empty(&self) -> bool {
        !self.demand.is_limiting() && !self.tools.has_strict && self.answer.is_none() && !self.resumes_pauses
    }

    pub fn allows(&self, name: &str) -> bool {
        self.demand.allows(name) && (!self.tools.is_complete || self.tools.has(name) || self.is_answer_tool(name))
    }

    pub fn is_answer_tool(&self, name: &str) -> bool {
        self.answer_tool().is_some_and(|(own, _)| own == name)
    }

    pub fn answer_tool(&self) -> Option<&(String, InputForm)> {
        self.answer.as_ref()?.tool.as_ref()
    }

    /// The JSON answer that a reply with no call must hold. One that has to be a call holds none.
    pub fn due_answer(&self) -> Option<&Answer> {
        self.answer.as_ref().filter(|answer| answer.tool.is_some() || !self.demand.required)
    }
}

impl Tools {
    /// The calls of a tool with no schema, such as one of the upstream's own, are left alone.
    pub fn add(&mut self, name: &str, schema: Option<&str>, strictness: Strictness, form: InputForm) {
        let start = self.schemas.len();
        self.schemas.push_str(schema.unwrap_or_default());
        self.rules.insert(xxh3_64(name.as_bytes()), Rule { schema: start..self.schemas.len(), strictness, form });
        self.has_strict |= strictness != Strictness::BestEffort;
    }

    pub fn rule(&self, name: &str) -> Option<&Rule> {
        self.rules.get(&xxh3_64(name.as_bytes())).filter(|rule| !rule.schema.is_empty())
    }

    fn has(&self, name: &str) -> bool {
        self.rules.contains_key(&xxh3_64(name.as_bytes()))
    }

    pub fn schema(&self, rule: &Rule) -> &str {
        self.schemas.get(rule.schema.clone()).unwrap_or_default()
    }

    pub fn bytes(&self) -> usize {
        self.schemas.len()
    }
}

impl Demand {
    pub fn allows(&self, name: &str) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(name))
    }

    pub fn is_limiting(&self) -> bool {
        self.required || self.allowed.is_some()
    }

    /// The `tool_choice` that says the same, if there is one.
    pub fn as_tool_choice(&self) -> Option<ToolChoice<'_>> {
        match (&self.allowed, self.required) {
            (None, false) => Some(ToolChoice::Auto(self.calls)),
            (None, true) => Some(ToolChoice::Any(self.calls)),
            (Some(names), false) if names.is_empty() => Some(ToolChoice::None),
            (Some(names), true) if names.len() == 1 => Some(ToolChoice::Tool(names.first()?, self.calls)),
            (Some(_), _) => None,
        }
    }

    pub fn instruction(&self, settings: &Forcing) -> Text<'static> {
        const OPTIONAL: &str = "In this turn you may call only {tools}, or answer without a call. Call no other tool.";
        match &self.allowed {
            _ if self.required => settings.instruction.naming(&self.tools()),
            Some(names) if names.is_empty() => Text::plain(NO_CALL),
            _ => Wording::new(OPTIONAL).naming(&self.tools()),
        }
    }

    pub fn correction(&self, settings: &Forcing) -> Text<'static> {
        if self.required { settings.correction.naming(&self.tools()) } else { self.instruction(settings) }
    }

    /// The allowed tools, in words.
    pub fn tools(&self) -> Text<'static> {
        let Some(allowed) = &self.allowed else { return Text::escaped("one of the available tools") };
        let names = allowed.iter().map(String::as_str).collect::<Vec<_>>().join("`, `");
        Text::plain([if allowed.len() == 1 { "the tool `" } else { "one of the tools `" }, &names, "`"].concat())
    }
}

/// Tells the model that no call is allowed.
pub const NO_CALL: &str = "Answer without calling a tool.";
