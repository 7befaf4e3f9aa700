//! A reply's block, put together from its events.

use super::{BlockKind, Delta, Event, EventWriter, parse, whole_input};
use crate::json::{Document, Json, Node, Object, Text};
use std::borrow::Cow;

/// A block that outlives its events, to be judged, quoted, or delivered later.
pub struct Gathered {
    pub kind: BlockKind,
    /// The block as it opened. In a reply that is not streamed, that is all of it.
    start: Document<'static>,
    /// The pieces of its text, thinking or input.
    pieces: Text<'static>,
    signature: Text<'static>,
    /// Its other deltas, such as citations.
    others: Vec<Document<'static>>,
}

impl Gathered {
    pub fn new(block: Node) -> Self {
        let (pieces, signature) = (Text::default(), Text::default());
        Self { kind: BlockKind::of(block), start: block.to_document(), pieces, signature, others: Vec::new() }
    }

    /// A block of the filter's own making. `None` if it is nested too deeply.
    pub fn build(fill: impl FnOnce(&mut Object)) -> Option<Self> {
        Some(Self::new(parse(Json::object(fill).as_str()).ok()?.root()))
    }

    pub fn of_text(text: &str) -> Option<Self> {
        Self::build(|block| {
            block.field("type", "text");
            block.field("text", text);
        })
    }

    /// The same call with these members set.
    pub fn with(&self, members: &[(&'static str, Json)]) -> Option<Self> {
        let mut changed = Self::new(parse(Json::amended(Some(self.start()), members).as_str()).ok()?.root());
        if members.iter().all(|(key, _)| *key != "input") {
            changed.pieces = self.pieces.clone();
        }
        Some(changed)
    }

    pub fn add(&mut self, delta: Option<Node>, piece: &Delta) {
        match piece {
            Delta::Text(piece) | Delta::Thinking(piece) | Delta::Input(piece) => self.pieces.push(piece),
            Delta::Signature(piece) => self.signature.push(piece),
            Delta::Other => self.others.extend(delta.map(Node::to_document)),
        }
    }

    /// Forgets its pieces if they are longer than this, and marks the gap.
    pub fn shorten_past(&mut self, bytes: usize) {
        if self.pieces.len() > bytes {
            self.pieces = Text::escaped("[…]\\n");
        }
    }

    pub fn start(&self) -> Node<'_> {
        self.start.root()
    }

    /// A call's id, as JSON.
    pub fn id(&self) -> &str {
        self.start().get("id").map_or("", Node::raw)
    }

    /// A call's name.
    pub fn name(&self) -> Cow<'_, str> {
        self.start().text_at("name").unwrap_or_default().decode()
    }

    /// A text block's text.
    pub fn text(&self) -> Text<'static> {
        self.joined("text", &self.pieces)
    }

    /// A call's input. One that was streamed may be cut short, or be no JSON at all.
    pub fn input(&self) -> Cow<'_, str> {
        match whole_input(self.start()) {
            _ if !self.pieces.is_blank() => self.pieces.decode(),
            Some(input) => input.into_text(),
            None => "{}".into(),
        }
    }

    /// A call's input if that came whole, and so is known to be an object.
    pub fn parsed_input(&self) -> Option<Json<'_>> {
        whole_input(self.start()).filter(|_| self.pieces.is_empty())
    }

    /// The block as a reply that is not streamed has it. There a call that was cut short has an empty input.
    pub fn to_json(&self) -> Json<'static> {
        let start = self.start();
        let filled = match self.kind {
            _ if self.pieces.is_empty() && self.signature.is_empty() && self.others.is_empty() => {
                return Json::from(start).into_owned();
            }
            BlockKind::Text => {
                let streamed = self.others.iter().filter_map(|delta| delta.root().get("citation"));
                let citations: Vec<_> =
                    start.get("citations").into_iter().flat_map(Node::children).chain(streamed).collect();
                let citations = (!citations.is_empty()).then(|| ("citations", Json::of(citations)));
                [("text", Json::of(self.text()))].into_iter().chain(citations).collect()
            }
            BlockKind::Thinking => vec![
                ("thinking", Json::of(self.joined("thinking", &self.pieces))),
                ("signature", Json::of(self.joined("signature", &self.signature))),
            ],
            BlockKind::Call | BlockKind::ServerCall => {
                vec![("input", Json::checked_object(self.input()).unwrap_or(Json::EMPTY_OBJECT))]
            }
            // Such a block's deltas, as a compaction's, set its members.
            BlockKind::Other => {
                let Some(delta) = self.others.last().map(Document::root) else { return Json::from(start).into_owned() };
                return Json::object(|block| {
                    let is_kept = |member: &Node| member.key() == "type" || delta.member(&member.key()).is_none();
                    start.children().take(MOST_MEMBERS).filter(is_kept).for_each(|member| block.copy(member));
                    block.copy_except(delta, &["type"]);
                });
            }
        };
        Json::amended(Some(start), &filled)
    }

    /// Writes the events that have come so far, with the pieces joined. The caller closes the block.
    pub fn replay(&self, client: &mut dyn EventWriter) {
        client.write(Event::Open(self.start()));
        self.replay_others(client);
        let pieces = Text::escaped(self.pieces.as_escaped());
        match self.kind {
            _ if pieces.is_empty() => {}
            BlockKind::Thinking => client.write(Event::Delta(None, Delta::Thinking(pieces))),
            BlockKind::Call | BlockKind::ServerCall => client.write(Event::Delta(None, Delta::Input(pieces))),
            BlockKind::Text | BlockKind::Other => client.write(Event::Delta(None, Delta::Text(pieces))),
        }
        if !self.signature.is_empty() {
            client.write(Event::Delta(None, Delta::Signature(self.signature.clone())));
        }
    }

    /// Writes the deltas that are no pieces of its content.
    pub fn replay_others(&self, client: &mut dyn EventWriter) {
        self.others.iter().for_each(|other| client.write(Event::delta(other.root())));
    }

    fn joined(&self, key: &str, streamed: &Text) -> Text<'static> {
        Text::joined(&[&self.start().text_at(key).unwrap_or_default(), streamed])
    }
}

/// Bounds the comparison of an unknown block's members with its delta's.
const MOST_MEMBERS: usize = 64;
