//! An OpenAI request that is translated for a Chat upstream. It goes by way of Messages, without Anthropic's limits.

use super::{
    Draft,
    sealing::{Carrier, Sealing},
};
use crate::{
    client::{
        Prepared, ReplyForm,
        openai::{
            reply::{Output, PartWriter, Shaping},
            tools::choice,
        },
    },
    failure::{Failure, Result},
    gate::{Asked, Gate},
    json::Json,
    messages::{self, Calls, Framing, Request, ToolChoice},
    upstream::{Decoding, chat},
};

impl Draft<'_, '_> {
    pub(super) fn translate_to_chat(self, writer: impl PartWriter + 'static, carrier: Carrier) -> Result<Prepared> {
        let Self { context, model, model_id, parameters, tools, format, conversation, mut dropped, .. } = self;
        let config = context.config;
        if tools.has_search {
            return Err(Failure::invalid("tools", "the upstream speaks Chat Completions, which has no web_search."));
        }
        let choice = choice::read(self.choice, &tools, parameters.calls)?;
        let mut request = Request::default();
        let effort = parameters.apply_for_chat(&mut request, model, config, &mut dropped);
        let output = Json::object(|output| {
            output.optional("effort", effort.map(|effort| effort.name()));
            output.optional("format", format.as_ref().map(|format| format.as_sent()));
        });
        request.set("output_config", output);
        if self.choice.is_some() || choice.calls == Calls::One {
            request.set("tool_choice", Json::of(choice.as_tool_choice().unwrap_or(ToolChoice::Auto(choice.calls))));
        }
        let asked = Asked { tools: tools.checked(), choice, answer: format.map(|it| it.as_text()), ..Asked::default() };
        request.tools = tools.tools;
        let sealing = Sealing { carrier, is_thinking: false, has_sealed: conversation.has_sealed() };
        conversation.finish(&mut request);
        let recorder = Some(sealing.keep_all(&mut request, &mut dropped));

        let between = request.to_json(self.source_bytes);
        drop(request);
        let between = messages::parse(between.as_str())?;
        let mut request = chat::translate(between.root(), model, config, &mut dropped)?;
        request.set("model", Json::of(model_id));
        let setup = chat::force(&mut request, &asked, model, context.scope, config);
        let shaping = Shaping {
            originals: tools.originals,
            recorder,
            has_search: false,
            is_prewarming: parameters.caching.is_prewarming,
        };
        Ok(Prepared {
            body: Some(request.to_json(self.source_bytes)),
            gate: Gate::new(asked, setup, chat::ask_again).filter(|_| !shaping.is_prewarming),
            dropped: dropped.header(),
            decoding: Decoding::Chat(chat::Reading::Translated { shows_reasoning: true }),
            reply: ReplyForm::Written {
                writer: Box::new(Output::new(writer, shaping)),
                framing: Framing::of(parameters.is_streamed),
            },
            ..Prepared::default()
        })
    }
}
