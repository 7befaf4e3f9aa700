//! A seal as the string that a client keeps.

use crate::{
    json::{Document, Json, Node, Text},
    messages::{Block, BlockKind, Body, Sealed},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

const VERSION_1: &str = "toolgate.v1.";
const VERSION_2: &str = "toolgate.v2.";

pub const SEARCH_CALL: &str = "server_tool_use";
pub const SEARCH_RESULT: &str = "web_search_tool_result";

/// Stands for the signature of thinking that had none. The upstreams that take such thinking check none.
pub const NO_SIGNATURE: &str = "unsigned";

pub fn seal(sealed: &Sealed) -> String {
    let json = Json::object(|json| {
        json.field("prefix", format!("{:016x}", sealed.prefix));
        json.field("lead", &sealed.lead);
        json.field("blocks", &sealed.blocks);
    });
    let mut text = VERSION_2.to_owned();
    URL_SAFE_NO_PAD.encode_string(json.as_str(), &mut text);
    text
}

/// `None` for what toolgate did not make.
pub fn unseal(sealed: &Text) -> Option<Sealed> {
    let sealed = sealed.decode();
    let (version, encoded) = sealed.split_at_checked(VERSION_2.len())?;
    [VERSION_1, VERSION_2].contains(&version).then_some(())?;
    let text = String::from_utf8(URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?;
    let document = Document::parse(&text).ok()?;
    let json = document.root();
    let prefix = u64::from_str_radix(json.text_at("prefix")?.as_escaped(), 16).ok()?;
    let lead = if version == VERSION_1 { None } else { Some(Json::from(json.get("lead")?).into_owned()) };
    let is_sealable = |block: &Node| BlockKind::of(*block) == BlockKind::Thinking || is_search(*block);
    let blocks: Vec<_> = json.get("blocks")?.items().ok()?.collect();
    (!blocks.is_empty() && blocks.iter().all(is_sealable)).then(|| Sealed { blocks: Json::of(blocks), prefix, lead })
}

/// Thinking of which the client has kept only the words.
pub fn unsigned(words: &Text) -> Sealed {
    Sealed { blocks: Json::of(vec![thinking_block(words, &Text::escaped(NO_SIGNATURE))]), prefix: 0, lead: None }
}

pub fn thinking_block(words: &Text, signature: &Text) -> Json<'static> {
    Json::object(|block| {
        block.field("type", "thinking");
        block.field("thinking", words);
        block.field("signature", signature);
    })
}

pub fn holds_search(block: &Block) -> bool {
    let Body::Sealed(sealed) = &block.body else { return false };
    Document::parse(sealed.blocks.as_str()).is_ok_and(|blocks| blocks.root().children().any(is_search))
}

fn is_search(block: Node) -> bool {
    [SEARCH_CALL, SEARCH_RESULT].contains(&&*block.kind())
}
