//! A Messages request: a client's own with edits, or one that a dialect built. What is not edited is copied as sent.

use super::{Block, BlockKind, Body, block::write_blocks};
use crate::{
    failure::Result,
    json::{self, Document, Encode, Json, Node, Object, Text},
};

/// The body of a request to the upstream.
#[derive(Default)]
pub struct Request<'a> {
    source: Option<Node<'a>>,
    /// Fields set to new JSON, or removed.
    edits: Vec<(&'static str, Option<Json<'a>>)>,
    /// The conversation has not been read, and is copied from `source`.
    is_passing: bool,
    /// The top-level `cache_control`.
    pub cache: Option<Json<'a>>,
    /// Tools that a dialect declared. A Messages client's are left in `source`.
    pub tools: Vec<Tool<'a>>,
    pub system: Option<Content<'a>>,
    pub turns: Vec<Turn<'a>>,
}

/// A tool that an OpenAI client declared.
pub struct Tool<'a> {
    pub name: Text<'a>,
    pub description: Option<Text<'a>>,
    pub definition: Definition<'a>,
    pub strict: bool,
    /// Its input is streamed as the model writes it, and not one whole value at a time.
    pub is_eager: bool,
    pub cache: Option<Json<'a>>,
}

/// What a tool is, besides its name.
pub enum Definition<'a> {
    /// The client runs it, on an input of this schema.
    Client(Json<'a>),
    /// The upstream runs it. This is an object of its `type` and its options.
    Server(Json<'a>),
}

/// One message of the conversation.
#[derive(Clone)]
pub struct Turn<'a> {
    pub role: Role,
    pub content: Content<'a>,
    /// A Messages client's message, if it has other members.
    source: Option<Node<'a>>,
}

/// Who speaks in a turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    User,
    Assistant,
    System,
}

/// The content of a message, or the system prompt.
#[derive(Clone)]
pub enum Content<'a> {
    /// A string or an array, as a Messages client sent it.
    Sent(Node<'a>),
    Blocks(Vec<Block<'a>>),
}

impl<'a> Request<'a> {
    /// A Messages client's request, of which only fields will be set or removed.
    pub fn passing(body: Node<'a>) -> Self {
        Self { source: Some(body), is_passing: true, ..Self::default() }
    }

    /// Reads `cache`, `system` and `turns` from such a request, so that they can be changed too.
    pub fn read_conversation(&mut self) -> Result<()> {
        let Some(body) = self.source.filter(|_| self.is_passing) else { return Ok(()) };
        self.is_passing = false;
        self.cache = body.get("cache_control").map(Json::from);
        self.system = body.get("system").map(Content::read).transpose()?;
        self.turns = body.need("messages")?.items()?.map(Turn::read).collect::<Result<_>>()?;
        Ok(())
    }

    /// Whether it differs from what the client sent.
    pub fn is_edited(&self) -> bool {
        !self.is_passing || !self.edits.is_empty()
    }

    /// A field as a Messages client sent it.
    pub fn sent(&self, field: &str) -> Option<Node<'a>> {
        self.source?.get(field)
    }

    /// A field as it will be sent, unless it is one of the struct's own.
    pub fn field(&self, field: &str) -> Option<Json<'a>> {
        match self.edits.iter().find(|(name, _)| *name == field) {
            Some((_, edited)) => edited.clone(),
            None => self.sent(field).map(Json::from),
        }
    }

    pub fn set(&mut self, field: &'static str, json: Json<'a>) {
        self.edit(field, Some(json));
    }

    pub fn remove(&mut self, field: &'static str) {
        self.edit(field, None);
    }

    /// Whether it asks the upstream to enforce a schema.
    pub fn carries_schemas(&self) -> bool {
        let is_strict = |tool: Node| tool.is_true("strict");
        let has_format = |output: Json| {
            Document::parse_except(output.as_str(), "format").is_ok_and(|it| it.root().get("format").is_some())
        };
        self.tools.iter().any(|tool| tool.strict)
            || self.sent("tools").is_some_and(|tools| tools.children().any(is_strict))
            || self.field("output_config").is_some_and(has_format)
            || self.sent("output_format").is_some()
    }

    pub fn holds_thinking(&self) -> bool {
        self.turns.iter().filter(|turn| turn.role == Role::Assistant).any(|turn| match &turn.content {
            Content::Sent(content) => content.children().any(|block| BlockKind::of(block) == BlockKind::Thinking),
            Content::Blocks(blocks) => blocks.iter().any(Block::is_sealed),
        })
    }

    fn edit(&mut self, field: &'static str, json: Option<Json<'a>>) {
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

    pub fn has_result(&self) -> bool {
        self.sent_blocks().any(|block| block.kind() == "tool_result")
            || self.content.built().iter().any(|block| matches!(block.body, Body::Result { .. }))
    }

    pub fn remove_thinking(&mut self) {
        if self.sent_blocks().any(|block| BlockKind::of(block) == BlockKind::Thinking) {
            let is_thinking =
                |block: &Block| matches!(block.body, Body::Sent(it) if BlockKind::of(it) == BlockKind::Thinking);
            self.content.edit(|blocks| blocks.retain(|block| !is_thinking(block)));
        }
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
    /// The blocks of content that a dialect built. A Messages client's has none until it is edited.
    pub fn built(&self) -> &[Block<'a>] {
        if let Self::Blocks(blocks) = self { blocks } else { &[] }
    }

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
    pub fn mark_end(&mut self, cache: &Json<'a>) -> bool {
        self.edit(|blocks| {
            let last = blocks.iter_mut().rfind(|block| block.is_cacheable());
            let is_found = last.is_some();
            if let Some(block) = last.filter(|block| !block.is_marked()) {
                block.cache = Some(cache.clone());
            }
            is_found
        })
    }

    fn read(content: Node<'a>) -> Result<Self> {
        let is_valid = content.is_string() || content.is_array();
        if is_valid { Ok(Self::Sent(content)) } else { Err(content.expected("a string or an array")) }
    }
}

/// A `tool_choice`. The model may make several calls at once unless it is limited to [`Calls::One`].
pub enum ToolChoice<'a> {
    None,
    Auto(Calls),
    Any(Calls),
    Tool(&'a str, Calls),
}

/// How many calls one reply may hold.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Calls {
    #[default]
    Several,
    One,
}

impl Encode for ToolChoice<'_> {
    fn encode(&self, out: &mut String) {
        let (kind, name, calls) = match *self {
            Self::None => ("none", None, Calls::Several),
            Self::Auto(calls) => ("auto", None, calls),
            Self::Any(calls) => ("any", None, calls),
            Self::Tool(name, calls) => ("tool", Some(name), calls),
        };
        json::object(out, |choice| {
            choice.field("type", kind);
            choice.optional("name", name);
            choice.optional("disable_parallel_tool_use", (calls == Calls::One).then_some(true));
        });
    }
}

/// An `output_config.format`.
pub fn output_format(schema: &Json) -> Json<'static> {
    Json::object(|format| {
        format.field("type", "json_schema");
        format.field("schema", schema);
    })
}

impl Request<'_> {
    /// The body. `source_bytes` is the size of what it was made from, and so about its own.
    pub fn to_json(&self, source_bytes: usize) -> Json<'static> {
        Json::with_capacity(source_bytes + source_bytes / 32 + 1024, self)
    }
}

impl Encode for Request<'_> {
    fn encode(&self, out: &mut String) {
        json::object(out, |body| {
            if let Some(source) = self.source {
                let edited = self.edits.iter().map(|(name, _)| *name);
                let read = ["cache_control", "system", "messages"].into_iter().filter(|_| !self.is_passing);
                body.copy_except(source, &edited.chain(read).collect::<Vec<_>>());
            }
            for (name, json) in &self.edits {
                body.optional(name, json.as_ref());
            }
            body.optional("tools", (!self.tools.is_empty()).then_some(&self.tools));
            body.optional("system", self.system.as_ref());
            body.optional("messages", (!self.is_passing).then_some(&self.turns));
            body.optional("cache_control", self.cache.as_ref());
        });
    }
}

impl Encode for Tool<'_> {
    fn encode(&self, out: &mut String) {
        json::object(out, |tool| {
            self.write_unmarked(tool);
            tool.optional("eager_input_streaming", self.is_eager.then_some(true));
            tool.optional("cache_control", self.cache.as_ref());
        });
    }
}

impl<'a> Tool<'a> {
    pub fn new(name: Text<'a>, description: Option<Text<'a>>, definition: Definition<'a>) -> Self {
        Self { name, description, definition, strict: false, is_eager: false, cache: None }
    }

    /// Adds the members that the model sees. These bytes feed the thinking digest, so they are a stored format.
    pub fn write_unmarked(&self, tool: &mut Object) {
        tool.field("name", &self.name);
        tool.optional("description", self.description.as_ref());
        match &self.definition {
            Definition::Client(schema) => tool.field("input_schema", schema),
            Definition::Server(options) => tool.merge(options),
        }
        tool.optional("strict", self.strict.then_some(true));
    }
}

impl Encode for Turn<'_> {
    fn encode(&self, out: &mut String) {
        json::object(out, |message| {
            if let Some(source) = self.source {
                message.copy_except(source, &["role", "content"]);
            }
            message.word("role", self.role.name());
            let has_content = !matches!(&self.content, Content::Blocks(blocks) if blocks.is_empty());
            message.optional("content", has_content.then_some(&self.content));
        });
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
    fn encode(&self, out: &mut String) {
        match self {
            Self::Sent(content) => content.encode(out),
            Self::Blocks(blocks) => json::array(out, |content| write_blocks(blocks, content)),
        }
    }
}
