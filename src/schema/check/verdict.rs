//! Logic with undecided values, so that a rule that is not checked decides nothing, even under `not`.

/// Whether a value keeps a rule. Those between `Fail` and `Pass` are undecided, and say why.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Fail,
    /// A limit on work or depth was reached.
    Unfinished,
    /// The rule is not understood.
    Unknown,
    /// The rule is only a hint.
    Hinted,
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
            Self::Pass => Self::Fail,
            undecided => undecided,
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
pub struct Tally {
    least: usize,
    most: usize,
    /// The worst reason why one had no verdict.
    doubt: Verdict,
}

impl Tally {
    pub const EMPTY: Self = Self { least: 0, most: 0, doubt: Verdict::Pass };

    pub fn add(&mut self, verdict: Verdict) {
        if verdict != Verdict::Fail {
            self.least += usize::from(verdict == Verdict::Pass);
            self.most += 1;
            self.doubt = self.doubt.and(verdict);
        }
    }

    pub fn is_at_least(&self, count: usize) -> Verdict {
        if self.least >= count { Verdict::Pass } else { Verdict::from(self.most >= count).and(self.doubt) }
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
pub fn give_up(evaluated: &mut Evaluated, reason: Verdict) -> Verdict {
    evaluated.iter_mut().for_each(|mark| *mark = mark.or(reason));
    reason
}
