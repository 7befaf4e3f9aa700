//! A message's content. The dialects name their parts differently, and clients mix them, so both sets are read.

use super::media;
use crate::{
    dropped::Dropped,
    failure::Result,
    json::{Json, Node},
    messages::{Block, Body},
};

/// A system prompt or a tool's output, which holds no call and no result.
pub fn blocks<'a>(content: Option<Node<'a>>, dropped: &mut Dropped) -> Result<Vec<Block<'a>>> {
    let blocks = parts(content, dropped)?;
    let misplaced = blocks.iter().find_map(|block| if let Body::Sent(part) = block.body { Some(part) } else { None });
    misplaced.map_or(Ok(blocks), |part| Err(part.invalid("a call or a result cannot stand here.")))
}

/// Blank text is left out, as the upstream refuses it. Anthropic's calls and results are left as they were sent.
pub fn parts<'a>(content: Option<Node<'a>>, dropped: &mut Dropped) -> Result<Vec<Block<'a>>> {
    let Some(content) = content else { return Ok(Vec::new()) };
    if content.is_string() {
        return Ok(text(content)?.map(Block::from).into_iter().collect());
    }
    let parts = content.items().map_err(|_| content.expected("a string or an array of parts"))?;
    let mut blocks = Vec::new();
    for node in parts.filter(|part| !part.is_null()) {
        let cache = node.get("cache_control").map(Json::from);
        let is_breakpoint = node.get("prompt_cache_breakpoint").is_some();
        blocks.extend(part(node, dropped)?.map(|body| Block { body, cache, is_breakpoint }));
    }
    Ok(blocks)
}

fn text(text: Node<'_>) -> Result<Option<Body<'_>>> {
    Ok(Some(text.text()?).filter(|text| !text.is_blank()).map(Body::Text))
}

pub fn part<'a>(part: Node<'a>, dropped: &mut Dropped) -> Result<Option<Body<'a>>> {
    if part.is_string() {
        return text(part);
    }
    let kind = part.need("type")?;
    match &*kind.keyword()? {
        "text" | "input_text" | "output_text" => text_in(part, "text"),
        "refusal" => text_in(part, "refusal"),
        "tool_use" | "tool_result" => Ok(Some(Body::Sent(part))),
        "image" | "document" => media::sourced(part).map(Some),
        // What one agent sends another. Only OpenAI encrypts it, and then it begins like this.
        "encrypted_content" => match part.need("encrypted_content")? {
            ciphertext if ciphertext.raw().starts_with("\"gAAAA") => {
                dropped.note("input.encrypted_content");
                Ok(None)
            }
            plain => text(plain),
        },
        "image_url" | "input_image" | "computer_screenshot" => {
            if part.get("image_url").is_none() {
                media::refuse_stored(part)?;
            }
            let image = part.need("image_url")?;
            if image.get("detail").or(part.get("detail")).is_some_and(|detail| detail.raw() != r#""auto""#) {
                dropped.note("detail");
            }
            media::image(if image.is_object() { image.need("url")? } else { image }).map(Some)
        }
        "file" => media::file(part.need("file")?.object()?).map(Some),
        "input_file" => media::file(part).map(Some),
        // Other gateways' records of reasoning, which cannot be replayed.
        "thinking" | "redacted_thinking" | "reasoning" => {
            dropped.note("reasoning");
            Ok(None)
        }
        "input_audio" | "audio" => Err(kind.invalid("the upstream takes no audio.")),
        _ => Err(kind.unknown("text, image and file parts")),
    }
}

/// Null is empty text, but a part with no such key holds its text elsewhere, and must not pass for empty.
fn text_in<'a>(part: Node<'a>, key: &str) -> Result<Option<Body<'a>>> {
    if part.member(key).is_some_and(Node::is_null) { Ok(None) } else { text(part.need(key)?) }
}
