//! A Messages client's own request. It goes as it came unless it forces a tool or names an alias.

use super::{
    asked::{self, check, continues_thread, thread_not_found},
    reply, to_chat,
};
use crate::{
    client::{Context, Prepared, ReplyForm, Target},
    config::{Check, Protocol},
    failure::Result,
    gate::{Asked, Gate, Setup},
    json::{Json, Node},
    messages::{Framing, Request},
    models::Model,
    platform::{Paths, vertex},
    upstream, url,
};

/// What a request has yet to be fitted to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fitting {
    /// The platform that the settings name.
    Platform,
    /// Nothing: it names its model in its path, which stays as it is.
    ModelInPath,
    /// Nothing, and it has no reply to check.
    AsSent,
}

pub fn prepare(body: Node, context: &Context) -> Result<Prepared> {
    match context.config.upstream.api {
        Protocol::Messages => prepare_for(body, Fitting::Platform, context),
        Protocol::Chat => to_chat::prepare(body, context),
    }
}

/// A token count gets the same rewrite, so that it is true, but has no reply to check.
pub fn prepare_count(body: Node, context: &Context) -> Result<Prepared> {
    let Prepared { body, paths, .. } = prepare(body, &Context { counts_tokens: true, ..*context })?;
    Ok(Prepared { body, paths, ..Prepared::default() })
}

pub fn prepare_vertex(body: Node, context: &Context) -> Result<Prepared> {
    let (path, _) = url::split(context.headers.get(":path").unwrap_or_default());
    let paths = Paths { first: None, reask: Some(vertex::reask_path(path)) };
    Ok(Prepared { paths, ..prepare_for(body, Fitting::ModelInPath, context)? })
}

pub fn prepare_vertex_count(body: Node, context: &Context) -> Result<Prepared> {
    Ok(Prepared { body: prepare_for(body, Fitting::AsSent, context)?.body, ..Prepared::default() })
}

fn prepare_for(body: Node, fitting: Fitting, context: &Context) -> Result<Prepared> {
    let (body, prepared) = rewrite(body, fitting, context)?;
    Ok(Prepared { body: body.map(Json::into_string), ..prepared })
}

/// The new body, if it changes, and all else that is prepared.
pub(super) fn rewrite(body: Node, fitting: Fitting, context: &Context) -> Result<(Option<Json<'static>>, Prepared)> {
    let (config, Target { id: model_id, is_renamed, model }) = (context.config, context.target);
    let choice = asked::choice(body.object()?)?;
    let is_fitted = fitting == Fitting::Platform && config.upstream.platform.edits_bodies();
    if fitting != Fitting::ModelInPath && (is_fitted || (choice.required && !continues_thread(body))) {
        body.need("model")?.name()?;
    }
    let mut request = Request::passing(body);
    if is_renamed {
        request.set("model", Json::of(model_id));
    }
    let framing = Framing::of(body.is_true("stream"));
    let mut prepared = Prepared { reply: ReplyForm::Watched, ..Prepared::default() };
    if is_fitted {
        let version = context.headers.get("anthropic-version");
        prepared.paths = config.upstream.platform.address(&mut request, model_id, context.operation(framing), version);
    }
    // Anthropic's own clients get what Claude gives.
    let is_left_to_claude = model.is_claude && model.structured_outputs && context.scope.check != Check::Always;
    let has_reply = !context.counts_tokens && fitting != Fitting::AsSent;
    if choice.required || (has_reply && !is_left_to_claude) {
        let asked = asked::read(body, choice, context);
        let setup = match asked.choice.required {
            true => Some(force(body, &mut request, &asked, model, context)?),
            false => context.scope.covers(&asked).then(|| as_sent(body, &asked, model, context)),
        };
        prepared.gate = setup.and_then(|setup| Gate::new(asked, setup, upstream::messages::ask_again));
    }
    if prepared.gate.is_some() {
        prepared.reply = reply::written(framing);
    }
    Ok((request.is_edited().then(|| request.to_json(body.raw().len())), prepared))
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
