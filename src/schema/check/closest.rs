//! Picks the branch of a union that an invalid value was meant for, so that the faults reported are that branch's.

use super::{
    fault::Problem,
    findings::{Finding, Findings},
};
use crate::{
    json::Node,
    schema::{
        Allowance,
        resolve::{members::address, types::Types},
    },
};

/// The closest of the branches that have been considered.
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
        let Some(first) = findings.listed().next() else { return };
        if let Problem::WrongType(wanted) = first.problem {
            self.other_types = wanted.iter().fold(self.other_types, Types::with);
        }
        let distance = Distance::between(&findings, self.value);
        match &self.best {
            Some((least, _)) if distance > *least => {}
            Some((least, best)) if distance == *least => {
                self.has_rival |= distance.lasting > 0 || !best.has_same_edits(&findings);
            }
            _ => {
                self.best = Some((distance, findings));
                self.has_rival = false;
            }
        }
    }

    pub fn into_findings(self, branches: Node<'a>, allowance: &mut Allowance) -> Findings<'a> {
        let problem = match self.best {
            Some((distance, best)) if !self.has_rival && distance.lasting == 0 => return best,
            // Nothing is mended for a branch that still would not match, or that is one of two readings.
            Some((distance, best)) if !self.has_rival || distance.mismatch <= Mismatch::Tag => {
                return best.without_edits();
            }
            Some((Distance { mismatch: Mismatch::Converted | Mismatch::Type, .. }, _))
                if self.other_types.iter().next().is_some() =>
            {
                Problem::WrongType(self.other_types)
            }
            _ => Problem::Rule("must match one of", branches, ""),
        };
        let mut findings = Findings::default();
        findings.note(self.value, problem, None, allowance);
        findings
    }
}

/// How far a value is from one branch of a union. Less is closer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    mismatch: Mismatch,
    /// The faults that no edit mends.
    lasting: usize,
}

/// The surest sign that a value was not meant for a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mismatch {
    Details,
    /// A member that can have only one value has another, as in a discriminated union.
    Tag,
    Value,
    /// It fits only once it is put in quotes or brackets, which must not get it past the rules of a branch for its type.
    Converted,
    Type,
}

impl Distance {
    fn between(findings: &Findings, value: Node) -> Self {
        let mismatch = |finding: &Finding| {
            let is_whole = address(finding.value) == address(value);
            match finding.problem {
                _ if finding.is_converted && is_whole => Mismatch::Converted,
                _ if finding.is_mendable => Mismatch::Details,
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
        let mismatch = findings.listed().map(mismatch).max().unwrap_or(Mismatch::Details);
        Self { mismatch, lasting: findings.lasting() }
    }
}

/// Whether `member` is one of the first members of `object`, where a tag would be. The bound keeps this cheap.
fn is_near_the_front(object: Node, member: Node) -> bool {
    object.children().take(64).any(|child| address(child) == address(member))
}
