//! Writes events back as a Messages reply.

use crate::{
    json::{Node, Raw, Text, emit},
    messages::{BlockKind, Event, EventWriter, error, whole_input},
    sse,
};

/// Numbers the blocks afresh, so that removed ones leave no gap.
#[derive(Default)]
pub struct StreamWriter {
    out: String,
    index: usize,
}

impl EventWriter for StreamWriter {
    fn write(&mut self, event: Event) {
        let (out, index) = (&mut self.out, self.index);
        match event {
            Event::Start(message) => sse::frame(out, "message_start", |out| {
                out.push_str(r#"{"type":"message_start","message":{"#);
                message.emit_except(&["content", "stop_reason"], out);
                out.push_str(r#""content":[],"stop_reason":null}}"#);
            }),
            Event::Open(block) => self.open(block),
            Event::Delta(delta) => self.delta(|out| out.push_str(delta.raw())),
            Event::Close => {
                sse::frame(out, "content_block_stop", |out| {
                    emit!(out, r#"{"type":"content_block_stop","index":"# {index} "}");
                });
                self.index += 1;
            }
            Event::End(ending) => {
                sse::frame(out, "message_delta", |out| {
                    emit!(out, r#"{"type":"message_delta","delta":{"# {Raw(&ending.details)} r#""stop_reason":"#
                        {ending.reason} "}," {Raw(&ending.extras)} r#""usage":"# {ending.usage} "}");
                });
                sse::frame(out, "message_stop", |out| out.push_str(r#"{"type":"message_stop"}"#));
            }
            Event::Fail(_, Some(as_sent)) => sse::frame(out, "error", |out| out.push_str(as_sent.raw())),
            Event::Fail(failure, None) => sse::frame(out, "error", |out| out.push_str(&error::body(failure))),
            Event::Ping => sse::frame(out, "ping", |out| out.push_str(r#"{"type":"ping"}"#)),
            Event::Unknown(event) => {
                // Still escaped, so that it cannot hold a line break.
                let name = event.text_at("type").unwrap_or_default();
                sse::frame(out, name.as_escaped(), |out| out.push_str(event.raw()));
            }
        }
    }

    fn take(&mut self) -> Option<String> {
        Some(std::mem::take(&mut self.out))
    }

    fn retained(&self) -> usize {
        0
    }
}

impl StreamWriter {
    /// Clients read content from deltas alone, so a block that comes whole is taken apart.
    fn open(&mut self, block: Node) {
        let filled = |key| block.text_at(key).filter(|text| !text.is_empty()).map(|text| (key, text));
        let pieces: Vec<_> = match BlockKind::of(block) {
            BlockKind::Text => filled("text").into_iter().collect(),
            BlockKind::Thinking => filled("thinking").into_iter().chain(filled("signature")).collect(),
            BlockKind::Call | BlockKind::ServerCall => {
                whole_input(block).map(|input| ("input", Text::plain(input))).into_iter().collect()
            }
            BlockKind::Other => Vec::new(),
        };
        sse::frame(&mut self.out, "content_block_start", |out| {
            emit!(out, r#"{"type":"content_block_start","index":"# {self.index} r#","content_block":{"#);
            for (position, member) in block.children().enumerate() {
                let value = match pieces.iter().find(|(key, _)| *key == member.key()) {
                    Some(("input", _)) => "{}",
                    Some(_) => "\"\"",
                    None => member.raw(),
                };
                emit!(out, {Raw(if position > 0 { "," } else { "" })} {member.key_text()} ":" {Raw(value)});
            }
            out.push_str("}}");
        });
        for (key, text) in pieces {
            let (kind, field) = if key == "input" { ("input_json", "partial_json") } else { (key, key) };
            self.delta(|out| emit!(out, r#"{"type":""# {Raw(kind)} r#"_delta","# {field} ":" {text} "}"));
        }
    }

    fn delta(&mut self, delta: impl FnOnce(&mut String)) {
        sse::frame(&mut self.out, "content_block_delta", |out| {
            emit!(out, r#"{"type":"content_block_delta","index":"# {self.index} r#","delta":"#);
            delta(out);
            out.push('}');
        });
    }
}

/// For a reply that came whole, and so has no deltas.
#[derive(Default)]
pub struct WholeWriter {
    out: String,
    is_complete: bool,
}

impl EventWriter for WholeWriter {
    fn write(&mut self, event: Event) {
        let out = &mut self.out;
        match event {
            Event::Start(message) => {
                out.reserve(message.raw().len() + 64);
                out.push('{');
                for member in ["id", "type", "role", "model"].into_iter().filter_map(|key| message.member(key)) {
                    emit!(out, {member.key_text()} ":" {member} ",");
                }
                out.push_str(r#""content":["#);
            }
            Event::Open(block) => out.extend([if out.ends_with('[') { "" } else { "," }, block.raw()]),
            Event::End(ending) => {
                emit!(out, r#"],"stop_reason":"# {ending.reason} "," {Raw(&ending.details)} {Raw(&ending.extras)}
                    r#""usage":"# {ending.usage} "}");
                self.is_complete = true;
            }
            _ => {}
        }
    }

    fn take(&mut self) -> Option<String> {
        self.is_complete.then(|| std::mem::take(&mut self.out))
    }

    fn retained(&self) -> usize {
        self.out.len()
    }
}
