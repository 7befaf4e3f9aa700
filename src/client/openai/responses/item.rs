//! One item of a response's output.

use crate::{
    client::openai::{
        reply::{Citation, Part, Status},
        tools::{CallKind, Namespace},
    },
    json::{self, Encode, Json, Object, Text},
};

/// An item, with as much of its content as has come.
pub struct Item {
    pub id: Text<'static>,
    pub kind: ItemType,
    /// Its text, summary, arguments, input or query.
    pub content: Text<'static>,
    pub status: Status,
}

/// The sorts of item, and what only each has.
pub enum ItemType {
    /// The citations' spans count from the start of its text.
    Message {
        is_remark: bool,
        citations: Vec<Citation>,
    },
    Reasoning {
        seal: Option<String>,
    },
    Call {
        call_id: Text<'static>,
        name: Text<'static>,
        namespace: Namespace,
        kind: CallKind,
    },
    Search {
        sources: Vec<Text<'static>>,
    },
}

/// What a kind of item is called in a stream.
pub struct Vocabulary {
    pub delta: &'static str,
    pub done: &'static str,
    /// The key of the content in the `done` event.
    pub field: &'static str,
    /// An object of the members that those two events add.
    pub extra: Json<'static>,
    pub part: Option<PartVocabulary>,
}

/// What the one part inside a message or a summary is called in a stream.
pub struct PartVocabulary {
    pub added: &'static str,
    pub done: &'static str,
    pub index: &'static str,
}

static MESSAGE: Vocabulary = Vocabulary {
    delta: "response.output_text.delta",
    done: "response.output_text.done",
    field: "text",
    extra: Json::literal(r#"{"content_index":0,"logprobs":[]}"#),
    part: Some(PartVocabulary {
        added: "response.content_part.added",
        done: "response.content_part.done",
        index: "content_index",
    }),
};

static REASONING: Vocabulary = Vocabulary {
    delta: "response.reasoning_summary_text.delta",
    done: "response.reasoning_summary_text.done",
    field: "text",
    extra: Json::literal(r#"{"summary_index":0}"#),
    part: Some(PartVocabulary {
        added: "response.reasoning_summary_part.added",
        done: "response.reasoning_summary_part.done",
        index: "summary_index",
    }),
};

static FUNCTION_CALL: Vocabulary = Vocabulary {
    delta: "response.function_call_arguments.delta",
    done: "response.function_call_arguments.done",
    field: "arguments",
    extra: Json::EMPTY_OBJECT,
    part: None,
};

static CUSTOM_CALL: Vocabulary = Vocabulary {
    delta: "response.custom_tool_call_input.delta",
    done: "response.custom_tool_call_input.done",
    field: "input",
    extra: Json::EMPTY_OBJECT,
    part: None,
};

impl Item {
    /// The id's prefix tells a later `item_reference`'s kind.
    pub fn new(part: Part, response_id: &Text, index: usize) -> Self {
        let mut content = Text::default();
        let (prefix, kind) = match part {
            Part::Text => ("msg", ItemType::Message { is_remark: false, citations: Vec::new() }),
            Part::Remark => ("msg", ItemType::Message { is_remark: true, citations: Vec::new() }),
            Part::Reasoning => ("rs", ItemType::Reasoning { seal: None }),
            Part::Call(call) => (
                match call.kind {
                    CallKind::Function => "fc",
                    CallKind::Custom => "ctc",
                    CallKind::ToolSearch => "tsc",
                },
                ItemType::Call {
                    call_id: call.id.into_owned(),
                    name: call.name.into_owned(),
                    namespace: call.namespace,
                    kind: call.kind,
                },
            ),
            Part::Search { query } => {
                content = query.into_owned();
                ("ws", ItemType::Search { sources: Vec::new() })
            }
        };
        let id =
            Text::escaped([prefix, "_", response_id.as_escaped(), "_", itoa::Buffer::new().format(index)].concat());
        Self { id, kind, content, status: Status::InProgress }
    }

    /// `None` for an item whose content has no events of its own.
    pub fn vocabulary(&self) -> Option<&'static Vocabulary> {
        match self.kind {
            ItemType::Message { .. } => Some(&MESSAGE),
            ItemType::Reasoning { .. } => Some(&REASONING),
            ItemType::Call { kind: CallKind::Function, .. } => Some(&FUNCTION_CALL),
            ItemType::Call { kind: CallKind::Custom, .. } => Some(&CUSTOM_CALL),
            ItemType::Call { kind: CallKind::ToolSearch, .. } | ItemType::Search { .. } => None,
        }
    }

    /// The one part of a message or a summary.
    pub fn write_part(&self, part: &mut Object) {
        let ItemType::Message { citations, .. } = &self.kind else {
            part.field("type", "summary_text");
            return part.field("text", &self.content);
        };
        part.field("type", "output_text");
        part.field("text", &self.content);
        part.array("annotations", |annotations| {
            citations.iter().for_each(|citation| annotations.object(|it| write_annotation(citation, it)));
        });
        part.field("logprobs", Json::EMPTY_ARRAY);
    }

    fn write_parts(&self, key: &'static str, item: &mut Object) {
        item.array(key, |parts| {
            if !self.content.is_empty() {
                parts.object(|part| self.write_part(part));
            }
        });
    }
}

pub fn write_annotation(citation: &Citation, annotation: &mut Object) {
    annotation.field("type", "url_citation");
    citation.write(annotation);
}

fn write_search(query: &Text, sources: &[Text], action: &mut Object) {
    action.field("type", "search");
    action.field("query", query);
    action.array("queries", |queries| queries.item(query));
    action.array("sources", |list| {
        for url in sources {
            list.object(|source| {
                source.field("type", "url");
                source.field("url", url);
            });
        }
    });
}

/// Such as `{"id":"fc_1_0","type":"function_call","status":"completed","call_id":"a","name":"f","arguments":"{}"}`.
impl Encode for Item {
    fn encode(&self, out: &mut String) {
        let status = match self.status {
            Status::InProgress => "in_progress",
            Status::Completed => "completed",
            Status::Incomplete => "incomplete",
            Status::Failed => "failed",
        };
        json::object(out, |item| {
            item.field("id", &self.id);
            match &self.kind {
                ItemType::Message { is_remark, .. } => {
                    item.field("type", "message");
                    item.field("role", "assistant");
                    item.field("status", status);
                    item.optional("phase", is_remark.then_some("commentary"));
                    self.write_parts("content", item);
                }
                ItemType::Reasoning { seal } => {
                    item.field("type", "reasoning");
                    item.optional("encrypted_content", seal.as_deref().map(Text::escaped));
                    self.write_parts("summary", item);
                }
                ItemType::Call { call_id, name, kind: CallKind::ToolSearch, .. } => {
                    item.field("type", "tool_search_call");
                    item.field("status", status);
                    item.field("call_id", call_id);
                    // OpenAI sends none, but code that takes any item with a `call_id` for a call looks for one.
                    item.field("name", name);
                    item.field("execution", "client");
                    item.field("arguments", Json::checked_object(self.content.decode()).unwrap_or(Json::EMPTY_OBJECT));
                }
                ItemType::Call { call_id, name, namespace, kind } => {
                    let is_custom = *kind == CallKind::Custom;
                    item.field("type", if is_custom { "custom_tool_call" } else { "function_call" });
                    item.field("status", status);
                    item.field("call_id", call_id);
                    item.field("name", name);
                    item.optional("namespace", namespace.as_deref());
                    item.field(if is_custom { "input" } else { "arguments" }, &self.content);
                }
                ItemType::Search { sources } => {
                    item.field("type", "web_search_call");
                    item.field("status", status);
                    item.object("action", |action| write_search(&self.content, sources, action));
                }
            }
        });
    }
}
