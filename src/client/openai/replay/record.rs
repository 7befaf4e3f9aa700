//! Makes the seals of a reply.

use super::{
    Prefix, Replay, VOIDING_SUFFIX,
    prefix::RunningText,
    seal::{self, NO_SIGNATURE},
};
use crate::{
    json::{Json, Text},
    messages::Sealed,
};
use std::mem::take;

/// What a reply has held since its last seal.
pub struct Recorder {
    replay: Replay,
    state: SealState,
    /// The digest of all that precedes `undigested`.
    prefix: Prefix,
    /// The next seal's `lead`, as far as the prefix has come.
    lead: Vec<Json<'static>>,
    /// What the client has got since, in its own dialect. Calls are parsed only if text or a seal follows them.
    undigested: Vec<Shown>,
    /// The blocks after that, which the upstream wants back together or not at all.
    blocks: Vec<Json<'static>>,
}

/// A block that the client sees, and so sends back by itself.
enum Shown {
    Text { digest: RunningText, bytes: usize, citations: Vec<Json<'static>> },
    Call { id: Text<'static>, input: Text<'static> },
}

/// Whether this reply's seals can be replayed.
#[derive(Clone, Copy, PartialEq)]
enum SealState {
    NoneYet,
    Sent,
    /// The turn has been edited, so nothing more is sealed.
    Barred,
    /// It was edited after a seal had gone out, so its calls' ids say that the seal is void.
    Voided,
}

impl Recorder {
    pub fn new(prefix: Prefix, replay: Replay) -> Self {
        Self { replay, state: SealState::NoneYet, prefix, lead: Vec::new(), undigested: Vec::new(), blocks: Vec::new() }
    }

    /// Notes that the client's copy of the turn differs from what the model wrote or saw.
    pub fn note_edit(&mut self) {
        self.state = match self.state {
            _ if self.replay == Replay::Always => self.state,
            SealState::Sent | SealState::Voided => SealState::Voided,
            SealState::NoneYet | SealState::Barred => SealState::Barred,
        };
    }

    pub fn open_text(&mut self) {
        self.catch_up();
        self.undigested.push(Shown::Text { digest: RunningText::after(self.prefix), bytes: 0, citations: Vec::new() });
    }

    /// Returns the id that the client is to get.
    pub fn open_call<'a>(&mut self, id: Text<'a>) -> Text<'a> {
        self.undigested.push(Shown::Call { id: id.clone().into_owned(), input: Text::default() });
        if self.state == SealState::Voided { Text::joined(&[&id, &Text::escaped(VOIDING_SUFFIX)]) } else { id }
    }

    /// Adds to the open text, or to the open call's input.
    pub fn append(&mut self, piece: &Text) {
        match self.undigested.last_mut() {
            Some(Shown::Text { digest, bytes, .. }) => {
                let piece = piece.decode();
                digest.push(&piece);
                *bytes = bytes.saturating_add(piece.len());
            }
            Some(Shown::Call { input, .. }) => input.push(piece),
            None => {}
        }
    }

    pub fn cite(&mut self, citation: Json<'static>) {
        if let Some(Shown::Text { citations, .. }) = self.undigested.last_mut() {
            citations.push(citation);
        }
    }

    pub fn add_thinking(&mut self, words: &Text, signature: &Text) {
        if !signature.is_empty() {
            self.add_block(seal::thinking_block(words, signature));
        } else if self.replay == Replay::Always && !words.is_empty() {
            self.add_block(seal::thinking_block(words, &Text::escaped(NO_SIGNATURE)));
        }
    }

    /// Adds redacted thinking, a search or its result.
    pub fn add_block(&mut self, block: Json<'static>) {
        self.blocks.push(block);
    }

    /// Seals the blocks that have been added since the last seal, if there are any and they can be replayed.
    pub fn seal(&mut self) -> Option<String> {
        let blocks = take(&mut self.blocks);
        if blocks.is_empty() || matches!(self.state, SealState::Barred | SealState::Voided) {
            return None;
        }
        self.catch_up();
        let lead = take(&mut self.lead);
        let sealed = Sealed { blocks: Json::of(blocks), prefix: self.prefix.0, lead: Some(Json::of(lead)) };
        self.prefix = self.prefix.after("", sealed.blocks.inside());
        self.state = SealState::Sent;
        Some(seal::seal(&sealed))
    }

    /// Moves the prefix past all that has been shown.
    fn catch_up(&mut self) {
        for shown in take(&mut self.undigested) {
            let entry = self.digest(&shown);
            self.lead.push(entry);
        }
    }

    /// Moves the prefix past a block, and returns the block's entry in a seal's `lead`.
    fn digest(&mut self, shown: &Shown) -> Json<'static> {
        Json::object(|entry| match shown {
            Shown::Text { digest, bytes, citations } => {
                self.prefix = digest.prefix();
                entry.field("type", "text");
                entry.field("bytes", *bytes);
                entry.optional("citations", Some(citations).filter(|citations| !citations.is_empty()));
            }
            Shown::Call { id, input } => {
                self.prefix = self.prefix.after_call(id.as_escaped(), &input.decode());
                entry.field("type", "tool_use");
            }
        })
    }
}
