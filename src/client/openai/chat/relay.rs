//! A Chat request for a Chat upstream. It is edited and not rebuilt, so that all which the filter does not know passes.

use super::relay_reply::RelayWriter;
use crate::{
    client::{Context, Prepared, ReplyForm, Target, openai::request::format::JsonFormat},
    failure::{Result, excerpt},
    gate::{Asked, Choice, Gate, Tools},
    json::{Json, Node},
    messages::{Calls, Framing},
    schema::{InputForm, Strictness},
    sets::set_of,
    upstream::{Decoding, chat},
};
use std::collections::BTreeSet;

/// Whether it is in the form that Chat servers take. Legacy functions, custom tools and Cursor's forms are translated.
pub fn fits(body: Node) -> bool {
    let children = |key| body.get(key).into_iter().flat_map(Node::children);
    let is_foreign = |tool: Node| matches!(&*tool.kind(), "" | "function" | "custom") && tool.get("function").is_none();
    let has_foreign_block = |message: Node| {
        let mut blocks = message.get("content").into_iter().flat_map(Node::children);
        blocks.any(|block| matches!(&*block.kind(), "tool_use" | "tool_result"))
    };
    body.get("messages").is_some()
        && ["functions", "system"].iter().all(|key| body.get(key).is_none())
        && !children("tools").any(is_foreign)
        && !children("messages").any(has_foreign_block)
}

pub fn prepare(body: Node, context: &Context) -> Result<Prepared> {
    let (config, Target { id: model_id, is_renamed, model }) = (context.config, context.target);
    let mut request = chat::Request::passing(body);
    if is_renamed {
        request.set("model", Json::of(model_id));
    }
    let tools = tools(body)?;
    let answer = body.get("response_format").filter(|format| format.kind().starts_with("json_"));
    let answer = answer.map(JsonFormat::read).transpose()?.flatten().map(|format| format.as_text());
    let asked = Asked { choice: choice(body, &tools)?, tools, answer, ..Asked::default() };
    let setup = chat::force(&mut request, &asked, model, context.scope, config);
    let gate = Gate::new(asked, setup, chat::ask_again);
    // Servers that are written in Python take a number as a string too.
    let is_several = |count: &Node| count.raw().trim_matches('"').parse().is_ok_and(|count: f64| count > 1.0);
    if let Some(count) = body.get("n").filter(|count| gate.is_some() && is_several(count)) {
        return Err(count.invalid("toolgate checks one choice. Send one request for each, or `x-toolgate-check: off`."));
    }
    let framing = Framing::of(body.is_true("stream"));
    let includes_usage = body.get("stream_options").is_some_and(|options| options.is_true("include_usage"));
    Ok(Prepared {
        body: request.is_edited().then(|| request.to_json(body.raw().len())),
        decoding: Decoding::Chat(chat::Reading::Relayed),
        reply: match gate {
            Some(_) => ReplyForm::Written { writer: Box::new(RelayWriter::new(framing, includes_usage)), framing },
            None => ReplyForm::Watched,
        },
        gate,
        ..Prepared::default()
    })
}

fn tools(body: Node) -> Result<Tools> {
    let mut tools = Tools::with_capacity(body.get("tools").map_or(0, |listed| listed.raw().len()));
    tools.is_complete = true;
    for tool in body.list("tools")? {
        // A vendor's own tool, whose calls may have any name.
        let Some(function) = tool.get("function") else {
            (tools.is_complete, tools.has_server_tool) = (false, true);
            continue;
        };
        let schema = function.get("parameters").map_or("{}", Node::raw);
        let strictness = if function.is_true("strict") { Strictness::Strict } else { Strictness::Loose };
        tools.add(&function.need("name")?.name()?, Some(schema), strictness, InputForm::Plain);
    }
    Ok(tools)
}

fn choice(body: Node, tools: &Tools) -> Result<Choice> {
    let is_single = body.get("parallel_tool_calls").is_some_and(|flag| flag.raw() == "false");
    let calls = if is_single { Calls::One } else { Calls::Several };
    let Some(choice) = body.get("tool_choice") else { return Ok(Choice { calls, ..Choice::default() }) };
    let named = |reference: Node| {
        let name = reference.get("function").unwrap_or(reference).need("name")?;
        match name.string()? {
            wanted if tools.lacks(&wanted) => {
                Err(name.invalid(format_args!("`tools` has no tool named `{}`.", excerpt(&wanted))))
            }
            wanted => Ok(wanted.into_owned()),
        }
    };
    let (mode, allowed) = match &*choice.kind() {
        _ if choice.is_string() => (choice.keyword()?, None),
        "" | "function" | "tool" => ("required".into(), Some(set_of([named(choice)?]))),
        "allowed_tools" => {
            let fields = choice.get("allowed_tools").unwrap_or(choice);
            let names: Vec<_> = fields.need("tools")?.items()?.map(named).collect::<Result<_>>()?;
            (fields.need("mode")?.keyword()?, Some(set_of(names)))
        }
        other => (other.to_owned().into(), None),
    };
    let has_tools = tools.names().next().is_some();
    match &*mode {
        "required" | "any" if !has_tools || allowed.as_ref().is_some_and(BTreeSet::is_empty) => {
            Err(choice.invalid("it forces a tool call, but `tools` offers none that it allows."))
        }
        "required" | "any" => Ok(Choice { allowed, required: true, calls }),
        "none" => Ok(Choice { allowed: has_tools.then(BTreeSet::new), required: false, calls }),
        _ => Ok(Choice { allowed, required: false, calls }),
    }
}
