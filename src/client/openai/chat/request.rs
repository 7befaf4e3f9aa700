//! Reads a Chat Completions request.

use super::reply::{Options, Reply};
use crate::{
    client::openai::{
        Draft,
        request::{content, format::JsonFormat, parameters::ReasoningEffort},
        tools::{self, arguments},
    },
    client::{Context, Prepared},
    failure::Result,
    json::{Document, Json, Node, Text},
    messages::Calls,
};
use std::borrow::Cow;

pub fn prepare(text: &str, context: &Context) -> Result<Prepared> {
    let document = context.admit(Document::parse(text)?)?;
    let body = document.root();
    let mut draft = Draft::new(body, context)?;
    for field in body.members()? {
        read_field(&mut draft, field)?;
    }
    for tool in body.list("tools")?.chain(body.list("functions")?) {
        if !matches!(&*tool.kind(), "" | "function" | "custom") {
            return Err(tool.need("type")?.unknown("function, custom"));
        }
        draft.tools.declare(tool, None)?;
    }
    let messages = body.need("messages")?;
    messages.items()?.next().ok_or_else(|| messages.expected("at least one message"))?;
    for message in messages.children() {
        read_message(&mut draft, message)?;
    }
    let include_usage = body.get("stream_options").and_then(|options| options.get("include_usage"));
    let options = Options {
        is_streamed: draft.parameters.is_streamed,
        includes_usage: include_usage.map_or(Ok(false), Node::flag)?,
        uses_functions: body.list("functions")?.next().is_some() && body.list("tools")?.next().is_none(),
        created: (context.now)(),
        model: Text::plain(draft.model_id.clone()),
    };
    if options.uses_functions {
        draft.parameters.calls = Calls::One;
    }
    draft.translate(|_, _| Reply::new(options))
}

fn read_field<'a>(draft: &mut Draft<'a, '_>, field: Node<'a>) -> Result<()> {
    let parameters = &mut draft.parameters;
    let refuse_if = |asks: bool, problem: &str| if asks { Err(field.invalid(problem)) } else { Ok(()) };
    match &*field.key() {
        "model" | "messages" | "tools" | "functions" | "stream_options" => {}
        "tool_choice" => draft.choice = Some(field),
        "function_call" => draft.choice = draft.choice.or(Some(field)),
        "response_format" => draft.format = JsonFormat::read(field)?,
        "max_completion_tokens" => parameters.max_tokens = Some(field.integer(1)?),
        "max_tokens" => parameters.max_tokens = parameters.max_tokens.or(Some(field.integer(1)?)),
        "reasoning_effort" => {
            parameters.reasoning = Some(ReasoningEffort::read(field, "reasoning_effort")?);
            parameters.shows_thinking = true;
        }
        "stop" => {
            for stop in field.one_or_many().filter(|stop| !stop.is_null()) {
                match stop.text()? {
                    blank if blank.is_blank() => draft.dropped.note("stop"),
                    stop => parameters.stop.push(stop),
                }
            }
        }
        "n" => refuse_if(field.integer(1)? > 1, "the upstream gives one choice. Send one request for each.")?,
        "logprobs" => refuse_if(field.flag()?, "the upstream gives no log probabilities.")?,
        "top_logprobs" => refuse_if(field.integer(0)? > 0, "the upstream gives no log probabilities.")?,
        "audio" => refuse_if(true, "the upstream gives no audio.")?,
        "modalities" => {
            let is_text = |modality: Node| modality.keyword().is_ok_and(|modality| modality == "text");
            refuse_if(!field.items()?.all(is_text), "the upstream gives only text, and no audio.")?;
        }
        "web_search_options" => refuse_if(true, "OpenAI's web search cannot run here.")?,
        _ => parameters.read(field, &mut draft.dropped)?,
    }
    Ok(())
}

fn read_message<'a>(draft: &mut Draft<'a, '_>, message: Node<'a>) -> Result<()> {
    let role = message.need("role")?;
    let (name, cache) = (message.get("name"), message.get("cache_control").map(Json::from));
    let role_name = role.keyword()?;
    if name.is_some() && !matches!(&*role_name, "tool" | "function") {
        draft.dropped.note("messages.name");
    }
    if role_name == "assistant" {
        read_assistant(draft, message)?;
        cache.into_iter().for_each(|cache| draft.conversation.mark_assistant(cache));
        return Ok(());
    }
    let mut blocks = content::blocks(message.get("content"), &mut draft.dropped)?;
    if let Some(last) = blocks.last_mut() {
        last.cache = cache.or(last.cache.take());
    }
    match &*role_name {
        "user" => draft.conversation.user(blocks),
        "tool" => draft.conversation.result(id(message.get("tool_call_id"))?, blocks),
        "system" | "developer" => draft.conversation.system(blocks),
        // A legacy call has no id, so its name stands for one.
        "function" => draft.conversation.result(id(name)?, blocks),
        _ => return Err(role.unknown("system, developer, user, assistant, tool, function")),
    }
    Ok(())
}

fn read_assistant<'a>(draft: &mut Draft<'a, '_>, message: Node<'a>) -> Result<()> {
    if let Some(audio) = message.get("audio") {
        return Err(audio.invalid("the upstream takes no audio."));
    }
    for said in [message.get("content"), message.get("refusal")] {
        content::assistant_blocks(said, &mut draft.dropped)?
            .into_iter()
            .for_each(|it| draft.conversation.assistant(it));
    }
    let calls = message.list("tool_calls")?.map(|call| (call, call.get("id")));
    for (call, call_id) in calls.chain(message.get("function_call").map(|call| (call, call.get("name")))) {
        let fields = tools::fields(call)?;
        let (name, form) = draft.tools.called(fields)?;
        let input = match call.get("function").or(call.get("custom")) {
            Some(nested) if nested.key() == "custom" => arguments::custom_input(fields.get("input"))?,
            _ => arguments::function_input(fields.get("arguments"), form)?,
        };
        draft.conversation.call(id(call_id)?, name, input);
    }
    Ok(())
}

/// Calls and results that lack ids pair up in order.
fn id(id: Option<Node<'_>>) -> Result<Cow<'_, str>> {
    id.map_or(Ok("".into()), Node::string)
}
