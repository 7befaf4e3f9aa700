//! Errors in Anthropic's shape.

use crate::{
    failure::{Failure, excerpt},
    json::{self, Document, Json, Node, Text},
};

/// The types of error that Anthropic's clients know.
const KINDS: [&str; 11] = [
    "invalid_request_error",
    "authentication_error",
    "billing_error",
    "permission_error",
    "not_found_error",
    "conflict_error",
    "request_too_large",
    "rate_limit_error",
    "timeout_error",
    "overloaded_error",
    "api_error",
];

/// `{"type":"error","error":{"type":"…","message":"…"}}`
pub fn body(failure: &Failure) -> Json<'static> {
    // Claude Code compacts its history on these words alone.
    const OVERFLOW: &str = "prompt is too long";
    let is_reworded = failure.is_overflow() && !failure.message.contains(OVERFLOW);
    let message = if is_reworded { format!("{OVERFLOW}: {}", failure.message) } else { failure.message.clone() };
    let kind =
        if KINDS.contains(&&*failure.kind) { failure.kind.clone() } else { Failure::new(failure.status, "").kind };
    Json::object(|body| {
        body.field("type", "error");
        body.object("error", |error| {
            error.field("type", &*kind);
            error.field("message", message);
            if let Some(code) = &failure.code {
                error.object("details", |details| details.field("error_code", code));
            }
        });
        body.optional("toolgate", failure.report.as_deref());
    })
}

/// Whether an error's body has Anthropic's shape already.
pub fn is_own(body: &[u8]) -> bool {
    let is_own =
        |body: Node| body.kind() == "error" && body.get("error").is_some_and(|error| error.get("type").is_some());
    json::utf8(body).and_then(Document::parse).is_ok_and(|document| is_own(document.root()))
}

/// The failure that a reply of this status stands for, whoever sent it and whatever its body holds.
pub fn from_reply(status: u16, body: &[u8]) -> Failure {
    let text = json::utf8(body).unwrap_or_default().trim();
    if let Some(failure) = Document::parse(text).ok().and_then(|document| read(status, document.root())) {
        return failure;
    }
    let separator = if text.is_empty() { "" } else { ": " };
    Failure::new(status, format!("The request failed with HTTP status {status}{separator}{}", excerpt(text)))
}

/// Reads an error in the shape of Anthropic, OpenAI, AWS, Azure or Google, whose streaming paths put it in an array.
pub fn read(status: u16, body: Node) -> Option<Failure> {
    let body = body.one_or_many().next()?;
    let error = body.get("error").unwrap_or(body);
    let decode = |text: Text| text.decode().into_owned();
    // Mistral and FastAPI give a list of faults, not a sentence.
    let message = ["message", "Message", "detail"].into_iter().find_map(|key| error.get(key));
    let message = message.map(|message| message.as_text().unwrap_or_else(|| Text::plain(message.raw())));
    let mut failure = Failure::new(status, message.or(error.as_text()).map(decode)?);
    if let Some(kind) = error.text_at("type").map(decode) {
        failure.kind = kind.into();
    }
    let own_code = error.get("details").and_then(|details| details.text_at("error_code"));
    failure.code = own_code.or(error.text_at("code")).map(decode);
    Some(failure)
}
