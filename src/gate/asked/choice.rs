//! A request's `tool_choice`, and the same in words.

use crate::{
    config::{Forcing, Wording},
    json::Text,
    messages::{Calls, ToolChoice},
};
use std::collections::BTreeSet;

/// Tells the model that no call is allowed.
pub const NO_CALL: &str = "Answer without calling a tool.";

/// Which tools may or must be called.
#[derive(Clone, Default)]
pub struct Choice {
    /// Names as the upstream knows them. `None` allows any tool, and an empty set none.
    pub allowed: Option<BTreeSet<String>>,
    /// If not, the model may also answer in words.
    pub required: bool,
    pub calls: Calls,
}

impl Choice {
    pub fn allows(&self, name: &str) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(name))
    }

    pub fn allows_none(&self) -> bool {
        self.allowed.as_ref().is_some_and(BTreeSet::is_empty)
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
        match self.required {
            true => settings.instruction.naming(&self.tools()),
            false if self.allows_none() => Text::plain(NO_CALL),
            false => Wording::new(OPTIONAL).naming(&self.tools()),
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
