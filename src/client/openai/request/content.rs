//! A message's content. The dialects name their parts differently, and clients mix them, so both sets are read.

use super::media;
use crate::{
    client::openai::dropped::Dropped,
    failure::Result,
    json::{Json, Node},
    messages::{Block, Body},
};

/// Blank text is left out, as the upstream refuses it.
pub fn blocks<'a>(content: Option<Node<'a>>, dropped: &mut Dropped) -> Result<Vec<Block<'a>>> {
    let Some(content) = content else { return Ok(Vec::new()) };
    if content.is_string() {
        return Ok(text(content)?.map(Block::from).into_iter().collect());
    }
    let parts = content.items().map_err(|_| content.expected("a string or an array of parts"))?;
    let mut blocks = Vec::new();
    for node in parts.filter(|part| !part.is_null()) {
        let cache = node.get("cache_control").map(Json::from);
        blocks.extend(part(node, dropped)?.map(|body| Block { body, cache }));
    }
    Ok(blocks)
}

pub fn text(text: Node<'_>) -> Result<Option<Body<'_>>> {
    Ok(Some(text.text()?).filter(|text| !text.is_blank()).map(Body::Text))
}

/// The upstream takes only text from the assistant.
pub fn assistant_blocks<'a>(content: Option<Node<'a>>, dropped: &mut Dropped) -> Result<Vec<Block<'a>>> {
    let blocks = blocks(content, dropped)?;
    match content.filter(|_| blocks.iter().any(|block| !matches!(block.body, Body::Text(_)))) {
        Some(content) => Err(content.invalid("an assistant message can hold only text.")),
        None => Ok(blocks),
    }
}

fn part<'a>(part: Node<'a>, dropped: &mut Dropped) -> Result<Option<Body<'a>>> {
    if part.is_string() {
        return text(part);
    }
    let kind = part.need("type")?;
    match &*kind.keyword()? {
        "text" | "input_text" | "output_text" => text_in(part, "text"),
        "refusal" => text_in(part, "refusal"),
        "image_url" | "input_image" => {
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
