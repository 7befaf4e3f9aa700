//! How a request was put to the upstream.

use super::{Asked, Scope};
use crate::{
    models::{Effort, Model},
    report::Forced,
};

/// How a request went upstream, and what the gate must know of its model.
pub struct Setup {
    /// If not, the gate only removes thinking that would not replay, and resumes paused turns.
    pub is_checked: bool,
    /// How the first attempt meets a forced choice. `None` if no call is forced.
    pub forced: Option<Forced>,
    /// How many attempts there may be.
    pub attempts: u64,
    pub thinking: ReplyThinking,
    /// Thinking would not replay after anything that the client does not get as the model saw it.
    pub binds_thinking: bool,
    /// Every turn of the model's must come back with thinking, a quoted one too.
    pub needs_thinking: bool,
    pub has_thinking_budget: bool,
    /// The request resumes a turn in which a server tool has been used.
    pub is_resumed: bool,
    /// The model may rightly have nothing to add, as after a tool's result.
    pub may_be_empty: bool,
    pub lowest_effort: Option<Effort>,
    pub takes_formats: bool,
    /// The request has `strict` tools or an output format, which the upstream may refuse.
    pub carries_schemas: bool,
}

/// What becomes of the reply's thinking. The client never sees the instruction, so on a model that binds thinking to
/// what preceded it, thinking that followed the instruction would not replay.
#[derive(Clone, Copy, PartialEq)]
pub enum ReplyThinking {
    Kept,
    /// The client sees it, but it is not replayed.
    Shown,
    /// As in a reply that the model forced by itself.
    Removed,
}

impl Setup {
    /// For a request that goes as it is, and of which no more is known.
    pub fn new(asked: &Asked, model: &Model, scope: Scope) -> Self {
        let is_checked = scope.covers(asked);
        Self {
            is_checked,
            forced: asked.choice.required.then_some(Forced::Native),
            attempts: if is_checked { scope.attempts(asked) } else { 1 },
            thinking: ReplyThinking::Kept,
            binds_thinking: false,
            needs_thinking: model.needs_thinking,
            has_thinking_budget: false,
            is_resumed: false,
            may_be_empty: false,
            lowest_effort: model.effort_near(Effort::Low),
            takes_formats: model.structured_outputs,
            carries_schemas: false,
        }
    }

    /// Whether the client is shown thinking that cannot be replayed.
    pub fn loses_thinking(&self) -> bool {
        self.thinking == ReplyThinking::Shown
    }
}
