//! A failed reply as the two turns that a re-ask adds: what the model said, and a result for each of its calls.

use crate::{
    gate::{Kind, Part, Reply},
    json::{Json, Text},
    messages::{Block, BlockKind, Body, Gathered},
    names::TOOL_NAME,
};

/// Stands in for thinking where a model demands some in every turn.
const BLANK_THINKING: Json = Json::literal(r#"{"type":"thinking","thinking":" ","signature":"unsigned"}"#);

/// The blocks of the model's turn. Its thinking is left out, which is safe for the newest turn unless the model
/// `needs_thinking`. Its calls come last, as nothing may stand between a call and its result.
pub fn said(failed: &Reply, needs_thinking: bool) -> Vec<Block<'static>> {
    let waiting = failed.waiting_server_calls();
    let quote = |part: &Part| match (part.block.kind, part.kind) {
        (BlockKind::Thinking, _) => needs_thinking.then(|| Body::Written(part.block.to_json())),
        (BlockKind::Text, Kind::LeftOut) | (BlockKind::Call, _) => None,
        (BlockKind::Text, _) => {
            Some(Text::plain(part.content().into_owned())).filter(|text| !text.is_blank()).map(Body::Text)
        }
        // A server tool's call that has not run may not be followed by the user's text.
        _ => (!waiting.contains(part.block.id())).then(|| Body::Written(part.block.to_json())),
    };
    let calls = calls(failed).map(|part| Body::Written(quote_call(&part.block)));
    let mut blocks: Vec<Block> = failed.parts.iter().filter_map(quote).chain(calls).map(Block::from).collect();
    let thinking = failed.parts.iter().filter(|part| needs_thinking && part.block.kind == BlockKind::Thinking).count();
    if blocks.len() == thinking {
        blocks.clear();
    } else if needs_thinking && thinking == 0 {
        blocks.insert(0, Body::Written(BLANK_THINKING).into());
    }
    blocks
}

/// A result for each call that is quoted.
pub fn results(failed: &Reply) -> Vec<Block<'static>> {
    let keeps_calls = failed.keeps_values();
    let result = |part: &Part| {
        let is_accepted = keeps_calls && part.kind == Kind::Call && !part.is_faulty();
        let content = match part.kind {
            _ if is_accepted => "Accepted, and about to run. Do not repeat it.".into(),
            Kind::RuledOut => "Not run: this call is not allowed in this turn.".into(),
            _ if part.is_faulty() => format!("Not run: {}", part.check.describe()),
            _ => "Not run, as this reply was not accepted. Make the call again.".into(),
        };
        let call = part.block.start();
        Json::object(|result| {
            result.field("type", "tool_result");
            result.field("tool_use_id", call.get("id"));
            result.optional("toolset_name", call.get("toolset_name"));
            result.optional("is_error", (!is_accepted).then_some(true));
            result.field("content", content);
        })
    };
    calls(failed).map(|part| Body::Written(result(part)).into()).collect()
}

fn calls(failed: &Reply) -> impl Iterator<Item = &Part> {
    failed.parts.iter().filter(|part| part.block.kind == BlockKind::Call && part.kind != Kind::LeftOut)
}

/// The call with only the members that a request takes.
fn quote_call(call: &Gathered) -> Json<'static> {
    Json::object(|quoted| {
        for key in ["type", "id", "toolset_name"] {
            quoted.optional(key, call.start().get(key));
        }
        quoted.field("name", &*TOOL_NAME.spell(call.name()));
        quoted.field("input", Json::checked_object(call.input()).unwrap_or(Json::EMPTY_OBJECT));
    })
}
