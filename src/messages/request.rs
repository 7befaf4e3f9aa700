//! A Messages request: a client's own with edits, or one that a dialect built. What is not edited is copied as sent.

use super::{Block, BlockKind, Body};
use crate::{
    failure::Result,
    json::{Encode, Member, Node, Out, Raw, Text, emit, json},
};
use std::borrow::Cow;

#[derive(Default)]
pub struct Request<'a> {
    source: Option<Node<'a>>,
    /// Fields set to new JSON, or removed.
    edits: Vec<(&'static str, Option<String>)>,
    /// The JSON of the top-level `cache_control`.
    pub cache: Option<&'a str>,
    /// Tools that a dialect declared. A Messages client's are left in `source`.
    pub tools: Vec<Tool<'a>>,
    pub system: Option<Content<'a>>,
    pub turns: Vec<Turn<'a>>,
}

pub struct Tool<'a> {
    pub name: Text<'a>,
    pub description: Option<Text<'a>>,
    pub schema: Cow<'a, str>,
    pub strict: bool,
    pub cache: Option<&'a str>,
}

pub struct Turn<'a> {
    pub role: Role,
    pub content: Content<'a>,
    /// A Messages client's message, if it has other members.
    source: Option<Node<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    User,
    Assistant,
    System,
}

pub enum Content<'a> {
    /// A string or an array, as a Messages client sent it.
    Sent(Node<'a>),
    Blocks(Vec<Block<'a>>),
}

impl<'a> Request<'a> {
    pub fn read(body: Node<'a>) -> Result<Self> {
        Ok(Self {
            source: Some(body),
            cache: body.get("cache_control").map(Node::raw),
            system: body.get("system").map(Content::read).transpose()?,
            turns: body.need("messages")?.items()?.map(Turn::read).collect::<Result<_>>()?,
            ..Self::default()
        })
    }

    /// A field as a Messages client sent it.
    pub fn sent(&self, field: &str) -> Option<Node<'a>> {
        self.source?.get(field)
    }

    pub fn set(&mut self, field: &'static str, json: String) {
        self.edit(field, Some(json));
    }

    pub fn remove(&mut self, field: &'static str) {
        self.edit(field, None);
    }

    pub fn holds_thinking(&self) -> bool {
        self.turns.iter().filter(|turn| turn.role == Role::Assistant).any(|turn| match &turn.content {
            Content::Sent(content) => content.children().any(|block| BlockKind::of(block) == BlockKind::Thinking),
            Content::Blocks(blocks) => blocks.iter().any(|block| matches!(block.body, Body::Thinking { .. })),
        })
    }

    fn edit(&mut self, field: &'static str, json: Option<String>) {
        self.edits.retain(|(name, _)| *name != field);
        self.edits.push((field, json));
    }
}

impl<'a> Turn<'a> {
    pub fn new(role: Role, blocks: Vec<Block<'a>>) -> Self {
        Self { role, content: Content::Blocks(blocks), source: None }
    }

    /// The blocks of a Messages client's turn that has not been edited.
    pub fn sent_blocks(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let content = if let Content::Sent(content) = self.content { Some(content) } else { None };
        content.into_iter().flat_map(Node::children)
    }

    /// The upstream takes no cache mark on a system message that it will clear.
    pub fn is_temporary(&self) -> bool {
        self.source.is_some_and(|message| message.get("clear_at").is_some())
    }

    fn read(message: Node<'a>) -> Result<Self> {
        let roles = [("user", Role::User), ("assistant", Role::Assistant), ("system", Role::System)];
        let role = message.need("role")?.choice(&roles)?;
        let content = match message.get("content") {
            // A system message may only change a setting.
            None if role == Role::System => Content::Blocks(Vec::new()),
            _ => Content::read(message.need("content")?)?,
        };
        Ok(Self { role, content, source: message.except(&["role", "content"]).next().map(|_| message) })
    }
}

impl<'a> Content<'a> {
    /// Changes the content through its blocks. If there are none even then, it stays as sent.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Vec<Block<'a>>) -> T) -> T {
        let mut blocks = match self {
            Self::Blocks(blocks) => return change(blocks),
            Self::Sent(content) => match content.as_text() {
                Some(text) if text.is_blank() => Vec::new(),
                Some(text) => vec![Body::Text(text).into()],
                None => content.children().map(|block| Body::Sent(block).into()).collect(),
            },
        };
        let outcome = change(&mut blocks);
        if !blocks.is_empty() {
            *self = Self::Blocks(blocks);
        }
        outcome
    }

    /// Puts a cache mark on the last block that can take one, unless it has its own. False if there is no such block.
    pub fn mark_end(&mut self, cache: &'a str) -> bool {
        self.edit(|blocks| {
            let last = blocks.iter_mut().rfind(|block| block.is_cacheable());
            let is_found = last.is_some();
            if let Some(block) = last.filter(|block| !block.is_marked()) {
                block.cache = Some(cache);
            }
            is_found
        })
    }

    fn read(content: Node<'a>) -> Result<Self> {
        let is_valid = content.is_string() || content.is_array();
        if is_valid { Ok(Self::Sent(content)) } else { Err(content.expected("a string or an array")) }
    }
}

/// The JSON of a `tool_choice`.
pub fn tool_choice(kind: &str, name: Option<&str>, single_call: bool) -> String {
    let single_call = Member("disable_parallel_tool_use", single_call.then_some(true));
    json!(r#"{"type":"# {kind} {Member("name", name)} {single_call} "}")
}

/// The JSON of an `output_config.format`.
pub fn output_format(schema: &str) -> String {
    json!(r#"{"type":"json_schema","schema":"# {Raw(schema)} "}")
}

impl Encode for Request<'_> {
    fn encode(&self, out: &mut impl Out) {
        out.put("{");
        if let Some(source) = self.source {
            let edited = self.edits.iter().map(|(name, _)| *name);
            source.emit_except(&edited.chain(["cache_control", "system", "messages"]).collect::<Vec<_>>(), out);
        }
        for (name, json) in &self.edits {
            if let Some(json) = json {
                emit!(out, "\"" {Raw(name)} "\":" {Raw(json)} ",");
            }
        }
        if !self.tools.is_empty() {
            emit!(out, r#""tools":"# {self.tools} ",");
        }
        if let Some(system) = &self.system {
            emit!(out, r#""system":"# {system} ",");
        }
        emit!(out, r#""messages":"# {self.turns} {Member("cache_control", self.cache.map(Raw))} "}");
    }
}

impl Encode for Tool<'_> {
    fn encode(&self, out: &mut impl Out) {
        self.encode_marked(self.cache, out);
    }
}

impl Tool<'_> {
    pub fn encode_marked(&self, cache: Option<&str>, out: &mut impl Out) {
        emit!(out, r#"{"name":"# {self.name} {Member("description", self.description.as_ref())}
            r#","input_schema":"# {Raw(&self.schema)} {Member("strict", self.strict.then_some(true))}
            {Member("cache_control", cache.map(Raw))} "}");
    }
}

impl Encode for Turn<'_> {
    fn encode(&self, out: &mut impl Out) {
        out.put("{");
        if let Some(message) = self.source {
            message.emit_except(&["role", "content"], out);
        }
        let has_content = !matches!(&self.content, Content::Blocks(blocks) if blocks.is_empty());
        emit!(out, r#""role":""# {Raw(self.role.name())} "\"" {Member("content", has_content.then_some(&self.content))} "}");
    }
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::System => "system",
        }
    }
}

impl Encode for Content<'_> {
    fn encode(&self, out: &mut impl Out) {
        match self {
            Self::Sent(content) => content.encode(out),
            Self::Blocks(blocks) => blocks.encode(out),
        }
    }
}
