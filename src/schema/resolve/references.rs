//! Finds what `$ref` refers to: by JSON pointer, by `$anchor` or by `$id`. Nothing outside the schema is fetched.

use super::{
    allowance::Allowance,
    draft::{Draft, subschemas},
    members::{Members, address, encloses},
    uri,
};
use crate::{json::Node, limits, url};
use std::{borrow::Cow, collections::BTreeMap};

/// The targets of one schema's references.
pub struct References<'a> {
    root: Node<'a>,
    members: Members<'a>,
    /// Gathered when the first reference is followed.
    names: Option<Names<'a>>,
}

impl<'a> References<'a> {
    pub fn new(root: Node<'a>) -> Self {
        Self { root, members: Members::default(), names: None }
    }

    /// The schema that a `$ref`, `$dynamicRef` or `$recursiveRef` member leads to, if that can be told.
    pub fn follow(&mut self, reference: Node<'a>, allowance: &mut Allowance) -> Option<Node<'a>> {
        allowance.spend(reference.raw().len());
        let text = reference.as_text()?.decode();
        let (location, fragment) = text.split_once('#').unwrap_or((&text, ""));
        if self.names.is_none() && !allowance.is_spent() {
            // Names that were gathered only in part would mislead the next check.
            self.names = Some(Names::gather(self.root, allowance)).filter(|_| !allowance.is_spent());
        }
        let names = self.names.as_ref()?;
        let mut position = names.resource_around(reference);
        if !location.is_empty() {
            let uri = uri::join(&names.resources.get(position)?.uri, location);
            allowance.spend(uri.len());
            position = *names.positions.get(&uri)?;
        }
        let resource = names.resources.get(position)?.schema;
        let decoded = url::decode_segment(fragment);
        if reference.key() != "$ref" && names.has_dynamic_anchor(&decoded, position) {
            return names.dynamic_target(&decoded);
        }
        if !decoded.is_empty() && !decoded.starts_with('/') {
            return names.anchors.get(&(decoded.into_owned(), position)).copied();
        }
        // Generators often forget to encode a pointer, or write it from the root although an `$id` lies between.
        let fallback = if location.is_empty() { self.root } else { resource };
        self.point(resource, &decoded, allowance).or_else(|| self.point(fallback, fragment, allowance))
    }

    fn point(&mut self, from: Node<'a>, pointer: &str, allowance: &mut Allowance) -> Option<Node<'a>> {
        pointer.split('/').skip(1).try_fold(from, |node, step| {
            if node.is_array() {
                return node.children().inspect(|_| allowance.spend(1)).nth(step.parse().ok()?);
            }
            let key: Cow<str> =
                if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() };
            self.members.find(node, &key, allowance)
        })
    }
}

/// The root, or a schema with an `$id` of its own: what a reference inside it is relative to.
struct Resource<'a> {
    schema: Node<'a>,
    uri: String,
    /// The position of the resource around it.
    parent: usize,
}

/// The parts of a schema that have names.
struct Names<'a> {
    /// In the order of the text, so the root is first.
    resources: Vec<Resource<'a>>,
    /// The position of each resource, by its URI.
    positions: BTreeMap<String, usize>,
    /// By name and the position of their resource.
    anchors: BTreeMap<(String, usize), Node<'a>>,
    /// For each dynamic anchor's name, its schema by the position of its resource. `$recursiveAnchor` has no name.
    dynamic_anchors: BTreeMap<String, BTreeMap<usize, Node<'a>>>,
}

impl<'a> Names<'a> {
    const ROOT: usize = 0;

    fn gather(root: Node<'a>, allowance: &mut Allowance) -> Self {
        let mut names = Self {
            resources: vec![Resource { schema: root, uri: String::new(), parent: Self::ROOT }],
            positions: BTreeMap::new(),
            anchors: BTreeMap::new(),
            dynamic_anchors: BTreeMap::new(),
        };
        names.visit(root, Self::ROOT, None, allowance);
        names
    }

    /// Recurses no deeper than the document is nested.
    fn visit(&mut self, schema: Node<'a>, mut resource: usize, draft: Option<Draft>, allowance: &mut Allowance) {
        let draft = schema.get("$schema").map(Draft::named).or(draft);
        let is_bare_reference =
            draft.is_some_and(Draft::ignores_siblings_of_references) && schema.get("$ref").is_some();
        let old_id = || schema.text_at("id").filter(|_| draft.is_none_or(|draft| draft <= Draft::V4));
        if let Some(id) = schema.text_at("$id").or_else(old_id)
            && (!is_bare_reference || self.is_root(schema))
        {
            resource = self.identify(schema, &id.decode(), resource, allowance);
        }
        for keyword in schema.children() {
            allowance.spend(4);
            let name = || keyword.as_text().map(|name| name.decode().into_owned());
            match &*keyword.key() {
                "$anchor" => self.anchors.extend(name().map(|name| ((name, resource), schema))),
                "$dynamicAnchor" => {
                    self.anchors.extend(name().map(|name| ((name, resource), schema)));
                    self.dynamic_anchors.entry(name().unwrap_or_default()).or_default().insert(resource, schema);
                }
                "$recursiveAnchor" if keyword.raw() == "true" => {
                    self.dynamic_anchors.entry(String::new()).or_default().insert(resource, schema);
                }
                _ => subschemas(keyword).for_each(|inner| self.visit(inner, resource, draft, allowance)),
            }
        }
    }

    /// Notes a schema's `$id`, and returns the position of the resource that the schema then belongs to.
    fn identify(&mut self, schema: Node<'a>, id: &str, parent: usize, allowance: &mut Allowance) -> usize {
        // Up to draft 7 an anchor was written as an id's fragment.
        let (location, anchor) = id.split_once('#').unwrap_or((id, ""));
        let mut position = parent;
        if !location.is_empty() && !allowance.is_spent() {
            let mut uri = uri::join(self.resources.get(parent).map_or("", |parent| &parent.uri), location);
            allowance.spend(2 * uri.len());
            position = self.resources.len();
            if self.is_root(schema) {
                self.resources.clear();
                position = Self::ROOT;
            }
            if uri.len() <= limits::NAME_BYTES {
                self.positions.entry(uri.clone()).or_insert(position);
            } else {
                uri = String::new();
            }
            self.resources.push(Resource { schema, uri, parent });
        }
        if !anchor.is_empty() && !anchor.starts_with('/') {
            self.anchors.insert((anchor.into(), position), schema);
        }
        position
    }

    fn is_root(&self, schema: Node) -> bool {
        self.resources.first().is_some_and(|root| address(root.schema) == address(schema))
    }

    fn resource_around(&self, node: Node) -> usize {
        let begun = self.resources.partition_point(|resource| address(resource.schema) <= address(node));
        let mut position = begun.saturating_sub(1);
        while let Some(resource) = self.resources.get(position)
            && position != Self::ROOT
            && !encloses(resource.schema, node)
        {
            position = resource.parent;
        }
        position
    }

    fn has_dynamic_anchor(&self, name: &str, resource: usize) -> bool {
        self.dynamic_anchors.get(name).is_some_and(|schemas| schemas.contains_key(&resource))
    }

    /// A dynamic reference leads to the outermost anchor of its name on the way that the check took. That is known
    /// without the way if the root has one, or if there is only one.
    fn dynamic_target(&self, name: &str) -> Option<Node<'a>> {
        let schemas = self.dynamic_anchors.get(name)?;
        let (&first, &schema) = schemas.first_key_value()?;
        (first == Self::ROOT || schemas.len() == 1).then_some(schema)
    }
}
