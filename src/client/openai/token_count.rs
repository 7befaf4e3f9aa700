//! `POST /v1/responses/input_tokens`, which the upstream's `count_tokens` answers.

use super::responses;
use crate::{
    client::{Context, Prepared, ReplyForm},
    config::Config,
    failure::Result,
    json::{Json, Node},
};

/// The fields of a message that a count does not take.
pub const NOT_COUNTED: [&str; 7] =
    ["max_tokens", "stream", "temperature", "top_p", "top_k", "stop_sequences", "metadata"];

/// The request is translated like any other, so that the count is true.
pub fn prepare(body: Node, context: &Context) -> Result<Prepared> {
    let prepared = responses::prepare(body, &Context { counts_tokens: true, ..*context })?;
    Ok(Prepared { gate: None, reply: ReplyForm::Mapped(count), ..prepared })
}

fn count(body: Node, _: &Config) -> Option<Json<'static>> {
    let tokens = body.get("input_tokens")?.integer(0).ok()?;
    Some(Json::object(|count| {
        count.field("object", "response.input_tokens");
        count.field("input_tokens", tokens);
    }))
}
