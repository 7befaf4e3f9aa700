//! A request's choice among its tools.

use super::{Toolbox, fields};
use crate::{
    failure::{Result, excerpt},
    json::Node,
};
use std::collections::BTreeSet;

pub enum Choice {
    Auto,
    None,
    /// `allowed` holds names upstream, if not all tools are allowed.
    Limited {
        allowed: Option<BTreeSet<String>>,
        required: bool,
    },
}

impl Choice {
    /// Reads `tool_choice`, or the legacy `function_call`.
    pub fn read<'a>(choice: Option<Node<'a>>, tools: &Toolbox<'a>) -> Result<Self> {
        const MODES: [(&str, Option<bool>); 4] =
            [("none", None), ("auto", Some(false)), ("required", Some(true)), ("any", Some(true))];
        let Some(choice) = choice else { return Ok(Self::Auto) };
        let (required, allowed) = match &*choice.kind() {
            _ if choice.is_string() => (choice.choice(&MODES)?, None),
            "" | "function" | "custom" => (Some(true), Some(named(tools, [choice])?)),
            "none" | "auto" | "required" | "any" => (choice.need("type")?.choice(&MODES)?, None),
            "allowed_tools" => {
                let fields = fields(choice)?;
                (fields.need("mode")?.choice(&MODES)?, Some(named(tools, fields.need("tools")?.items()?)?))
            }
            _ => return Err(choice.need("type")?.unknown("function, custom, allowed_tools")),
        };
        let count = allowed.as_ref().map_or(tools.tools.len(), BTreeSet::len);
        match required {
            Some(true) if count == 0 => {
                Err(choice.invalid("it forces a tool call, but offers no function or custom tool."))
            }
            Some(true) => Ok(Self::Limited { allowed, required: true }),
            Some(false) if count == tools.tools.len() => Ok(Self::Auto),
            Some(false) if count > 0 => Ok(Self::Limited { allowed, required: false }),
            _ => Ok(Self::None),
        }
    }
}

/// The names upstream of the tools that a choice refers to. Hosted tools were never offered, and are passed over.
fn named<'a>(tools: &Toolbox<'a>, references: impl IntoIterator<Item = Node<'a>>) -> Result<BTreeSet<String>> {
    let (mut names, mut seen, mut namespaces) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for reference in references {
        let name = match &*reference.object()?.kind() {
            "" | "function" | "custom" => fields(reference)?.need("name")?,
            "namespace" => {
                namespaces.insert(reference.need("name")?.string()?);
                continue;
            }
            _ => continue,
        };
        let (wanted, namespace) = (name.string()?, reference.text_at("namespace").map(|it| it.decode()));
        if seen.insert((wanted.clone(), namespace.clone())) {
            let mut found = tools.find(wanted.clone(), namespace).peekable();
            found
                .peek()
                .ok_or_else(|| name.invalid(format_args!("`tools` has no tool named `{}`.", excerpt(&wanted))))?;
            names.extend(found.map(|upstream| upstream.clone().into_owned()));
        }
    }
    names.extend(tools.within(&namespaces).map(|upstream| upstream.clone().into_owned()));
    Ok(names)
}
