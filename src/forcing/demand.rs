//! Which tools may or must be called, and how the model is told.

use crate::{
    config::{Forcing, Wording},
    json::Text,
    messages::{Calls, ToolChoice},
};
use std::collections::BTreeSet;

pub struct Demand {
    /// Names as the upstream knows them. `None` allows any tool.
    pub allowed: Option<BTreeSet<String>>,
    /// If not, the model may also answer in words.
    pub required: bool,
    pub calls: Calls,
    /// Words that are JSON of this schema meet the demand too.
    pub answer_schema: Option<String>,
}

impl Demand {
    pub fn allows(&self, name: &str) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(name))
    }

    /// The `tool_choice` that says the same, if there is one.
    pub(super) fn as_tool_choice(&self) -> Option<ToolChoice<'_>> {
        match &self.allowed {
            _ if !self.required => None,
            None => Some(ToolChoice::Any(self.calls)),
            Some(names) if names.len() == 1 => Some(ToolChoice::Tool(names.first()?, self.calls)),
            Some(_) => None,
        }
    }

    pub(super) fn instruction(&self, settings: &Forcing) -> Text<'static> {
        const OPTIONAL: &str = "In this turn you may call only {tools}, or answer without a call. Call no other tool.";
        if self.required {
            settings.instruction.naming(&self.tools())
        } else {
            Wording::new(OPTIONAL).naming(&self.tools())
        }
    }

    pub(super) fn correction(&self, settings: &Forcing) -> Text<'static> {
        if self.required { settings.correction.naming(&self.tools()) } else { self.instruction(settings) }
    }

    fn tools(&self) -> Text<'static> {
        let Some(allowed) = &self.allowed else { return Text::escaped("one of the available tools") };
        let names = allowed.iter().map(String::as_str).collect::<Vec<_>>().join("`, `");
        Text::plain([if allowed.len() == 1 { "the tool `" } else { "one of the tools `" }, &names, "`"].concat())
    }
}
