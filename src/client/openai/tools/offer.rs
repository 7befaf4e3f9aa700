//! Which tools a request offers. Its `tools` is only the start, as items of its history can add and remove some.

use super::{Namespace, Toolbox, fields, namespace, search, too_many};
use crate::{
    dropped::Dropped,
    failure::Result,
    json::{Node, Text},
    limits,
};
use std::{borrow::Cow, collections::BTreeMap};

const TYPES: &str = "function, custom, namespace, tool_search, web_search";

/// The definitions of a request's tools, in order, before they are declared.
#[derive(Default)]
pub struct Offer<'a> {
    entries: Vec<OfferedTool<'a>>,
    /// The web search, or Chat's options for one.
    search: Option<OfferedTool<'a>>,
    /// The positions of the entries before `indexed`. It is filled only once the history changes the tools.
    positions: BTreeMap<(Namespace, Cow<'a, str>), usize>,
    indexed: usize,
    /// How many tools have been defined or referred to, repeats included.
    mentions: usize,
    /// How many entries the updates have looked at.
    steps: usize,
}

/// One definition of a tool, and where it stood.
struct OfferedTool<'a> {
    tool: Node<'a>,
    namespace: Namespace,
    /// Its namespace's description, if it is the first tool there. The upstream has no groups of tools.
    introduction: Option<Node<'a>>,
    state: Presence,
}

/// Whether a later item of the history has taken a tool away.
#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Offered,
    Removed,
}

/// What becomes of a definition whose name is taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    /// It is one more tool.
    Adds,
    /// It takes the earlier one's place.
    Replaces,
}

impl<'a> Offer<'a> {
    /// Adds a tool of any type, or a namespace of them.
    pub fn add(&mut self, tool: Node<'a>, repeat: Repeat) -> Result<()> {
        match &*tool.kind() {
            "namespace" => {
                let (namespace, mut about) = (namespace(Some(tool.need("name")?))?, tool.get("description"));
                for inner in tool.list("tools")? {
                    let entry = OfferedTool {
                        namespace: namespace.clone(),
                        introduction: about.take(),
                        ..OfferedTool::new(inner)
                    };
                    self.add_entry(entry, repeat)?;
                }
            }
            kind if search::is_type(kind) => self.add_search(tool),
            _ => self.add_entry(OfferedTool::new(tool), repeat)?,
        }
        Ok(())
    }

    pub fn add_search(&mut self, options: Node<'a>) {
        self.search = Some(OfferedTool::new(options));
    }

    /// Applies the `tools` of a `configuration_update`.
    pub fn update(&mut self, update: Node<'a>) -> Result<()> {
        if update.object()?.get("replace").is_some() {
            self.count_steps(update)?;
            self.entries.iter_mut().chain(&mut self.search).for_each(|entry| entry.state = Presence::Removed);
        }
        update.list("remove")?.try_for_each(|reference| self.switch(reference, Presence::Removed))?;
        update.list("replace")?.chain(update.list("add")?).try_for_each(|entry| match entry.get("reference") {
            Some(reference) => self.switch(reference, Presence::Offered),
            None => self.add(entry, Repeat::Replaces),
        })
    }

    /// `most_searches` is the client's limit on calls to hosted tools.
    pub fn declare(self, tools: &mut Toolbox<'a>, most_searches: Option<u64>, dropped: &mut Dropped) -> Result<()> {
        if let Some(OfferedTool { tool, state: Presence::Offered, .. }) = self.search {
            tools.admit(tool)?;
            search::options(tool, most_searches, dropped)?.into_iter().for_each(|it| tools.declare_search(it));
        }
        for entry in self.entries.iter().filter(|entry| entry.state == Presence::Offered) {
            let is_clients = || entry.tool.text_at("execution").is_some_and(|by| by.as_escaped() == "client");
            match &*entry.tool.kind() {
                // A hosted one would have nothing to find, as deferred tools are offered at once.
                "tool_search" if !is_clients() => dropped.note("tools.tool_search"),
                kind @ ("" | "function" | "custom" | "tool_search") => entry.declare(kind, tools)?,
                _ => return Err(entry.tool.need("type")?.unknown(TYPES)),
            }
        }
        Ok(())
    }

    fn add_entry(&mut self, entry: OfferedTool<'a>, repeat: Repeat) -> Result<()> {
        self.count_mention(entry.tool)?;
        let position = if repeat == Repeat::Replaces { self.position(entry.key()?)? } else { None };
        if let Some(earlier) = position.and_then(|at| self.entries.get_mut(at)) {
            (earlier.tool, earlier.state) = (entry.tool, Presence::Offered);
        } else {
            self.entries.push(entry);
        }
        Ok(())
    }

    /// Removes or restores the tool or the namespace that a reference names.
    fn switch(&mut self, reference: Node<'a>, state: Presence) -> Result<()> {
        self.count_mention(reference)?;
        match &*reference.object()?.kind() {
            kind if search::is_type(kind) => self.search.iter_mut().for_each(|search| search.state = state),
            "namespace" => {
                let namespace = namespace(Some(reference.need("name")?))?;
                self.count_steps(reference)?;
                let within = self.entries.iter_mut().filter(|entry| entry.namespace == namespace);
                within.for_each(|entry| entry.state = state);
            }
            _ => {
                let position = self.position((namespace(reference.get("namespace"))?, name(reference)?))?;
                position.and_then(|at| self.entries.get_mut(at)).into_iter().for_each(|entry| entry.state = state);
            }
        }
        Ok(())
    }

    fn position(&mut self, key: (Namespace, Cow<'a, str>)) -> Result<Option<usize>> {
        while let Some(entry) = self.entries.get(self.indexed) {
            self.positions.insert(entry.key()?, self.indexed);
            self.indexed += 1;
        }
        Ok(self.positions.get(&key).copied())
    }

    fn count_mention(&mut self, tool: Node) -> Result<()> {
        self.mentions += 1;
        if self.mentions <= limits::TOOLS { Ok(()) } else { Err(too_many(tool)) }
    }

    /// Bounds the changes that go through all the entries.
    fn count_steps(&mut self, change: Node) -> Result<()> {
        const MOST_STEPS: usize = 10 * limits::TOOLS;
        self.steps += self.entries.len();
        if self.steps <= MOST_STEPS {
            Ok(())
        } else {
            Err(change.invalid("so many tools cannot be replaced so often."))
        }
    }
}

impl<'a> OfferedTool<'a> {
    fn new(tool: Node<'a>) -> Self {
        Self { tool, namespace: None, introduction: None, state: Presence::Offered }
    }

    fn key(&self) -> Result<(Namespace, Cow<'a, str>)> {
        Ok((self.namespace.clone(), name(self.tool)?))
    }

    fn declare(&self, kind: &str, tools: &mut Toolbox<'a>) -> Result<()> {
        tools.declare(self.tool, kind, &self.namespace)?;
        let Some((about, namespace)) = self.introduction.zip(self.namespace.as_ref()) else { return Ok(()) };
        tools.admit(about)?;
        if let Some((about, tool)) = about.as_text().filter(|about| !about.is_blank()).zip(tools.tools.last_mut()) {
            let note = format!("\n\nAbout the `{namespace}` tools: {}", about.decode());
            tool.description.get_or_insert_default().push(&Text::plain(note));
        }
        Ok(())
    }
}

/// The names upstream of the tools that a `tool_search_output` loads.
pub fn loaded_names<'a>(output: Node<'a>, tools: &Toolbox<'a>) -> Result<Vec<String>> {
    let mut loaded = Offer::default();
    output.list("tools")?.try_for_each(|tool| loaded.add(tool, Repeat::Adds))?;
    let keys = loaded.entries.iter().map(OfferedTool::key).collect::<Result<Vec<_>>>()?;
    let names = keys.into_iter().filter_map(|(namespace, name)| tools.exactly(name, &namespace));
    Ok(names.map(|name| name.clone().into_owned()).collect())
}

/// A built-in tool has no name, and goes by its type.
fn name(tool: Node<'_>) -> Result<Cow<'_, str>> {
    fields(tool)?.get("name").map_or_else(|| Ok(tool.kind()), Node::name)
}
