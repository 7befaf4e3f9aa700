//! Puts a reply's blocks in order, one at a time, and repairs what has one clear meaning.
//!
//! Anthropic's own streams need none of this. Other servers overlap blocks, begin one twice or not at all, repeat a
//! call's id, and give its input as a string, twice, or after its block has ended.

use super::usual_delta::UsualDelta;
use crate::{
    failure::{Failure, Result},
    json::{Document, Json, Node, Text},
    messages::{BlockKind, Delta, Each, Event, Framing, parse, whole_input},
};
use std::collections::{BTreeMap, BTreeSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const EMPTY_TEXT: &str = r#"{"type":"text","text":""}"#;
const EMPTY_THINKING: &str = r#"{"type":"thinking","thinking":""}"#;

/// The blocks of one reply.
#[derive(Default)]
pub struct Blocks {
    /// The index and kind of the open block.
    open: Option<(u64, BlockKind)>,
    call: StreamedCall,
    /// The events of blocks that began while another was open.
    waiting: BTreeMap<u64, Vec<Document<'static>>>,
    /// Digests of the calls' ids.
    call_ids: BTreeSet<u64>,
    /// A digest of the reply's id, which new ids for calls are made from.
    pub seed: u64,
}

/// What is known of the open block, if that is a streamed call.
#[derive(Default)]
struct StreamedCall {
    /// The input that it began with. That counts only if no pieces follow, so that a call never has two.
    first_input: Text<'static>,
    has_pieces: bool,
    /// The input so far ends as an object does.
    looks_whole: bool,
    /// Its `content_block_stop` came before its input looked whole, so more may follow.
    is_stopped: bool,
    /// Text that came under its index, which follows it as a block of its own.
    stray_text: Text<'static>,
}

impl Blocks {
    /// Takes a block that comes with all of its content.
    pub fn whole(&mut self, block: Node, each: Each) -> Result<()> {
        self.begin(0, block, Framing::Whole, each)?;
        self.close(each);
        Ok(())
    }

    /// Takes a `content_block_*` event of this type.
    pub fn event(&mut self, kind: &str, event: Node, each: Each) -> Result<()> {
        self.take(kind, event, each)?;
        self.catch_up(each)
    }

    /// Whether a delta belongs to the open block, so that it only has to be [added](Self::add).
    pub fn continues(&self, delta: &UsualDelta) -> bool {
        self.open == Some((delta.index, delta.kind))
    }

    /// Takes a piece of the open block.
    pub fn add(&mut self, delta: Option<Node>, piece: Delta, each: Each) {
        match self.open {
            Some((_, BlockKind::Call)) => self.call.add(delta, piece, each),
            _ => each(Event::Delta(delta, piece)),
        }
    }

    /// Closes all the blocks, for a reply whose stop reason has come.
    pub fn finish(&mut self, each: Each) -> Result<()> {
        while self.open.is_some() || !self.waiting.is_empty() {
            self.close(each);
            self.catch_up(each)?;
        }
        Ok(())
    }

    pub fn are_closed(&self) -> bool {
        (self.open.is_none() || self.call.is_stopped) && self.waiting.is_empty()
    }

    fn take(&mut self, kind: &str, event: Node, each: Each) -> Result<()> {
        let index = event.need("index")?.integer(0)?;
        let open = self.open.filter(|(open, _)| *open == index).map(|(_, kind)| kind);
        if let Some(events) = self.waiting.get_mut(&index).filter(|_| open.is_none()) {
            events.push(event.to_document());
            return Ok(());
        }
        match kind {
            "content_block_delta" => self.delta(index, open, event, each)?,
            "content_block_start" => {
                let block = event.need("content_block")?;
                if self.makes_way(index, BlockKind::of(block), each) {
                    self.begin(index, block, Framing::Stream, each)?;
                } else {
                    self.waiting.insert(index, vec![event.to_document()]);
                }
            }
            _ if open == Some(BlockKind::Call) && !self.call.looks_whole && self.waiting.is_empty() => {
                self.call.is_stopped = true;
            }
            _ if open.is_some() => self.close(each),
            _ => {}
        }
        Ok(())
    }

    /// `open` is the kind of the delta's block, if that is the open one.
    fn delta(&mut self, index: u64, open: Option<BlockKind>, event: Node, each: Each) -> Result<()> {
        let delta = event.need("delta")?;
        let piece = Delta::read(delta);
        if open.is_some_and(|kind| !is_prose(kind)) {
            self.add(Some(delta), piece, each);
            return Ok(());
        }
        let (kind, empty_block) = match &piece {
            Delta::Text(piece) if !piece.is_empty() => (BlockKind::Text, EMPTY_TEXT),
            Delta::Thinking(piece) if !piece.is_empty() => (BlockKind::Thinking, EMPTY_THINKING),
            Delta::Input(piece) if !piece.is_empty() => {
                return Err(Failure::new(502, "a delta belongs to no open call."));
            }
            _ => {
                if open.is_some() {
                    each(Event::Delta(Some(delta), piece));
                }
                return Ok(());
            }
        };
        // Text and thinking open their own block.
        if open != Some(kind) {
            if !self.makes_way(index, kind, each) {
                self.waiting.insert(index, vec![event.to_document()]);
                return Ok(());
            }
            self.begin(index, parse(empty_block)?.root(), Framing::Stream, each)?;
        }
        each(Event::Delta(Some(delta), piece));
        Ok(())
    }

    /// Closes the open block if a new one shows that it is over. False if the new one has to wait.
    fn makes_way(&mut self, index: u64, kind: BlockKind, each: Each) -> bool {
        let Some((open_index, open_kind)) = self.open else { return true };
        // llama.cpp closes all its blocks at the end. The pieces of two calls, or of two texts, may alternate.
        let is_over = open_index == index
            || self.call.is_stopped
            || (is_prose(open_kind) && open_kind != kind && self.waiting.is_empty());
        if is_over {
            self.close(each);
        }
        is_over
    }

    fn begin(&mut self, index: u64, block: Node, framing: Framing, each: Each) -> Result<()> {
        block.need("type")?.text()?;
        let kind = BlockKind::of(block);
        if kind == BlockKind::Call {
            self.begin_call(block, framing, each)?;
        } else {
            each(Event::Open(block));
        }
        self.open = Some((index, kind));
        Ok(())
    }

    /// Gives a call an id of its own. An input that is no object follows as a piece, just as it was written, and so
    /// does one that a stream's first event holds.
    fn begin_call(&mut self, call: Node, framing: Framing, each: Each) -> Result<()> {
        call.need("name")?.text()?;
        let id =
            call.text_at("id").filter(|id| !id.is_empty() && self.call_ids.insert(xxh3_64(id.as_escaped().as_bytes())));
        let input = call.get("input");
        let in_place = input.filter(|it| it.is_object() && (framing == Framing::Whole || whole_input(call).is_none()));
        if id.is_some() && in_place.is_some() {
            each(Event::Open(call));
            return Ok(());
        }
        let id = id.unwrap_or_else(|| {
            self.seed = xxh3_64_with_seed(call.raw().as_bytes(), self.seed);
            Text::plain(format!("toolu_{:016x}", self.seed))
        });
        let members = [("id", Json::of(id)), ("input", in_place.map_or(Json::EMPTY_OBJECT, Json::from))];
        each(Event::Open(parse(Json::amended(Some(call), &members).as_str())?.root()));
        if let Some(input) = input.filter(|_| in_place.is_none()) {
            self.call.first_input = input.as_text().unwrap_or_else(|| Text::plain(input.raw())).into_owned();
        }
        Ok(())
    }

    fn close(&mut self, each: Each) {
        if self.open.take().is_none() {
            return;
        }
        let StreamedCall { first_input, has_pieces, stray_text, .. } = std::mem::take(&mut self.call);
        if !has_pieces && !first_input.is_blank() {
            each(Event::Delta(None, Delta::Input(first_input)));
        }
        each(Event::Close);
        if !stray_text.is_blank()
            && let Ok(block) = parse(EMPTY_TEXT)
        {
            each(Event::Open(block.root()));
            each(Event::Delta(None, Delta::Text(stray_text)));
            each(Event::Close);
        }
    }

    /// Plays the blocks that waited for the open one to close.
    fn catch_up(&mut self, each: Each) -> Result<()> {
        while self.open.is_none()
            && let Some((_, events)) = self.waiting.pop_first()
        {
            events.iter().try_for_each(|event| self.take(&event.root().kind(), event.root(), each))?;
        }
        Ok(())
    }
}

impl StreamedCall {
    fn add(&mut self, delta: Option<Node>, piece: Delta, each: Each) {
        match &piece {
            Delta::Input(input) if !self.has_pieces && input.is_blank() => {}
            Delta::Input(input) if !self.has_pieces && input.as_escaped() == "{}" => {
                if self.first_input.is_empty() {
                    self.first_input = Text::escaped("{}");
                }
            }
            Delta::Input(input) => {
                self.has_pieces = true;
                if !input.is_blank() {
                    self.looks_whole = input.as_escaped().ends_with('}');
                }
                each(Event::Delta(delta, piece));
            }
            Delta::Text(text) => self.stray_text.push(text),
            Delta::Other => each(Event::Delta(delta, piece)),
            Delta::Thinking(_) | Delta::Signature(_) => {}
        }
    }
}

fn is_prose(kind: BlockKind) -> bool {
    matches!(kind, BlockKind::Text | BlockKind::Thinking)
}
