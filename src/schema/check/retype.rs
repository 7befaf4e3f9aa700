//! What a value of the wrong type was meant to be: the JSON that it holds, a number's text, or a list of one.

use super::{Strictness, checker::Checker, mend::Edit, reading, scalars::paid_text, verdict::Verdict};
use crate::{
    json::{Document, Node},
    schema::resolve::types::{Type, Types},
};

impl<'s: 'v, 'v> Checker<'s, 'v> {
    /// The edit that gives a value one of the types that `schema` wants.
    pub fn retyped(&mut self, schema: Node<'s>, wanted: Types, value: Node<'v>) -> Option<Edit> {
        self.allowance.spend(32 + value.raw().len());
        let wants = |kind| wanted.has(kind);
        let respelt = match Type::of(value) {
            Type::String => reading::as_type(&paid_text(value, self.allowance), wanted),
            Type::Number if wants(Type::Integer) => reading::as_integer(value),
            _ => None,
        };
        if respelt.is_some() {
            return respelt;
        }
        let converted = match (Type::of(value) == Type::Number && wants(Type::String), wants(Type::Array)) {
            (true, false) => self.quoted(schema, value),
            (false, true) => self.is_one_item(schema, value).then(|| format!("[{}]", value.raw())),
            _ => None,
        };
        converted.map(|json| Edit::Convert(json.into()))
    }

    /// A number as a string. Hints count here: 2134 is no postcode of five digits, and 1700000000 no date.
    fn quoted(&mut self, schema: Node<'s>, number: Node<'v>) -> Option<String> {
        let quoted = format!("\"{}\"", number.raw());
        let document = Document::parse(&quoted).ok()?;
        let mut checker = self.for_other_document();
        checker.strictness = Strictness::Strict;
        let verdict = checker.apply(schema, document.root(), &mut []);
        (verdict != Verdict::Fail).then(|| quoted.clone())
    }

    /// Whether a value can only be one item of the list that `schema` wants, and not the list in another form.
    fn is_one_item(&mut self, schema: Node<'s>, value: Node<'v>) -> bool {
        // For a list of lists, `[1, 2]` may be one row or two.
        if value.key_text().is_empty() && !value.is_root() {
            return false;
        }
        let Some(parts) = self.get(schema, "items").map_or(Some(Vec::new()), |items| self.parts(items)) else {
            return false;
        };
        let mut has = |keyword| parts.iter().any(|part| self.get(*part, keyword).is_some());
        match Type::of(value) {
            Type::Null | Type::Array => false,
            Type::Object => {
                value.children().next().is_some() && value.children().all(|member| self.is_declared(&parts, member))
            }
            Type::String => {
                let text = value.as_text().unwrap_or_default().decode();
                // A listed value is one item whatever it holds.
                let is_listed = has("enum") && !has("anyOf") && !has("oneOf");
                !stands_for_nothing(&text) && (is_listed || !may_hold_several(&text))
            }
            Type::Number | Type::Integer | Type::Boolean => has("type") || has("enum"),
        }
    }
}

fn stands_for_nothing(text: &str) -> bool {
    ["", "-", "null", "none", "nil", "n/a", "undefined"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Such as `a, b`, the command `ls -l`, or a list in another syntax.
fn may_hold_several(text: &str) -> bool {
    text.starts_with(['[', '{', '(', '<', '"', '\''])
        || text.contains(|character: char| character.is_whitespace() || ",;|，、；،".contains(character))
}
