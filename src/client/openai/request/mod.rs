//! What a dialect has read of a request, and how it becomes a Messages request.

mod caching;
pub mod content;
pub mod conversation;
pub mod format;
mod media;
pub mod message;
pub mod parameters;
pub mod reasoning;
pub mod sealing;
mod to_chat;

use super::{
    reply::{Output, PartWriter, Shaping},
    token_count,
    tools::{Toolbox, choice, offer::Offer},
};
use crate::{
    client::{Context, Prepared, ReplyForm, Target},
    config::Protocol,
    dropped::Dropped,
    failure::Result,
    gate::{Asked, Gate, Setup},
    json::{Json, Node},
    messages::{self, Body, Calls, Content, Framing, Request, Role, ToolChoice},
    models::{Effort, Model},
    schema::Reduced,
    upstream::{self, Decoding},
};
use caching::Outlook;
use conversation::Conversation;
use format::JsonFormat;
use parameters::Parameters;
use sealing::{Carrier, Sealing};

/// An OpenAI request, read into the terms that both dialects share.
pub struct Draft<'a, 'c> {
    context: &'c Context<'c>,
    source_bytes: usize,
    model: &'c Model,
    /// The model's id upstream.
    pub model_id: &'c str,
    pub parameters: Parameters<'a>,
    pub tools: Toolbox<'a>,
    pub choice: Option<Node<'a>>,
    pub format: Option<JsonFormat<'a>>,
    pub conversation: Conversation<'a>,
    pub dropped: Dropped,
}

impl<'a, 'c> Draft<'a, 'c> {
    pub fn new(body: Node<'a>, context: &'c Context<'c>) -> Result<Self> {
        body.need("model")?.name()?;
        let Target { id: model_id, model, .. } = context.target;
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

    /// The tools must be declared before the history is read, as its calls go by their names upstream.
    pub fn declare(&mut self, offer: Offer<'a>) -> Result<()> {
        offer.declare(&mut self.tools, self.parameters.most_searches, &mut self.dropped)?;
        if self.parameters.most_searches.is_some() && !self.tools.has_search {
            self.dropped.note("max_tool_calls");
        }
        Ok(())
    }

    pub fn translate(self, writer: impl PartWriter + 'static, carrier: Carrier) -> Result<Prepared> {
        if self.context.config.upstream.api == Protocol::Chat {
            return self.translate_to_chat(writer, carrier);
        }
        let Self { context, model, model_id, mut parameters, mut tools, format, conversation, mut dropped, .. } = self;
        let config = context.config;
        let choice = choice::read(self.choice, &tools, parameters.calls)?;
        let (is_forced, calls, has_search) = (choice.required, choice.calls, tools.has_search);
        let offers_tools_unforced = !tools.tools.is_empty() && !is_forced;

        let mut request = Request::default();
        request.cache = parameters.cache.take();
        request.set("model", Json::of(model_id));
        let fitted = parameters.apply(&mut request, model, config, &mut dropped);
        let (answer, enforced) =
            format.as_ref().map(|format| format.arrange(model, &mut tools, &choice, context.scope)).unzip();
        let enforced = enforced.flatten();
        let is_unshaped =
            enforced.is_none() && !is_forced && answer.as_ref().is_some_and(|answer| answer.tool.is_none());
        set_output(&mut request, fitted.effort, enforced.as_ref());
        tools.settle_strict(model, enforced.map(|format| format.complexity).unwrap_or_default());
        let asked = Asked { tools: tools.checked(), choice, answer, resumes_pauses: has_search, ..Asked::default() };
        request.tools = tools.tools;
        let sealing = Sealing { carrier, is_thinking: fitted.is_thinking, has_sealed: conversation.has_sealed() };
        conversation.finish(&mut request);
        if let Some(format) = format.as_ref().filter(|_| has_search || is_unshaped) {
            let system = request.system.get_or_insert(Content::Blocks(Vec::new()));
            system.edit(|blocks| blocks.push(Body::Text(format.prompt()).into()));
        }

        let recorder = sealing.apply(&mut request, &asked, model, &mut dropped);
        if config.prompt_caching && model.prompt_caching {
            let continues = offers_tools_unforced || request.turns.iter().any(|turn| turn.role == Role::Assistant);
            parameters.caching.mark(&mut request, if continues { Outlook::Continues } else { Outlook::OneOff });
        }
        // The gate replaces this where the choice is a limit.
        if !request.tools.is_empty() && (self.choice.is_some() || calls == Calls::One) {
            request.set("tool_choice", Json::of(ToolChoice::Auto(calls)));
        }
        let is_prewarming = parameters.caching.is_prewarming;
        let is_checked = (context.scope.covers(&asked) || asked.has_promise() || has_search) && !is_prewarming;
        let setup = is_checked.then(|| upstream::messages::force(&mut request, &asked, model, context.scope, config));
        if setup.as_ref().is_some_and(Setup::loses_thinking) {
            dropped.note("reasoning.replay");
        }
        let mut stops = parameters.blank_stops;
        // A cut would break a JSON answer, or a forced call that comes as text.
        if (format.is_some() || is_forced) && !std::mem::take(&mut stops).is_empty() {
            dropped.note("stop");
        }
        let framing = Framing::of(parameters.is_streamed);
        if context.counts_tokens {
            token_count::NOT_COUNTED.into_iter().for_each(|field| request.remove(field));
        }
        let paths = config.upstream.platform.address(&mut request, model_id, context.operation(framing), None);
        let shaping = Shaping { originals: tools.originals, recorder, has_search, is_prewarming };
        Ok(Prepared {
            body: Some(request.to_json(self.source_bytes).into_string()),
            gate: setup.and_then(|setup| Gate::new(asked, setup, upstream::messages::ask_again)),
            stops,
            dropped: dropped.header(),
            reply: ReplyForm::Written { writer: Box::new(Output::new(writer, shaping)), framing },
            decoding: Decoding::Messages,
            paths,
        })
    }
}

fn set_output(request: &mut Request, effort: Option<Effort>, format: Option<&Reduced>) {
    if effort.is_some() || format.is_some() {
        let output = Json::object(|output| {
            output.optional("effort", effort.map(Effort::name));
            output.optional("format", format.map(|format| messages::output_format(&format.json)));
        });
        request.set("output_config", output);
    }
}
