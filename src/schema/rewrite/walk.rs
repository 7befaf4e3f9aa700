//! Follows a schema's references in order to copy what they lead to, with bounds on the work and on the copy's size.

use crate::{
    json::Node,
    limits,
    schema::{
        Allowance,
        resolve::{
            draft::Draft,
            members::{address, paid_key},
            references::References,
        },
    },
};

/// One schema's references, and what following them may still cost.
pub struct Walk<'a, 'w> {
    pub allowance: &'w mut Allowance,
    references: References<'a>,
    /// The bytes that references may still add. Without a bound, a small schema can expand without end.
    room: usize,
    /// The oldest that a schema on the way has named.
    draft: Draft,
    /// Whether a part had a rule that means nothing in its draft, though the upstream would read it.
    pub has_met_void_rule: bool,
}

/// Why a schema could not be followed.
pub enum Obstacle<'a> {
    /// This `$ref` leads nowhere in the schema.
    Unresolved(Node<'a>),
    /// This `$ref` leads back to the schema that it is part of.
    Loop(Node<'a>),
    /// The schema may be sound, but takes too much work or room.
    Limit,
}

/// A schema among the parts of another, with the position of the part that led to it.
struct Step<'a> {
    schema: Node<'a>,
    from: Option<usize>,
}

impl<'a, 'w> Walk<'a, 'w> {
    pub fn new(root: Node<'a>, allowance: &'w mut Allowance) -> Self {
        let room = root.raw().len().saturating_mul(limits::SCHEMA_GROWTH).min(limits::SCHEMA_BYTES);
        Self { allowance, references: References::new(root), room, draft: Draft::Current, has_met_void_rule: false }
    }

    /// The schemas that all hold where `schema` does: itself, what it refers to, and its `allOf`.
    pub fn parts(&mut self, schema: Node<'a>) -> Result<Vec<Node<'a>>, Obstacle<'a>> {
        let mut steps = vec![Step { schema, from: None }];
        let mut position = 0;
        while let Some(&Step { schema: part, .. }) = steps.get(position) {
            self.pay_for_reading(part)?;
            self.draft = part.get("$schema").map_or(self.draft, |uri| Draft::named(uri).min(self.draft));
            self.has_met_void_rule |= self.draft < Draft::V6 && part.member("const").is_some();
            let from = Some(position);
            if let Some(reference) = part.get("$ref").filter(|reference| reference.is_string()) {
                let way = std::iter::successors(steps.get(position), |step| steps.get(step.from?));
                let target = self.follow(reference, way.map(|step| step.schema))?;
                self.has_met_void_rule |= self.draft.ignores_siblings_of_references() && narrows(part, target);
                steps.push(Step { schema: target, from });
            }
            steps.extend(part.get("allOf").into_iter().flat_map(Node::children).map(|schema| Step { schema, from }));
            position += 1;
        }
        Ok(steps.into_iter().map(|step| step.schema).collect())
    }

    /// `way` holds the schemas that led to the reference.
    fn follow(&mut self, reference: Node<'a>, way: impl Iterator<Item = Node<'a>>) -> Result<Node<'a>, Obstacle<'a>> {
        let Some(target) = self.references.follow(reference, self.allowance) else {
            return Err(if self.allowance.is_spent() { Obstacle::Limit } else { Obstacle::Unresolved(reference) });
        };
        if way.inspect(|_| self.allowance.spend(1)).any(|passed| address(passed) == address(target)) {
            return Err(Obstacle::Loop(reference));
        }
        self.room = self.room.checked_sub(target.raw().len()).ok_or(Obstacle::Limit)?;
        self.allowance.spend_on_text(target.raw().len());
        Ok(target)
    }

    /// Whoever asked for the parts will look up about a dozen keywords in each.
    pub fn pay_for_reading(&mut self, part: Node) -> Result<(), Obstacle<'a>> {
        const LOOKUPS: usize = 12;
        let before = self.allowance.spent();
        part.children().for_each(|keyword| drop(paid_key(keyword, self.allowance)));
        self.allowance.spend(LOOKUPS.saturating_mul(1 + (self.allowance.spent() - before) as usize));
        if self.allowance.is_spent() { Err(Obstacle::Limit) } else { Ok(()) }
    }
}

/// Whether the keywords beside a `$ref` say more than its target does, in terms that the upstream enforces.
fn narrows(schema: Node, target: Node) -> bool {
    const RULES: [&str; 12] = [
        "type",
        "enum",
        "const",
        "properties",
        "required",
        "items",
        "anyOf",
        "oneOf",
        "allOf",
        "format",
        "pattern",
        "minItems",
    ];
    // Frameworks add it to the top of every tool, whose target may be a union.
    let is_formality = |rule: Node| rule.raw() == r#""object""# && target.get("type").is_none();
    let mut rules = RULES.into_iter().filter_map(|key| schema.member(key)).filter(|rule| !is_formality(*rule));
    rules.any(|rule| target.member(&rule.key()).is_none_or(|same| same.raw() != rule.raw()))
}

/// Whether a schema has OpenAPI's flag for null.
pub fn is_nullable(schema: Node) -> bool {
    schema.is_true("nullable")
}

/// The first of `parts` that has the keyword decides.
pub fn keyword<'a>(parts: &[Node<'a>], name: &str) -> Option<Node<'a>> {
    parts.iter().find_map(|part| part.get(name))
}

/// The keyword's value in each of `parts` that has it.
pub fn keywords<'a>(parts: &[Node<'a>], name: &str) -> impl Iterator<Item = Node<'a>> {
    parts.iter().filter_map(move |part| part.get(name))
}

/// The `anyOf` and `oneOf` of all the parts.
pub fn unions<'a>(parts: &[Node<'a>]) -> impl Iterator<Item = Node<'a>> {
    parts.iter().flat_map(|part| [part.get("anyOf"), part.get("oneOf")]).flatten()
}
