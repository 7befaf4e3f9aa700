//! Puts a reply's blocks in order, one at a time, and repairs what has one clear meaning.
//!
//! Anthropic's own streams need none of this. Other servers overlap blocks, begin one twice or not at all, repeat a
//! call's id, and give its input as a string.

use super::{BlockKind, Delta, Event, parse};
use crate::{
    failure::{Failure, Result},
    json::{Document, Json, Node, Text},
};
use std::collections::{BTreeMap, BTreeSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Takes each event as it is ready.
pub type Each<'a> = &'a mut dyn FnMut(Event);

/// The blocks of one reply.
#[derive(Default)]
pub struct Blocks {
    /// The index and kind of the open block.
    open: Option<(u64, BlockKind)>,
    /// The events of blocks that began while another was open.
    waiting: BTreeMap<u64, Vec<Document<'static>>>,
    /// Digests of the calls' ids.
    call_ids: BTreeSet<u64>,
    /// A digest of the reply's id, which new ids for calls are made from.
    pub seed: u64,
}

impl Blocks {
    /// Takes a block that comes with all of its content.
    pub fn whole(&mut self, block: Node, each: Each) -> Result<()> {
        self.begin(0, block, each)?;
        self.close(each);
        Ok(())
    }

    /// Takes a `content_block_*` event of this type.
    pub fn event(&mut self, kind: &str, event: Node, each: Each) -> Result<()> {
        self.take(kind, event, each)?;
        self.catch_up(each)
    }

    /// Closes all the blocks, for a reply whose stop reason has come.
    pub fn finish(&mut self, each: Each) -> Result<()> {
        while !self.are_closed() {
            self.close(each);
            self.catch_up(each)?;
        }
        Ok(())
    }

    pub fn are_closed(&self) -> bool {
        self.open.is_none() && self.waiting.is_empty()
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
                    self.begin(index, block, each)?;
                } else {
                    self.waiting.insert(index, vec![event.to_document()]);
                }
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
            each(Event::Delta(delta, piece));
            return Ok(());
        }
        let (kind, empty_block) = match &piece {
            Delta::Text(piece) if !piece.is_empty() => (BlockKind::Text, r#"{"type":"text","text":""}"#),
            Delta::Thinking(piece) if !piece.is_empty() => {
                (BlockKind::Thinking, r#"{"type":"thinking","thinking":""}"#)
            }
            Delta::Input(piece) if !piece.is_empty() => {
                return Err(Failure::new(502, "a delta belongs to no open call."));
            }
            _ => {
                if open.is_some() {
                    each(Event::Delta(delta, piece));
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
            self.begin(index, parse(empty_block)?.root(), each)?;
        }
        each(Event::Delta(delta, piece));
        Ok(())
    }

    /// Closes the open block if a new one shows that it is over. False if the new one has to wait.
    fn makes_way(&mut self, index: u64, kind: BlockKind, each: Each) -> bool {
        let Some((open_index, open_kind)) = self.open else { return true };
        // llama.cpp closes all its blocks at the end. The pieces of two calls, or of two texts, may alternate.
        let is_over = open_index == index || (is_prose(open_kind) && open_kind != kind && self.waiting.is_empty());
        if is_over {
            self.close(each);
        }
        is_over
    }

    fn begin(&mut self, index: u64, block: Node, each: Each) -> Result<()> {
        block.need("type")?.text()?;
        let kind = BlockKind::of(block);
        if kind == BlockKind::Call {
            self.begin_call(block, each)?;
        } else {
            each(Event::Open(block));
        }
        self.open = Some((index, kind));
        Ok(())
    }

    /// Gives a call an id of its own. An input that is no object follows as a piece, just as it was written.
    fn begin_call(&mut self, call: Node, each: Each) -> Result<()> {
        call.need("name")?.text()?;
        let id =
            call.text_at("id").filter(|id| !id.is_empty() && self.call_ids.insert(xxh3_64(id.as_escaped().as_bytes())));
        let input = call.get("input");
        if id.is_some() && input.is_some_and(Node::is_object) {
            each(Event::Open(call));
            return Ok(());
        }
        let id = id.unwrap_or_else(|| {
            self.seed = xxh3_64_with_seed(call.raw().as_bytes(), self.seed);
            Text::plain(format!("toolu_{:016x}", self.seed))
        });
        let object = input.filter(|input| input.is_object()).map_or(Json::EMPTY_OBJECT, Json::from);
        each(Event::Open(
            parse(Json::amended(Some(call), &[("id", Json::of(id)), ("input", object)]).as_str())?.root(),
        ));
        if let Some(input) = input.filter(|input| !input.is_object()) {
            let delta = Json::object(|delta| {
                delta.field("type", "input_json_delta");
                delta.field("partial_json", input.as_text().unwrap_or_else(|| Text::plain(input.raw())));
            });
            each(Event::delta(parse(delta.as_str())?.root()));
        }
        Ok(())
    }

    fn close(&mut self, each: Each) {
        if self.open.take().is_some() {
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

fn is_prose(kind: BlockKind) -> bool {
    matches!(kind, BlockKind::Text | BlockKind::Thinking)
}
