//! Finds which of a re-ask's values corrects which faulty one. A model may give them in any order, and repeat others.

use crate::{
    gate::part::{Kind, Part, Sent},
    json::Document,
    schema::fingerprint,
};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The members that are compared in all. Past that, corrections are taken in their order.
const MOST_COMPARISONS: usize = 500_000;

/// What a re-ask's values are to the earlier reply.
pub struct Matches<'a> {
    /// The position of a faulty part, and the value that is meant to replace it.
    pub corrections: Vec<(usize, &'a Part)>,
    /// Calls that are left over, and repeat none that was kept.
    pub further: Vec<&'a Part>,
}

/// A call or an answer, in a form that is quick to compare.
struct Value<'a> {
    part: &'a Part,
    position: usize,
    /// A digest of the tool's name, or 0 for an answer.
    tool: u64,
    /// A digest of each key with its value.
    members: BTreeSet<u64>,
}

/// How far one value is from being another's correction. Less is nearer.
type Distance = (usize, Reverse<usize>);

pub fn find<'a>(earlier: &[Part], offered: &[&'a Part]) -> Matches<'a> {
    let values = earlier.iter().enumerate().filter(|(_, part)| part.is_value()).map(Value::new);
    let (faulty, kept): (Vec<_>, Vec<_>) = values.partition(|value| value.part.is_faulty());
    let mut offered = without_repeats(offered.iter().copied().enumerate().map(Value::new), &kept);
    let members: usize = offered.iter().map(|value| value.members.len() + 1).sum();
    if members.saturating_mul(faulty.len() + kept.len()) > MOST_COMPARISONS {
        let in_order = faulty.iter().zip(&offered).filter(|(faulty, new)| faulty.tool == new.tool);
        let is_sure = faulty.len() == offered.len();
        let corrections = in_order.filter(|_| is_sure).map(|(faulty, new)| (faulty.position, new.part)).collect();
        return Matches { corrections, further: Vec::new() };
    }
    // The model may mend a call by choosing another tool, but among several calls that could be a new one.
    let is_sole = faulty.len() + kept.len() == 1;
    let may_replace = |faulty: &Value, new: &Value| {
        let may_change_tool = faulty.part.check.is_unknown_tool || (is_sole && faulty.part.sent == Sent::Nothing);
        faulty.part.kind == new.part.kind && (faulty.tool == new.tool || may_change_tool)
    };
    // What is nearer to a kept call than to any faulty one is that call once more.
    offered.retain(|new| {
        let to_kept = kept.iter().filter(|kept| kept.tool == new.tool).map(|kept| kept.distance(new)).min();
        let to_faulty =
            faulty.iter().filter(|faulty| may_replace(faulty, new)).map(|faulty| faulty.distance(new)).min();
        to_faulty.is_some_and(|to_faulty| to_kept.is_none_or(|to_kept| to_faulty <= to_kept))
    });
    let mut pairs = Vec::new();
    for faulty in &faulty {
        let fitting = offered.iter().filter(|new| may_replace(faulty, new));
        pairs.extend(fitting.map(|new| (faulty.tool != new.tool, faulty.distance(new), faulty.position, new.position)));
    }
    pairs.sort_unstable();
    let (mut left, mut corrections) = (BTreeMap::new(), BTreeMap::new());
    left.extend(offered.iter().map(|new| (new.position, new.part)));
    for (_, _, faulty, new) in pairs {
        if !corrections.contains_key(&faulty) {
            corrections.extend(left.remove(&new).map(|part| (faulty, part)));
        }
    }
    let further = left.into_values().filter(|part| part.kind == Kind::Call && !part.check.is_unusable());
    Matches { corrections: corrections.into_iter().collect(), further: further.collect() }
}

/// Drops one value for each kept call that it equals.
fn without_repeats<'a>(offered: impl Iterator<Item = Value<'a>>, kept: &[Value]) -> Vec<Value<'a>> {
    let mut unrepeated = BTreeMap::<_, usize>::new();
    kept.iter().for_each(|kept| *unrepeated.entry(kept.identity()).or_default() += 1);
    let is_new = |value: &Value| match unrepeated.get_mut(&value.identity()) {
        Some(times) if *times > 0 => {
            *times -= 1;
            false
        }
        _ => true,
    };
    offered.filter(is_new).collect()
}

impl<'a> Value<'a> {
    fn new((position, part): (usize, &'a Part)) -> Self {
        let content = part.content();
        let document = Document::parse(&content).ok();
        let members = document.iter().flat_map(|document| document.root().children());
        let members = members.map(|member| xxh3_64_with_seed(member.key().as_bytes(), fingerprint(member))).collect();
        let tool = if part.kind == Kind::Call { xxh3_64(part.block.name().as_bytes()) } else { 0 };
        Self { part, position, tool, members }
    }

    fn identity(&self) -> u64 {
        self.members.iter().fold(self.tool, |digest, member| xxh3_64_with_seed(&member.to_le_bytes(), digest))
    }

    /// The members that would change beyond those at fault, and then how many would stay.
    fn distance(&self, new: &Value) -> Distance {
        let shared = new.members.iter().filter(|member| self.members.contains(member)).count();
        let changed = self.members.len().max(new.members.len()) - shared;
        (changed.saturating_sub(self.part.check.fault_count), Reverse(shared))
    }
}
