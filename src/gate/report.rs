//! The member `toolgate`, which tells the client what was mended, what was asked again, and what each attempt cost.

use super::{
    judge::Reply,
    part::{Kind, Part},
};
use crate::{
    failure::excerpt,
    json::{Json, Object},
    limits,
    messages::{BlockKind, Tokens},
    report::Promise,
};

/// What each attempt came to, in order.
#[derive(Default)]
pub struct Attempts {
    attempts: Vec<Summary>,
    /// All that the latest one said, if it fell short.
    output: Option<Json<'static>>,
    /// The first tool whose call was mended or fell short.
    pub troubled_tool: Option<String>,
}

struct Summary {
    faults: Vec<String>,
    mended: Vec<String>,
    tokens: Tokens,
}

impl Attempts {
    /// Adds an attempt as the model gave it.
    pub fn add(&mut self, reply: &Reply) {
        let is_troubled = |part: &&Part| match part.kind {
            Kind::Call => part.is_faulty() || !part.check.mended.is_empty(),
            kind => kind == Kind::RuledOut,
        };
        self.note_tool(reply.parts.iter().find(is_troubled).map(|call| call.block.name()).as_deref());
        let left_out = reply.of_kind(Kind::RuledOut).map(|call| format!("{}: left out", excerpt(&call.block.name())));
        let mended = reply.parts.iter().flat_map(|part| part.check.mended.iter().cloned()).chain(left_out);
        let faults =
            reply.parts.iter().filter(|part| part.is_faulty()).flat_map(|part| part.check.faults.iter().cloned());
        self.attempts.push(Summary {
            faults: faults.take(limits::FAULTS).collect(),
            mended: mended.take(limits::FAULTS).collect(),
            tokens: reply.ending.usage.tokens(),
        });
    }

    /// Notes that the latest attempt, which had these parts, did not give a valid reply, and why.
    pub fn fail(&mut self, parts: &[Part], fault: String) {
        if let Some(latest) = self.attempts.last_mut().filter(|latest| latest.faults.is_empty()) {
            latest.faults.push(fault);
        }
        self.output = Some(output(parts));
    }

    pub fn note_tool(&mut self, name: Option<&str>) {
        self.troubled_tool = self.troubled_tool.take().or_else(|| name.map(String::from));
    }

    pub fn count(&self) -> usize {
        self.attempts.len()
    }

    /// `None` if there is nothing to tell.
    pub fn to_json(&self, result: Promise) -> Option<Json<'static>> {
        let is_plain = self.attempts.len() <= 1 && matches!(result, Promise::Kept | Promise::Interrupted);
        let output = self.output.as_ref().filter(|_| result == Promise::Unmet);
        let report = || {
            Json::object(|report| {
                report.field("result", if result == Promise::Interrupted { Promise::Unmet } else { result }.label());
                report.array("attempts", |list| {
                    for (number, attempt) in (1..).zip(&self.attempts) {
                        list.object(|members| {
                            attempt.write(members);
                            members.optional("output", output.filter(|_| number == self.attempts.len()));
                        });
                    }
                });
            })
        };
        (!is_plain).then(report)
    }
}

impl Summary {
    fn write(&self, members: &mut Object) {
        members.optional("faults", Some(&self.faults).filter(|faults| !faults.is_empty()));
        members.optional("mended", Some(&self.mended).filter(|mended| !mended.is_empty()));
        members.object("usage", |usage| {
            usage.field("input_tokens", self.tokens.input);
            usage.field("output_tokens", self.tokens.output);
            usage.optional("cache_read_input_tokens", Some(self.tokens.cache_read).filter(|count| *count > 0));
            usage.optional("cache_creation_input_tokens", Some(self.tokens.cache_write).filter(|count| *count > 0));
        });
    }
}

/// The text and the calls of an attempt, within [`limits::OUTPUT_BYTES`]. Arguments are text, as they may not be JSON.
fn output(parts: &[Part]) -> Json<'static> {
    const BYTES_AROUND_ITEM: usize = 48;
    let (mut items, mut room) = (Vec::new(), limits::OUTPUT_BYTES);
    for part in parts.iter().filter(|part| matches!(part.block.kind, BlockKind::Text | BlockKind::Call)) {
        let (name, content) = (part.block.name(), part.content());
        let Some(left) = room.checked_sub(BYTES_AROUND_ITEM + name.len()) else { break };
        let end = (0..=left.min(content.len())).rfind(|end| content.is_char_boundary(*end)).unwrap_or_default();
        let content = content.get(..end).unwrap_or_default();
        room = left - end;
        items.push(Json::object(|item| match part.block.kind {
            BlockKind::Call if part.kind != Kind::Answer => {
                item.field("name", &*name);
                item.field("arguments", content);
            }
            _ => item.field("text", content),
        }));
    }
    Json::of(items)
}
