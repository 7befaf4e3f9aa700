//! A Messages client's request for a Chat upstream.

use super::{asked, reply};
use crate::{
    client::{Context, Prepared, Target},
    dropped::Dropped,
    failure::Result,
    gate::Gate,
    json::{Json, Node},
    messages::Framing,
    upstream::{Decoding, chat},
};

pub fn prepare(body: Node, context: &Context) -> Result<Prepared> {
    let (config, Target { id: model_id, model, .. }) = (context.config, context.target);
    if asked::continues_thread(body) {
        return Err(asked::thread_not_found());
    }
    body.need("model")?.name()?;
    let mut dropped = Dropped::default();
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
        body: Some(request.to_json(body.raw().len())),
        gate: Gate::new(asked, setup, chat::ask_again),
        dropped: dropped.header(),
        decoding: Decoding::Chat(chat::Reading::Translated { shows_reasoning }),
        reply: reply::written(Framing::of(body.is_true("stream"))),
        ..Prepared::default()
    })
}
