//! Divides a Messages reply's blocks into parts.

use super::{Attachment, Call, Finish, Part, PartWriter, Status, search};
use crate::{
    client::openai::{
        replay::Recorder,
        tools::{CallKind, Originals, arguments::ArgumentStream},
    },
    json::{Document, Json, Node, Text},
    messages::{BlockKind, Delta, Ending, Event, EventWriter, Gathered, Stop, whole_input},
};
use std::{collections::BTreeMap, mem::take};

/// A writer of Messages events that hands them, as parts, to one dialect's writer.
pub struct Output<D> {
    writer: D,
    shaping: Shaping,
    block: OpenBlock,
    /// A part stays open until the next begins, or the stop reason tells whether it is complete.
    part: OpenPart,
    /// The code points of text so far. They are counted only where citations can come.
    position: usize,
    /// The queries of the searches that have no part yet, by their ids.
    unshown_searches: BTreeMap<Text<'static>, Text<'static>>,
}

/// What the request settled about its reply, in either dialect.
pub struct Shaping {
    pub originals: Originals,
    /// `None` if nothing that could be sealed can come.
    pub recorder: Option<Recorder>,
    pub has_search: bool,
    /// The request only warms the cache, so the client gets none of what the model says.
    pub is_prewarming: bool,
}

/// The upstream's block that is being read.
#[derive(Default)]
enum OpenBlock {
    #[default]
    Nothing,
    /// `start` is its position, once it has any text.
    Text {
        start: Option<usize>,
        citations: Vec<Document<'static>>,
    },
    Thinking {
        words: Text<'static>,
        signature: Text<'static>,
    },
    Call,
    Search(Gathered),
}

/// The client's part that is being written. It may span several blocks.
#[derive(Default)]
enum OpenPart {
    #[default]
    Nothing,
    Text {
        start: usize,
    },
    Reasoning {
        has_words: bool,
    },
    Call(ArgumentStream),
    Search {
        id: Text<'static>,
    },
}

impl<D: PartWriter> EventWriter for Output<D> {
    fn write(&mut self, event: Event) {
        match event {
            Event::Start(message) => {
                self.writer.begin(message.text_at("id").unwrap_or_default(), message.text_at("model"))
            }
            Event::Open(_) if self.shaping.is_prewarming => {}
            Event::Open(block) => self.open_block(block),
            Event::Delta(delta, piece) => match &mut self.block {
                OpenBlock::Search(search) => search.add(delta, &piece),
                OpenBlock::Text { citations, .. } if self.shaping.has_search && matches!(piece, Delta::Other) => {
                    citations.extend(delta.and_then(|delta| delta.get("citation")).map(Node::to_document));
                }
                _ => self.add(piece),
            },
            Event::Close => self.close_block(),
            Event::Remark(words) => {
                self.open_part(Part::Remark, OpenPart::Nothing);
                self.record(Recorder::open_text);
                self.record(|recorder| recorder.append(&words));
                self.writer.append(&words);
                self.writer.close(Status::Completed);
            }
            Event::Edited => self.record(Recorder::note_edit),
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
    pub fn new(writer: D, shaping: Shaping) -> Self {
        let (block, part) = (OpenBlock::Nothing, OpenPart::Nothing);
        Self { writer, shaping, block, part, position: 0, unshown_searches: BTreeMap::new() }
    }

    fn open_block(&mut self, block: Node) {
        let field = |key| block.text_at(key).unwrap_or_default();
        match BlockKind::of(block) {
            BlockKind::Text => {
                let citations = block.get("citations").into_iter().flat_map(Node::children);
                self.block = OpenBlock::Text { start: None, citations: citations.map(Node::to_document).collect() };
                self.add(Delta::Text(field("text")));
            }
            BlockKind::Thinking => {
                if !matches!(self.part, OpenPart::Reasoning { .. }) {
                    self.open_part(Part::Reasoning, OpenPart::Reasoning { has_words: false });
                }
                if block.kind() == "redacted_thinking" {
                    return self.record(|recorder| recorder.add_block(Json::from(block).into_owned()));
                }
                self.block = OpenBlock::Thinking { words: Text::default(), signature: field("signature").into_owned() };
                self.add(Delta::Thinking(field("thinking")));
            }
            BlockKind::Call => {
                self.open_call(field("id"), field("name"));
                self.add(Delta::Input(Text::plain(whole_input(block).map(Json::into_string).unwrap_or_default())));
            }
            BlockKind::ServerCall if field("name").as_escaped() == "web_search" => {
                if !matches!(self.part, OpenPart::Search { .. }) {
                    self.close_part(Status::Completed);
                }
                self.block = OpenBlock::Search(Gathered::new(block));
            }
            BlockKind::Other if block.kind() == "web_search_tool_result" => self.end_search(block),
            // The client never gets this block, so what follows it would not replay.
            BlockKind::ServerCall | BlockKind::Other => self.record(Recorder::note_edit),
        }
    }

    fn open_call(&mut self, id: Text, name: Text) {
        self.settle(Status::Completed);
        let id = match &mut self.shaping.recorder {
            Some(recorder) => recorder.open_call(id),
            None => id,
        };
        let original = self.shaping.originals.get(name.as_escaped());
        self.writer.open(Part::Call(match original {
            Some(tool) => {
                Call { id, name: Text::plain(&tool.name), namespace: tool.namespace.clone(), kind: tool.kind }
            }
            None => Call { id, name, namespace: None, kind: CallKind::Function },
        }));
        let arguments = ArgumentStream::new(original.map(|tool| tool.form.clone()).unwrap_or_default());
        (self.block, self.part) = (OpenBlock::Call, OpenPart::Call(arguments));
    }

    fn add(&mut self, delta: Delta) {
        match (delta, &mut self.block, &mut self.part) {
            (Delta::Text(piece), OpenBlock::Text { start, .. }, _) if !piece.is_empty() => {
                if start.is_none() {
                    *start = Some(self.position);
                    self.begin_text();
                }
                self.record(|recorder| recorder.append(&piece));
                if self.shaping.has_search {
                    self.position += piece.decode().chars().count();
                }
                self.writer.append(&piece);
            }
            (Delta::Thinking(piece), OpenBlock::Thinking { words, .. }, OpenPart::Reasoning { has_words })
                if !piece.is_empty() =>
            {
                if std::mem::replace(has_words, true) && words.is_empty() {
                    self.writer.append(&Text::plain("\n\n"));
                }
                words.push(&piece);
                self.writer.append(&piece);
            }
            (Delta::Signature(piece), OpenBlock::Thinking { signature, .. }, _) => signature.push(&piece),
            (Delta::Input(piece), OpenBlock::Call, OpenPart::Call(arguments)) => {
                self.shaping.recorder.iter_mut().for_each(|recorder| recorder.append(&piece));
                let ready = arguments.push(piece);
                self.append(&ready);
            }
            _ => {}
        }
    }

    /// A search's answer comes in many blocks, cut in mid-sentence, so adjacent ones share a part.
    fn begin_text(&mut self) {
        if !matches!(self.part, OpenPart::Text { .. }) {
            self.open_part(Part::Text, OpenPart::Text { start: self.position });
        }
        self.record(Recorder::open_text);
    }

    fn append(&mut self, piece: &Text) {
        if !piece.is_empty() {
            self.writer.append(piece);
        }
    }

    fn close_block(&mut self) {
        match take(&mut self.block) {
            OpenBlock::Text { start: Some(start), citations } => {
                let OpenPart::Text { start: part_start } = self.part else { return };
                for cited in citations.iter().map(Document::root) {
                    self.record(|recorder| recorder.cite(Json::from(cited).into_owned()));
                    if let Some(citation) =
                        search::citation(cited, start..self.position).filter(|it| !it.span.is_empty())
                    {
                        self.writer.attach(Attachment::Citation { citation, part_start });
                    }
                }
            }
            OpenBlock::Thinking { words, signature } => self.record(|it| it.add_thinking(&words, &signature)),
            OpenBlock::Search(search) => {
                self.record(|recorder| recorder.add_block(search.to_json()));
                let (id, query) =
                    (search.start().text_at("id").unwrap_or_default().into_owned(), search::query(&search));
                if matches!(self.part, OpenPart::Search { .. }) {
                    self.unshown_searches.insert(id, query);
                } else {
                    self.open_part(Part::Search { query }, OpenPart::Search { id });
                }
            }
            OpenBlock::Text { start: None, .. } | OpenBlock::Call | OpenBlock::Nothing => {}
        }
    }

    /// Only one part is open at a time, so a search that began beside another is shown when its result comes. One that
    /// began in the previous reply was shown there.
    fn end_search(&mut self, result: Node) {
        let id = result.text_at("tool_use_id").unwrap_or_default().into_owned();
        if let Some(query) = self.unshown_searches.remove(&id) {
            self.open_part(Part::Search { query }, OpenPart::Search { id: id.clone() });
        }
        if matches!(&self.part, OpenPart::Search { id: open } if *open == id) {
            let (status, sources) = search::outcome(result);
            self.writer.attach(Attachment::Sources(sources));
            self.writer.close(status);
            self.part = OpenPart::Nothing;
        }
        self.close_part(Status::Completed);
        self.record(|recorder| recorder.add_block(Json::from(result).into_owned()));
    }

    fn open_part(&mut self, part: Part, state: OpenPart) {
        match part {
            Part::Reasoning | Part::Search { .. } => self.close_part(Status::Completed),
            Part::Text | Part::Remark | Part::Call(_) => self.settle(Status::Completed),
        }
        self.writer.open(part);
        self.part = state;
    }

    fn close_part(&mut self, mut status: Status) {
        match take(&mut self.part) {
            OpenPart::Nothing => return,
            OpenPart::Text { .. } => {}
            OpenPart::Reasoning { .. } => self.seal().into_iter().for_each(|seal| self.writer.attach(seal)),
            OpenPart::Call(mut arguments) => self.append(&arguments.finish(status)),
            OpenPart::Search { .. } => status = Status::Incomplete,
        }
        self.writer.close(status);
    }

    /// Closes the open part, and seals the searches that no thinking has followed.
    fn settle(&mut self, status: Status) {
        self.close_part(status);
        if let Some(seal) = self.seal() {
            self.writer.open(Part::Reasoning);
            self.writer.attach(seal);
            self.writer.close(Status::Completed);
        }
    }

    fn seal(&mut self) -> Option<Attachment> {
        self.shaping.recorder.as_mut()?.seal().map(Attachment::Seal)
    }

    fn record(&mut self, note: impl FnOnce(&mut Recorder)) {
        self.shaping.recorder.as_mut().map(note);
    }

    fn end(&mut self, ending: Ending) {
        let finish = match ending.stop() {
            Stop::Refusal => Finish::Refusal(reason_for_refusal(&ending)),
            Stop::Done | Stop::ToolUse | Stop::Unknown => Finish::Complete,
            // No reply was asked for, so none was cut.
            _ if self.shaping.is_prewarming => Finish::Complete,
            Stop::MaxTokens | Stop::ContextFull | Stop::Paused | Stop::BrokenSchema => Finish::Length,
        };
        let is_whole = matches!(finish, Finish::Complete) || ending.is_last_withheld;
        self.settle(if is_whole { Status::Completed } else { Status::Incomplete });
        self.writer.finish(finish, ending.usage.top_level_tokens(), ending.report.as_ref());
    }
}

/// The upstream's explanation or, failing that, its category.
fn reason_for_refusal(ending: &Ending) -> Option<Text<'static>> {
    ending.explanation.clone().filter(|explanation| !explanation.is_blank()).or_else(|| {
        let details = Document::parse(ending.details.as_ref()?.as_str()).ok()?;
        let category = details.root().get("stop_details")?.text_at("category")?;
        Some(Text::joined(&[&Text::escaped("The model refused. Category: "), &category]))
    })
}
