//! Errors in OpenAI's shape, with the codes that its clients act on.

use crate::{
    failure::Failure,
    json::{self, Document, Json},
};

/// How upstreams say that money or a spending cap has run out, in lower case. Waiting a moment will not help then.
const QUOTA_WORDS: [&str; 7] = [
    "credit balance is too low",
    "api usage limits",
    "spend limit",
    "spending limit",
    "insufficient balance",
    "insufficient credits",
    "exceeded your current quota",
];

/// The status under which OpenAI's clients know one of the upstream's.
pub fn status(upstream: u16) -> u16 {
    if upstream == 529 { 503 } else { upstream }
}

/// `{"error":{"message":"…","type":"…","param":null,"code":"…"}}`
pub fn body(failure: &Failure) -> Json<'static> {
    let code = code(failure);
    let kind = match &*failure.kind {
        _ if code == Some("insufficient_quota") => "insufficient_quota",
        "api_error" | "overloaded_error" | "timeout_error" => "server_error",
        _ if code == Some("context_length_exceeded") && failure.status == 400 => "invalid_request_error",
        "not_found_error" | "request_too_large" => "invalid_request_error",
        kind => kind,
    };
    Json::object(|body| {
        body.object("error", |error| {
            error.field("message", &failure.message);
            error.field("type", kind);
            error.field("param", &failure.param);
            error.field("code", code);
        });
        body.optional("toolgate", failure.report.as_deref());
    })
}

/// Whether an error's body has OpenAI's shape already.
pub fn is_own(body: &[u8]) -> bool {
    let document = json::utf8(body).and_then(Document::parse);
    document.is_ok_and(|body| body.root().get("error").is_some_and(|error| error.text_at("message").is_some()))
}

/// The `error.code` of a failed response. Codex retries `server_error` and `rate_limit_exceeded`, and not
/// `invalid_prompt`. The SDK's types lack the first two here, but Codex compacts on one and stops on the other.
pub fn response_code(failure: &Failure) -> &str {
    match code(failure) {
        Some(code @ ("context_length_exceeded" | "insufficient_quota" | "rate_limit_exceeded")) => code,
        _ if failure.kind == "invalid_request_error" || failure.kind == "request_too_large" => "invalid_prompt",
        _ => "server_error",
    }
}

/// What the log calls a failure, whatever its client's API: its code, or else its type.
pub fn name(failure: &Failure) -> &str {
    code(failure).unwrap_or(&failure.kind)
}

fn code(failure: &Failure) -> Option<&str> {
    // A broken promise quotes the model, whose words must not be taken for the upstream's.
    if failure.status == 422 && failure.code.is_some() {
        return failure.code.as_deref();
    }
    // Nor must the client's, which toolgate's own refusals quote.
    let message = if failure.param.is_none() { failure.message.to_ascii_lowercase() } else { String::new() };
    let says = |wordings: &[&str]| wordings.iter().any(|words| message.contains(words));
    Some(match &*failure.kind {
        _ if failure.code.as_ref().is_some_and(|code| code.ends_with("spend_limit_reached")) => "insufficient_quota",
        "billing_error" | "exceeded_current_quota_error" => "insufficient_quota",
        _ if failure.status == 402 || says(&QUOTA_WORDS) => "insufficient_quota",
        "rate_limit_error" | "rate_limit_reached_error" => "rate_limit_exceeded",
        _ if failure.status == 429 => "rate_limit_exceeded",
        _ if failure.is_overflow() => "context_length_exceeded",
        "authentication_error" => "invalid_api_key",
        "not_found_error" if says(&["model"]) => "model_not_found",
        "overloaded_error" => "server_is_overloaded",
        "request_too_large" => "request_too_large",
        _ => return failure.code.as_deref(),
    })
}
