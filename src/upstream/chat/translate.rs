//! Writes a Messages request as a Chat request.

use super::{Request, force::count_usage, history::History};
use crate::{
    config::Config,
    dropped::Dropped,
    failure::Result,
    json::{Json, Node, Object},
    models::{Effort, Model, Thinking},
};

/// The caller sets `model`.
pub fn translate<'a>(body: Node<'a>, model: &Model, config: &Config, dropped: &mut Dropped) -> Result<Request<'a>> {
    let mut request = Request::default();
    for field in body.members()? {
        match &*field.key() {
            "model" | "system" | "messages" | "tools" | "tool_choice" | "cache_control" => {}
            "max_tokens" => {
                let name = if model.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
                request.set(name, Json::of(field.integer(0)?.clamp(1, model.max_output_tokens)));
            }
            "stream" if field.flag()? => request.set("stream", field.into()),
            "stream" => {}
            "temperature" if model.sampling => request.set("temperature", field.into()),
            "top_p" if model.sampling => request.set("top_p", field.into()),
            "user" => request.set("user", field.into()),
            "stop_sequences" if field.items()?.next().is_some() => request.set("stop", field.into()),
            "stop_sequences" => {}
            "thinking" => set_thinking(&mut request, field, model, dropped),
            "output_format" => request.set("response_format", response_format(field, config)?),
            "output_config" => {
                field.members()?.try_for_each(|it| set_output(&mut request, it, model, config, dropped))?
            }
            "mcp_servers" if field.children().next().is_none() => {}
            "mcp_servers" | "container" => return Err(field.invalid(ONLY_FUNCTIONS)),
            other => dropped.note(other),
        }
    }
    set_tools(&mut request, body, config, dropped)?;
    count_usage(&mut request, config);
    let mut history = History { messages: request.messages(), needs_thinking: model.needs_thinking, dropped };
    body.get("system").map_or(Ok(()), |system| history.add_system(system))?;
    body.need("messages")?.items()?.try_for_each(|turn| history.add(turn))?;
    Ok(request)
}

const ONLY_FUNCTIONS: &str = "the upstream speaks Chat Completions, and runs no tools of its own.";

/// DeepSeek, Kimi and GLM take Anthropic's switch. Others refuse what they do not know.
fn set_thinking(request: &mut Request, thinking: Node, model: &Model, dropped: &mut Dropped) {
    let is_on = matches!(&*thinking.kind(), "enabled" | "adaptive");
    if model.needs_thinking && model.thinking == Thinking::UnlessDisabled {
        request.set("thinking", Json::object(|it| it.field("type", if is_on { "enabled" } else { "disabled" })));
    } else if is_on != model.thinking.is_default() {
        dropped.note("thinking");
    }
}

fn set_output(
    request: &mut Request,
    member: Node,
    model: &Model,
    config: &Config,
    dropped: &mut Dropped,
) -> Result<()> {
    match &*member.key() {
        "format" => request.set("response_format", response_format(member, config)?),
        "effort" => match member.choice(&Effort::NAMES).ok().and_then(|wanted| model.effort_near(wanted)) {
            Some(effort) => request.set("reasoning_effort", Json::of(effort.name())),
            None => dropped.note("effort"),
        },
        other => dropped.note(&format!("output_config.{other}")),
    }
    Ok(())
}

fn response_format(format: Node, config: &Config) -> Result<Json<'static>> {
    if format.kind() == "json_object" {
        return Ok(Json::literal(r#"{"type":"json_object"}"#));
    }
    let schema = format.need("schema")?;
    let is_strict = config.upstream.enforces && format.get("strict").is_none_or(|strict| strict.raw() == "true");
    Ok(Json::object(|written| {
        written.field("type", "json_schema");
        written.object("json_schema", |described| {
            described.field("name", "answer");
            described.optional("description", format.get("description"));
            described.field("schema", schema);
            described.optional("strict", is_strict.then_some(true));
        });
    }))
}

fn set_tools(request: &mut Request, body: Node, config: &Config, dropped: &mut Dropped) -> Result<()> {
    let mut tools = Vec::new();
    for tool in body.list("tools")? {
        match tool.get("input_schema") {
            Some(schema) => {
                let name = tool.need("name")?;
                tools.push(function(|function| {
                    function.field("name", name);
                    function.optional("description", tool.get("description"));
                    function.field("parameters", schema);
                    function.optional("strict", tool.get("strict").filter(|_| config.upstream.enforces));
                }));
            }
            // Deferred tools are offered at once.
            None if tool.kind().starts_with("tool_search_tool") => dropped.note("tool_search"),
            None => return Err(tool.invalid(format_args!("`{}` has no input_schema: {ONLY_FUNCTIONS}", tool.kind()))),
        }
    }
    if tools.is_empty() {
        return Ok(());
    }
    request.set("tools", Json::of(tools));
    let Some(choice) = body.get("tool_choice") else { return Ok(()) };
    let written = match &*choice.kind() {
        "tool" => function(|function| function.field("name", choice.get("name"))),
        "any" => Json::of("required"),
        "none" => Json::of("none"),
        _ => Json::of("auto"),
    };
    request.set("tool_choice", written);
    if choice.is_true("disable_parallel_tool_use") {
        request.set("parallel_tool_calls", Json::of(false));
    }
    Ok(())
}

fn function(fill: impl FnOnce(&mut Object)) -> Json<'static> {
    Json::object(|holder| {
        holder.field("type", "function");
        holder.object("function", fill);
    })
}
