//! A completion's `usage` in Messages' terms.

use super::AS_SENT;
use crate::{
    json::{Document, Json, Node},
    messages::Usage,
};

/// OpenAI counts cached tokens inside the prompt's, and Anthropic beside them.
pub fn read(usage: Node, keeps_original: bool) -> Usage {
    let count =
        |path: &[&str]| path.iter().try_fold(usage, |node, key| node.get(key)).and_then(|it| it.integer(0).ok());
    let prompt = count(&["prompt_tokens"]).unwrap_or_default();
    let cached =
        count(&["prompt_tokens_details", "cached_tokens"]).or(count(&["prompt_cache_hit_tokens"])).unwrap_or_default();
    let written = count(&["prompt_tokens_details", "cache_write_tokens"]).unwrap_or_default();
    // Gemini and xAI count thinking in the total alone.
    let output =
        count(&["completion_tokens"]).max(count(&["total_tokens"]).and_then(|total| total.checked_sub(prompt)));
    let json = Json::object(|counts| {
        counts.field("input_tokens", prompt.saturating_sub(cached).saturating_sub(written));
        counts.field("cache_read_input_tokens", cached);
        counts.field("cache_creation_input_tokens", written);
        counts.field("output_tokens", output.unwrap_or_default());
        if let Some(thinking) = count(&["completion_tokens_details", "reasoning_tokens"]) {
            counts.object("output_tokens_details", |details| details.field("thinking_tokens", thinking));
        }
        counts.optional(AS_SENT, keeps_original.then_some(usage));
    });
    let mut read = Usage::default();
    Document::parse(json.as_str()).into_iter().for_each(|counts| read.update(counts.root()));
    read
}
