//! Lets one attempt's blocks through as a native forced reply would have them.

use super::Terms;
use crate::{
    json::{Json, Node, Text},
    messages::{self, Block, BlockKind, Body, Calls, Delta, Event, EventWriter, whole_input},
};

/// A ping stands in for this many deltas that the client does not get, so that its idle timer keeps quiet.
const DELTAS_PER_PING: u32 = 32;

pub struct Gate {
    /// Whether blocks go straight to the client. Otherwise they wait for the first allowed call.
    is_open: bool,
    held: Vec<Held>,
    held_bytes: usize,
    current: Treatment,
    withheld_deltas: u32,
    pub has_allowed_call: bool,
    pub has_client_call: bool,
    pub has_withheld_call: bool,
    pub has_thinking: bool,
    /// A block that asking again would lose, such as a server tool's result.
    pub has_lasting_block: bool,
}

#[derive(Clone, Copy, Default)]
struct Treatment {
    deliver: bool,
    record: bool,
}

struct Held {
    kind: BlockKind,
    /// False for what is kept only to be quoted in a re-ask.
    is_owed: bool,
    block: String,
    deltas: Vec<String>,
}

impl Gate {
    pub fn new(is_open: bool) -> Self {
        Self {
            is_open,
            held: Vec::new(),
            held_bytes: 0,
            current: Treatment::default(),
            withheld_deltas: 0,
            has_allowed_call: false,
            has_client_call: false,
            has_withheld_call: false,
            has_thinking: false,
            has_lasting_block: false,
        }
    }

    pub fn open(&mut self, block: Node, terms: &Terms, client: &mut dyn EventWriter) {
        let kind = BlockKind::of(block);
        let is_allowed = || terms.demand.allows(&block.text_at("name").unwrap_or_default().decode());
        let is_wanted = match kind {
            BlockKind::Text => true,
            BlockKind::Thinking => terms.keeps_thinking,
            BlockKind::Call => is_allowed() && !(terms.demand.calls == Calls::One && self.has_client_call),
            BlockKind::ServerCall | BlockKind::Other => true,
        };
        match kind {
            BlockKind::Text => {}
            BlockKind::Thinking => self.has_thinking = true,
            BlockKind::Call if is_wanted => self.has_client_call = true,
            BlockKind::Call => self.has_withheld_call = true,
            BlockKind::ServerCall | BlockKind::Other => self.has_lasting_block = true,
        }
        if (kind == BlockKind::Call && is_wanted) || (kind == BlockKind::ServerCall && is_allowed()) {
            self.has_allowed_call = true;
            self.held.retain(|held| held.kind != BlockKind::Text);
            self.release(client);
        }
        let is_quoted = !self.has_allowed_call && matches!(kind, BlockKind::Text | BlockKind::Call);
        let is_owed = is_wanted && !self.is_open;
        self.current = Treatment { deliver: is_wanted && self.is_open, record: is_owed || is_quoted };
        if self.current.record {
            self.held_bytes += size_of::<Held>() + block.raw().len();
            self.held.push(Held { kind, is_owed, block: block.raw().into(), deltas: Vec::new() });
        }
        if self.current.deliver {
            client.write(Event::Open(block));
        }
    }

    pub fn delta(&mut self, delta: Node, client: &mut dyn EventWriter) {
        if let Some(held) = self.held.last_mut().filter(|_| self.current.record) {
            self.held_bytes += size_of::<String>() + delta.raw().len();
            held.deltas.push(delta.raw().into());
        }
        if self.current.deliver {
            return client.write(Event::Delta(delta));
        }
        self.withheld_deltas = (self.withheld_deltas + 1) % DELTAS_PER_PING;
        if self.withheld_deltas == 0 {
            client.write(Event::Ping);
        }
    }

    pub fn close(&mut self, client: &mut dyn EventWriter) {
        if std::mem::take(&mut self.current).deliver {
            client.write(Event::Close);
        }
    }

    /// Delivers what has been held, and from now on what comes.
    pub fn release(&mut self, client: &mut dyn EventWriter) {
        (self.is_open, self.held_bytes) = (true, 0);
        for held in std::mem::take(&mut self.held).iter().filter(|held| held.is_owed) {
            reread(&held.block, |block| client.write(Event::Open(block)));
            for delta in &held.deltas {
                reread(delta, |delta| client.write(Event::Delta(delta)));
            }
            client.write(Event::Close);
        }
    }

    pub fn words(&self) -> String {
        self.held.iter().filter(|held| held.kind == BlockKind::Text).map(|held| held.content().decode()).collect()
    }

    /// The reply as an assistant turn. Its thinking is left out, which is always safe for the newest turn.
    pub fn quote(&self) -> Vec<Block<'static>> {
        let quote = |held: &Held| match held.kind {
            BlockKind::Text => Some(held.content()).filter(|text| !text.is_blank()).map(Body::Text),
            BlockKind::Call => {
                let input = Json::checked_object(held.content().decode()).unwrap_or(Json::EMPTY_OBJECT);
                let field = |call: Node, key| call.text_at(key).unwrap_or_default().into_owned();
                reread(&held.block, |call| Body::Call { id: field(call, "id"), name: field(call, "name"), input })
            }
            _ => None,
        };
        self.held.iter().filter_map(quote).map(Block::from).collect()
    }

    pub fn retained(&self) -> usize {
        self.held_bytes
    }
}

impl Held {
    /// A text block's text, or a call's input.
    fn content(&self) -> Text<'static> {
        let mut content = Text::default();
        reread(&self.block, |block| {
            content.push(
                &block
                    .text_at("text")
                    .or_else(|| whole_input(block).map(|input| Text::plain(input.into_string())))
                    .unwrap_or_default(),
            );
        });
        for delta in &self.deltas {
            reread(delta, |delta| {
                if let Delta::Text(piece) | Delta::Input(piece) = Delta::read(delta) {
                    content.push(&piece);
                }
            });
        }
        content
    }
}

pub fn reread<T>(json: &str, read: impl FnOnce(Node) -> T) -> Option<T> {
    messages::parse(json).ok().map(|document| read(document.root()))
}
