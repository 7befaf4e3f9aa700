//! The bound on the work that schemas may cause.

use crate::limits;

/// The work that all the schemas of one request may take, or all its checks.
///
/// References and unions let a small schema ask for work without end, so everything that is repeated is paid for. A
/// step is about the work of looking at one value.
pub struct Allowance {
    granted: u64,
    /// It can pass `granted`. What is earned later pays that off first.
    spent: u64,
    /// What the last value earned.
    last_share: u64,
    /// What further bytes of schemas can still add.
    unearned: usize,
}

impl Allowance {
    /// The allowance for this many bytes of schemas.
    pub fn for_input(bytes: usize) -> Self {
        let unearned = limits::SCHEMA_STEPS_CEILING - limits::SCHEMA_STEPS_FLOOR;
        let mut allowance = Self { granted: limits::SCHEMA_STEPS_FLOOR as u64, spent: 0, last_share: 0, unearned };
        allowance.earn(bytes);
        allowance
    }

    /// A small one that only values add to.
    pub(in crate::schema) fn reserve() -> Self {
        Self { granted: limits::RESERVE_STEPS as u64, spent: 0, last_share: 0, unearned: 0 }
    }

    /// Adds the share of further schemas.
    pub fn earn(&mut self, bytes: usize) {
        let earned = bytes.saturating_mul(limits::SCHEMA_STEPS_PER_BYTE).min(self.unearned);
        self.unearned -= earned;
        self.granted += earned as u64;
    }

    /// Adds the share of a value that is about to be checked. The ceiling is on what is left and not on the sum, so that
    /// the last of many values gets its share too.
    pub(in crate::schema) fn earn_for_value(&mut self, bytes: usize) {
        // The last piece of work on a long value can overdraw by much, which the values after it are not to pay for.
        let forgiven = self.spent.saturating_sub(self.granted).min(self.last_share);
        self.last_share = limits::STEPS_PER_CHECK as u64 + bytes as u64 * limits::STEPS_PER_VALUE_BYTE as u64;
        self.granted =
            (self.granted + forgiven + self.last_share).min(self.spent + limits::SCHEMA_STEPS_CEILING as u64);
    }

    pub(in crate::schema) fn is_spent(&self) -> bool {
        self.spent >= self.granted
    }

    /// The steps taken so far.
    pub(in crate::schema) fn spent(&self) -> u64 {
        self.spent
    }

    /// Pays for work. No single piece of work takes more than a pass or a sort over the input, so it is enough that
    /// the loops around them ask [`Self::is_spent`].
    pub(in crate::schema) fn spend(&mut self, steps: usize) {
        self.spent += steps as u64;
    }

    /// Pays for reading, comparing or copying text.
    pub(in crate::schema) fn spend_on_text(&mut self, bytes: usize) {
        const BYTES_PER_STEP: usize = 4;
        self.spend(1 + bytes / BYTES_PER_STEP);
    }
}
