//! A Messages client's request for a Chat upstream.

use super::{asked, reply};
use crate::{
    client::{Context, Prepared},
    dropped::Dropped,
    failure::Result,
    gate::Gate,
    json::Json,
    messages::{self, Framing},
    upstream::{Decoding, chat},
};

pub fn prepare(text: &str, context: &Context) -> Result<Prepared> {
    let config = context.config;
    let document = context.admit(messages::parse(text)?)?;
    let body = document.root().object()?;
    if asked::continues_thread(body) {
        return Err(asked::thread_not_found());
    }
    let named = body.need("model")?.name()?;
    let model_id = config.alias(&named).unwrap_or(&named);
    let (model, mut dropped) = (config.models.find(model_id), Dropped::default());
    let mut request = chat::translate(body, model, config, &mut dropped)?;
    request.set("model", Json::of(model_id));
    let asked = asked::read(body, asked::choice(body)?, context);
    if asked.choice.required {
        asked::check(body, &asked.choice)?;
    }
    // A forced reply opens with its call, unless the client turned thinking on.
    let wants_thinking = body.get("thinking").is_some_and(|thinking| thinking.kind() == "enabled");
    let shows_reasoning = !asked.choice.required || wants_thinking || model.needs_thinking;
    let setup = chat::force(&mut request, &asked, model, context.scope, config);
    Ok(Prepared {
        body: Some(request.to_json(text.len())),
        model: Some(model.name.clone()),
        gate: Gate::new(asked, setup, chat::ask_again),
        dropped: dropped.header(),
        decoding: Decoding::Chat(chat::Reading::Translated { shows_reasoning }),
        reply: reply::written(Framing::of(body.is_true("stream"))),
        ..Prepared::default()
    })
}
