//! Copies a keyword while rewriting each schema under it.

use crate::{
    json::{self, Encode, Node, Object},
    schema::resolve::draft::Holds,
};

/// A keyword's value, in which `rewrite` writes the members of each schema. The recursion through it goes no deeper
/// than the document is nested.
pub struct Rewritten<'a> {
    value: Node<'a>,
    holds: Holds,
    rewrite: &'a dyn Fn(Node, &mut Object),
}

impl<'a> Rewritten<'a> {
    pub fn keyword(keyword: Node<'a>, rewrite: &'a dyn Fn(Node, &mut Object)) -> Self {
        let holds = if is_empty_list_or_null(keyword) { Holds::Data } else { Holds::of(&keyword.key()) };
        Self { value: keyword, holds, rewrite }
    }

    fn inner(&self, value: Node<'a>) -> Self {
        let is_schema = value.is_object() || is_empty_schema(value, self.value);
        Self { value, holds: if is_schema { Holds::Schemas } else { Holds::Data }, rewrite: self.rewrite }
    }
}

/// Whether `value`, which stands in the list or map `keyword`, is `{}` as PHP, Lua or YAML write it.
pub fn is_empty_schema(value: Node, keyword: Node) -> bool {
    // A list there names keys.
    is_empty_list_or_null(value) && keyword.key() != "dependencies"
}

fn is_empty_list_or_null(value: Node) -> bool {
    value.is_null() || (value.is_array() && value.children().next().is_none())
}

impl Encode for Rewritten<'_> {
    fn encode(&self, out: &mut String) {
        let children = self.value.children();
        match self.holds {
            Holds::Schemas if self.value.is_object() => json::object(out, |out| (self.rewrite)(self.value, out)),
            Holds::Schemas if is_empty_list_or_null(self.value) => {
                out.push_str("{}");
            }
            Holds::Schemas if self.value.is_array() => {
                json::array(out, |out| children.for_each(|schema| out.item(self.inner(schema))));
            }
            Holds::NamedSchemas if self.value.is_object() => {
                json::object(out, |out| children.for_each(|schema| out.entry(&schema.key_text(), self.inner(schema))));
            }
            _ => self.value.encode(out),
        }
    }
}
