//! What a dialect has read of a request, and how it becomes a Messages request.

mod caching;
pub mod content;
mod conversation;
pub mod format;
mod media;
pub mod parameters;

use super::{
    dropped::Dropped,
    reply::{Output, PartWriter},
    token_count,
    tools::{Toolbox, choice},
};
use crate::{
    client::{Context, Prepared, ReplyForm},
    failure::Result,
    forcing::{self, Enforcement, Promise},
    json::{Json, Node},
    messages::{self, Calls, Framing, Request, Role, ToolChoice},
    models::Model,
};
use conversation::Conversation;
use format::JsonFormat;
use parameters::Parameters;
use std::borrow::Cow;

/// An OpenAI request, read into the terms that both dialects share.
pub struct Draft<'a, 'c> {
    context: &'c Context<'c>,
    source_bytes: usize,
    model: &'c Model,
    /// The model's id upstream.
    pub model_id: String,
    pub parameters: Parameters<'a>,
    pub tools: Toolbox<'a>,
    pub choice: Option<Node<'a>>,
    pub format: Option<JsonFormat<'a>>,
    pub conversation: Conversation<'a>,
    pub dropped: Dropped,
}

impl<'a, 'c> Draft<'a, 'c> {
    pub fn new(body: Node<'a>, context: &'c Context<'c>) -> Result<Self> {
        let config = context.config;
        let named = body.need("model")?.name()?;
        let model_id = config.alias(&named).map_or(named, Cow::from).into_owned();
        let model = config.models.find(&model_id);
        Ok(Self {
            context,
            source_bytes: body.raw().len(),
            model,
            model_id,
            parameters: Parameters::default(),
            tools: Toolbox::new(),
            choice: None,
            format: None,
            conversation: Conversation::new(model),
            dropped: Dropped::default(),
        })
    }

    /// `dialect` has the last word on the request, before it is marked for caching or forced, and makes the writer of
    /// the reply.
    pub fn translate<D: PartWriter + 'static>(
        self,
        dialect: impl FnOnce(&mut Request<'a>, &mut Dropped) -> D,
    ) -> Result<Prepared> {
        let Self { context, model, model_id, parameters, mut tools, format, mut dropped, .. } = self;
        let config = context.config;
        let mut demand = choice::read(self.choice, &tools, parameters.calls)?;
        let is_forced = demand.required;
        let offers_tools_unforced = !tools.tools.is_empty() && !is_forced;

        let mut request = Request::default();
        request.cache = parameters.cache.clone();
        request.set("model", Json::of(&model_id));
        let effort = parameters.apply(&mut request, model, config, &mut dropped);
        let (answer, enforced) = format.map(|format| format.arrange(model, &mut tools, &mut demand)).unzip();
        let enforced = enforced.flatten();
        let effort = effort.map(|effort| ("effort", Json::of(effort.name())));
        let output_format = enforced.as_ref().map(|format| ("format", messages::output_format(&format.json)));
        let output: Vec<_> = effort.into_iter().chain(output_format).collect();
        if !output.is_empty() {
            request.set("output_config", Json::amended(None, &output));
        }
        tools.settle_strict(model, enforced.map(|format| format.complexity).unwrap_or_default());
        let promise = Promise { tools: tools.checked(&demand, is_forced), demand, answer, resumes_pauses: false };
        request.tools = tools.tools;
        self.conversation.finish(&mut request);

        let dialect = dialect(&mut request, &mut dropped);
        // Writing the cache costs extra, so a prompt that will not come again is not marked.
        let will_recur = offers_tools_unforced || request.turns.iter().any(|turn| turn.role == Role::Assistant);
        if will_recur && config.prompt_caching && model.prompt_caching {
            caching::mark(&mut request);
        }
        // Forcing replaces this where the choice is a limit.
        if !request.tools.is_empty() && (self.choice.is_some() || parameters.calls == Calls::One) {
            request.set("tool_choice", Json::of(ToolChoice::Auto(parameters.calls)));
        }
        let terms = (!promise.is_empty()).then(|| forcing::rewrite(&mut request, promise, model, config));
        if terms.as_ref().is_some_and(|terms| terms.loses_thinking()) {
            dropped.note("reasoning.replay");
        }
        let framing = Framing::of(parameters.is_streamed);
        if context.counts_tokens {
            token_count::NOT_COUNTED.into_iter().for_each(|field| request.remove(field));
        }
        let paths = config.upstream.platform.address(&mut request, &model_id, context.operation(framing), None);
        let writer = Box::new(Output::new(dialect, tools.originals));
        Ok(Prepared {
            body: Some(request.to_json(self.source_bytes).into_string()),
            model: Some(model.name.clone()),
            enforcement: terms.map(Enforcement::Checked),
            dropped: dropped.header(),
            reply: ReplyForm::Translated { writer, framing },
            paths,
        })
    }
}
