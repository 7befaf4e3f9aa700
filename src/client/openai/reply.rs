//! Turns a Messages reply into the parts that both dialects have: text, reasoning and calls.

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
    fn take(&mut self) -> Option<String>;
    fn retained(&self) -> usize;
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
    wants_json: bool,
    /// Once the JSON answer has begun, more text could only spoil it.
    has_answer: bool,
    /// A part stays open until the next begins, or the stop reason tells whether it is complete.
    open: Open,
}

#[derive(Default)]
enum Open {
    #[default]
    Nothing,
    /// A text block that has shown nothing yet, or that should be JSON and does not begin like it.
    HeldText(Text<'static>),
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
            Event::End(ending) => self.end(ending),
            Event::Fail(failure, _) => self.writer.fail(failure),
            Event::Ping => self.writer.keep_alive(),
            Event::Unknown(_) => {}
        }
    }

    fn take(&mut self) -> Option<String> {
        self.writer.take()
    }

    fn retained(&self) -> usize {
        self.writer.retained()
            + match &self.open {
                Open::HeldText(text) => text.len(),
                Open::Reasoning(reasoning) => {
                    reasoning.blocks.iter().map(Json::len).sum::<usize>()
                        + reasoning.text.len()
                        + reasoning.signature.len()
                }
                Open::Input(arguments) => arguments.retained(),
                Open::Nothing | Open::Text => 0,
            }
    }
}

impl<D: PartWriter> Output<D> {
    pub fn new(writer: D, originals: Originals, wants_json: bool) -> Self {
        Self { writer, originals, wants_json, has_answer: false, open: Open::Nothing }
    }

    fn open(&mut self, block: Node) {
        let field = |key| block.text_at(key).unwrap_or_default();
        let kind = BlockKind::of(block);
        match (kind, &self.open) {
            (BlockKind::Thinking, Open::Reasoning(_)) | (BlockKind::Text, Open::HeldText(_)) => {}
            (BlockKind::Text, Open::Text) if self.wants_json => {}
            _ => self.close_before_more(),
        }
        match kind {
            BlockKind::Text if !self.has_answer => {
                if matches!(self.open, Open::Nothing) {
                    self.open = Open::HeldText(Text::default());
                }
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
        let original = self.originals.get(name.as_escaped());
        self.writer.open(match original {
            Some(Original { is_answer: true, .. }) if self.has_answer => return,
            Some(Original { is_answer: true, .. }) => {
                self.has_answer = true;
                Part::Text { is_remark: false }
            }
            Some(Original { name, namespace, form, .. }) => Part::Call(Call {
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
            (Delta::Text(piece), Open::HeldText(held)) => {
                let begins_json = || piece.decode().trim_start().starts_with(['{', '[']) && held.is_blank();
                if piece.is_empty() || (self.wants_json && !begins_json()) {
                    return held.push(&piece);
                }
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

    fn close_before_more(&mut self) {
        self.close(Status::Completed, true);
    }

    fn close(&mut self, status: Status, more_follows: bool) {
        let mut thinking = None;
        match std::mem::take(&mut self.open) {
            Open::Nothing => return,
            Open::HeldText(held) if held.is_blank() => return,
            Open::HeldText(held) => {
                let words = held.decode();
                let answer = Json::unfenced(&words);
                self.writer.open(Part::Text { is_remark: answer.is_none() && more_follows });
                self.append(&Text::plain(answer.as_ref().map_or(&*words, Json::as_str)));
            }
            Open::Text => {}
            Open::Reasoning(reasoning) => thinking = (!reasoning.blocks.is_empty()).then(|| Json::of(reasoning.blocks)),
            Open::Input(mut arguments) => self.append(&arguments.finish(status == Status::Completed)),
        }
        self.writer.close(status, thinking);
    }

    fn end(&mut self, ending: Ending) {
        let finish = match ending.stop() {
            Stop::Done | Stop::ToolUse | Stop::Unknown => Finish::Complete,
            Stop::MaxTokens | Stop::Interrupted => Finish::Length,
            Stop::Refusal => Finish::Refusal(ending.explanation),
            Stop::BrokenSchema => {
                return self.writer.fail(&Failure::bad_reply("the model's output broke its schema."));
            }
        };
        self.close(if matches!(finish, Finish::Complete) { Status::Completed } else { Status::Incomplete }, false);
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
