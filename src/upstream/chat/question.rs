//! The request of a re-ask. A local server enforces a grammar, so the second step asks for the call under one, in the
//! original conversation. A small model does better without its own failed attempt before it.

use super::{Request, force::remove_schemas, history::History};
use crate::{
    dropped::Dropped,
    failure::Result,
    gate::{Failed, Kind, Question, Reask, Step},
    json::{Document, Json, Node, Text},
    limits,
    messages::{Role, Turn},
    schema::{Strictness, Validator, grammar},
    upstream::{
        constraint::{Constraint, Guidance},
        quote,
    },
};
use std::borrow::Cow;

/// A tool's name and the schema of its arguments.
type Candidate<'a> = (Cow<'a, str>, Node<'a>);

pub fn ask_again(reask: &Reask) -> Result<Question> {
    let (first, no_arguments) =
        (Document::parse(reask.first)?, Document::parse(r#"{"type":"object","properties":{}}"#)?);
    let mut request = Request::passing(first.root());
    // A callout's reply is buffered whole anyway.
    request.remove("stream");
    request.remove("stream_options");
    if reask.are_schemas_refused {
        remove_schemas(&mut request, reask.asked);
    }
    if let Some(effort) = reask.setup.lowest_effort.filter(|_| reask.lowers_effort) {
        request.set("reasoning_effort", Json::of(effort.name()));
    }
    let mut question = Question { body: String::new(), read_call: None, has_own_format: false };
    if let Some(failed) = &reask.failed {
        let would_take = failed.would_take(reask.asked);
        let functions = first.root().list("tools")?.filter_map(|tool| tool.get("function"));
        let candidates = functions.filter_map(|function| {
            let schema = function.get("parameters").filter(|schema| schema.is_object()).unwrap_or(no_arguments.root());
            Some((function.text_at("name")?.decode(), schema)).filter(|(name, _)| would_take(name))
        });
        ask(&mut request, &mut question, &candidates.collect::<Vec<_>>(), failed, reask)?;
    }
    Ok(Question { body: request.to_json(reask.first.len()), ..question })
}

fn ask(
    request: &mut Request,
    question: &mut Question,
    candidates: &[Candidate],
    failed: &Failed,
    reask: &Reask,
) -> Result<()> {
    let schema_bytes: usize = candidates.iter().map(|(_, schema)| schema.raw().len()).sum();
    let has_grammar = reask.may_have_format && reask.setup.takes_formats && schema_bytes <= limits::SCHEMA_BYTES;
    let is_enough = has_grammar && is_grammar_enough(candidates, failed);
    let constraint = Constraint::new(candidates.iter().cloned(), Guidance::Prompt);
    let Some(constraint) = constraint.filter(|_| is_enough || reask.step == Step::Constrain) else {
        return follow_up(request, failed, failed.correction(reask), reask);
    };
    if !is_enough {
        follow_up(request, failed, constraint.prompt(), reask)?;
    } else if reask.step == Step::Constrain {
        request.append_as_user(&Text::plain(constraint.prompt()));
    }
    request.set("tool_choice", Json::of("none"));
    request.remove("stop");
    request.remove("response_format");
    if has_grammar {
        request.set("response_format", response_format(&grammar::of_calls(candidates)));
    }
    (question.read_call, question.has_own_format) = (Some(constraint.into_reader()), has_grammar);
    Ok(())
}

/// Whether a grammar alone would put the reply right. It cannot tell the model which calls stand already, what the
/// client has of one, or a rule that it leaves out.
fn is_grammar_enough(candidates: &[Candidate], failed: &Failed) -> bool {
    let mut calls = failed.reply.of_kind(Kind::Call);
    match (calls.next(), calls.next(), candidates) {
        (_, Some(_), _) => false,
        _ if !failed.what_must_stay().is_empty() => false,
        (Some(call), None, [(_, schema)]) if !call.check.is_unusable() => {
            let grammar = grammar::of_arguments(*schema);
            Validator::for_input(grammar.len()).check(&call.content(), grammar.as_str(), Strictness::Loose).fault_count
                > 0
        }
        _ => true,
    }
}

/// Appends the failed reply, a result for each of its calls, and the prompt.
fn follow_up(request: &mut Request, failed: &Failed, prompt: String, reask: &Reask) -> Result<()> {
    let turns = [(Role::Assistant, quote::said(failed.reply, true)), (Role::User, quote::results(failed.reply))];
    let turns =
        turns.into_iter().filter(|(_, blocks)| !blocks.is_empty()).map(|(role, blocks)| Turn::new(role, blocks));
    let turns = Json::of(turns.collect::<Vec<_>>());
    let mut history = History {
        messages: request.messages(),
        needs_thinking: reask.setup.needs_thinking,
        dropped: &mut Dropped::default(),
    };
    crate::messages::parse(turns.as_str())?.root().children().try_for_each(|turn| history.add(turn))?;
    request.append_as_user(&Text::plain(prompt + &failed.what_must_stay()));
    Ok(())
}

fn response_format(schema: &Json) -> Json<'static> {
    Json::object(|format| {
        format.field("type", "json_schema");
        format.object("json_schema", |described| {
            described.field("name", "tool_call");
            described.field("schema", schema);
        });
    })
}
