//! Which of the upstream's errors a re-ask may cure.

use crate::failure::Failure;

/// How upstreams speak of a schema that they cannot enforce, or of the members that ask for one, in lower case.
const SCHEMA_WORDS: [&str; 14] = [
    "schema",
    "strict",
    "grammar",
    "output_config",
    "output_format",
    "output format",
    "response_format",
    "json mode",
    "response mime type",
    "structured",
    "tools.",
    "tools[",
    "regex",
    "too complex",
];

/// How Ollama, llama.cpp, Groq and Gemini say that they could not parse the model's call, in lower case.
const UNPARSED_WORDS: [&str; 7] = [
    "malformed_function_call",
    "error parsing tool call",
    "failed to parse tool call",
    "failed to parse input at pos",
    "tool_use_failed",
    "failed to call a function",
    "tool call validation failed",
];

/// Whether a request without `strict` and its output format may fare better.
pub fn refuses_schema(failure: &Failure) -> bool {
    failure.status == 400 && !failure.message.starts_with("messages.") && says(failure, &SCHEMA_WORDS)
}

/// Whether the error is the model's slip, and no fault of the request or the server.
pub fn reports_unparsed_call(failure: &Failure) -> bool {
    says(failure, &UNPARSED_WORDS)
}

fn says(failure: &Failure, wordings: &[&str]) -> bool {
    let said = [failure.code.as_deref().unwrap_or_default(), " ", &failure.message].concat().to_ascii_lowercase();
    wordings.iter().any(|words| said.contains(words))
}
