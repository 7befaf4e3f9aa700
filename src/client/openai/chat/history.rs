//! Reads `messages` into the conversation.

use crate::{
    client::openai::{
        Draft, replay,
        request::{
            content,
            conversation::CallResult,
            message::{id, name_speaker},
            sealing::Carrier,
        },
        tools::{self, arguments},
    },
    failure::Result,
    json::{Json, Node},
    messages::Body,
};

/// The member of an assistant's message that holds its seals.
pub const DETAILS: &str = Carrier::Details.name();

pub fn read<'a>(draft: &mut Draft<'a, '_>, messages: Node<'a>) -> Result<()> {
    messages.items()?.next().ok_or_else(|| messages.expected("at least one message"))?;
    let mut has_several_assistants = None;
    for message in messages.children() {
        let (role, name) = (message.need("role")?, message.get("name"));
        let (role_name, cache) = (role.keyword()?, message.get("cache_control").map(Json::from));
        if role_name == "assistant" {
            // The model would copy a name ahead of its own words, so one is put there only to tell several apart.
            let speaker = name.filter(|_| *has_several_assistants.get_or_insert_with(|| names_differ(messages)));
            if name.is_some() && speaker.is_none() {
                draft.dropped.note("messages.name");
            }
            read_assistant(draft, message, speaker)?;
            cache.into_iter().for_each(|cache| draft.conversation.mark_assistant(cache));
            continue;
        }
        let read_content = if matches!(&*role_name, "user" | "tool") { content::parts } else { content::blocks };
        let mut blocks = read_content(message.get("content"), &mut draft.dropped)?;
        if let Some(last) = blocks.last_mut() {
            last.cache = cache.or(last.cache.take());
        }
        if !matches!(&*role_name, "tool" | "function") {
            name_speaker(&mut blocks, name);
        }
        match &*role_name {
            "user" => draft.user_says(blocks)?,
            "tool" if blocks.iter().any(|block| matches!(block.body, Body::Sent(_))) => draft.user_says(blocks)?,
            "tool" => draft.conversation.result(id(message.get("tool_call_id"))?, blocks, CallResult::Success),
            "system" | "developer" => draft.conversation.system(blocks),
            // A legacy call has no id, so its name stands for one.
            "function" => draft.conversation.result(id(name)?, blocks, CallResult::Success),
            _ => return Err(role.unknown("system, developer, user, assistant, tool, function")),
        }
    }
    Ok(())
}

fn names_differ(messages: Node) -> bool {
    let is_assistant = |message: &Node| message.need("role").and_then(Node::keyword).is_ok_and(|it| it == "assistant");
    let mut names = messages.children().filter(is_assistant).filter_map(|message| message.text_at("name"));
    names.next().is_some_and(|first| names.any(|name| name != first))
}

fn read_assistant<'a>(draft: &mut Draft<'a, '_>, message: Node<'a>, speaker: Option<Node<'a>>) -> Result<()> {
    let [mut content, mut refusal, mut calls, mut legacy_call, mut details, mut thought] = [None; 6];
    for member in message.children() {
        let slot = match &*member.key() {
            "content" => &mut content,
            "refusal" => &mut refusal,
            "tool_calls" => &mut calls,
            "function_call" => &mut legacy_call,
            DETAILS => &mut details,
            "reasoning_content" | "reasoning" if !member.is_null() => &mut thought,
            "audio" if !member.is_null() => return Err(member.invalid("the upstream takes no audio.")),
            _ => continue,
        };
        *slot = Some(member).filter(|member| !member.is_null());
    }
    let is_sealed = details.is_some_and(|details| read_details(draft, details));
    if let Some(words) = thought.and_then(Node::as_text).filter(|words| !is_sealed && !words.is_blank())
        && !draft.assistant_thinks(&words)
    {
        draft.dropped.note("reasoning_content");
    }
    draft.assistant_says(content, speaker.filter(|_| !is_sealed))?;
    draft.assistant_says(refusal, None)?;
    let calls = calls.map(Node::items).transpose()?.into_iter().flatten().map(|call| (call, call.get("id")));
    for (call, call_id) in calls.chain(legacy_call.map(|call| (call, call.get("name")))) {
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

/// Returns whether any of the details is a seal of toolgate's.
fn read_details(draft: &mut Draft, details: Node) -> bool {
    let mut is_sealed = false;
    for detail in details.children() {
        match detail.text_at("data").and_then(|data| replay::unseal(&data)) {
            Some(sealed) => {
                draft.conversation.sealed(sealed);
                is_sealed = true;
            }
            None => draft.dropped.note(DETAILS),
        }
    }
    is_sealed
}
