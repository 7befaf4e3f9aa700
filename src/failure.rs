//! What went wrong, in the upstream's terms. Each dialect words it for its client.

use crate::json::Json;
use std::{borrow::Cow, fmt::Display};

/// A value, or the error that the client is to get.
pub type Result<T> = std::result::Result<T, Failure>;

/// How upstreams say that a prompt does not fit, in lower case. Few of them have a code for it.
const OVERFLOW_WORDS: [&str; 15] = [
    "prompt is too long",
    "prompt too long",
    "prompt exceeds max length",
    "input is too long",
    "range of input length",
    "exceeded model token limit",
    "maximum context length",
    "maximum prompt length",
    "maximum allowed input length",
    "maximum number of tokens allowed",
    "available context size",
    "context window",
    "context limit",
    "context length",
    "context_length_exceeded",
];

/// An error for the client.
#[derive(Clone, Debug)]
pub struct Failure {
    pub status: u16,
    /// An Anthropic error type.
    pub kind: Cow<'static, str>,
    pub message: String,
    /// The request field at fault.
    pub param: Option<String>,
    pub code: Option<String>,
    /// The member `toolgate`, for a reply that fell short.
    pub report: Option<Box<Json<'static>>>,
}

impl Failure {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        let kind = match status {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            409 => "conflict_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            408 | 504 => "timeout_error",
            503 | 529 => "overloaded_error",
            400..500 => "invalid_request_error",
            _ => "api_error",
        };
        Self { status, kind: kind.into(), message: message.into(), param: None, code: None, report: None }
    }

    /// The status that the upstream gives an error of this type, for one that came under status 200.
    pub fn status_of(kind: &str) -> u16 {
        match kind {
            "rate_limit_error" => 429,
            "overloaded_error" => 529,
            "invalid_request_error" => 400,
            _ => 502,
        }
    }

    /// Whether the upstream says that the prompt does not fit. toolgate's own errors quote the client and the model.
    pub fn is_overflow(&self) -> bool {
        let said = [&self.kind, " ", self.code.as_deref().unwrap_or_default(), " ", &self.message]
            .concat()
            .to_ascii_lowercase();
        let is_upstreams = self.param.is_none() && self.report.is_none() && self.status != 429;
        is_upstreams
            && (self.kind == "exceed_context_size_error" || OVERFLOW_WORDS.iter().any(|words| said.contains(words)))
    }

    pub fn invalid(param: impl Into<String>, problem: impl Display) -> Self {
        let param = param.into();
        Self { param: Some(param.clone()), ..Self::new(400, format!("{param}: {problem}")) }
    }

    pub fn bad_reply(problem: impl Display) -> Self {
        Self::new(502, format!("The upstream's reply cannot be used: {problem}"))
    }

    pub fn oversized_reply() -> Self {
        Self::bad_reply(format_args!("it is larger than {} bytes.", crate::limits::REPLY_BYTES))
    }

    pub fn out_of_memory() -> Self {
        Self::new(503, "toolgate is holding too many large requests or replies. Try again shortly.")
    }
}

/// Enough of a client's or upstream's text to recognise it in a message.
pub fn excerpt(text: &str) -> &str {
    text.char_indices().nth(200).and_then(|(end, _)| text.get(..end)).unwrap_or(text)
}
