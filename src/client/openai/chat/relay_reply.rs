//! Writes a Chat upstream's completion for a Chat client, with the members that the filter does not know.

use crate::{
    client::openai::error,
    json::{self, Document, Json, Node, Object, Text},
    messages::{BlockKind, Delta, Ending, Event, EventWriter, Framing, Stop, whole_input},
    sse,
    upstream::chat::{AS_SENT, CHECKED},
};
use std::collections::BTreeMap;

pub struct RelayWriter {
    framing: Framing,
    includes_usage: bool,
    /// An object of the members that every chunk, or the completion, begins with.
    head: Json<'static>,
    out: String,
    /// The reply so far. A stream keeps no content in these.
    content: Text<'static>,
    calls: Vec<Call>,
    own_members: BTreeMap<Text<'static>, Json<'static>>,
}

struct Call {
    /// An object of its members but for `function`.
    members: Json<'static>,
    name: Text<'static>,
    arguments: Text<'static>,
    has_arguments: bool,
}

impl EventWriter for RelayWriter {
    fn write(&mut self, event: Event) {
        match event {
            Event::Start(chunk) => {
                self.head = Json::object(|head| head.copy_except(chunk, &["choices", "usage", "object"]));
                self.chunk(|delta| delta.merge(&Json::literal(r#"{"role":"assistant","content":""}"#)));
            }
            Event::Open(block) if BlockKind::of(block) == BlockKind::Call => self.open_call(block),
            Event::Open(block) => self.add_text(&block.text_at("text").unwrap_or_default()),
            Event::Delta(_, Delta::Text(piece)) => self.add_text(&piece),
            Event::Delta(_, Delta::Input(piece)) => self.add_arguments(&piece),
            Event::Delta(Some(choice), Delta::Other) | Event::Unknown(choice) => self.add_own_members(choice),
            Event::Close if self.calls.last().is_some_and(|call| !call.has_arguments) => {
                self.add_arguments(&Text::escaped("{}"))
            }
            Event::End(ending) => self.end(&ending),
            Event::Fail(failure, as_sent) if self.framing == Framing::Stream => {
                let as_sent = as_sent.filter(|event| event.get("error").is_some_and(Node::is_object));
                sse::event(&mut self.out, "", as_sent.map_or_else(|| error::body(failure), Json::from));
            }
            Event::Ping if self.head != Json::EMPTY_OBJECT => self.chunk(|_| {}),
            // Thinking comes among the upstream's own members, under the name that it gave.
            _ => {}
        }
    }

    fn take(&mut self) -> String {
        std::mem::take(&mut self.out)
    }
}

impl RelayWriter {
    pub fn new(framing: Framing, includes_usage: bool) -> Self {
        let (out, content, calls, own_members) = Default::default();
        Self { framing, includes_usage, head: Json::EMPTY_OBJECT, out, content, calls, own_members }
    }

    fn add_text(&mut self, piece: &Text) {
        match self.framing {
            _ if piece.is_empty() => {}
            Framing::Stream => self.chunk(|delta| delta.field("content", piece)),
            Framing::Whole => self.content.push(piece),
        }
    }

    fn open_call(&mut self, block: Node) {
        let own = block.text_at(AS_SENT).and_then(|members| Json::checked_object(members.decode()).ok());
        let members = Json::object(|call| {
            call.field("id", block.get("id"));
            call.field("type", "function");
            own.iter().for_each(|own| call.merge(own));
        });
        let name = block.text_at("name").unwrap_or_default().into_owned();
        let call = Call { members, name, arguments: Text::default(), has_arguments: false };
        self.call_chunk(self.calls.len(), |entry| call.write(entry));
        self.calls.push(call);
        whole_input(block).into_iter().for_each(|input| self.add_arguments(&Text::plain(input.into_text())));
    }

    fn add_arguments(&mut self, piece: &Text) {
        let Some(call) = self.calls.last_mut() else { return };
        call.has_arguments = true;
        match self.framing {
            Framing::Stream => {
                self.call_chunk(self.calls.len() - 1, |it| it.object("function", |it| it.field("arguments", piece)))
            }
            Framing::Whole => call.arguments.push(piece),
        }
    }

    fn add_own_members(&mut self, choice: Node) {
        let members =
            choice.get("delta").or(choice.get("message")).into_iter().flat_map(|message| message.except(&CHECKED));
        if self.framing == Framing::Whole {
            return self
                .own_members
                .extend(members.map(|it| (it.key_text().into_owned(), Json::from(it).into_owned())));
        }
        // The other members of the last choice come with the ending.
        let is_last = choice.text_at("finish_reason").is_some_and(|reason| !reason.is_empty());
        self.choice_chunk(|written| {
            written.object("delta", |delta| members.for_each(|member| delta.copy(member)));
            let others = choice.except(&["index", "delta", "message", "finish_reason"]).filter(|_| !is_last);
            others.for_each(|member| written.copy(member));
            written.field("finish_reason", Json::NULL);
        });
    }

    fn end(&mut self, ending: &Ending) {
        let details = ending.details.as_ref().and_then(|details| Document::parse(details.as_str()).ok());
        let details = details.as_ref().map(Document::root);
        let reason = match ending.stop() {
            Stop::ToolUse => Text::escaped("tool_calls"),
            _ if ending.is_finished() => Text::escaped("stop"),
            _ => details.and_then(|details| details.text_at("finish_reason")).unwrap_or(Text::escaped("length")),
        };
        let write_ending = |choice: &mut Object| {
            details.into_iter().for_each(|details| choice.copy_except(details, &["finish_reason"]));
            choice.field("finish_reason", reason);
        };
        let usage = Json::of(&ending.usage);
        let usage = Document::parse(usage.as_str()).ok();
        let usage = usage.as_ref().and_then(|usage| usage.root().get(AS_SENT));
        let first_head = std::mem::replace(&mut self.head, Json::EMPTY_OBJECT);
        self.head = last_head(&first_head, ending);
        if self.framing == Framing::Whole {
            let mut out = String::with_capacity(1024 + self.content.len());
            json::object(&mut out, |completion| {
                write_choice(completion, &self.head, "chat.completion", |choice| {
                    choice.object("message", |message| self.write_message(message));
                    write_ending(choice);
                });
                completion.optional("usage", usage);
            });
            self.out = out;
            return;
        }
        self.choice_chunk(|choice| {
            choice.field("delta", Json::EMPTY_OBJECT);
            write_ending(choice);
        });
        if let Some(usage) = usage.filter(|_| self.includes_usage) {
            sse::unnamed_event(&mut self.out, |chunk| {
                chunk.merge(&self.head);
                chunk.merge(&Json::literal(r#"{"object":"chat.completion.chunk","choices":[]}"#));
                chunk.field("usage", usage);
            });
        }
        self.out.push_str("data: [DONE]\n\n");
    }

    fn write_message(&self, message: &mut Object) {
        message.field("role", "assistant");
        let is_absent = self.content.is_empty()
            && (!self.calls.is_empty()
                || self.own_members.get(&Text::escaped("refusal")).is_some_and(|it| *it != Json::NULL));
        message.field("content", (!is_absent).then_some(&self.content));
        self.own_members.iter().for_each(|(key, value)| message.entry(key, value));
        if !self.calls.is_empty() {
            message
                .array("tool_calls", |list| self.calls.iter().for_each(|call| list.object(|entry| call.write(entry))));
        }
    }

    fn call_chunk(&mut self, index: usize, fill: impl FnOnce(&mut Object)) {
        self.chunk(|delta| {
            delta.array("tool_calls", |list| {
                list.object(|entry| {
                    entry.field("index", index);
                    fill(entry);
                });
            });
        });
    }

    fn chunk(&mut self, delta: impl FnOnce(&mut Object)) {
        self.choice_chunk(|choice| {
            choice.object("delta", delta);
            choice.field("finish_reason", Json::NULL);
        });
    }

    /// Without a stream, none is written.
    fn choice_chunk(&mut self, fill: impl FnOnce(&mut Object)) {
        if self.framing == Framing::Stream {
            sse::unnamed_event(&mut self.out, |chunk| write_choice(chunk, &self.head, "chat.completion.chunk", fill));
        }
    }
}

impl Call {
    fn write(&self, entry: &mut Object) {
        entry.merge(&self.members);
        entry.object("function", |function| {
            function.field("name", &self.name);
            function.field("arguments", &self.arguments);
        });
    }
}

fn write_choice(holder: &mut Object, head: &Json, object: &str, fill: impl FnOnce(&mut Object)) {
    holder.merge(head);
    holder.field("object", object);
    holder.array("choices", |choices| {
        choices.object(|choice| {
            choice.field("index", 0_u64);
            fill(choice);
        });
    });
}

/// The first chunk's members, with those that only the last ones have, and the report.
fn last_head(first: &Json, ending: &Ending) -> Json<'static> {
    const MOST_MEMBERS: usize = 64;
    let [first, last] = [Some(first), ending.extras.as_ref()].map(|json| Document::parse(json?.as_str()).ok());
    let is_new = |member: &Node| first.as_ref().is_none_or(|first| first.root().member(&member.key()).is_none());
    Json::object(|head| {
        first.iter().for_each(|first| head.copy_except(first.root(), &["toolgate"]));
        let added = last.iter().flat_map(|last| last.root().except(&["toolgate"])).take(MOST_MEMBERS);
        added.filter(is_new).for_each(|member| head.copy(member));
        head.optional("toolgate", ending.report.as_ref());
    })
}
