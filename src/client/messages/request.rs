//! A Messages client's own request. It goes as it came unless it forces a tool or names an alias.

use super::reply::{StreamWriter, WholeWriter};
use crate::{
    client::{Context, Prepared, ReplyForm},
    config::Check,
    failure::{Failure, Result, excerpt},
    gate::{Answer, Asked, Choice, Gate, Setup, Tools},
    json::{Json, Node},
    messages::{self, Calls, EventWriter, Framing, Request},
    models::Model,
    platform::{Paths, vertex},
    schema::{InputForm, Strictness},
    upstream, url,
};

/// Where a request names its model, and what it has yet to be fitted to.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    /// It names it in its body, and goes to the platform that the settings name.
    Platform,
    /// It names it in its body, and needs no fitting.
    AsSent,
    /// It names this model in its path, which stays as it is.
    ModelInPath(&'a str),
}

pub fn prepare(text: &str, context: &Context) -> Result<Prepared> {
    prepare_for(text, Target::Platform, context)
}

/// A token count gets the same rewrite, so that it is true, but has no reply to check.
pub fn prepare_count(text: &str, context: &Context) -> Result<Prepared> {
    let Prepared { body, paths, .. } = prepare(text, &Context { counts_tokens: true, ..*context })?;
    Ok(Prepared { body, paths, ..Prepared::default() })
}

pub fn prepare_vertex(text: &str, context: &Context) -> Result<Prepared> {
    let (path, _) = url::split(context.headers.get(":path").unwrap_or_default());
    let model = url::decode_segment(vertex::model_in(path).unwrap_or_default());
    let paths = Paths { first: None, reask: Some(vertex::reask_path(path)) };
    Ok(Prepared { paths, ..prepare_for(text, Target::ModelInPath(&model), context)? })
}

pub fn prepare_vertex_count(text: &str, context: &Context) -> Result<Prepared> {
    Ok(Prepared { body: prepare_for(text, Target::AsSent, context)?.body, ..Prepared::default() })
}

fn prepare_for(text: &str, target: Target, context: &Context) -> Result<Prepared> {
    let (body, prepared) = rewrite(text, target, context)?;
    Ok(Prepared { body: body.map(Json::into_string), ..prepared })
}

/// The new body, if it changes, and all else that is prepared.
pub(super) fn rewrite(text: &str, target: Target, context: &Context) -> Result<(Option<Json<'static>>, Prepared)> {
    let config = context.config;
    let document = context.admit(messages::parse(text)?)?;
    let body = document.root().object()?;
    let choice = choice(body)?;
    let is_fitted = matches!(target, Target::Platform) && config.upstream.platform.edits_bodies();
    let (named, alias) = match target {
        Target::ModelInPath(model) => (model.into(), None),
        Target::Platform | Target::AsSent => {
            let is_needed = is_fitted || (choice.required && !continues_thread(body));
            let named = if is_needed {
                body.need("model")?.name()?
            } else {
                body.text_at("model").unwrap_or_default().decode()
            };
            let alias = config.alias(&named);
            (named, alias)
        }
    };
    let model_id = alias.unwrap_or(&named);
    let model = config.models.find(model_id);
    let mut request = Request::passing(body);
    if let Some(alias) = alias {
        request.set("model", Json::of(alias));
    }
    let framing = Framing::of(is_true(body, "stream"));
    let mut prepared = Prepared { model: Some(model.name.clone()), reply: ReplyForm::Watched, ..Prepared::default() };
    if is_fitted {
        let version = context.headers.get("anthropic-version");
        prepared.paths = config.upstream.platform.address(&mut request, model_id, context.operation(framing), version);
    }
    // Anthropic's own clients get what Claude gives.
    let is_left_to_claude = model.is_claude && model.structured_outputs && context.scope.check != Check::Always;
    let has_reply = !context.counts_tokens && !matches!(target, Target::AsSent);
    if choice.required || (has_reply && !is_left_to_claude) {
        let (tools, answer, needs_json_arguments) = (tools(body, context), answer(body), framing == Framing::Whole);
        let asked = Asked { choice, tools, answer, needs_json_arguments, ..Asked::default() };
        let setup = match asked.choice.required {
            true => Some(force(body, &mut request, &asked, model, context)?),
            false => context.scope.covers(&asked).then(|| as_sent(body, &asked, model, context)),
        };
        prepared.gate = setup.and_then(|setup| Gate::new(asked, setup, upstream::messages::ask_again));
    }
    if prepared.gate.is_some() {
        let writer: Box<dyn EventWriter> = match framing {
            Framing::Stream => Box::<StreamWriter>::default(),
            Framing::Whole => Box::<WholeWriter>::default(),
        };
        prepared.reply = ReplyForm::Written { writer, framing };
    }
    Ok((request.is_edited().then(|| request.to_json(text.len())), prepared))
}

fn force(body: Node, request: &mut Request, asked: &Asked, model: &Model, context: &Context) -> Result<Setup> {
    if !continues_thread(body) {
        check(body, &asked.choice)?;
    }
    if upstream::messages::is_left_to_model(request, model, context.config) {
        return Ok(as_sent(body, asked, model, context));
    }
    if continues_thread(body) {
        return Err(thread_not_found());
    }
    request.read_conversation()?;
    Ok(upstream::messages::force(request, asked, model, context.scope, context.config))
}

/// For a request that goes upstream as it came. What is wrong with it is the upstream's to say.
fn as_sent(body: Node, asked: &Asked, model: &Model, context: &Context) -> Setup {
    let mut request = Request::passing(body);
    let is_readable = request.read_conversation().is_ok();
    let setup = upstream::messages::as_sent(&request, asked, model, context.scope);
    // History held upstream would keep the failed attempts.
    let is_held_upstream = body.get("thread").or(body.get("resumption")).is_some();
    if is_readable && !is_held_upstream { setup } else { Setup { attempts: 1, carries_schemas: false, ..setup } }
}

fn continues_thread(body: Node) -> bool {
    body.get("thread").is_some_and(|thread| thread.kind() == "continue")
}

fn choice(body: Node) -> Result<Choice> {
    let Some(choice) = body.get("tool_choice") else { return Ok(Choice::default()) };
    let (required, allowed) = match &*choice.need("type")?.keyword()? {
        "any" => (true, None),
        "tool" => (true, Some([choice.need("name")?.name()?.into_owned()].into())),
        "none" => (false, Some([].into())),
        _ => (false, None),
    };
    let is_single = match choice.get("disable_parallel_tool_use") {
        Some(flag) if required => flag.flag()?,
        _ => is_true(choice, "disable_parallel_tool_use"),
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
        let strictness = if is_true(tool, "strict") { Strictness::Strict } else { Strictness::Loose };
        match tool.text_at("name") {
            Some(name) => tools.add(&name.decode(), schema.map(Node::raw), strictness, InputForm::Plain),
            None => tools.is_complete = false,
        }
    }
    tools
}

fn is_true(holder: Node, key: &str) -> bool {
    holder.get(key).is_some_and(|flag| flag.raw() == "true")
}

/// Refuses a choice that cannot be met.
fn check(body: Node, choice: &Choice) -> Result<()> {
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
fn thread_not_found() -> Failure {
    let message = "toolgate keeps no thread for a request that forces a tool. Send the whole conversation.";
    Failure { code: Some("thread_not_found".into()), ..Failure::new(404, message) }
}
