//! A request's choice among its tools.

use super::{Toolbox, fields, search};
use crate::{
    failure::{Result, excerpt},
    gate::Choice,
    json::Node,
    messages::Calls,
};
use std::collections::BTreeSet;

/// Whether a choice rules calls out, allows them or requires one.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    None,
    Auto,
    Required,
}

const MODES: [(&str, Mode); 4] =
    [("none", Mode::None), ("auto", Mode::Auto), ("required", Mode::Required), ("any", Mode::Required)];

/// Reads `tool_choice`, or the legacy `function_call`.
pub fn read<'a>(choice: Option<Node<'a>>, tools: &Toolbox<'a>, calls: Calls) -> Result<Choice> {
    let Some(choice) = choice else { return Ok(Choice { calls, ..Choice::default() }) };
    let is_single = choice.get("disable_parallel_tool_use").map_or(Ok(false), Node::flag)?;
    let calls = if is_single { Calls::One } else { calls };
    let (mode, allowed) = match &*choice.kind() {
        _ if choice.is_string() => (choice.choice(&MODES)?, None),
        "" | "function" | "custom" | "tool" | "tool_search" => (Mode::Required, Some(named(tools, [choice])?)),
        kind if search::is_type(kind) => (Mode::Required, Some(named(tools, [choice])?)),
        "none" | "auto" | "required" | "any" => (choice.need("type")?.choice(&MODES)?, None),
        "allowed_tools" => {
            let fields = fields(choice)?;
            (fields.need("mode")?.choice(&MODES)?, Some(named(tools, fields.need("tools")?.items()?)?))
        }
        _ => return Err(choice.need("type")?.unknown("function, custom, web_search, allowed_tools")),
    };
    let count = allowed.as_ref().map_or(tools.tools.len(), BTreeSet::len);
    let allowed = match mode {
        Mode::Required if count == 0 => {
            return Err(choice.invalid("it forces a tool call, but `tools` offers none that it allows."));
        }
        Mode::Required => allowed,
        Mode::Auto => allowed.filter(|_| count < tools.tools.len()),
        Mode::None => (!tools.tools.is_empty()).then(BTreeSet::new),
    };
    Ok(Choice { allowed, required: mode == Mode::Required, calls })
}

/// The names upstream of the tools that a choice refers to. One that was not offered is passed over, unless it is a function.
fn named<'a>(tools: &Toolbox<'a>, references: impl IntoIterator<Item = Node<'a>>) -> Result<BTreeSet<String>> {
    let (mut names, mut seen, mut namespaces) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for reference in references {
        let name = match &*reference.object()?.kind() {
            "tool" if tools.has_search && reference.need("name")?.name()? == search::NAME => {
                names.insert(search::NAME.into());
                continue;
            }
            "" | "function" | "custom" | "tool" => fields(reference)?.need("name")?,
            kind if search::is_type(kind) => {
                names.extend(tools.has_search.then(|| search::NAME.into()));
                continue;
            }
            "tool_search" => {
                names.extend(tools.tool_search.clone());
                continue;
            }
            "namespace" => {
                namespaces.insert(reference.need("name")?.string()?);
                continue;
            }
            _ => continue,
        };
        let (wanted, namespace) = (name.string()?, reference.text_at("namespace").map(|it| it.decode()));
        if seen.insert((wanted.clone(), namespace.clone())) {
            let mut found = tools.find(wanted.clone(), namespace.as_deref().map(Into::into)).peekable();
            found
                .peek()
                .ok_or_else(|| name.invalid(format_args!("`tools` has no tool named `{}`.", excerpt(&wanted))))?;
            names.extend(found.map(|upstream| upstream.clone().into_owned()));
        }
    }
    names.extend(tools.within(&namespaces).map(|upstream| upstream.clone().into_owned()));
    Ok(names)
}
