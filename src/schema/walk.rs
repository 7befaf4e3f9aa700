//! Follows a schema's references, with work bounded by its size.

use crate::{json::Node, limits};

/// References can make a small schema expand without end, so every step is paid for. `None` means that the allowance
/// has run out, or that a reference leads nowhere.
pub struct Walk<'a> {
    root: Node<'a>,
    allowance: usize,
}

impl<'a> Walk<'a> {
    /// `bytes` is the size of all that will be looked at.
    pub fn new(root: Node<'a>, bytes: usize) -> Self {
        Self { root, allowance: bytes.min(1 << 20) * 32 }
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
            self.spend(8 + part.children().count())?;
            if let Some(reference) = part.text_at("$ref") {
                parts.push(self.resolve(&reference.decode())?);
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
        let found = object.children().inspect(|_| passed += 1).find(|member| member.key() == key);
        self.spend(passed / 4)?;
        found
    }

    pub fn is_spent(&self) -> bool {
        self.allowance == 0
    }

    fn resolve(&mut self, reference: &str) -> Option<Node<'a>> {
        self.spend(reference.len())?;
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
