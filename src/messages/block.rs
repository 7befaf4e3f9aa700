//! Content blocks.

use crate::json::{self, Array, Encode, Json, Node, Object, Text};
use std::borrow::Cow;

/// One content block of a request.
#[derive(Clone)]
pub struct Block<'a> {
    pub body: Body<'a>,
    /// A `cache_control` to put on it.
    pub cache: Option<Json<'a>>,
    /// An OpenAI client would like it cached up to here, if there is a mark to spare.
    pub is_breakpoint: bool,
}

/// What a block holds.
#[derive(Clone)]
pub enum Body<'a> {
    /// As a Messages client sent it.
    Sent(Node<'a>),
    /// As the upstream wrote it in an earlier reply.
    Written(Json<'a>),
    Text(Text<'a>),
    Image(Source<'a>),
    Document {
        source: Source<'a>,
        title: Option<Text<'a>>,
    },
    Sealed(Sealed),
    Call {
        id: Text<'a>,
        name: Text<'a>,
        input: Json<'a>,
    },
    Result {
        id: Text<'a>,
        content: Vec<Block<'a>>,
        is_error: bool,
    },
}

/// Adjacent blocks of an earlier reply that an OpenAI client has no form for: thinking, and searches.
#[derive(Clone)]
pub struct Sealed {
    /// An array of the blocks.
    pub blocks: Json<'static>,
    /// A digest of all that preceded them when they were written.
    pub prefix: u64,
    /// An array that lays out the text and calls between them and the turn's previous ones. Version 1 has none.
    pub lead: Option<Json<'static>>,
}

/// Where an image or a document comes from.
#[derive(Clone)]
pub enum Source<'a> {
    Base64 { media_type: &'static str, data: Text<'a> },
    Plain(Text<'a>),
    Url(Text<'a>),
}

/// The sorts of block that the filter treats differently.
#[derive(Clone, Copy, PartialEq)]
pub enum BlockKind {
    Text,
    Thinking,
    /// A call for the client to run.
    Call,
    /// A call that the upstream runs.
    ServerCall,
    Other,
}

impl BlockKind {
    pub fn of(block: Node) -> Self {
        match &*block.kind() {
            "text" => Self::Text,
            "thinking" | "redacted_thinking" => Self::Thinking,
            "tool_use" => Self::Call,
            kind if kind.ends_with("_tool_use") => Self::ServerCall,
            _ => Self::Other,
        }
    }
}

impl<'a> From<Body<'a>> for Block<'a> {
    fn from(body: Body<'a>) -> Self {
        Self { body, cache: None, is_breakpoint: false }
    }
}

impl<'a> Block<'a> {
    pub fn text(plain: impl Into<Cow<'a, str>>) -> Self {
        Body::Text(Text::plain(plain)).into()
    }

    pub fn is_sealed(&self) -> bool {
        matches!(self.body, Body::Sealed(_))
    }

    pub fn is_call(&self) -> bool {
        matches!(self.body, Body::Call { .. })
    }

    pub fn is_cacheable(&self) -> bool {
        match &self.body {
            Body::Sealed(_) => false,
            Body::Sent(block) => match &*block.kind() {
                "thinking" | "redacted_thinking" | "tool_addition" | "tool_removal" => false,
                "text" => block.text_at("text").is_some_and(|text| !text.is_blank()),
                _ => block.is_object(),
            },
            _ => true,
        }
    }

    pub fn is_marked(&self) -> bool {
        self.cache.is_some() || matches!(self.body, Body::Sent(block) if block.get("cache_control").is_some())
    }
}

/// Adds the blocks to a `content` array.
pub(super) fn write_blocks(blocks: &[Block], content: &mut Array) {
    for block in blocks {
        match (&block.body, &block.cache) {
            (Body::Sealed(sealed), _) => content.merge(&sealed.blocks),
            (Body::Sent(sent), None) => content.item(sent),
            (body, cache) => content.object(|members| {
                body.write_members(members);
                members.optional("cache_control", cache.as_ref());
            }),
        }
    }
}

impl Body<'_> {
    /// Appends the block without its `cache_control`. These bytes feed the thinking digest, so they are a stored
    /// format.
    pub fn write_unmarked(&self, out: &mut String) {
        match self {
            Self::Sealed(sealed) => out.push_str(sealed.blocks.inside()),
            _ => json::object(out, |members| self.write_members(members)),
        }
    }

    /// Such as `"type":"tool_use","id":"a","name":"f","input":{}`.
    fn write_members(&self, block: &mut Object) {
        match self {
            Self::Sent(sent) => block.copy_except(*sent, &["cache_control"]),
            Self::Written(written) => block.merge(written),
            // It stands for several blocks, so the callers write it.
            Self::Sealed(_) => {}
            Self::Text(text) => {
                block.word("type", "text");
                block.field("text", text);
            }
            Self::Image(source) => {
                block.field("type", "image");
                block.field("source", source);
            }
            Self::Document { source, title } => {
                block.field("type", "document");
                block.field("source", source);
                block.optional("title", title.as_ref());
            }
            Self::Call { id, name, input } => {
                block.word("type", "tool_use");
                block.field("id", id);
                block.field("name", name);
                block.field("input", input);
            }
            Self::Result { id, content, is_error } => {
                block.word("type", "tool_result");
                block.field("tool_use_id", id);
                block.optional("is_error", is_error.then_some(true));
                match content.as_slice() {
                    [] => {}
                    [Block { body: Self::Text(text), .. }] => block.field("content", text),
                    _ => block.array("content", |items| write_blocks(content, items)),
                }
            }
        }
    }
}

impl Encode for Source<'_> {
    fn encode(&self, out: &mut String) {
        json::object(out, |source| match self {
            Self::Base64 { media_type, data } => {
                source.field("type", "base64");
                source.field("media_type", media_type);
                source.field("data", data);
            }
            Self::Plain(text) => {
                source.field("type", "text");
                source.field("media_type", "text/plain");
                source.field("data", text);
            }
            Self::Url(url) => {
                source.field("type", "url");
                source.field("url", url);
            }
        });
    }
}
