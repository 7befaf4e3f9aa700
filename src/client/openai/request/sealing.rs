//! Sees to the seals that a request brings back, and decides whether its reply gets any.

use crate::{
    client::openai::replay::{self, Recorder, Replay, WaitingSearch},
    dropped::Dropped,
    gate::Asked,
    messages::Request,
    models::{Model, Thinking},
};

/// What is known of a request's need for seals.
pub struct Sealing {
    pub carrier: Carrier,
    /// Whether the model will think, asked or not.
    pub is_thinking: bool,
    /// Whether the history holds a seal.
    pub has_sealed: bool,
}

/// Where a dialect keeps its seals.
#[derive(Clone, Copy, PartialEq)]
pub enum Carrier {
    /// Chat's, on the assistant's message, as at OpenRouter.
    Details,
    /// Responses' reasoning items. They promise an `encrypted_content`, so any reply's thinking is sealed.
    Items,
}

impl Carrier {
    /// Its name in `x-toolgate-dropped`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Details => "reasoning_details",
            Self::Items => "input.reasoning",
        }
    }
}

impl Sealing {
    /// For a Chat upstream, whose thinking is bound to nothing.
    pub fn keep_all(&self, request: &mut Request, dropped: &mut Dropped) -> Recorder {
        if self.has_sealed && replay::keep_intact(request, Replay::Always, WaitingSearch::IsLeftOut).has_lost_seals {
            dropped.note(self.carrier.name());
        }
        Recorder::new(Default::default(), Replay::Always)
    }

    /// `None` if no seal has come back and none can be due. That saves the digest, a pass over the whole request.
    pub fn apply(
        &self,
        request: &mut Request,
        asked: &Asked,
        model: &Model,
        dropped: &mut Dropped,
    ) -> Option<Recorder> {
        let choice = &asked.choice;
        // A forced reply keeps only thinking that has a budget, or that the model needs back.
        let keeps_thinking = !choice.required || model.thinking_budget || model.needs_thinking;
        // A model whose thinking cannot be steered, such as one that has no row, may think all the same.
        let may_think = self.is_thinking || model.thinking == Thinking::Unsupported;
        let is_due = self.carrier == Carrier::Items || asked.resumes_pauses || (may_think && keeps_thinking);
        if !is_due && !self.has_sealed {
            return None;
        }
        let replay = if model.needs_thinking { Replay::Always } else { Replay::IfIntact };
        let is_instructed = choice.is_limiting();
        let last_search = if is_instructed { WaitingSearch::IsLeftOut } else { WaitingSearch::Runs };
        let checked = replay::keep_intact(request, replay, last_search);
        if checked.has_lost_seals {
            dropped.note(self.carrier.name());
        }
        if model.needs_thinking && self.is_thinking {
            replay::supply_thinking(request);
        }
        Some(Recorder::new(checked.prefix, replay))
    }
}
