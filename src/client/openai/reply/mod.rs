//! The parts that both dialects' replies have: text, reasoning, calls and searches.

mod output;
mod search;

pub use output::{Output, Shaping};

use super::tools::{CallKind, Namespace};
use crate::{
    failure::Failure,
    json::{Json, Object, Text},
    messages::Tokens,
};
use std::ops::Range;

/// A writer of parts in one dialect: `begin`, then `open`, `append`s, `attach`es and `close` for each part, then
/// `finish` or `fail`.
pub trait PartWriter {
    fn begin(&mut self, id: Text, model: Option<Text>);
    fn open(&mut self, part: Part);
    fn append(&mut self, piece: &Text);
    fn attach(&mut self, attachment: Attachment);
    fn close(&mut self, status: Status);
    /// `report` is the member `toolgate`.
    fn finish(&mut self, finish: Finish, tokens: Tokens, report: Option<&Json>);
    fn fail(&mut self, failure: &Failure);
    /// Sends an event that changes nothing, so that the client's idle timer keeps quiet.
    fn keep_alive(&mut self);
    /// As [`EventWriter::take`](crate::messages::EventWriter::take).
    fn take(&mut self) -> String;
}

/// One piece of a reply, as OpenAI's dialects divide it.
pub enum Part<'a> {
    /// Adjacent text blocks.
    Text,
    /// Prose ahead of something else, in a reply whose answer is JSON.
    Remark,
    /// Adjacent thinking blocks. It also carries the seal of the searches just before it, so it may show nothing.
    Reasoning,
    Call(Call<'a>),
    Search {
        query: Text<'a>,
    },
}

/// A tool call, under the names that the client knows.
pub struct Call<'a> {
    pub id: Text<'a>,
    pub name: Text<'a>,
    pub namespace: Namespace,
    pub kind: CallKind,
}

/// What a part has besides its text.
pub enum Attachment {
    /// Of text. `part_start` is where the part begins, counted as the citation's span is.
    Citation { citation: Citation, part_start: usize },
    /// Of reasoning: what the client is to send back.
    Seal(String),
    /// Of a search: the addresses of the pages that it found.
    Sources(Vec<Text<'static>>),
}

/// A page that a stretch of text rests on.
pub struct Citation {
    pub url: Text<'static>,
    pub title: Text<'static>,
    /// The stretch, in code points from the start of the reply's text.
    pub span: Range<usize>,
}

/// How far a part has come.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    InProgress,
    Completed,
    Incomplete,
    /// Only a search fails by itself.
    Failed,
}

/// Why a reply ended.
pub enum Finish {
    Complete,
    Length,
    /// With the reason, if the upstream gave one.
    Refusal(Option<Text<'static>>),
}

impl Citation {
    /// Adds the members that both dialects give it.
    pub fn write(&self, citation: &mut Object) {
        citation.field("url", &self.url);
        citation.field("title", &self.title);
        citation.field("start_index", self.span.start);
        citation.field("end_index", self.span.end);
    }
}
