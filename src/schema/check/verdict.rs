//! Logic with three values, so that a rule that cannot be checked decides nothing, even under `not`.

/// Whether a value keeps a rule.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Fail,
    Unknown,
    Pass,
}

impl Verdict {
    pub fn and(self, other: Self) -> Self {
        self.min(other)
    }

    pub fn or(self, other: Self) -> Self {
        self.max(other)
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Fail => Self::Pass,
            Self::Unknown => Self::Unknown,
            Self::Pass => Self::Fail,
        }
    }
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Self::Pass } else { Self::Fail }
    }
}

impl From<Option<bool>> for Verdict {
    fn from(holds: Option<bool>) -> Self {
        holds.map_or(Self::Unknown, Self::from)
    }
}

/// How many of some tests passed, as a range: those with no verdict may have or not.
#[derive(Default)]
pub struct Tally {
    least: usize,
    most: usize,
}

impl Tally {
    pub fn add(&mut self, verdict: Verdict) {
        self.least += usize::from(verdict == Verdict::Pass);
        self.most += usize::from(verdict != Verdict::Fail);
    }

    pub fn is_at_least(&self, count: usize) -> Verdict {
        if self.least >= count { Verdict::Pass } else { Verdict::from(self.most >= count).and(Verdict::Unknown) }
    }

    pub fn is_at_most(&self, count: usize) -> Verdict {
        self.is_at_least(count.saturating_add(1)).negated()
    }
}

/// For each member or item of a value, whether some keyword has dealt with it, which `unevaluatedProperties` and
/// `unevaluatedItems` ask. It is empty where no schema will ask.
pub type Evaluated = [Verdict];

pub fn mark(evaluated: &mut Evaluated, position: usize, verdict: Verdict) {
    if let Some(mark) = evaluated.get_mut(position) {
        *mark = mark.or(verdict);
    }
}

/// For a schema that could not be applied, and so may have dealt with anything.
pub fn give_up(evaluated: &mut Evaluated) -> Verdict {
    evaluated.iter_mut().for_each(|mark| *mark = mark.or(Verdict::Unknown));
    Verdict::Unknown
}
