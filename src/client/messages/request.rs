//! A Messages client's own request. It is left alone unless it forces a tool or names an alias.

use crate::{
    client::{Context, Prepared, ReplyForm},
    failure::{Failure, Result, excerpt},
    forcing::{self, Demand, Enforcement, Promise, Strictness, Tools},
    json::{self, Document, Json, Node},
    messages::{self, Calls, Framing, Request},
    models::Model,
    schema::InputForm,
};

pub fn prepare(text: &str, context: &Context) -> Result<Prepared> {
    let (body, prepared) = rewrite(text, context)?;
    Ok(Prepared { body: body.map(Json::into_string), ..prepared })
}

/// A token count gets the same rewrite, so that it is true, but has no reply to check.
pub fn prepare_count(text: &str, context: &Context) -> Result<Prepared> {
    Ok(Prepared { body: prepare(text, context)?.body, ..Prepared::default() })
}

/// The new body, if it changes, and all else that is prepared.
fn rewrite(text: &str, context: &Context) -> Result<(Option<Json<'static>>, Prepared)> {
    let config = context.config;
    let document = context.admit(messages::parse(text)?)?;
    let body = document.root().object()?;
    let id = body.text_at("model").unwrap_or_default().decode();
    let alias = config.alias(&id);
    let model = config.models.find(alias.unwrap_or(&id));
    let reply = ReplyForm::Messages(Framing::of(is_true(body, "stream")));
    let prepared = Prepared { model: Some(model.name.clone()), reply, ..Prepared::default() };
    let renamed = || alias.map(|alias| Json::amended(Some(body), &[("model", Json::of(alias))]));
    let Some(demand) = demand(body)? else {
        return Ok((renamed(), prepared));
    };
    let continues_thread = body.get("thread").is_some_and(|thread| thread.kind() == "continue");
    if !continues_thread {
        check(body, &demand)?;
    }
    let mut request = Request::read(body)?;
    if let Some(alias) = alias {
        request.set("model", Json::of(alias));
    }
    if forcing::is_left_to_model(&request, model, config) {
        return Ok((renamed(), Prepared { enforcement: Some(Enforcement::ByModel), ..prepared }));
    }
    if continues_thread {
        return Err(thread_not_found());
    }
    let promise = Promise { tools: tools(body, &demand, model, context), demand, ..Promise::default() };
    let enforcement = Some(Enforcement::Checked(forcing::rewrite(&mut request, promise, model, config)));
    Ok((Some(request.to_json(text.len())), Prepared { enforcement, ..prepared }))
}

/// Rewrites each entry of a batch. Its results come later, by another request, and so are not checked.
pub fn prepare_batch(text: &str, context: &Context) -> Result<Prepared> {
    let document = Document::parse_except(text, "params")?;
    let batch = document.root();
    let (mut written, mut is_changed) = (String::new(), false);
    written.try_reserve(text.len() + text.len() / 8).map_err(|_| Failure::out_of_memory())?;
    json::object(&mut written, |new_batch| {
        new_batch.copy_except(batch, &["requests"]);
        new_batch.array("requests", |entries| {
            for entry in batch.need("requests")?.items()? {
                let params = entry.need("params")?;
                let within_entry = |failure: Failure| Failure {
                    status: failure.status,
                    kind: failure.kind,
                    ..params.invalid(failure.message)
                };
                let (changed, _) = rewrite(params.raw(), context).map_err(within_entry)?;
                is_changed |= changed.is_some();
                entries.object(|new_entry| {
                    new_entry.copy_except(entry, &["params"]);
                    new_entry.field("params", changed.unwrap_or(params.into()));
                });
            }
            Ok(())
        })
    })?;
    Ok(Prepared { body: is_changed.then_some(written), ..Prepared::default() })
}

fn demand(body: Node) -> Result<Option<Demand>> {
    let Some(choice) = body.get("tool_choice") else { return Ok(None) };
    let allowed = match &*choice.need("type")?.keyword()? {
        "any" => None,
        "tool" => Some([choice.need("name")?.name()?.into_owned()].into()),
        _ => return Ok(None),
    };
    let is_single = choice.get("disable_parallel_tool_use").map_or(Ok(false), Node::flag)?;
    let calls = if is_single { Calls::One } else { Calls::Several };
    Ok(Some(Demand { allowed, required: true, calls }))
}

/// The schemas of the tools that the choice allows.
fn tools(body: Node, demand: &Demand, model: &Model, context: &Context) -> Tools {
    let mut tools = Tools::default();
    // MCP servers, toolsets and this beta's blocks bring tools that are not listed by name.
    let adds_tools = context.headers.values("anthropic-beta").any(|betas| betas.contains("inline-tools"));
    tools.is_complete = demand.allowed.is_none() && !adds_tools && body.get("mcp_servers").is_none();
    let listed = body.get("tools").into_iter().flat_map(Node::children);
    tools.is_complete &= listed.clone().next().is_some();
    for tool in listed {
        let Some(name) = tool.text_at("name").map(|name| name.decode()) else {
            tools.is_complete = false;
            continue;
        };
        let strictness = match is_true(tool, "strict") {
            false => Strictness::BestEffort,
            true if model.structured_outputs => Strictness::Enforced,
            true => Strictness::Unenforced,
        };
        if demand.allows(&name) {
            tools.add(&name, tool.get("input_schema").map(Node::raw), strictness, InputForm::Plain);
        }
    }
    tools
}

fn is_true(holder: Node, key: &str) -> bool {
    holder.get(key).is_some_and(|flag| flag.raw() == "true")
}

/// Refuses a choice that cannot be met.
fn check(body: Node, demand: &Demand) -> Result<()> {
    body.need("model")?.text()?;
    if let Some(limit) = body.get("max_tokens").filter(|limit| limit.as_number() == Some(0.0)) {
        return Err(limit.invalid("0 leaves no room for the tool call that tool_choice forces."));
    }
    let tools = body.list("tools")?;
    // A toolset has no name, and hides those of its tools.
    let may_be_allowed = |tool: Node| tool.text_at("name").is_none_or(|name| demand.allows(&name.decode()));
    let adds_tools = |message: Node| {
        message.get("content").into_iter().flat_map(Node::children).any(|block| block.kind() == "tool_addition")
    };
    if tools.clone().any(may_be_allowed)
        || body.list("mcp_servers")?.next().is_some()
        || body.list("messages")?.any(adds_tools)
    {
        return Ok(());
    }
    Err(match demand.allowed.iter().flatten().next() {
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
