//! Holds a reply to what its request was promised. This knows Messages and no other dialect.
//!
//! [`rewrite`] turns a forced choice into `auto` plus an instruction. A [`Ladder`] then gathers each attempt, has it
//! judged, and asks again until the [`Promise`] is kept or its rungs run out.

mod asked;
mod judge;
mod ladder;
mod reask;
mod stream;

use asked::instruction;
pub use asked::{Answer, Demand, Promise, Strictness, Tools};
pub use ladder::{FirstRequest, Ladder, Next};

use crate::{
    config::Config,
    json::{Document, Json, Node},
    messages::{Request, ToolChoice},
    models::{Effort, Model},
    report::Rung,
};

/// How a request's promise is seen to.
pub enum Enforcement {
    /// By the model alone.
    ByModel,
    Checked(Box<Terms>),
}

/// A promise, and what else the ladder must know of the request and its model.
pub struct Terms {
    promise: Promise,
    /// How the first attempt meets a forced choice. `None` if no call is forced.
    first_rung: Option<Rung>,
    thinking: ReplyThinking,
    has_thinking_budget: bool,
    /// The request resumes a turn in which a server tool has been used.
    is_resumed: bool,
    lowest_effort: Option<Effort>,
    takes_formats: bool,
    /// The filter gave the request `strict` tools or an output format, which the upstream may refuse.
    carries_schemas: bool,
}

/// What becomes of the reply's thinking. The client never sees the instruction, so on a model that binds thinking to
/// what preceded it, thinking that followed the instruction would not replay.
#[derive(Clone, Copy, PartialEq)]
enum ReplyThinking {
    Kept,
    /// The client sees it, but it is not replayed.
    Shown,
    /// As in a reply that the model forced by itself.
    Removed,
}

/// Whether the model is left to meet a forced choice by itself.
pub fn is_left_to_model(request: &Request, model: &Model, config: &Config) -> bool {
    !config.forcing.always_rewrite && model.forces_natively && !has_thinking_budget(request)
}

/// Sets the request's `tool_choice` for a demand that limits it, and adds an instruction where that does not say all.
pub fn rewrite(request: &mut Request, promise: Promise, model: &Model, config: &Config) -> Box<Terms> {
    let demand = &promise.demand;
    let is_resumed = instruction::resumes_server_tool(request);
    let has_thinking_budget = has_thinking_budget(request);
    let plain_choice = demand.as_tool_choice().filter(|_| !demand.required || is_left_to_model(request, model, config));
    let (first_rung, thinking) = if let Some(choice) = plain_choice {
        if demand.is_limiting() {
            request.set("tool_choice", Json::of(choice));
        }
        (demand.required.then_some(Rung::ByModel), ReplyThinking::Kept)
    } else {
        let choice = request.sent("tool_choice").map(as_auto);
        request.set("tool_choice", choice.unwrap_or_else(|| Json::of(ToolChoice::Auto(demand.calls))));
        // History held upstream would keep the instruction and the failed attempts.
        request.remove("thread");
        request.remove("resumption");
        if !is_resumed {
            instruction::place(request, demand.instruction(&config.forcing), model);
        }
        let thinking = match demand.required {
            _ if has_thinking_budget || model.needs_thinking => ReplyThinking::Kept,
            true => ReplyThinking::Removed,
            false if model.binds_thinking => ReplyThinking::Shown,
            false => ReplyThinking::Kept,
        };
        (Some(Rung::Instruct), thinking)
    };
    let has_format = promise.answer.as_ref().is_some_and(|answer| answer.tool.is_none()) && model.structured_outputs;
    Box::new(Terms {
        first_rung,
        thinking,
        has_thinking_budget,
        is_resumed,
        lowest_effort: model.effort_near(Effort::Low),
        takes_formats: model.structured_outputs,
        carries_schemas: has_format || request.tools.iter().any(|tool| tool.strict),
        promise,
    })
}

impl Terms {
    /// Whether the client is shown thinking that cannot be replayed.
    pub fn loses_thinking(&self) -> bool {
        self.thinking == ReplyThinking::Shown
    }
}

/// Whether the request turns on extended thinking, which Anthropic also calls manual.
fn has_thinking_budget(request: &Request) -> bool {
    let Some(thinking) = request.field("thinking") else { return false };
    Document::parse(thinking.as_str()).is_ok_and(|thinking| thinking.root().kind() == "enabled")
}

/// A Messages client's choice keeps its other members.
fn as_auto(choice: Node) -> Json<'static> {
    Json::object(|auto| {
        auto.copy_except(choice, &["type", "name"]);
        auto.field("type", "auto");
    })
}
