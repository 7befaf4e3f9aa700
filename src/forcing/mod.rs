//! Makes a forced tool choice work where the upstream refuses it. This knows Messages and no other dialect.
//!
//! [`rewrite`] turns the choice into `auto` plus an instruction. A [`Ladder`] then checks the reply, and asks again
//! until the call comes.

mod constraint;
mod demand;
mod gate;
mod instruction;
mod ladder;
mod reask;

pub use demand::Demand;
pub use ladder::{Ladder, Next, Rung};

use crate::{
    config::Config,
    json::{Json, Node},
    messages::{Request, ToolChoice},
    models::{Effort, Model},
};

/// How a request's demand is seen to.
pub enum Enforcement {
    /// By the model itself.
    ByModel,
    Checked(Terms),
}

/// What the reply to a rewritten request is held to.
pub struct Terms {
    demand: Demand,
    /// Manual thinking was asked for, and so stays in the reply.
    keeps_thinking: bool,
    /// The request resumes a turn in which a server tool has been used.
    is_resumed: bool,
    lowest_effort: Option<Effort>,
}

pub fn rewrite(request: &mut Request, demand: Demand, model: &Model, config: &Config) -> Enforcement {
    let keeps_thinking = request.sent("thinking").is_some_and(|thinking| thinking.kind() == "enabled");
    if !config.forcing.always_rewrite
        && model.forces_natively
        && !keeps_thinking
        && let Some(choice) = demand.as_tool_choice()
    {
        request.set("tool_choice", Json::of(choice));
        return Enforcement::ByModel;
    }
    let choice = request.sent("tool_choice").map(as_auto);
    request.set("tool_choice", choice.unwrap_or_else(|| Json::of(ToolChoice::Auto(demand.calls))));
    // History held upstream would keep the instruction and the failed attempts.
    request.remove("thread");
    request.remove("resumption");
    let is_resumed = instruction::resumes_server_tool(request);
    if !is_resumed {
        instruction::place(request, demand.instruction(&config.forcing), model);
    }
    Enforcement::Checked(Terms { demand, keeps_thinking, is_resumed, lowest_effort: model.effort_near(Effort::Low) })
}

/// A Messages client's choice keeps its other members.
fn as_auto(choice: Node) -> Json<'static> {
    Json::object(|auto| {
        auto.copy_except(choice, &["type", "name"]);
        auto.field("type", "auto");
    })
}
