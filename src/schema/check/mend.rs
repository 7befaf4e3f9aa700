//! Mends the three slips that have only one reading: JSON inside a string, a listed word in another letter case, and
//! null for an optional property that takes none. Everything else keeps its bytes.

use super::{equality::equal, fault::Problem, scalars::paid_text};
use crate::{
    json::{Document, Node},
    schema::{
        Allowance,
        resolve::{members::address, types::Types},
    },
};
use std::{collections::BTreeMap, rc::Rc};

/// Changes to strings and nulls in one document.
#[derive(Default)]
pub struct Edits<'a> {
    /// By the address of the value, and so in the order of the text.
    edits: BTreeMap<usize, (Node<'a>, Edit)>,
}

/// How one value is mended.
#[derive(Clone, PartialEq, Eq)]
enum Edit {
    /// With this JSON.
    Replace(Rc<str>),
    RemoveMember,
    /// Two rules want different things of the value.
    Disputed,
}

impl<'a> Edits<'a> {
    /// Adds the edit that mends a problem, and says whether there is one.
    pub fn propose(&mut self, value: Node<'a>, problem: Problem, allowance: &mut Allowance) -> bool {
        let replacement = match problem {
            Problem::NullForOptional => {
                self.add(value, Edit::RemoveMember);
                return true;
            }
            _ if !value.is_string() => None,
            Problem::WrongType(wanted) => unquoted(value, wanted, allowance),
            Problem::NotTheConstant(constant) => meant(value, std::iter::once(constant), allowance),
            Problem::NotListed(list) => meant(value, list.children(), allowance),
            _ => None,
        };
        let Some(replacement) = replacement else { return false };
        self.add(value, Edit::Replace(replacement));
        true
    }

    pub fn absorb(&mut self, other: &Self, allowance: &mut Allowance) {
        allowance.spend(16 * other.edits.len());
        other.edits.values().for_each(|(value, edit)| self.add(*value, edit.clone()));
    }

    fn add(&mut self, value: Node<'a>, edit: Edit) {
        let (_, earlier) = self.edits.entry(address(value)).or_insert_with(|| (value, edit.clone()));
        if *earlier != edit {
            *earlier = Edit::Disputed;
        }
    }

    /// The text of `root` after the edits. `None` if one is disputed.
    pub fn apply(&self, root: Node) -> Option<String> {
        let text = root.raw();
        let mut out = String::with_capacity(text.len());
        let mut copied = 0;
        for (value, edit) in self.edits.values() {
            let start = address(*value).checked_sub(address(root))?;
            out.push_str(text.get(copied..start)?);
            copied = start + value.raw().len();
            match edit {
                Edit::Replace(json) => out.push_str(json),
                Edit::RemoveMember => copied += remove_member(&mut out, *value, text.get(copied..)?)?,
                Edit::Disputed => return None,
            }
        }
        Some(out + text.get(copied..)?)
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

/// The JSON that a string holds, if it is of one of the wanted types.
fn unquoted(string: Node, wanted: Types, allowance: &mut Allowance) -> Option<Rc<str>> {
    allowance.spend(32 + string.raw().len());
    let text = paid_text(string, allowance);
    let held = Document::parse(&text).ok()?;
    wanted.iter().any(|kind| kind.includes(held.root())).then(|| held.root().raw().into())
}

/// The only one of the allowed values that a string spells in another letter case, or holds as JSON.
fn meant<'s>(string: Node, allowed: impl Iterator<Item = Node<'s>>, allowance: &mut Allowance) -> Option<Rc<str>> {
    allowance.spend(32 + string.raw().len());
    let text = paid_text(string, allowance);
    let held = Document::parse(&text).ok();
    let mut found: Option<Node> = None;
    for candidate in allowed {
        let is_meant = if candidate.is_string() {
            let listed = paid_text(candidate, allowance);
            let lowered = text.chars().flat_map(char::to_lowercase).inspect(|_| allowance.spend(1));
            lowered.eq(listed.chars().flat_map(char::to_lowercase))
        } else {
            held.as_ref().is_some_and(|held| equal(held.root(), candidate, allowance))
        };
        allowance.spend(1);
        if allowance.is_spent() || (is_meant && found.is_some_and(|found| !equal(found, candidate, allowance))) {
            return None;
        }
        if is_meant {
            found = Some(candidate);
        }
    }
    // A short string may stand for a long number.
    found.inspect(|found| allowance.spend(found.raw().len())).map(|found| found.raw().into())
}
