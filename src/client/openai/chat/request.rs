//! Reads a Chat Completions request.

use super::{
    history, relay,
    reply::{CompletionWriter, Options},
};
use crate::{
    client::openai::{
        Draft,
        request::{content, format::JsonFormat, parameters, reasoning::Display, sealing::Carrier},
        responses,
        tools::offer::{Offer, Repeat},
    },
    client::{Context, Prepared},
    config::Protocol,
    failure::Result,
    json::{Node, Text},
    messages::Calls,
};

pub fn prepare(body: Node, context: &Context) -> Result<Prepared> {
    if context.config.upstream.api == Protocol::Chat && relay::fits(body) {
        return relay::prepare(body, context);
    }
    let mut draft = Draft::new(body, context)?;
    // Cursor sends a Responses request here, and reads a Chat reply.
    if body.get("messages").is_none() && body.get("input").is_some() {
        responses::read(&mut draft, body, &["stream_options"])?;
    } else {
        read(&mut draft, body)?;
    }
    // Chat has no setting for a summary, so a client that asks for thinking is shown it.
    let reasoning = &mut draft.parameters.reasoning;
    reasoning.display = reasoning.display.or(reasoning.is_asked_for().then_some(Display::Shown));
    let include_usage = body.get("stream_options").and_then(|options| options.get("include_usage"));
    let options = Options {
        shows_reasoning: reasoning.display != Some(Display::Hidden),
        is_streamed: draft.parameters.is_streamed,
        includes_usage: include_usage.map_or(Ok(false), Node::flag)?,
        uses_functions: body.list("functions")?.next().is_some() && body.list("tools")?.next().is_none(),
        created: (context.now)(),
        model: Text::plain(draft.model_id.to_owned()),
    };
    if options.uses_functions {
        draft.parameters.calls = Calls::One;
    }
    draft.translate(CompletionWriter::new(options), Carrier::Details)
}

fn read<'a>(draft: &mut Draft<'a, '_>, body: Node<'a>) -> Result<()> {
    let mut offer = Offer::default();
    parameters::fields(body)?.into_iter().try_for_each(|field| read_field(draft, &mut offer, field))?;
    body.list("tools")?.chain(body.list("functions")?).try_for_each(|tool| offer.add(tool, Repeat::Adds))?;
    draft.declare(offer)?;
    history::read(draft, body.need("messages")?)
}

fn read_field<'a>(draft: &mut Draft<'a, '_>, offer: &mut Offer<'a>, field: Node<'a>) -> Result<()> {
    let parameters = &mut draft.parameters;
    let refuse_if = |asks: bool, problem: &str| if asks { Err(field.invalid(problem)) } else { Ok(()) };
    match &*field.key() {
        "model" | "messages" | "tools" | "functions" | "stream_options" => {}
        "tool_choice" => draft.choice = Some(field),
        "function_call" => draft.choice = draft.choice.or(Some(field)),
        "response_format" => draft.format = JsonFormat::read(field)?,
        "max_completion_tokens" => parameters.max_tokens = Some(field.integer(1)?),
        "max_tokens" => parameters.max_tokens = parameters.max_tokens.or(Some(field.integer(1)?)),
        "n" => refuse_if(field.integer(1)? > 1, "the upstream gives one choice. Send one request for each.")?,
        "logprobs" => refuse_if(field.flag()?, "the upstream gives no log probabilities.")?,
        "top_logprobs" => refuse_if(field.integer(0)? > 0, "the upstream gives no log probabilities.")?,
        "audio" => refuse_if(true, "the upstream gives no audio.")?,
        "modalities" => {
            let is_text = |modality: Node| modality.keyword().is_ok_and(|modality| modality == "text");
            refuse_if(!field.items()?.all(is_text), "the upstream gives only text, and no audio.")?;
        }
        "web_search_options" => offer.add_search(field),
        // Other servers take a flag or a word here.
        name @ ("thinking" | "reasoning") if !field.is_object() => draft.dropped.note(name),
        // Anthropic's place for the system prompt.
        "system" => draft.conversation.system(content::blocks(Some(field), &mut draft.dropped)?),
        _ => parameters.read(field, &mut draft.dropped)?,
    }
    Ok(())
}
