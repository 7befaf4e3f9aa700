//! The schemas that one request's checks have read. They are kept, so that many calls to one tool read its schema once.

use super::{branch_index::BranchIndex, equality::Listings, plan::Plan};
use crate::{
    json::{Document, Node},
    limits,
    schema::{
        Allowance,
        resolve::{draft::Draft, members::Members, references::References},
    },
};
use std::{collections::BTreeMap, rc::Rc};
use xxhash_rust::xxh3::xxh3_128;

/// A schema, with what has been learnt about it while checking.
pub struct Schema<'s> {
    pub root: Node<'s>,
    /// Whether some property may say `"required": true`, as in draft 3. If none does, absent ones need no look.
    pub has_required_flags: bool,
    /// By the position of their schema.
    plans: Vec<Option<Rc<Plan<'s>>>>,
    pub members: Members<'s>,
    pub references: References<'s>,
    pub listings: Listings<'s>,
    /// By the address of the union, and the draft under which it was read.
    pub branch_indexes: BTreeMap<(usize, Draft), Option<Rc<BranchIndex<'s>>>>,
}

type OwnDocument = Document<'static>;

self_cell::self_cell!(
    /// A [`Schema`] together with the document that it points into.
    pub struct KeptSchema {
        owner: OwnDocument,
        #[not_covariant]
        dependent: Schema,
    }
);

/// The schemas that are kept, by the digest of their text.
#[derive(Default)]
pub struct Schemas {
    kept: BTreeMap<u128, KeptSchema>,
    /// The length of all their texts.
    bytes: usize,
}

impl Schemas {
    /// `None` if the text is not JSON.
    pub fn read(&mut self, text: &str, allowance: &mut Allowance) -> Option<&mut KeptSchema> {
        const BYTES_DIGESTED_PER_STEP: usize = 64;
        allowance.spend(text.len() / BYTES_DIGESTED_PER_STEP);
        let digest = xxh3_128(text.as_bytes());
        if !self.kept.contains_key(&digest) {
            allowance.spend_on_text(text.len());
            let document = Document::parse(text).ok()?.into_owned();
            if self.bytes + text.len() > limits::KEPT_SCHEMA_BYTES {
                *self = Self::default();
            }
            self.bytes += text.len();
            self.kept.insert(digest, KeptSchema::new(document, |document| Schema::new(document.root())));
        }
        self.kept.get_mut(&digest)
    }
}

impl<'s> Schema<'s> {
    pub fn new(root: Node<'s>) -> Self {
        Self {
            root,
            has_required_flags: root
                .any_inside(|key, json| json == b"true" && (key == b"required" || key.contains(&b'\\'))),
            plans: Vec::new(),
            members: Members::default(),
            references: References::new(root),
            listings: Listings::default(),
            branch_indexes: BTreeMap::new(),
        }
    }

    /// The plan for one of its objects.
    #[inline]
    pub fn plan(&mut self, object: Node<'s>, allowance: &mut Allowance) -> Rc<Plan<'s>> {
        match self.plans.get(object.position()) {
            Some(Some(plan)) => plan.clone(),
            _ => self.new_plan(object, allowance),
        }
    }

    #[inline(never)]
    fn new_plan(&mut self, object: Node<'s>, allowance: &mut Allowance) -> Rc<Plan<'s>> {
        let (plan, position) = (Rc::new(Plan::read(object, allowance)), object.position());
        self.plans.resize(self.plans.len().max(position + 1), None);
        self.plans.get_mut(position).into_iter().for_each(|place| *place = Some(plan.clone()));
        plan
    }
}
