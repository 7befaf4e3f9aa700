//! Writes events back as a Messages reply.

use crate::{
    client::ReplyForm,
    json::{Json, Node, Object, Text},
    messages::{BlockKind, Delta, Ending, Event, EventWriter, Framing, Gathered, error, whole_input},
    sse,
};

/// For a reply that is checked or translated.
pub fn written(framing: Framing) -> ReplyForm {
    let writer: Box<dyn EventWriter> = match framing {
        Framing::Stream => Box::<StreamWriter>::default(),
        Framing::Whole => Box::<WholeWriter>::default(),
    };
    ReplyForm::Written { writer, framing }
}

/// Writes a stream. It numbers the blocks afresh, so that removed ones leave no gap.
#[derive(Default)]
struct StreamWriter {
    out: String,
    index: usize,
}

impl EventWriter for StreamWriter {
    fn write(&mut self, event: Event) {
        let out = &mut self.out;
        match event {
            Event::Start(message) => sse::typed_event(out, "message_start", |event| {
                event.object("message", |start| {
                    start.copy_except(message, &["content", "stop_reason"]);
                    start.field("content", Json::EMPTY_ARRAY);
                    start.field("stop_reason", Json::NULL);
                });
            }),
            Event::Open(block) => self.open(block),
            Event::Delta(delta, piece) => self.block_event("content_block_delta", |event| match delta {
                Some(as_sent) => event.field("delta", as_sent),
                None => event.object("delta", |delta| piece.write(delta)),
            }),
            Event::Close => {
                self.block_event("content_block_stop", |_| {});
                self.index += 1;
            }
            Event::End(ending) => {
                sse::typed_event(out, "message_delta", |event| {
                    event.object("delta", |delta| {
                        ending.details.iter().for_each(|details| delta.merge(details));
                        delta.field("stop_reason", &ending.reason);
                    });
                    write_usage(&ending, event);
                });
                sse::typed_event(out, "message_stop", |_| {});
            }
            Event::Fail(_, Some(as_sent)) if error::is_own(as_sent.raw().as_bytes()) => {
                sse::event(out, "error", as_sent)
            }
            Event::Fail(failure, _) => sse::event(out, "error", error::body(failure)),
            Event::Ping => sse::typed_event(out, "ping", |_| {}),
            // The name is still escaped, so that it cannot hold a line break.
            Event::Unknown(event) => sse::event(out, event.text_at("type").unwrap_or_default().as_escaped(), event),
            // These concern only the dialects that have JSON answers and seal their thinking.
            Event::Remark(_) | Event::Edited => {}
        }
    }

    fn take(&mut self) -> String {
        std::mem::take(&mut self.out)
    }
}

impl StreamWriter {
    /// Clients read content from deltas alone, so a block that comes whole is taken apart.
    fn open(&mut self, block: Node) {
        let filled = |key| block.text_at(key).filter(|text| !text.is_empty());
        let pieces = match BlockKind::of(block) {
            BlockKind::Text => vec![("text", filled("text").map(Delta::Text))],
            BlockKind::Thinking => vec![
                ("thinking", filled("thinking").map(Delta::Thinking)),
                ("signature", filled("signature").map(Delta::Signature)),
            ],
            BlockKind::Call | BlockKind::ServerCall => {
                vec![("input", whole_input(block).map(|input| Delta::Input(Text::plain(input.into_text()))))]
            }
            BlockKind::Other => Vec::new(),
        };
        self.block_event("content_block_start", |event| {
            event.object("content_block", |start| {
                for member in block.children() {
                    match pieces.iter().find(|(key, piece)| piece.is_some() && *key == member.key()) {
                        Some(("input", _)) => start.field("input", Json::EMPTY_OBJECT),
                        Some((key, _)) => start.field(key, ""),
                        None => start.copy(member),
                    }
                }
            });
        });
        for piece in pieces.into_iter().filter_map(|(_, piece)| piece) {
            self.write(Event::Delta(None, piece));
        }
    }

    fn block_event(&mut self, name: &'static str, fill: impl FnOnce(&mut Object)) {
        sse::typed_event(&mut self.out, name, |event| {
            event.field("index", self.index);
            fill(event);
        });
    }
}

/// Writes a reply that is not streamed. One that fails is replaced as a whole, so it writes nothing then.
#[derive(Default)]
struct WholeWriter {
    /// An object of the members that stand ahead of `content`.
    head: Option<Json<'static>>,
    blocks: Vec<Gathered>,
    finished: Option<Json<'static>>,
}

impl EventWriter for WholeWriter {
    fn write(&mut self, event: Event) {
        match event {
            Event::Start(message) => {
                let members = ["id", "type", "role", "model"].into_iter().filter_map(|key| message.member(key));
                self.head = Some(Json::object(|head| members.for_each(|member| head.copy(member))));
            }
            Event::Open(block) => self.blocks.push(Gathered::new(block)),
            Event::Delta(delta, piece) => {
                if let Some(block) = self.blocks.last_mut() {
                    block.add(delta, &piece);
                }
            }
            Event::End(ending) => {
                self.finished = Some(Json::object(|message| {
                    self.head.iter().for_each(|head| message.merge(head));
                    message
                        .array("content", |content| self.blocks.iter().for_each(|block| content.item(block.to_json())));
                    message.field("stop_reason", &ending.reason);
                    ending.details.iter().for_each(|details| message.merge(details));
                    write_usage(&ending, message);
                }));
            }
            _ => {}
        }
    }

    fn take(&mut self) -> String {
        self.finished.take().map(Json::into_string).unwrap_or_default()
    }
}

fn write_usage(ending: &Ending, holder: &mut Object) {
    ending.extras.iter().for_each(|extras| holder.merge(extras));
    holder.field("usage", &ending.usage);
    holder.optional("toolgate", ending.report.as_ref());
}
