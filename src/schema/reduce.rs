//! Rewrites a schema into the subset that output formats and strict tools take.
//!
//! References are inlined, `allOf` is merged and objects are closed. A constraint outside the subset moves into the
//! description, where the model still reads it.

use super::{Walk, keyword};
use crate::{
    json::{Document, Json, Node, Object, Text},
    limits,
};
use std::collections::{BTreeMap, BTreeSet};

const FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const COMPLEX_PATTERNS: [&str; 9] = ["(?=", "(?!", "(?<=", "(?<!", "(?P=", "\\b", "\\B", "\\k", "\\p"];

/// A schema within the subset.
pub struct Reduced {
    pub json: Json<'static>,
    pub complexity: Complexity,
    /// Whether a constraint is only described, no longer enforced.
    pub loosened: bool,
}

/// What the upstream counts over all the schemas that it enforces in one request.
#[derive(Clone, Copy, Default)]
pub struct Complexity {
    optional: usize,
    unions: usize,
}

impl Complexity {
    pub const ONE_UNION: Self = Self { optional: 0, unions: 1 };

    pub fn plus(self, other: Self) -> Self {
        Self { optional: self.optional + other.optional, unions: self.unions + other.unions }
    }

    pub fn is_nil(self) -> bool {
        self.optional + self.unions == 0
    }

    pub fn is_within_limits(self) -> bool {
        self.optional <= 24 && self.unions <= 16
    }
}

/// `None` if the subset cannot describe the values: recursion, open objects, tuples, values of any type.
pub fn reduce(schema: &str) -> Option<Reduced> {
    let document = Document::parse(schema).ok()?;
    let schema = document.root();
    let mut reducer = Reducer { walk: Walk::new(schema), complexity: Complexity::default(), loosened: false };
    let json = Json::try_object(|out| reducer.schema(schema, 0, out))?;
    Some(Reduced { json, complexity: reducer.complexity, loosened: reducer.loosened })
}

struct Reducer<'a> {
    walk: Walk<'a>,
    complexity: Complexity,
    loosened: bool,
}

impl<'a> Reducer<'a> {
    fn schema(&mut self, schema: Node<'a>, depth: usize, out: &mut Object) -> Option<()> {
        // Recursion ends here too.
        (depth < limits::SCHEMA_DEPTH).then_some(())?;
        let parts = self.walk.parts(schema)?;
        parts.iter().all(|part| part.is_object()).then_some(())?;
        match agreed(&parts, &["anyOf", "oneOf"])? {
            Some(branches) => self.union(&parts, branches, depth, out)?,
            None => self.typed(&parts, depth, out)?,
        }
        self.annotations(&parts, out);
        Some(())
    }

    fn union(&mut self, parts: &[Node<'a>], branches: Node<'a>, depth: usize, out: &mut Object) -> Option<()> {
        // `anyOf` must stand alone.
        if ["properties", "items", "enum", "const"].iter().any(|name| keyword(parts, name).is_some()) {
            return None;
        }
        self.complexity.unions += 1;
        branches.items().ok()?.next()?;
        out.array("anyOf", |list| {
            branches.children().try_for_each(|branch| list.object(|out| self.schema(branch, depth + 1, out)))
        })
    }

    fn typed(&mut self, parts: &[Node<'a>], depth: usize, out: &mut Object) -> Option<()> {
        let declared = agreed(parts, &["type"])?;
        let names = declared.into_iter().flat_map(Node::one_or_many).map(|name| name.string().ok());
        let mut names = names.map(|name| TYPES.into_iter().find(|known| Some(*known) == name.as_deref()));
        let mut types = names.by_ref().take(TYPES.len()).collect::<Option<Vec<_>>>()?;
        let values = agreed(parts, &["enum", "const"])?;
        if types.is_empty() && keyword(parts, "properties").is_some() {
            types.push("object");
        }
        self.complexity.unions += usize::from(types.len() > 1);
        match (types.as_slice(), values) {
            ([], None) => return None,
            ([], Some(_)) => {}
            ([only], _) => out.field("type", only),
            _ => out.field("type", &types),
        }
        if let Some(values) = values {
            let is_list = values.key() == "enum";
            let is_scalar = |value: Node| !value.is_array() && !value.is_object();
            (if is_list { values.is_array() && values.children().all(is_scalar) } else { is_scalar(values) })
                .then_some(())?;
            out.copy(values);
        }
        if types.contains(&"object") {
            self.object(parts, depth, out)?;
        }
        if types.contains(&"array") {
            keyword(parts, "prefixItems").is_none().then_some(())?;
            let items = agreed(parts, &["items"])??;
            out.object("items", |out| self.schema(items, depth + 1, out))?;
        }
        Some(())
    }

    fn object(&mut self, parts: &[Node<'a>], depth: usize, out: &mut Object) -> Option<()> {
        let all = |name: &'static str| parts.iter().filter_map(move |part| part.get(name));
        if all("additionalProperties").any(|extra| extra.raw() != "false") || all("patternProperties").next().is_some()
        {
            return None;
        }
        let mut properties = BTreeMap::new();
        out.object("properties", |listed| {
            for property in all("properties").flat_map(|properties| properties.except(&[])) {
                match properties.insert(property.key(), property.raw()) {
                    Some(earlier) if earlier == property.raw() => {}
                    Some(_) => return None,
                    None => listed.object_entry(&property.key_text(), |out| self.schema(property, depth + 1, out))?,
                }
            }
            Some(())
        })?;
        // An object with no properties is a free map, unless it is closed or is a tool's empty list of arguments.
        let is_no_arguments = depth == 0 && keyword(parts, "properties").is_some();
        if properties.is_empty() && keyword(parts, "additionalProperties").is_none() && !is_no_arguments {
            return None;
        }
        let (mut seen, mut required) = (BTreeSet::new(), Vec::new());
        for name in all("required").flat_map(Node::children) {
            let decoded = name.as_text()?.decode();
            properties.get(&decoded)?;
            if seen.insert(decoded) {
                required.push(name);
            }
        }
        self.complexity.optional += properties.len() - required.len();
        let required = keyword(parts, "required").map(|_| required);
        out.optional("required", required);
        out.field("additionalProperties", false);
        Some(())
    }

    fn annotations(&mut self, parts: &[Node<'a>], out: &mut Object) {
        let (mut description, mut notes, mut kept) = (None, String::new(), Vec::new());
        let is_union = keyword(parts, "anyOf").or(keyword(parts, "oneOf")).is_some();
        for member in parts.iter().flat_map(|part| part.children()).filter(|member| !member.is_null()) {
            let key = member.key();
            let is_supported = match &*key {
                "type"
                | "enum"
                | "const"
                | "properties"
                | "required"
                | "additionalProperties"
                | "items"
                | "anyOf"
                | "oneOf"
                | "allOf"
                | "definitions"
                | "discriminator" => continue,
                _ if key.starts_with('$') => continue,
                "description" => {
                    description = description.or(member.as_text());
                    continue;
                }
                "title" | "default" => true,
                _ if is_union => false,
                "format" => member.string().is_ok_and(|format| FORMATS.contains(&&*format)),
                "pattern" => member.string().is_ok_and(|pattern| is_simple(&pattern)),
                "minItems" => matches!(member.raw(), "0" | "1"),
                _ => false,
            };
            if !is_supported {
                let is_remark = matches!(&*key, "examples" | "deprecated" | "readOnly" | "writeOnly" | "nullable");
                self.loosened |= !is_remark && !key.starts_with("x-");
                notes.extend([if notes.is_empty() { "(" } else { ", " }, &key, ": ", member.raw()]);
            } else if !kept.contains(&key) {
                out.copy(member);
                kept.push(key);
            }
        }
        if !notes.is_empty() {
            let text = description.get_or_insert_default();
            text.push(&Text::plain([if text.is_empty() { "" } else { " " }, &notes, ")"].concat()));
        }
        out.optional("description", description);
    }
}

/// The value of any of the keywords, if there is one; `None` if the parts differ on it.
fn agreed<'a>(parts: &[Node<'a>], names: &[&str]) -> Option<Option<Node<'a>>> {
    let mut values = parts.iter().flat_map(|part| {
        names.iter().find_map(|name| if *name == "const" { part.member(name) } else { part.get(name) })
    });
    let first = values.next();
    values.all(|value| Some(value.raw()) == first.map(Node::raw)).then_some(first)
}

fn is_simple(pattern: &str) -> bool {
    let has_backreference = pattern.as_bytes().windows(2).any(|pair| matches!(pair, [b'\\', b'1'..=b'9']));
    !has_backreference && !COMPLEX_PATTERNS.iter().any(|syntax| pattern.contains(syntax))
}
