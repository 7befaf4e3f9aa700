//! Attempts that have been judged: what each is worth, and which of the failed ones tells the client most.

use crate::gate::{
    Terms,
    judge::Verdict,
    judge::breach::{self, Breach},
    stream::Attempt,
    stream::received::{Fate, Purpose},
};
use crate::{
    failure::Failure,
    messages::{Ending, Stop},
    report::{Keeping, Rung},
};

/// An attempt, and what was made of it.
pub struct Judged {
    pub attempt: Attempt,
    pub ending: Ending,
    pub verdict: Verdict,
    /// It was the first attempt, the second or the third.
    pub number: usize,
}

/// The attempts that fell short, in order.
#[derive(Default)]
pub struct Failed(pub Vec<Judged>);

impl Judged {
    pub fn breach(&self) -> Option<&Breach> {
        match &self.verdict {
            Verdict::Invalid(breach) | Verdict::Broken(breach) => Some(breach),
            Verdict::Valid | Verdict::Mended | Verdict::Unfinished => None,
        }
    }

    /// Whether the client has none of what is at fault.
    pub fn can_be_taken_back(&self, terms: &Terms) -> bool {
        let is_all_suspect = matches!(self.breach(), Some(Breach::Unenforced));
        let mut calls = self.attempt.of_purpose(Purpose::Call);
        let has_sent_fault = calls.any(|entry| entry.fate == Fate::Sent && (is_all_suspect || entry.faults.is_some()));
        let has_sent_answer = terms.promise.answer.is_some() && self.attempt.has_sent(Purpose::Words);
        !has_sent_fault && !has_sent_answer
    }

    /// Whether the client gets something other than the one turn that the model wrote.
    pub fn is_edited(&self) -> bool {
        self.number > 1 || self.attempt.is_mended || self.attempt.has(Purpose::Disallowed)
    }

    /// How the request is counted if this attempt is delivered.
    pub fn outcome(&self, terms: &Terms) -> (Rung, Keeping) {
        let lacks_call = terms.promise.demand.required && !self.attempt.has_allowed_call;
        let rung = match (self.number, &self.verdict) {
            (_, Verdict::Unfinished) if lacks_call => Rung::Unmet,
            (1, _) => terms.first_rung.unwrap_or(Rung::Instruct),
            (2, _) => Rung::Correct,
            _ => Rung::Constrain,
        };
        let keeping = match self.verdict {
            Verdict::Unfinished => Keeping::Interrupted,
            Verdict::Invalid(_) | Verdict::Broken(_) => Keeping::Invalid,
            Verdict::Valid | Verdict::Mended if self.number > 1 => Keeping::Corrected,
            Verdict::Mended => Keeping::Mended,
            Verdict::Valid => Keeping::Kept,
        };
        (rung, keeping)
    }
}

impl Failed {
    /// The earliest attempt that keeps the promise, although its values are invalid.
    pub fn take_fallback(&mut self) -> Option<Judged> {
        let position = self.0.iter().position(|judged| matches!(judged.verdict, Verdict::Invalid(_)))?;
        Some(self.0.remove(position))
    }

    /// The last attempt if `max_tokens` cut it. It can be delivered as such.
    pub fn take_cut(&mut self) -> Option<Judged> {
        let cut = self.0.pop_if(|judged| judged.ending.stop() == Stop::MaxTokens)?;
        Some(Judged { verdict: Verdict::Unfinished, ..cut })
    }

    /// Whether thinking used up `max_tokens` in any of them.
    pub fn ran_out_thinking(&self) -> bool {
        self.0.iter().any(|judged| judged.attempt.has_thinking && judged.ending.stop() == Stop::MaxTokens)
    }

    /// The error for a promise that none of them kept.
    pub fn failure(&self, terms: &Terms) -> Option<Failure> {
        // Faults in a value say more than that a later attempt had no value at all.
        let has_faults = |judged: &&Judged| {
            matches!(judged.breach(), Some(Breach::InvalidCall { .. } | Breach::InvalidAnswer { .. }))
        };
        let telling = self.0.iter().rfind(has_faults).or(self.0.last())?;
        let mut said =
            [telling].into_iter().chain(self.0.iter().rev()).map(|judged| breach::quotation(&judged.attempt));
        let said = said.find(|said| !said.is_empty()).unwrap_or_default();
        Some(telling.breach()?.failure(&terms.promise, self.0.len(), &said))
    }
}
