//! One item of a response's output.

use crate::{
    client::openai::reply::{Part, Status},
    json::{self, Encode, Json, Object, Text},
};

/// An item, with as much of its content as has come.
pub struct Item {
    pub id: Text<'static>,
    pub kind: ItemType,
    /// Its text, summary, arguments or input.
    pub content: Text<'static>,
    pub status: Status,
    /// A reasoning item's `encrypted_content`.
    pub sealed: Option<String>,
}

/// The sorts of item, and what only each has.
pub enum ItemType {
    Message { is_remark: bool },
    Reasoning,
    Call { call_id: Text<'static>, name: Text<'static>, namespace: Option<Text<'static>>, is_custom: bool },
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
        let (prefix, kind) = match part {
            Part::Text { is_remark } => ("msg", ItemType::Message { is_remark }),
            Part::Reasoning => ("rs", ItemType::Reasoning),
            Part::Call(call) => (
                if call.is_custom { "ctc" } else { "fc" },
                ItemType::Call {
                    call_id: call.id.into_owned(),
                    name: call.name.into_owned(),
                    namespace: call.namespace.map(Text::into_owned),
                    is_custom: call.is_custom,
                },
            ),
        };
        let id =
            Text::escaped([prefix, "_", response_id.as_escaped(), "_", itoa::Buffer::new().format(index)].concat());
        Self { id, kind, content: Text::default(), status: Status::InProgress, sealed: None }
    }

    pub fn vocabulary(&self) -> &'static Vocabulary {
        match self.kind {
            ItemType::Message { .. } => &MESSAGE,
            ItemType::Reasoning => &REASONING,
            ItemType::Call { is_custom: false, .. } => &FUNCTION_CALL,
            ItemType::Call { is_custom: true, .. } => &CUSTOM_CALL,
        }
    }

    /// The one part of a message or a summary.
    pub fn write_part(&self, part: &mut Object) {
        let is_summary = matches!(self.kind, ItemType::Reasoning);
        part.field("type", if is_summary { "summary_text" } else { "output_text" });
        part.field("text", &self.content);
        if !is_summary {
            part.field("annotations", Json::EMPTY_ARRAY);
            part.field("logprobs", Json::EMPTY_ARRAY);
        }
    }

    fn write_parts(&self, key: &'static str, item: &mut Object) {
        item.array(key, |parts| {
            if !self.content.is_empty() {
                parts.object(|part| self.write_part(part));
            }
        });
    }
}

/// Such as `{"id":"fc_1_0","type":"function_call","status":"completed","call_id":"a","name":"f","arguments":"{}"}`.
impl Encode for Item {
    fn encode(&self, out: &mut String) {
        let status = match self.status {
            Status::InProgress => "in_progress",
            Status::Completed => "completed",
            Status::Incomplete => "incomplete",
        };
        json::object(out, |item| {
            item.field("id", &self.id);
            match &self.kind {
                ItemType::Message { is_remark } => {
                    item.field("type", "message");
                    item.field("role", "assistant");
                    item.field("status", status);
                    item.optional("phase", is_remark.then_some("commentary"));
                    self.write_parts("content", item);
                }
                ItemType::Reasoning => {
                    item.field("type", "reasoning");
                    item.optional("encrypted_content", self.sealed.as_deref().map(Text::escaped));
                    self.write_parts("summary", item);
                }
                ItemType::Call { call_id, name, namespace, is_custom } => {
                    item.field("type", if *is_custom { "custom_tool_call" } else { "function_call" });
                    item.field("status", status);
                    item.field("call_id", call_id);
                    item.field("name", name);
                    item.optional("namespace", namespace.as_ref());
                    item.field(self.vocabulary().field, &self.content);
                }
            }
        });
    }
}
