//! Reads a Responses request.

use super::{echo::Echo, input, reply::ResponseWriter};
use crate::{
    client::openai::{
        Draft,
        request::{content, format::JsonFormat, parameters, sealing::Carrier},
        tools::offer::{Offer, Repeat},
    },
    client::{Context, Prepared},
    failure::{Failure, Result},
    json::{Node, Text},
    messages::Framing,
};

pub fn prepare(body: Node, context: &Context) -> Result<Prepared> {
    let mut draft = Draft::new(body, context)?;
    read(&mut draft, body, &[])?;
    let (model, framing) = (Text::plain(draft.model_id.to_owned()), Framing::of(draft.parameters.is_streamed));
    let writer = ResponseWriter::new(Echo::new(body, (context.now)()), model, framing);
    draft.translate(writer, Carrier::Items)
}

/// Reads all the fields but those that the caller has `taken`.
pub fn read<'a>(draft: &mut Draft<'a, '_>, body: Node<'a>, taken: &[&str]) -> Result<()> {
    for field in parameters::fields(body)?.into_iter().filter(|field| !taken.contains(&&*field.key())) {
        read_field(draft, field)?;
    }
    let instructions = body.get("instructions");
    let input = body.get("input").filter(|input| !input.is_array() || input.children().next().is_some());
    if instructions.or(input).is_none() {
        return Err(Failure::invalid("input", "this field is required, and cannot be empty."));
    }
    let mut offer = Offer::default();
    body.list("tools")?.try_for_each(|tool| offer.add(tool, Repeat::Adds))?;
    input.into_iter().flat_map(Node::children).try_for_each(|item| read_changes(draft, &mut offer, item))?;
    draft.tools.is_strict_by_default = true;
    draft.declare(offer)?;
    draft.conversation.system(content::blocks(instructions, &mut draft.dropped)?);
    input.map_or(Ok(()), |input| input::read(draft, input))
}

/// Takes what an item changes in the request's settings. The upstream knows only one value of each, the latest.
fn read_changes<'a>(draft: &mut Draft<'a, '_>, offer: &mut Offer<'a>, item: Node<'a>) -> Result<()> {
    match &*item.kind() {
        "additional_tools" => item.list("tools")?.try_for_each(|tool| offer.add(tool, Repeat::Adds)),
        "tool_search_output" => item.list("tools")?.try_for_each(|tool| offer.add(tool, Repeat::Replaces)),
        "configuration_update" => item.members()?.try_for_each(|member| match &*member.key() {
            "type" | "id" => Ok(()),
            "tools" => offer.update(member),
            "reasoning" => draft.parameters.reasoning.read_update(member, &mut draft.dropped),
            "text" => read_field(draft, member),
            other => {
                draft.dropped.note(&format!("configuration_update.{other}"));
                Ok(())
            }
        }),
        _ => Ok(()),
    }
}

fn read_field<'a>(draft: &mut Draft<'a, '_>, field: Node<'a>) -> Result<()> {
    const SEND_HISTORY: &str = "toolgate stores nothing. Send the whole conversation in `input`, with `store: false`.";
    match &*field.key() {
        "model" | "input" | "instructions" | "tools" => {}
        "previous_response_id" | "conversation" => return Err(field.invalid(SEND_HISTORY)),
        "prompt" => return Err(field.invalid("stored prompts cannot be read here. Send the text in `instructions`.")),
        "background" if field.flag()? => return Err(field.invalid("toolgate stores nothing. Use `stream: true`.")),
        "background" => {}
        "include" => {
            if let Some(wish) = field.items()?.find(|wish| wish.raw().ends_with(".logprobs\"")) {
                return Err(wish.invalid("the upstream gives no logprobs."));
            }
            if field.items()?.any(|wish| wish.raw() == r#""web_search_call.results""#) {
                draft.dropped.note("include.web_search_call.results");
            }
        }
        "max_output_tokens" => draft.parameters.max_tokens = Some(field.integer(1)?),
        "tool_choice" => draft.choice = Some(field),
        "max_tool_calls" => draft.parameters.most_searches = Some(field.integer(1)?),
        "text" => {
            for member in field.members()? {
                match &*member.key() {
                    "format" => draft.format = JsonFormat::read(member)?,
                    other => draft.dropped.note(&format!("text.{other}")),
                }
            }
        }
        _ => draft.parameters.read(field, &mut draft.dropped)?,
    }
    Ok(())
}
