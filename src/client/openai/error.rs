//! Errors in OpenAI's shape, with the codes that its clients act on.

use crate::{failure::Failure, json::Json};

pub fn status(upstream: u16) -> u16 {
    if upstream == 529 { 503 } else { upstream }
}

/// `{"error":{"message":"…","type":"…","param":null,"code":"…"}}`
pub fn body(failure: &Failure) -> Json<'static> {
    let code = code(failure);
    let kind = match &*failure.kind {
        _ if code == Some("insufficient_quota") => "insufficient_quota",
        "api_error" | "overloaded_error" | "timeout_error" => "server_error",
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
    })
}

pub fn code(failure: &Failure) -> Option<&str> {
    let says = |words| failure.message.contains(words);
    Some(match &*failure.kind {
        _ if failure.code.as_deref() == Some("enforced_spend_limit_reached") => "insufficient_quota",
        "billing_error" => "insufficient_quota",
        "invalid_request_error" if says("credit balance is too low") => "insufficient_quota",
        "invalid_request_error" if says("prompt is too long") => "context_length_exceeded",
        "authentication_error" => "invalid_api_key",
        "not_found_error" if says("model") => "model_not_found",
        "rate_limit_error" => "rate_limit_exceeded",
        "overloaded_error" => "server_is_overloaded",
        "request_too_large" => "request_too_large",
        _ => return failure.code.as_deref(),
    })
}
