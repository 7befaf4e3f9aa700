//! Turns a Messages reply into the parts that both dialects have: text, reasoning and calls.

use super::replay;
use super::tools::{Original, Originals, arguments::ArgumentStream};
use crate::{
    failure::Failure,
    json::{Json, Node, Text},
    messages::{BlockKind, Delta, Ending, Event, EventWriter, Stop, Tokens, whole_input},
    schema::InputForm,
};

/// Writes parts in one dialect: `begin`, then `open`, `append`s and `close` for each part, then `finish` or `fail`.
pub trait PartWriter {
    fn begin(&mut self, id: Text, model: Option<Text>);
    fn open(&mut self, part: Part);
    fn append(&mut self, piece: &Text);
    /// `thinking` is an array of a reasoning part's blocks, if they can be replayed.
    fn close(&mut self, status: Status, thinking: Option<Json>);
    fn finish(&mut self, finish: Finish, tokens: Tokens);
    fn fail(&mut self, failure: &Failure);
    fn keep_alive(&mut self);
    /// As [`EventWriter::take`].
    fn take(&mut self) -> String;
}

/// One piece of a reply, as OpenAI's dialects divide it.
pub enum Part<'a> {
    /// A remark is prose ahead of something else, in a reply whose answer is JSON.
    Text {
        is_remark: bool,
    },
    Reasoning,
    Call(Call<'a>),
}

/// A tool call, under the names that the client knows.
pub struct Call<'a> {
    pub id: Text<'a>,
    pub name: Text<'a>,
    pub namespace: Option<Text<'a>>,
    pub is_custom: bool,
}

/// How far a part has come.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    InProgress,
    Completed,
    Incomplete,
}

/// Why a reply ended.
pub enum Finish<'a> {
    Complete,
    Length,
    Refusal(Option<Text<'a>>),
}

/// Divides a reply's events into parts, and hands them to one dialect's writer.
pub struct Output<D> {
    writer: D,
    originals: Originals,
    seals: Seals,
    /// A part stays open until the next begins, or the stop reason tells whether it is complete.
    open: Open,
}

/// Whether this reply's thinking can be replayed.
#[derive(Clone, Copy, PartialEq)]
enum Seals {
    NoneYet,
    Sent,
    /// The turn has been edited, so no more thinking is sealed.
    Barred,
    /// It was edited after a seal had gone out, so its calls' ids say that the seal is void.
    Voided,
}

#[derive(Default)]
enum Open {
    #[default]
    Nothing,
    /// A text block that has shown nothing yet.
    EmptyText,
    Text,
    Reasoning(Reasoning),
    Input(ArgumentStream),
}

/// Adjacent thinking blocks, which the upstream wants back together or not at all.
#[derive(Default)]
struct Reasoning {
    blocks: Vec<Json<'static>>,
    text: Text<'static>,
    signature: Text<'static>,
    has_shown_text: bool,
}

impl<D: PartWriter> EventWriter for Output<D> {
    fn write(&mut self, event: Event) {
        match event {
            Event::Start(message) => {
                self.writer.begin(message.text_at("id").unwrap_or_default(), message.text_at("model"))
            }
            Event::Open(block) => self.open(block),
            Event::Delta(delta) => self.delta(Delta::read(delta)),
            Event::Close => {
                if let Open::Reasoning(reasoning) = &mut self.open {
                    reasoning.close_block();
                }
            }
            Event::Remark(words) => {
                self.close(Status::Completed);
                self.writer.open(Part::Text { is_remark: true });
                self.writer.append(&words);
                self.writer.close(Status::Completed, None);
            }
            Event::Edited if matches!(self.seals, Seals::Sent | Seals::Voided) => self.seals = Seals::Voided,
            Event::Edited => self.seals = Seals::Barred,
            Event::End(ending) => self.end(ending),
            Event::Fail(failure, _) => self.writer.fail(failure),
            Event::Ping => self.writer.keep_alive(),
            Event::Unknown(_) => {}
        }
    }

    fn take(&mut self) -> String {
        self.writer.take()
    }
}

impl<D: PartWriter> Output<D> {
    pub fn new(writer: D, originals: Originals) -> Self {
        Self { writer, originals, seals: Seals::NoneYet, open: Open::Nothing }
    }

    fn open(&mut self, block: Node) {
        let field = |key| block.text_at(key).unwrap_or_default();
        let kind = BlockKind::of(block);
        if !(kind == BlockKind::Thinking && matches!(self.open, Open::Reasoning(_))) {
            self.close(Status::Completed);
        }
        match kind {
            BlockKind::Text => {
                self.open = Open::EmptyText;
                self.delta(Delta::Text(field("text")));
            }
            BlockKind::Thinking => {
                if matches!(self.open, Open::Nothing) {
                    self.writer.open(Part::Reasoning);
                    self.open = Open::Reasoning(Reasoning::default());
                }
                if let (Open::Reasoning(reasoning), "redacted_thinking") = (&mut self.open, &*block.kind()) {
                    reasoning.blocks.push(Json::from(block).into_owned());
                }
                self.delta(Delta::Thinking(field("thinking")));
                self.delta(Delta::Signature(field("signature")));
            }
            BlockKind::Call => {
                self.open_call(field("id"), field("name"));
                self.delta(Delta::Input(Text::plain(whole_input(block).map(Json::into_string).unwrap_or_default())));
            }
            _ => {}
        }
    }

    fn open_call(&mut self, id: Text, name: Text) {
        let id = if self.seals == Seals::Voided { replay::voiding_id(&id) } else { id };
        let original = self.originals.get(name.as_escaped());
        self.writer.open(match original {
            Some(Original { name, namespace, form }) => Part::Call(Call {
                id,
                name: Text::plain(name),
                namespace: namespace.as_ref().map(Text::plain),
                is_custom: *form == InputForm::Text,
            }),
            None => Part::Call(Call { id, name, namespace: None, is_custom: false }),
        });
        self.open =
            Open::Input(ArgumentStream::new(original.map(|original| original.form.clone()).unwrap_or_default()));
    }

    fn delta(&mut self, delta: Delta) {
        let piece = match (delta, &mut self.open) {
            (Delta::Text(piece), Open::Text) => piece,
            (Delta::Text(piece), Open::EmptyText) if !piece.is_empty() => {
                self.writer.open(Part::Text { is_remark: false });
                self.open = Open::Text;
                piece
            }
            (Delta::Thinking(piece), Open::Reasoning(reasoning)) if !piece.is_empty() => {
                if std::mem::replace(&mut reasoning.has_shown_text, true) && reasoning.text.is_empty() {
                    self.writer.append(&Text::plain("\n\n"));
                }
                reasoning.text.push(&piece);
                piece
            }
            (Delta::Signature(piece), Open::Reasoning(reasoning)) => return reasoning.signature.push(&piece),
            (Delta::Input(piece), Open::Input(arguments)) => arguments.push(piece),
            _ => return,
        };
        self.append(&piece);
    }

    fn append(&mut self, piece: &Text) {
        if !piece.is_empty() {
            self.writer.append(piece);
        }
    }

    fn close(&mut self, status: Status) {
        let mut thinking = None;
        match std::mem::take(&mut self.open) {
            Open::Nothing | Open::EmptyText => return,
            Open::Text => {}
            Open::Reasoning(reasoning) => {
                if matches!(self.seals, Seals::NoneYet | Seals::Sent) && !reasoning.blocks.is_empty() {
                    self.seals = Seals::Sent;
                    thinking = Some(Json::of(reasoning.blocks));
                }
            }
            Open::Input(mut arguments) => self.append(&arguments.finish(status == Status::Completed)),
        }
        self.writer.close(status, thinking);
    }

    fn end(&mut self, ending: Ending) {
        let finish = match ending.stop() {
            Stop::Done | Stop::ToolUse | Stop::Unknown => Finish::Complete,
            Stop::MaxTokens | Stop::ContextFull | Stop::Paused => Finish::Length,
            Stop::Refusal => Finish::Refusal(ending.explanation),
            Stop::BrokenSchema => {
                return self.writer.fail(&Failure::bad_reply("the model's output broke its schema."));
            }
        };
        self.close(if matches!(finish, Finish::Complete) { Status::Completed } else { Status::Incomplete });
        self.writer.finish(finish, ending.usage.tokens());
    }
}

impl Reasoning {
    /// A block with no signature cannot be replayed.
    fn close_block(&mut self) {
        let (text, signature) = (std::mem::take(&mut self.text), std::mem::take(&mut self.signature));
        if !signature.is_empty() {
            self.blocks.push(Json::object(|block| {
                block.field("type", "thinking");
                block.field("thinking", text);
                block.field("signature", signature);
            }));
        }
    }
}
