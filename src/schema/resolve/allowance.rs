//! The bound on the work that schemas may cause.

use crate::limits;

/// The work left for all the schemas of one request, or for all the checks of one reply.
///
/// References and unions let a small schema ask for work without end, so everything that is repeated is paid for. A
/// step is about the work of looking at one value.
pub struct Allowance {
    steps: usize,
    /// What further input can still add.
    unearned: usize,
}

impl Allowance {
    /// The allowance for this many bytes of schemas and answers.
    pub fn for_input(bytes: usize) -> Self {
        let unearned = limits::SCHEMA_STEPS_CEILING - limits::SCHEMA_STEPS_FLOOR;
        let mut allowance = Self { steps: limits::SCHEMA_STEPS_FLOOR, unearned };
        allowance.earn(bytes);
        allowance
    }

    /// Adds the share of further input.
    pub fn earn(&mut self, bytes: usize) {
        let earned = bytes.saturating_mul(limits::SCHEMA_STEPS_PER_BYTE).min(self.unearned);
        self.unearned -= earned;
        self.steps += earned;
    }

    /// Whether it has run out, after which rules go unchecked.
    pub fn is_spent(&self) -> bool {
        self.steps == 0
    }

    pub(in crate::schema) fn left(&self) -> usize {
        self.steps
    }

    /// Pays for work. No single piece of work takes more than a pass or a sort over the input, so it is enough that
    /// the loops around them ask [`Self::is_spent`].
    pub(in crate::schema) fn spend(&mut self, steps: usize) {
        self.steps = self.steps.saturating_sub(steps);
    }

    /// Pays for reading, comparing or copying text.
    pub(in crate::schema) fn spend_on_text(&mut self, bytes: usize) {
        const BYTES_PER_STEP: usize = 4;
        self.spend(1 + bytes / BYTES_PER_STEP);
    }
}
