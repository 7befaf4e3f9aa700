//! OpenAI's endpoints that have no counterpart in Messages, such as embeddings.

use crate::{
    client::{Context, Prepared, ReplyForm},
    config::Protocol,
    failure::{Failure, Result},
    json::{self, Document, Json, Node},
};

/// The body is read only where its model decides the upstream.
pub fn prepare(body: Node, context: &Context) -> Result<Prepared> {
    let reply = if context.config.upstream.api == Protocol::Chat { ReplyForm::Unread } else { ReplyForm::Unserved };
    let renamed = || {
        Json::object(|renamed| {
            renamed.copy_except(body, &["model"]);
            renamed.field("model", context.target.id);
        })
    };
    Ok(Prepared { body: context.target.is_renamed.then(|| renamed().into_string()), reply, ..Prepared::default() })
}

/// What a 404 with this body means. `None` if it is the own error of a server that has the endpoint.
pub fn explain(body: &[u8]) -> Option<Failure> {
    const EXPLANATION: &str = "The upstream speaks Anthropic's Messages API, which has no embeddings, legacy completions \
        or response compaction. Use /v1/chat/completions or /v1/responses, or have Envoy route this path to a server that has it.";
    let is_openais = |body: Document| {
        body.root().get("type").is_none() && body.root().get("error").is_some_and(|it| it.member("param").is_some())
    };
    if json::utf8(body).and_then(Document::parse).is_ok_and(is_openais) {
        return None;
    }
    Some(Failure { code: Some("unsupported_endpoint".into()), ..Failure::new(404, EXPLANATION) })
}
