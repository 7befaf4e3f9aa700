//! Puts what is asked to the upstream: a forced choice becomes `auto` plus an instruction.

use super::instruction;
use crate::{
    config::Config,
    gate::{Asked, Choice, ReplyThinking, Scope, Setup},
    json::{Document, Json, Node, Text},
    messages::{Calls, Request, Role, ToolChoice},
    models::Model,
    report::Forced,
};

/// Whether the model is left to meet a forced choice by itself.
pub fn is_left_to_model(request: &Request, model: &Model, config: &Config) -> bool {
    config.leaves_forcing_to(model) && !has_thinking_budget(request)
}

/// For a request that goes as it is. Its conversation must have been read.
pub fn as_sent(request: &Request, asked: &Asked, model: &Model, scope: Scope) -> Setup {
    let (has_thinking_budget, is_resumed) = (has_thinking_budget(request), instruction::resumes_server_tool(request));
    let last_turn = request.turns.iter().rfind(|turn| turn.role != Role::System);
    let setup = Setup::new(asked, model, scope);
    Setup {
        attempts: if is_resumed { 1 } else { setup.attempts },
        binds_thinking: model.binds_thinking && !has_thinking_budget && !model.needs_thinking,
        has_thinking_budget,
        is_resumed,
        may_be_empty: last_turn.is_none_or(|turn| turn.role == Role::Assistant || turn.has_result()),
        carries_schemas: setup.is_checked && request.carries_schemas(),
        ..setup
    }
}

/// Sets the request's `tool_choice` for a choice that limits it, and adds an instruction where that does not say
/// all.
pub fn force(request: &mut Request, asked: &Asked, model: &Model, scope: Scope, config: &Config) -> Setup {
    let mut setup = as_sent(request, asked, model, scope);
    let with_answer_tool = asked.answer_tool().map(|(name, _)| ask_for_answer(request, asked, name));
    let choice = with_answer_tool.as_ref().unwrap_or(&asked.choice);
    let plain = choice.as_tool_choice().filter(|_| !choice.required || is_left_to_model(request, model, config));
    if let Some(plain) = plain {
        if choice.is_limiting() || (with_answer_tool.is_some() && choice.calls == Calls::One) {
            request.set("tool_choice", Json::of(plain));
        }
        return setup;
    }
    let auto = request.sent("tool_choice").map(as_auto);
    request.set("tool_choice", auto.unwrap_or_else(|| Json::of(ToolChoice::Auto(choice.calls))));
    // History held upstream would keep the instruction and the failed attempts.
    request.remove("thread");
    request.remove("resumption");
    if !setup.is_resumed {
        let instruction = match asked.answer_tool() {
            Some(_) => Text::joined(&[&Text::escaped("In this turn, call no other tool than "), &choice.tools()]),
            None => choice.instruction(&config.forcing),
        };
        instruction::place(request, instruction, model);
    }
    setup.forced = choice.required.then_some(Forced::Instruct);
    setup.thinking = match choice.required {
        _ if setup.has_thinking_budget || model.needs_thinking => ReplyThinking::Kept,
        true => ReplyThinking::Removed,
        false if model.binds_thinking => ReplyThinking::Shown,
        false => ReplyThinking::Kept,
    };
    setup
}

/// Tells the model to answer through the filter's own tool, and returns the choice with that tool allowed. The words
/// are the same in every request that has the tool, so they void no thinking.
fn ask_for_answer(request: &mut Request, asked: &Asked, tool: &str) -> Choice {
    let words = format!("Give your final answer by calling the tool `{tool}`, once, and not in plain text.");
    instruction::append_to_system(request, Text::plain(words));
    let mut choice = asked.choice.clone();
    if asked.choice.allows_none() || asked.tools.names().next().is_none() {
        choice.calls = Calls::One;
    }
    if let Some(allowed) = &mut choice.allowed {
        allowed.insert(tool.into());
    }
    choice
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
