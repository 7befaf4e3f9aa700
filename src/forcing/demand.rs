//! Which tools may or must be called, and how the model is told.

use crate::{
    config::{Forcing, TOOLS_PLACEHOLDER},
    messages,
};
use std::collections::BTreeSet;

pub struct Demand {
    /// Names as the upstream knows them. `None` allows any tool.
    pub allowed: Option<BTreeSet<String>>,
    /// If not, the model may also answer in words.
    pub required: bool,
    pub single_call: bool,
    /// Words that are JSON of this schema meet the demand too.
    pub answer_schema: Option<String>,
}

impl Demand {
    pub(super) fn allows(&self, name: &str) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(name))
    }

    /// The `tool_choice` that says the same, if there is one.
    pub(super) fn as_native_choice(&self) -> Option<String> {
        let (kind, name) = match &self.allowed {
            _ if !self.required => return None,
            None => ("any", None),
            Some(names) if names.len() == 1 => ("tool", names.first()),
            Some(_) => return None,
        };
        Some(messages::tool_choice(kind, name.map(String::as_str), self.single_call))
    }

    pub(super) fn instruction(&self, wording: &Forcing) -> String {
        const OPTIONAL: &str = "In this turn you may call only {tools}, or answer without a call. Call no other tool.";
        self.worded(if self.required { &wording.instruction } else { OPTIONAL })
    }

    pub(super) fn correction(&self, wording: &Forcing) -> String {
        if self.required { self.worded(&wording.correction) } else { self.instruction(wording) }
    }

    fn worded(&self, template: &str) -> String {
        let names: Vec<_> = self.allowed.iter().flatten().map(|name| format!("`{name}`")).collect();
        let tools = match names.as_slice() {
            [] => "one of the available tools".into(),
            [name] => format!("the tool {name}"),
            names => format!("one of the tools {}", names.join(", ")),
        };
        template.replace(TOOLS_PLACEHOLDER, &tools)
    }
}
