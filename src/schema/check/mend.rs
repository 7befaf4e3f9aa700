//! Edits the text of a value, so that all that is not mended keeps its bytes.

use super::fault::shown_path;
use crate::{
    json::Node,
    limits,
    schema::{Allowance, resolve::members::address},
};
use std::{collections::BTreeMap, rc::Rc};

/// A value after one or more rounds of edits.
pub struct Mended {
    pub text: String,
    /// The first few places that were edited.
    pub paths: Vec<String>,
    has_unquoted_null: bool,
    has_removed_member: bool,
}

impl Mended {
    /// A whole value that gives way to `text`, because of what stood at `place`.
    pub fn replaced(text: String, place: Node) -> Self {
        Self { text, paths: vec![shown_path(&place.path())], has_unquoted_null: false, has_removed_member: false }
    }

    /// This round together with those before it. `None` if the string `"null"` may have become a missing key, which is
    /// two guesses on top of each other.
    pub fn after(mut self, earlier: &Self) -> Option<Self> {
        if earlier.has_unquoted_null && self.has_removed_member {
            return None;
        }
        self.has_unquoted_null |= earlier.has_unquoted_null;
        self.paths.retain(|path| !earlier.paths.contains(path));
        self.paths = earlier.paths.iter().cloned().chain(self.paths).take(limits::FAULTS).collect();
        Some(self)
    }
}

/// Changes to the values of one document.
#[derive(Default)]
pub struct Edits<'a> {
    /// By the address of the value, and so in the order of the text.
    edits: BTreeMap<usize, (Node<'a>, Edit)>,
}

/// How one value is mended.
#[derive(Clone, PartialEq, Eq)]
pub enum Edit {
    /// With this JSON, which it spells in another way.
    Replace(Rc<str>),
    /// With this JSON, which is the value in quotes or brackets.
    Convert(Rc<str>),
    RemoveMember,
    /// The value has two readings, or two rules want different things of it. Nothing is mended then, not even for
    /// another branch of a union.
    Disputed,
}

impl<'a> Edits<'a> {
    pub fn absorb(&mut self, other: &Self, allowance: &mut Allowance) {
        allowance.spend(16 * other.edits.len());
        other.edits.values().for_each(|(value, edit)| self.add(*value, edit.clone()));
    }

    pub fn add(&mut self, value: Node<'a>, edit: Edit) {
        let (_, earlier) = self.edits.entry(address(value)).or_insert_with(|| (value, edit.clone()));
        if *earlier != edit {
            *earlier = Edit::Disputed;
        }
    }

    /// `root` after the edits. `None` if there are none, or one is disputed.
    pub fn apply(&self, root: Node) -> Option<Mended> {
        self.edits.first_key_value()?;
        let text = root.raw();
        let mut out = String::with_capacity(text.len());
        let mut copied = 0;
        for (value, edit) in self.edits.values() {
            let start = address(*value).checked_sub(address(root))?;
            out.push_str(text.get(copied..start)?);
            copied = start + value.raw().len();
            match edit {
                Edit::Replace(json) | Edit::Convert(json) => out.push_str(json),
                Edit::RemoveMember => copied += remove_member(&mut out, *value, text.get(copied..)?)?,
                Edit::Disputed => return None,
            }
        }
        let has = |wanted: Edit| self.edits.values().any(|(_, edit)| *edit == wanted);
        Some(Mended {
            text: out + text.get(copied..)?,
            paths: self.edits.values().take(limits::FAULTS).map(|(value, _)| shown_path(&value.path())).collect(),
            has_unquoted_null: has(Edit::Replace("null".into())),
            has_removed_member: has(Edit::RemoveMember),
        })
    }
}

impl PartialEq for Edits<'_> {
    fn eq(&self, other: &Self) -> bool {
        let others = other.edits.iter().map(|(at, (_, edit))| (at, edit));
        self.edits.iter().map(|(at, (_, edit))| (at, edit)).eq(others)
    }
}

/// Takes the key of `member` off the end of `out`, and drops one comma: the one after the member if there is one.
/// Returns how many bytes of `rest`, the text after the member, go with it.
fn remove_member(out: &mut String, member: Node, rest: &str) -> Option<usize> {
    let through_key = out.trim_ascii_end().strip_suffix(':')?.trim_ascii_end();
    out.truncate(through_key.strip_suffix('"')?.strip_suffix(member.key_text().as_escaped())?.strip_suffix('"')?.len());
    if let Some(next) = rest.trim_ascii_start().strip_prefix(',') {
        return Some(rest.len() - next.trim_ascii_start().len());
    }
    if let Some(before) = out.trim_ascii_end().strip_suffix(',') {
        out.truncate(before.len());
    }
    Some(0)
}
