//! What a Messages client's request asks of its reply.

use crate::{
    client::Context,
    failure::{Failure, Result, excerpt},
    gate::{Answer, Asked, Choice, Tools},
    json::{Json, Node},
    messages::Calls,
    schema::{InputForm, Strictness},
    sets::set_of,
};

pub fn read(body: Node, choice: Choice, context: &Context) -> Asked {
    let needs_json_arguments = !body.is_true("stream");
    Asked { choice, tools: tools(body, context), answer: answer(body), needs_json_arguments, ..Asked::default() }
}

pub fn continues_thread(body: Node) -> bool {
    body.get("thread").is_some_and(|thread| thread.kind() == "continue")
}

pub fn choice(body: Node) -> Result<Choice> {
    let Some(choice) = body.get("tool_choice") else { return Ok(Choice::default()) };
    let (required, allowed) = match &*choice.need("type")?.keyword()? {
        "any" => (true, None),
        "tool" => (true, Some(set_of([choice.need("name")?.name()?.into_owned()]))),
        "none" => (false, Some(set_of([]))),
        _ => (false, None),
    };
    let is_single = match choice.get("disable_parallel_tool_use") {
        Some(flag) if required => flag.flag()?,
        _ => choice.is_true("disable_parallel_tool_use"),
    };
    Ok(Choice { allowed, required, calls: if is_single { Calls::One } else { Calls::Several } })
}

fn answer(body: Node) -> Option<Answer> {
    let format = body.get("output_config").and_then(|output| output.get("format")).or(body.get("output_format"))?;
    Some(Answer { schema: Json::from(format.get("schema")?).into_owned(), is_strict: true, tool: None })
}

fn tools(body: Node, context: &Context) -> Tools {
    let listed = body.get("tools");
    let mut tools = Tools::with_capacity(listed.map_or(0, |listed| listed.raw().len()));
    // MCP servers, toolsets and this beta's blocks bring tools that are not listed by name.
    let adds_tools = context.headers.values("anthropic-beta").any(|betas| betas.contains("inline-tools"));
    tools.has_server_tool = body.get("mcp_servers").is_some();
    tools.is_complete = listed.is_some() && !adds_tools && !tools.has_server_tool && !continues_thread(body);
    for tool in listed.into_iter().flat_map(Node::children) {
        let schema = tool.get("input_schema");
        tools.has_server_tool |= schema.is_none();
        let strictness = if tool.is_true("strict") { Strictness::Strict } else { Strictness::Loose };
        match tool.text_at("name") {
            Some(name) => tools.add(&name.decode(), schema.map(Node::raw), strictness, InputForm::Plain),
            None => tools.is_complete = false,
        }
    }
    tools
}

/// Refuses a choice that cannot be met.
pub fn check(body: Node, choice: &Choice) -> Result<()> {
    if let Some(limit) = body.get("max_tokens").filter(|limit| limit.as_number() == Some(0.0)) {
        return Err(limit.invalid("0 leaves no room for the tool call that tool_choice forces."));
    }
    let tools = body.list("tools")?;
    // A toolset has no name, and hides those of its tools.
    let may_be_allowed = |tool: Node| tool.text_at("name").is_none_or(|name| choice.allows(&name.decode()));
    let adds_tools = |message: Node| {
        message.get("content").into_iter().flat_map(Node::children).any(|block| block.kind() == "tool_addition")
    };
    if tools.clone().any(may_be_allowed)
        || body.list("mcp_servers")?.next().is_some()
        || body.list("messages")?.any(adds_tools)
    {
        return Ok(());
    }
    Err(match choice.allowed.iter().flatten().next() {
        Some(name) => {
            Failure::invalid("tool_choice.name", format_args!("`tools` has no tool named `{}`.", excerpt(name)))
        }
        None => Failure::invalid("tool_choice", "it forces a tool call, but `tools` is empty."),
    })
}

/// Clients answer this by sending their whole history.
pub fn thread_not_found() -> Failure {
    let message = "toolgate keeps no thread for a request that forces a tool. Send the whole conversation.";
    Failure { code: Some("thread_not_found".into()), ..Failure::new(404, message) }
}
