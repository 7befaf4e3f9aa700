//! What a failed check has found: how many problems, some of each kind, and the edits that mend what can be.

use super::{
    Checked, Coverage,
    fault::{Fault, Problem},
    mend::{Edit, Edits, Mended},
};
use crate::{
    json::Node,
    limits,
    schema::{Allowance, resolve::members::address},
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The problems of one value under one schema.
#[derive(Default)]
pub struct Findings<'a> {
    /// Those that will be reported, in the order found.
    listed: Vec<Finding<'a>>,
    /// The numbers of the others that no edit mends, and that one does.
    unlisted_lasting: usize,
    unlisted_mendable: usize,
    edits: Edits<'a>,
}

/// One thing that is wrong with one value.
#[derive(Clone, Copy)]
pub struct Finding<'a> {
    pub value: Node<'a>,
    pub problem: Problem<'a>,
    pub is_mendable: bool,
    /// Whether its edit is an [`Edit::Convert`].
    pub is_converted: bool,
    /// The same for problems that are put in the same words, such as any two missing keys.
    kind: u64,
    /// The same for problems of one kind with one rule, such as the same key missing from two rows.
    rule: u64,
}

impl<'a> Finding<'a> {
    fn new(value: Node<'a>, problem: Problem<'a>, edit: Option<&Edit>) -> Self {
        const KEY_BYTES: usize = 64;
        let (words, rule) = problem.kind_and_rule();
        let kind = words.iter().fold(0, |kind, words| kind ^ xxh3_64(words.as_bytes()));
        // Where a problem names no rule, the value's key stands in for it.
        let key = value.key_text();
        let key = key.as_escaped().as_bytes();
        let rule = match rule {
            Some(rule) => xxh3_64_with_seed(&address(rule).to_le_bytes(), kind),
            None => xxh3_64_with_seed(key.get(..KEY_BYTES).unwrap_or(key), kind),
        };
        let is_converted = matches!(edit, Some(Edit::Convert(_)));
        Self { value, problem, is_mendable: edit.is_some(), is_converted, kind, rule }
    }
}

impl<'a> Findings<'a> {
    pub fn note(&mut self, value: Node<'a>, problem: Problem<'a>, edit: Option<Edit>, allowance: &mut Allowance) {
        self.add(Finding::new(value, problem, edit.as_ref()), allowance);
        if let Some(edit) = edit {
            self.edits.add(value, edit);
        }
    }

    pub fn absorb(&mut self, other: &Self, allowance: &mut Allowance) {
        other.listed.iter().for_each(|finding| self.add(*finding, allowance));
        self.unlisted_lasting = self.unlisted_lasting.saturating_add(other.unlisted_lasting);
        self.unlisted_mendable = self.unlisted_mendable.saturating_add(other.unlisted_mendable);
        self.edits.absorb(&other.edits, allowance);
    }

    fn add(&mut self, finding: Finding<'a>, allowance: &mut Allowance) {
        allowance.spend(16);
        let mut same_rule = self.listed.iter().filter(|listed| listed.rule == finding.rule);
        let is_repeat = same_rule.clone().next().is_some();
        // Several references can lead to the same rule for the same value.
        if same_rule.any(|listed| address(listed.value) == address(finding.value)) {
            return;
        }
        let unlisted = if self.listed.len() < limits::FAULTS {
            return self.listed.push(finding);
        } else if is_repeat {
            finding
        } else {
            allowance.spend(4 * limits::FAULTS);
            self.listed.push(finding);
            let Some(position) = self.least_telling() else { return };
            self.listed.remove(position)
        };
        let count = if unlisted.is_mendable { &mut self.unlisted_mendable } else { &mut self.unlisted_lasting };
        *count = count.saturating_add(1);
    }

    /// The position of the last finding of the rule that is listed most often, or else of the kind.
    fn least_telling(&self) -> Option<usize> {
        let crowding = |finding: &Finding| {
            let same_kind = self.listed.iter().filter(|other| other.kind == finding.kind);
            (same_kind.clone().filter(|other| other.rule == finding.rule).count(), same_kind.count())
        };
        self.listed.iter().enumerate().max_by_key(|(_, finding)| crowding(finding)).map(|(position, _)| position)
    }

    /// Those that no edit mends come first.
    pub fn listed(&self) -> impl Iterator<Item = &Finding<'a>> {
        let lasting = self.listed.iter().filter(|finding| !finding.is_mendable);
        lasting.chain(self.listed.iter().filter(|finding| finding.is_mendable))
    }

    /// The number of problems that no edit mends.
    pub fn lasting(&self) -> usize {
        self.unlisted_lasting.saturating_add(self.listed.iter().filter(|finding| !finding.is_mendable).count())
    }

    pub fn has_same_edits(&self, other: &Self) -> bool {
        self.edits == other.edits
    }

    /// The same problems, none of which will be mended.
    pub fn without_edits(self) -> Self {
        Self {
            listed: self
                .listed()
                .map(|finding| Finding { is_mendable: false, is_converted: false, ..*finding })
                .collect(),
            unlisted_lasting: self.unlisted_lasting.saturating_add(self.unlisted_mendable),
            ..Self::default()
        }
    }

    pub fn report(&self, coverage: Coverage) -> Checked {
        let mut faults = Vec::new();
        for fault in self.listed().map(|finding| Fault::new(finding.value, finding.problem)) {
            if !faults.contains(&fault) {
                faults.push(fault);
            }
        }
        let fault_count = faults.len().saturating_add(self.unlisted_lasting).saturating_add(self.unlisted_mendable);
        Checked { faults, fault_count, ..Checked::faultless(coverage) }
    }

    /// `root` after the edits, if there are any. They may also end a problem that has no edit of its own, as when
    /// leaving out a null brings an object under `maxProperties`.
    pub fn mended(&self, root: Node) -> Option<Mended> {
        self.edits.apply(root)
    }
}
