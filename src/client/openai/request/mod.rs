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
    tools::{Toolbox, choice::Choice},
};
use crate::{
    client::{Prepared, ReplyForm},
    config::Config,
    failure::Result,
    forcing::{self, Demand},
    json::{Json, Node},
    messages::{self, Calls, Request, Role, ToolChoice},
    models::Model,
};
use conversation::Conversation;
use format::JsonFormat;
use parameters::Parameters;
use std::borrow::Cow;

/// An OpenAI request, read into the terms that both dialects share.
pub struct Draft<'a, 'c> {
    config: &'c Config,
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
    pub fn new(body: Node<'a>, config: &'c Config) -> Result<Self> {
        let named = body.need("model")?.name()?;
        let model_id = config.alias(&named).map_or(named, Cow::from).into_owned();
        let model = config.models.find(&model_id);
        Ok(Self {
            config,
            source_bytes: body.raw().len(),
            model,
            model_id,
            parameters: Parameters::default(),
            tools: Toolbox::new(),
            choice: None,
            format: None,
            conversation: Conversation::new(model.system_messages),
            dropped: Dropped::default(),
        })
    }

    /// `dialect` has the last word on the request, before it is marked for caching or forced, and makes the writer of
    /// the reply.
    pub fn translate<D: PartWriter + 'static>(
        self,
        dialect: impl FnOnce(&mut Request<'a>, &mut Dropped) -> D,
    ) -> Result<Prepared> {
        let Self { config, model, model_id, parameters, mut tools, format, mut dropped, .. } = self;
        let mut choice = Choice::read(self.choice, &tools)?;
        let offers_tools_unforced =
            !tools.tools.is_empty() && !matches!(choice, Choice::Limited { required: true, .. });

        let mut request = Request::default();
        request.cache = parameters.cache.clone();
        request.set("model", Json::of(model_id));
        let effort = parameters.apply(&mut request, model, config, &mut dropped);
        tools.allowance.earn(format.as_ref().map_or(0, JsonFormat::bytes));
        let enforced = format
            .as_ref()
            .filter(|_| model.structured_outputs)
            .and_then(|it| it.enforceable(&mut tools.allowance, &mut dropped));
        let answer_schema = match &format {
            Some(format) if enforced.is_none() => format.force(&mut tools, &mut choice),
            _ => None,
        };
        let effort = effort.map(|effort| ("effort", Json::of(effort.name())));
        let output_format = enforced.as_ref().map(|format| ("format", messages::output_format(&format.json)));
        let output: Vec<_> = effort.into_iter().chain(output_format).collect();
        if !output.is_empty() {
            request.set("output_config", Json::amended(None, &output));
        }
        let used = enforced.map(|format| format.complexity).unwrap_or_default();
        tools.settle_strict(model.structured_outputs.then_some(used), &mut dropped);
        request.tools = tools.tools;
        self.conversation.finish(&mut request);

        let dialect = dialect(&mut request, &mut dropped);
        // Writing the cache costs extra, so a prompt that will not come again is not marked.
        let will_recur = offers_tools_unforced || request.turns.iter().any(|turn| turn.role == Role::Assistant);
        if will_recur && config.prompt_caching && model.prompt_caching {
            caching::mark(&mut request);
        }
        let calls = parameters.calls;
        let mut enforcement = None;
        match choice {
            _ if request.tools.is_empty() => {}
            Choice::Auto if self.choice.is_none() && calls == Calls::Several => {}
            Choice::Auto => request.set("tool_choice", Json::of(ToolChoice::Auto(calls))),
            Choice::None => request.set("tool_choice", Json::of(ToolChoice::None)),
            Choice::Limited { allowed, required } => {
                let demand = Demand { allowed, required, calls, answer_schema };
                enforcement = Some(forcing::rewrite(&mut request, demand, model, config));
            }
        }
        let writer = Box::new(Output::new(dialect, tools.originals, format.is_some()));
        Ok(Prepared {
            body: Some(request.to_json(self.source_bytes).into_string()),
            model: Some(model.name.clone()),
            enforcement,
            dropped: dropped.header(),
            reply: ReplyForm::Translated { writer, is_streamed: parameters.is_streamed },
        })
    }
}
