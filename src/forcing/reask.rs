//! The request of a re-ask: the first one, with the failed reply and a prompt appended. The prefix stays the same, so
//! whatever was cached still hits.

use super::{Terms, instruction};
use crate::{
    failure::Result,
    json::{Json, Node, Text},
    messages::{self, Block, Body, Request, Role, ToolChoice, Turn},
};

const SMALLEST_THINKING_BUDGET: u64 = 1024;

pub struct Repeat<'a> {
    request: Request<'a>,
    /// New members of `output_config`.
    output: Vec<(&'static str, Json<'static>)>,
}

/// With `frugal` terms, the model is asked to think as little as it can.
pub fn repeat<'a>(first: Node<'a>, frugal: Option<&Terms>) -> Result<Repeat<'a>> {
    let mut repeat = Repeat { request: Request::read(first)?, output: Vec::new() };
    // A callout's reply is buffered whole anyway.
    repeat.request.remove("stream");
    instruction::move_cache_mark(&mut repeat.request);
    if let Some(effort) = frugal.and_then(|terms| terms.lowest_effort) {
        repeat.output.push(("effort", Json::of(effort.name())));
    }
    if frugal.is_some_and(|terms| terms.keeps_thinking) {
        let budget = [("budget_tokens", Json::of(SMALLEST_THINKING_BUDGET))];
        repeat.request.set("thinking", Json::amended(first.get("thinking"), &budget));
    }
    Ok(repeat)
}

impl<'a> Repeat<'a> {
    /// Rules out calls, and asks for JSON if there is a schema.
    pub fn constrain(&mut self, schema: Option<&Json>) {
        self.request.set("tool_choice", Json::of(ToolChoice::None));
        if let Some(schema) = schema {
            self.request.remove("stop_sequences");
            self.output.push(("format", messages::output_format(schema)));
        }
    }

    pub fn follow_up(mut self, failed: Vec<Block<'a>>, prompt: Text<'a>, bytes: usize) -> String {
        if !self.output.is_empty() {
            self.request.set("output_config", Json::amended(self.request.sent("output_config"), &self.output));
        }
        let refuse = |block: &Block<'a>| match &block.body {
            Body::Call { id, .. } => {
                let content = vec![Block::text("Not run: this tool may not be called in this turn.")];
                Some(Body::Result { id: id.clone(), content, is_error: true }.into())
            }
            _ => None,
        };
        let blocks = failed.iter().filter_map(refuse).chain([Body::Text(prompt).into()]).collect();
        let turns = &mut self.request.turns;
        if !failed.is_empty() {
            turns.push(Turn::new(Role::Assistant, failed));
        }
        // A user turn may not follow a system message.
        let follows_system = turns.last().is_some_and(|turn| turn.role == Role::System);
        turns.push(Turn::new(if follows_system { Role::System } else { Role::User }, blocks));
        self.request.to_json(bytes).into_string()
    }
}
