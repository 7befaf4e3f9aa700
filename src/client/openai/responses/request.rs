//! Reads a Responses request.

use super::{input, reply::Reply};
use crate::{
    client::openai::{
        Draft, replay,
        request::{content, format::JsonFormat, parameters::ReasoningEffort},
    },
    client::{Context, Prepared},
    failure::{Failure, Result},
    json::{Document, Json, Node, Text},
};

/// Fields that a response repeats, and their values if the request has none.
const ECHOED: [(&str, &str); 8] = [
    ("instructions", "null"),
    ("max_output_tokens", "null"),
    ("metadata", "{}"),
    ("parallel_tool_calls", "true"),
    ("temperature", "null"),
    ("tool_choice", "\"auto\""),
    ("tools", "[]"),
    ("top_p", "null"),
];

/// An echo is retained until the reply ends, and a stream sends it three times.
const LONGEST_ECHO: usize = 1 << 20;

pub fn prepare(text: &str, context: &Context) -> Result<Prepared> {
    let document = context.admit(Document::parse(text)?)?;
    let body = document.root();
    let mut draft = Draft::new(body, context)?;
    body.members()?.try_for_each(|field| read_field(&mut draft, field))?;
    let instructions = body.get("instructions");
    let input = body.get("input").filter(|input| !input.is_array() || input.children().next().is_some());
    if instructions.or(input).is_none() {
        return Err(Failure::invalid("input", "this field is required, and cannot be empty."));
    }
    let additions = input.into_iter().flat_map(Node::children).filter(|item| item.kind() == "additional_tools");
    for holder in [body].into_iter().chain(additions) {
        holder.list("tools")?.try_for_each(|tool| declare(&mut draft, tool))?;
    }
    draft.conversation.system(content::blocks(instructions, &mut draft.dropped)?);
    if let Some(input) = input {
        input::read(&mut draft, input)?;
    }

    let echo = Json::object(|echo| {
        echo.field("object", "response");
        echo.field("store", false);
        echo.field("created_at", (context.now)());
        for (key, default) in ECHOED {
            let sent = body.get(key).filter(|sent| sent.raw().len() <= LONGEST_ECHO);
            echo.field(key, sent.map_or(Json::literal(default), Json::from));
        }
    });
    let (model, is_streamed) = (Text::plain(draft.model_id.clone()), draft.parameters.is_streamed);
    draft.translate(|request, dropped| {
        let (prefix, is_removed) = replay::keep_intact(request);
        if is_removed {
            dropped.note("input.reasoning");
        }
        Reply::new(echo, model, prefix, is_streamed)
    })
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
        }
        "max_output_tokens" => draft.parameters.max_tokens = Some(field.integer(1)?),
        "tool_choice" => draft.choice = Some(field),
        group @ ("reasoning" | "text") => {
            for member in field.members()? {
                match (group, &*member.key()) {
                    ("text", "format") => draft.format = JsonFormat::read(member)?,
                    ("reasoning", "effort") => {
                        draft.parameters.reasoning = Some(ReasoningEffort::read(member, "reasoning.effort")?);
                    }
                    ("reasoning", "summary" | "generate_summary") => {
                        draft.parameters.shows_thinking = member.keyword()? != "none";
                    }
                    (_, other) => draft.dropped.note(&format!("{group}.{other}")),
                }
            }
        }
        _ => draft.parameters.read(field, &mut draft.dropped)?,
    }
    Ok(())
}

fn declare<'a>(draft: &mut Draft<'a, '_>, tool: Node<'a>) -> Result<()> {
    if tool.kind() != "namespace" {
        return declare_within(draft, tool, None);
    }
    let (name, first) = (tool.need("name")?, draft.tools.tools.len());
    tool.list("tools")?.try_for_each(|inner| declare_within(draft, inner, Some(name)))?;
    tool.get("description").map_or(Ok(()), |about| draft.tools.admit(about))?;
    // The upstream has no groups of tools, so the first one introduces its namespace.
    if let Some(about) = tool.text_at("description").filter(|about| !about.is_blank())
        && let Some(first) = draft.tools.tools.get_mut(first)
    {
        let note = format!("\n\nAbout the `{}` tools: {}", name.string()?, about.decode());
        first.description.get_or_insert_default().push(&Text::plain(note));
    }
    Ok(())
}

fn declare_within<'a>(draft: &mut Draft<'a, '_>, tool: Node<'a>, namespace: Option<Node<'a>>) -> Result<()> {
    match &*tool.need("type")?.keyword()? {
        "function" | "custom" => draft.tools.declare(tool, namespace)?,
        hosted => draft.dropped.note(&format!("tools.{hosted}")),
    }
    Ok(())
}
