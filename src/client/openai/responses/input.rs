//! Reads the items of `input` into the conversation.

use crate::{
    client::openai::{
        Draft, replay,
        request::{
            content,
            conversation::CallResult,
            message::{id, name_speaker},
            sealing::Carrier,
        },
        tools::{arguments, offer},
    },
    failure::{Failure, Result, excerpt},
    json::{Json, Node, Text},
    messages::{Block, Body},
    names::TOOL_NAME,
    schema::InputForm,
};

const TYPES: &str = "message, agent_message, reasoning, additional_tools, configuration_update, and the calls and \
    outputs of tools";

pub fn read<'a>(draft: &mut Draft<'a, '_>, input: Node<'a>) -> Result<()> {
    if input.is_string() {
        draft.conversation.user(content::blocks(Some(input), &mut draft.dropped)?);
        return Ok(());
    }
    // A reference to stored text is a small loss only if the text led up to a call.
    let mut stored_text = None;
    // A search is replayed by the seal that follows its item.
    let mut has_unsealed_search = false;
    for item in input.items().map_err(|_| input.expected("a string or an array of items"))? {
        match (read_item(draft, item)?, stored_text) {
            (Place::StoredText, _) => stored_text = stored_text.or(Some(item)),
            (Place::Call, _) => stored_text = None,
            (Place::Search, _) => has_unsealed_search = true,
            (Place::Seal, _) => has_unsealed_search = false,
            (Place::EndsTurn, Some(reference)) => return Err(unreadable(reference)),
            (Place::EndsTurn, None) if has_unsealed_search => draft.dropped.note("input.web_search_call"),
            (Place::EndsTurn | Place::WithinTurn, _) => {}
        }
    }
    if has_unsealed_search {
        draft.dropped.note("input.web_search_call");
    }
    stored_text.map_or(Ok(()), |reference| Err(unreadable(reference)))
}

/// An item's place in the assistant's turn.
enum Place {
    StoredText,
    Call,
    Search,
    Seal,
    WithinTurn,
    EndsTurn,
}

fn read_item<'a>(draft: &mut Draft<'a, '_>, item: Node<'a>) -> Result<Place> {
    let kind = match item.object()?.kind() {
        kind if !kind.is_empty() => kind,
        _ if item.get("role").is_none() && item.get("id").is_some() => "item_reference".into(),
        _ => "message".into(),
    };
    Ok(match &*kind {
        "message" => return read_message(draft, item),
        "function_call" | "custom_tool_call" => {
            let (name, form) = draft.tools.called(item)?;
            let input = match &*kind {
                "function_call" => arguments::function_input(item.get("arguments"), form)?,
                _ => arguments::custom_input(item.get("input"))?,
            };
            draft.conversation.call(item.need("call_id")?.string()?, name, input);
            Place::Call
        }
        "function_call_output" | "custom_tool_call_output" => {
            let output = content::blocks(item.get("output"), &mut draft.dropped)?;
            // An output that no call asked for, such as a timer's, has only a name.
            draft.conversation.result(id(item.get("call_id").or(item.get("name")))?, output, CallResult::Success);
            Place::EndsTurn
        }
        "reasoning" => read_reasoning(draft, item),
        "agent_message" => {
            let mut blocks = content::blocks(item.get("content"), &mut draft.dropped)?;
            let agent = |key| item.text_at(key).map_or("an agent".into(), |name| excerpt(&name.decode()).to_owned());
            blocks.insert(0, Block::text(format!("[Message from {} to {}]", agent("author"), agent("recipient"))));
            draft.conversation.user(blocks);
            Place::EndsTurn
        }
        "current_time_reminder" => {
            let time = item.need("current_time")?.string()?;
            draft.conversation.system(vec![Block::text(format!("The time is {time}."))]);
            Place::EndsTurn
        }
        // Only OpenAI can read its summary. The model is told, so that it does not take what is left for the whole.
        "compaction" | "compaction_summary" | "context_compaction" => {
            draft.dropped.note("input.compaction");
            draft.conversation.user(vec![Block::text("[Earlier turns were compacted, and are no longer available.]")]);
            Place::EndsTurn
        }
        "item_reference" => {
            draft.dropped.note("input.item_reference");
            match item.need("id")?.string()?.split_once('_') {
                Some(("rs", _)) => Place::WithinTurn,
                Some(("msg", _)) => Place::StoredText,
                _ => return Err(unreadable(item)),
            }
        }
        "additional_tools" | "configuration_update" => Place::WithinTurn,
        "web_search_call" => Place::Search,
        kind => return read_built_in(draft, item, kind),
    })
}

fn read_message<'a>(draft: &mut Draft<'a, '_>, message: Node<'a>) -> Result<Place> {
    let (role, content) = (message.need("role")?, message.get("content"));
    match &*role.keyword()? {
        "assistant" => return draft.assistant_says(content, None).map(|()| Place::WithinTurn),
        "user" => {
            let mut blocks = content::parts(content, &mut draft.dropped)?;
            name_speaker(&mut blocks, message.get("name"));
            draft.user_says(blocks)?;
        }
        "system" | "developer" => draft.conversation.system(content::blocks(content, &mut draft.dropped)?),
        _ => return Err(role.unknown("system, developer, user, assistant")),
    }
    Ok(Place::EndsTurn)
}

fn read_reasoning(draft: &mut Draft, item: Node) -> Place {
    if let Some(sealed) = item.text_at("encrypted_content").and_then(|sealed| replay::unseal(&sealed)) {
        draft.conversation.sealed(sealed);
        return Place::Seal;
    }
    let words = |key| item.get(key).into_iter().flat_map(Node::children).filter_map(|part| part.text_at("text"));
    let words: Vec<_> = words(if words("content").next().is_some() { "content" } else { "summary" }).collect();
    if !draft.assistant_thinks(&Text::joined(&words.iter().collect::<Vec<_>>())) {
        draft.dropped.note(Carrier::Items.name());
    }
    Place::WithinTurn
}

/// Reads an item of one of OpenAI's built-in tools. What the client ran, such as `shell_call`, becomes a call and its
/// result. What OpenAI ran has no `call_id`, and is left out: the answer that it led to stays.
fn read_built_in<'a>(draft: &mut Draft<'a, '_>, item: Node<'a>, kind: &str) -> Result<Place> {
    const IDENTITY: [&str; 4] = ["type", "id", "call_id", "status"];
    let call_id = item.get("call_id").or(item.get("id").filter(|_| kind == "local_shell_call_output"));
    let is_hosted = item.text_at("execution").is_some_and(|by| by.as_escaped() == "server");
    match call_id.filter(|_| !is_hosted).map(Node::string).transpose()? {
        Some(call_id) if kind == "tool_search_call" => {
            let name = draft.tools.tool_search.clone().unwrap_or_else(|| "tool_search".into());
            let input = arguments::function_input(item.get("arguments"), &InputForm::Plain)?;
            draft.conversation.call(call_id, Text::escaped(name), input);
            Ok(Place::Call)
        }
        Some(call_id) if kind == "tool_search_output" => {
            let names = offer::loaded_names(item, &draft.tools)?.join(", ");
            let words =
                if names.is_empty() { "No tools were found.".into() } else { format!("Now available: {names}") };
            draft.conversation.result(call_id, vec![Block::text(words)], CallResult::Success);
            Ok(Place::EndsTurn)
        }
        Some(call_id) if kind.ends_with("_call") => {
            let name = TOOL_NAME.spell(kind.trim_end_matches("_call").to_owned().into());
            draft.conversation.call(call_id, Text::escaped(name), Json::object(|it| it.copy_except(item, &IDENTITY)));
            Ok(Place::Call)
        }
        Some(call_id) if kind.ends_with("_call_output") => {
            let body = match item.get("output") {
                Some(image) if image.get("image_url").is_some() => content::part(image, &mut draft.dropped)?,
                Some(text) if text.is_string() => content::part(text, &mut draft.dropped)?,
                output => output.or(item.get("status")).map(|json| Body::Text(Text::plain(json.raw()))),
            };
            draft.conversation.result(call_id, body.map(Block::from).into_iter().collect(), CallResult::Success);
            Ok(Place::EndsTurn)
        }
        _ if ["_call", "_output"].iter().any(|end| kind.ends_with(end))
            || ["mcp_", "program", "reasoning_deadline"].iter().any(|start| kind.starts_with(start)) =>
        {
            draft.dropped.note(&format!("input.{kind}"));
            Ok(Place::WithinTurn)
        }
        _ => Err(item.need("type")?.unknown(TYPES)),
    }
}

fn unreadable(reference: Node) -> Failure {
    reference.invalid(
        "this item_reference points to a stored item, and toolgate stores nothing. Set `store: false`, so that the \
         client sends the item itself.",
    )
}
