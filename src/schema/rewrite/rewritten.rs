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
    rewrite: fn(Node, &mut Object),
}

impl<'a> Rewritten<'a> {
    pub fn keyword(keyword: Node<'a>, rewrite: fn(Node, &mut Object)) -> Self {
        Self { value: keyword, holds: Holds::of(&keyword.key()), rewrite }
    }

    fn inner(&self, value: Node<'a>) -> Self {
        Self { value, holds: if value.is_object() { Holds::Schemas } else { Holds::Data }, rewrite: self.rewrite }
    }
}

impl Encode for Rewritten<'_> {
    fn encode(&self, out: &mut String) {
        let children = self.value.children();
        match self.holds {
            Holds::Schemas if self.value.is_object() => json::object(out, |out| (self.rewrite)(self.value, out)),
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
