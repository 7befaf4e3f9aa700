//! What a failed check has found: the first few problems, and the edits that mend what can be.

use super::{
    fault::{Fault, Problem},
    mend::Edits,
};
use crate::{
    json::Node,
    limits,
    schema::{
        Allowance,
        resolve::{members::address, types::Types},
    },
};

/// The problems of one value under one schema.
#[derive(Default)]
pub struct Findings<'a> {
    /// The first few that no edit mends. They come first in a report, so that the others cannot crowd them out.
    lasting: Vec<Finding<'a>>,
    /// The first few that an edit mends.
    mendable: Vec<Finding<'a>>,
    edits: Edits<'a>,
}

/// One thing that is wrong with one value.
#[derive(Clone, Copy)]
struct Finding<'a> {
    value: Node<'a>,
    problem: Problem<'a>,
}

impl<'a> Findings<'a> {
    pub fn note(&mut self, value: Node<'a>, problem: Problem<'a>, allowance: &mut Allowance) {
        allowance.spend(16);
        let is_mended = self.edits.propose(value, problem, allowance);
        keep(if is_mended { &mut self.mendable } else { &mut self.lasting }, &[Finding { value, problem }]);
    }

    pub fn absorb(&mut self, other: &Self, allowance: &mut Allowance) {
        keep(&mut self.lasting, &other.lasting);
        keep(&mut self.mendable, &other.mendable);
        self.edits.absorb(&other.edits, allowance);
    }

    /// Whether looking further would change neither the report nor the chance of mending.
    pub fn is_complete(&self) -> bool {
        self.lasting.len() >= limits::FAULTS
    }

    pub fn faults(&self, root: Node) -> Vec<Fault> {
        let mut faults = Vec::new();
        for fault in self.iter().map(|finding| Fault::new(root, finding.value, finding.problem)) {
            if faults.len() < limits::FAULTS && !faults.contains(&fault) {
                faults.push(fault);
            }
        }
        faults
    }

    /// The text of `root` after the edits, if there are any. They may also end a problem that has no edit of its own,
    /// as when leaving out a null brings an object under `maxProperties`.
    pub fn mended(&self, root: Node) -> Option<String> {
        if self.mendable.is_empty() { None } else { self.edits.apply(root) }
    }

    fn iter(&self) -> impl Iterator<Item = &Finding<'a>> {
        self.lasting.iter().chain(&self.mendable)
    }

    fn distance_from(&self, value: Node) -> Distance {
        let mismatch = |finding: &Finding| {
            let is_whole = address(finding.value) == address(value);
            match finding.problem {
                Problem::WrongType(_) | Problem::NotAllowed if is_whole => Mismatch::Type,
                Problem::NotTheConstant(_) | Problem::NotListed(_) if is_whole => Mismatch::Value,
                Problem::NotTheConstant(_) if is_near_the_front(value, finding.value) => Mismatch::Tag,
                Problem::NotListed(list)
                    if list.children().nth(1).is_none() && is_near_the_front(value, finding.value) =>
                {
                    Mismatch::Tag
                }
                _ => Mismatch::Details,
            }
        };
        let mismatch = self.lasting.iter().map(mismatch).max().unwrap_or(Mismatch::Details);
        Distance { mismatch, lasting: self.lasting.len() }
    }
}

fn keep<'a>(kept: &mut Vec<Finding<'a>>, more: &[Finding<'a>]) {
    kept.extend(more.iter().take(limits::FAULTS.saturating_sub(kept.len())));
}

/// Whether `member` is one of the first members of `object`, where a tag would be. The bound keeps this cheap.
fn is_near_the_front(object: Node, member: Node) -> bool {
    object.children().take(64).any(|child| address(child) == address(member))
}

/// How far a value is from one branch of a union. Less is closer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    mismatch: Mismatch,
    lasting: usize,
}

/// The surest sign that a value was not meant for a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mismatch {
    Details,
    /// A member that can have only one value has another, as in a discriminated union.
    Tag,
    Value,
    Type,
}

/// Picks, from the findings under each branch of a union, those under the branch that the value was meant for.
pub struct Closest<'a> {
    value: Node<'a>,
    best: Option<(Distance, Findings<'a>)>,
    /// Whether another branch is as close and leads to something else.
    has_rival: bool,
    /// What the branches want, for when the value is of the wrong type for all.
    other_types: Types,
}

impl<'a> Closest<'a> {
    pub fn new(value: Node<'a>) -> Self {
        Self { value, best: None, has_rival: false, other_types: Types::default() }
    }

    pub fn consider(&mut self, findings: Findings<'a>) {
        let Some(first) = findings.iter().next() else { return };
        if let Problem::WrongType(wanted) = first.problem {
            self.other_types = wanted.iter().fold(self.other_types, Types::with);
        }
        let distance = findings.distance_from(self.value);
        match &self.best {
            Some((least, _)) if distance > *least => {}
            Some((least, best)) if distance == *least => {
                self.has_rival |= distance.lasting > 0 || best.edits != findings.edits;
            }
            _ => {
                self.best = Some((distance, findings));
                self.has_rival = false;
            }
        }
    }

    pub fn into_findings(self, branches: Node<'a>) -> Findings<'a> {
        let mut findings = Findings::default();
        let problem = match self.best {
            Some((distance, best)) if !self.has_rival && distance.lasting == 0 => return best,
            // Nothing is mended for a branch that still would not match, or that is one of two readings.
            Some((distance, best)) if !self.has_rival || distance.mismatch <= Mismatch::Tag => {
                keep(&mut findings.lasting, &best.lasting);
                keep(&mut findings.lasting, &best.mendable);
                return findings;
            }
            Some((Distance { mismatch: Mismatch::Type, .. }, _)) if self.other_types.iter().next().is_some() => {
                Problem::WrongType(self.other_types)
            }
            _ => Problem::Rule("must match one of", branches, ""),
        };
        findings.lasting.push(Finding { value: self.value, problem });
        findings
    }
}
