//! Content blocks.

use crate::json::{Encode, Member, Node, Out, Raw, Text, emit};
use std::borrow::Cow;

pub struct Block<'a> {
    pub body: Body<'a>,
    /// The JSON of a `cache_control` to put on it.
    pub cache: Option<&'a str>,
}

pub enum Body<'a> {
    /// As a Messages client sent it.
    Sent(Node<'a>),
    Text(Text<'a>),
    Image(Source<'a>),
    Document {
        source: Source<'a>,
        title: Option<Text<'a>>,
    },
    /// The JSON of adjacent thinking blocks, and a digest of all that preceded them when they were written.
    Thinking {
        blocks: String,
        prefix: u64,
    },
    Call {
        id: Text<'a>,
        name: Text<'a>,
        input: Cow<'a, str>,
    },
    Result {
        id: Text<'a>,
        content: Vec<Block<'a>>,
        is_error: bool,
    },
}

pub enum Source<'a> {
    Base64 { media_type: &'static str, data: Text<'a> },
    Plain(Text<'a>),
    Url(Text<'a>),
}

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
        Self { body, cache: None }
    }
}

impl<'a> Block<'a> {
    pub fn text(plain: impl Into<Cow<'a, str>>) -> Self {
        Body::Text(Text::plain(plain)).into()
    }

    pub fn is_cacheable(&self) -> bool {
        match &self.body {
            Body::Thinking { .. } => false,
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

impl Encode for Block<'_> {
    fn encode(&self, out: &mut impl Out) {
        self.body.encode_marked(self.cache, out);
    }
}

impl Body<'_> {
    pub fn encode_marked(&self, cache: Option<&str>, out: &mut impl Out) {
        match self {
            Self::Sent(block) => {
                let Some(cache) = cache else { return block.encode(out) };
                out.put("{");
                block.emit_except(&["cache_control"], out);
                return emit!(out, r#""cache_control":"# {Raw(cache)} "}");
            }
            Self::Thinking { blocks, .. } => return out.put(blocks),
            Self::Text(text) => emit!(out, r#"{"type":"text","text":"# {text}),
            Self::Image(source) => emit!(out, r#"{"type":"image","source":"# {source}),
            Self::Document { source, title } => {
                emit!(out, r#"{"type":"document","source":"# {source} {Member("title", title.as_ref())});
            }
            Self::Call { id, name, input } => {
                emit!(out, r#"{"type":"tool_use","id":"# {id} r#","name":"# {name} r#","input":"# {Raw(input)});
            }
            Self::Result { id, content, is_error } => {
                emit!(out, r#"{"type":"tool_result","tool_use_id":"# {id} {Member("is_error", is_error.then_some(true))});
                match content.as_slice() {
                    [] => {}
                    [Block { body: Self::Text(text), .. }] => emit!(out, r#","content":"# {text}),
                    _ => emit!(out, r#","content":"# {content}),
                }
            }
        }
        emit!(out, {Member("cache_control", cache.map(Raw))} "}");
    }
}

impl Encode for Source<'_> {
    fn encode(&self, out: &mut impl Out) {
        match self {
            Self::Base64 { media_type, data } => {
                emit!(out, r#"{"type":"base64","media_type":"# {media_type} r#","data":"# {data} "}");
            }
            Self::Plain(text) => emit!(out, r#"{"type":"text","media_type":"text/plain","data":"# {text} "}"),
            Self::Url(url) => emit!(out, r#"{"type":"url","url":"# {url} "}"),
        }
    }
}
