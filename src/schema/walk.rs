//! Follows a schema's references, with work bounded by its size.

use crate::{json::Node, limits};

/// References can make a small schema expand without end, so following one costs the bytes that it leads to. `None`
/// means that the allowance has run out, or that a reference leads nowhere.
pub struct Walk<'a> {
    root: Node<'a>,
    allowance: usize,
}

impl<'a> Walk<'a> {
    pub fn new(root: Node<'a>) -> Self {
        Self::with_allowance(root, root.raw().len().saturating_mul(limits::SCHEMA_GROWTH).min(limits::SCHEMA_BYTES))
    }

    pub fn with_allowance(root: Node<'a>, allowance: usize) -> Self {
        Self { root, allowance }
    }

    pub fn spend(&mut self, work: usize) -> Option<()> {
        let left = self.allowance.checked_sub(work);
        self.allowance = left.unwrap_or_default();
        left.map(drop)
    }

    /// The schemas that all hold where `schema` does: itself, what it refers to, and its `allOf`.
    pub fn parts(&mut self, schema: Node<'a>) -> Option<Vec<Node<'a>>> {
        let mut parts = vec![schema];
        let mut done = 0;
        while let Some(&part) = parts.get(done) {
            if let Some(reference) = part.text_at("$ref") {
                let target = self.resolve(&reference.decode())?;
                self.spend(target.raw().len())?;
                parts.push(target);
            }
            parts.extend(part.get("allOf").into_iter().flat_map(Node::children));
            done += 1;
            if parts.len() > limits::SCHEMA_DEPTH {
                return None;
            }
        }
        Some(parts)
    }

    /// A member, paid for by the members passed.
    pub fn look_up(&mut self, object: Node<'a>, key: &str) -> Option<Node<'a>> {
        let mut passed = 0;
        let found = object
            .children()
            .inspect(|member| passed += 1 + member.key_text().len() / 16)
            .find(|member| member.key() == key);
        self.spend(passed / 4)?;
        found
    }

    pub fn is_spent(&self) -> bool {
        self.allowance == 0
    }

    fn resolve(&mut self, reference: &str) -> Option<Node<'a>> {
        let mut steps = reference.split('/');
        (steps.next()? == "#").then_some(())?;
        steps.try_fold(self.root, |node, step| {
            if node.is_array() {
                let index = step.parse().ok()?;
                self.spend(index)?;
                return node.children().nth(index);
            }
            self.look_up(node, &step.replace("~1", "/").replace("~0", "~"))
        })
    }
}

/// The first of `parts` that has the keyword decides.
pub fn keyword<'a>(parts: &[Node<'a>], name: &str) -> Option<Node<'a>> {
    parts.iter().find_map(|part| part.get(name))
}
