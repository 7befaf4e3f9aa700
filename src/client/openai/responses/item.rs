//! One item of a response's output.

use crate::{
    client::openai::reply::Part,
    json::{Encode, Member, Out, Raw, Text, emit},
};

pub struct Item {
    pub id: Text<'static>,
    pub kind: ItemType,
    /// Its text, summary, arguments or input.
    pub content: Text<'static>,
    pub status: Status,
    /// A reasoning item's `encrypted_content`.
    pub sealed: Option<String>,
}

pub enum ItemType {
    Message { is_remark: bool },
    Reasoning,
    Call { call_id: Text<'static>, name: Text<'static>, namespace: Option<Text<'static>>, is_custom: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    InProgress,
    Completed,
    Incomplete,
}

/// What a kind of item is called in a stream.
pub struct Vocabulary {
    pub delta: &'static str,
    pub done: &'static str,
    /// The key of the content in the `done` event.
    pub field: &'static str,
    /// Members that those two events add.
    pub extra: &'static str,
    pub part: Option<PartVocabulary>,
}

pub struct PartVocabulary {
    pub added: &'static str,
    pub done: &'static str,
    pub index: &'static str,
}

const MESSAGE: Vocabulary = Vocabulary {
    delta: "response.output_text.delta",
    done: "response.output_text.done",
    field: "text",
    extra: r#","content_index":0,"logprobs":[]"#,
    part: Some(PartVocabulary {
        added: "response.content_part.added",
        done: "response.content_part.done",
        index: r#","content_index":0"#,
    }),
};

const REASONING: Vocabulary = Vocabulary {
    delta: "response.reasoning_summary_text.delta",
    done: "response.reasoning_summary_text.done",
    field: "text",
    extra: r#","summary_index":0"#,
    part: Some(PartVocabulary {
        added: "response.reasoning_summary_part.added",
        done: "response.reasoning_summary_part.done",
        index: r#","summary_index":0"#,
    }),
};

const FUNCTION_CALL: Vocabulary = Vocabulary {
    delta: "response.function_call_arguments.delta",
    done: "response.function_call_arguments.done",
    field: "arguments",
    extra: "",
    part: None,
};

const CUSTOM_CALL: Vocabulary = Vocabulary {
    delta: "response.custom_tool_call_input.delta",
    done: "response.custom_tool_call_input.done",
    field: "input",
    extra: "",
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
    pub fn encode_part(&self, out: &mut impl Out) {
        match self.kind {
            ItemType::Reasoning => emit!(out, r#"{"type":"summary_text","text":"# {self.content} "}"),
            _ => emit!(out, r#"{"type":"output_text","text":"# {self.content} r#","annotations":[],"logprobs":[]}"#),
        }
    }

    fn encode_parts(&self, key: &str, out: &mut impl Out) {
        emit!(out, "," {key} ":[");
        if !self.content.is_empty() {
            self.encode_part(out);
        }
        out.put("]");
    }
}

impl Encode for Item {
    fn encode(&self, out: &mut impl Out) {
        let status = match self.status {
            Status::InProgress => r#","status":"in_progress""#,
            Status::Completed => r#","status":"completed""#,
            Status::Incomplete => r#","status":"incomplete""#,
        };
        emit!(out, r#"{"id":"# {self.id});
        match &self.kind {
            ItemType::Message { is_remark } => {
                let phase = Member("phase", is_remark.then_some("commentary"));
                emit!(out, r#","type":"message","role":"assistant""# {Raw(status)} {phase});
                self.encode_parts("content", out);
            }
            ItemType::Reasoning => {
                emit!(out, r#","type":"reasoning""# {Member("encrypted_content", self.sealed.as_deref().map(Text::escaped))});
                self.encode_parts("summary", out);
            }
            ItemType::Call { call_id, name, namespace, is_custom } => {
                emit!(out, r#","type":"# {if *is_custom { "custom_tool_call" } else { "function_call" }} {Raw(status)}
                    r#","call_id":"# {call_id} r#","name":"# {name} {Member("namespace", namespace.as_ref())}
                    "," {self.vocabulary().field} ":" {self.content});
            }
        }
        out.put("}");
    }
}
