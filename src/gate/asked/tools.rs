//! The tools that a request offers, with the client's own schemas.

use super::near_names::NearNames;
use crate::schema::{InputForm, Strictness};
use std::{cell::OnceCell, collections::BTreeMap, ops::Range};
use xxhash_rust::xxh3::xxh3_64;

/// The tools whose calls are checked, under their names upstream.
#[derive(Default)]
pub struct Tools {
    /// All the names and schemas in one buffer, as a request has many and a reply needs few.
    texts: String,
    /// By a digest of the name.
    entries: BTreeMap<u64, Entry>,
    /// It is made only once a model has named a tool wrongly.
    near_names: OnceCell<NearNames>,
    /// Whether a name that is missing here is that of no tool at all.
    pub is_complete: bool,
    pub has_strict: bool,
    /// The upstream runs some of them itself.
    pub has_server_tool: bool,
}

struct Entry {
    name: Range<usize>,
    schema: Range<usize>,
    strictness: Strictness,
    form: InputForm,
}

/// How one tool's calls, or a JSON answer, are checked.
#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub schema: &'a str,
    pub strictness: Strictness,
    pub form: &'a InputForm,
}

impl Tools {
    /// With room for this many bytes of names and schemas.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { texts: String::with_capacity(bytes), ..Self::default() }
    }

    /// A tool whose schema only the upstream knows has none here.
    pub fn add(&mut self, name: &str, schema: Option<&str>, strictness: Strictness, form: InputForm) {
        let mut keep = |text: &str| {
            self.texts.push_str(text);
            self.texts.len() - text.len()..self.texts.len()
        };
        let entry = Entry { name: keep(name), schema: keep(schema.unwrap_or_default()), strictness, form };
        self.entries.insert(xxh3_64(name.as_bytes()), entry);
        self.has_strict |= strictness == Strictness::Strict;
    }

    /// `None` for a tool that has no schema, or was not offered.
    pub fn rule(&self, name: &str) -> Option<Rule<'_>> {
        let entry = self.entries.get(&xxh3_64(name.as_bytes())).filter(|entry| !entry.schema.is_empty())?;
        Some(Rule { schema: self.texts.get(entry.schema.clone())?, strictness: entry.strictness, form: &entry.form })
    }

    /// Whether no tool of this name can have been offered.
    pub fn lacks(&self, name: &str) -> bool {
        self.is_complete && !self.entries.contains_key(&xxh3_64(name.as_bytes()))
    }

    /// The tool that is meant by a name which none has.
    pub fn meant_by(&self, name: &str) -> Option<&str> {
        self.lacks(name).then(|| self.near_names.get_or_init(|| NearNames::new(self.names())).find(name))?
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.values().filter_map(|entry| self.texts.get(entry.name.clone()))
    }

    pub fn bytes(&self) -> usize {
        self.texts.len()
    }
}

impl Rule<'_> {
    /// For a tool whose schema only the upstream knows.
    pub const ANY_OBJECT: Self =
        Self { schema: r#"{"type":"object"}"#, strictness: Strictness::Loose, form: &InputForm::Plain };
}
