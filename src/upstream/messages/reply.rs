//! Reads a Messages reply, whose events are those that the filter works with.

use super::{order::Blocks, usual_delta::UsualDelta};
use crate::{
    failure::{Failure, Result},
    json::{Json, Node, Text},
    messages::{Delta, Each, Ending, Event},
    upstream::reader::{Decoder, Tally, report_error},
};

/// What is known of the reply so far.
#[derive(Default)]
pub struct Message {
    tally: Tally,
    is_started: bool,
    blocks: Blocks,
    ending: Ending,
}

impl Decoder for Message {
    fn whole(&mut self, message: Node, each: Each) -> Result<()> {
        if message.get("error").is_some() {
            return report_error(message, each);
        }
        // Ollama gives null for no content. Some servers give no stop reason, but JSON that is whole was not cut.
        if message.object()?.member("content").is_none() {
            message.need("content")?;
        }
        self.ending.restate("end_turn");
        self.start(message, each)?;
        self.end(each)
    }

    fn event(&mut self, event: Node, each: Each) -> Result<()> {
        match (&*event.kind(), self.is_started) {
            (kind @ ("content_block_delta" | "content_block_start" | "content_block_stop"), true) => {
                self.block_event(kind, event, each)?;
            }
            ("message_start", false) => self.start(event.need("message")?.object()?, each)?,
            ("message_delta", true) => self.message_delta(event),
            ("message_start", true) if self.tally.content_bytes == 0 => self.count(event.need("message")?),
            ("message_stop", true) => {
                // A stream that closed all its blocks and counted its tokens was not cut.
                if self.ending.reason.is_empty() && self.tally.is_counted && self.blocks.are_closed() {
                    self.ending.restate("end_turn");
                }
                self.end(each)?;
            }
            ("ping", _) => each(Event::Ping),
            ("error", _) => report_error(event, each)?,
            ("", _) if event.get("error").is_some() => report_error(event, each)?,
            ("message_start" | "message_delta" | "message_stop", _)
            | ("content_block_delta" | "content_block_start" | "content_block_stop", _) => {
                return Err(Failure::new(502, "its events are out of order."));
            }
            _ => each(Event::Unknown(event)),
        }
        Ok(())
    }

    fn plain_event(&mut self, text: &str, each: Each) -> bool {
        let is_expected = |delta: &UsualDelta| self.is_started && (self.tally.skims || self.blocks.continues(delta));
        let Some(UsualDelta { piece, .. }) = UsualDelta::read(text).filter(is_expected) else { return false };
        let bytes = delta_bytes(text);
        self.tally.content_bytes += bytes;
        if self.tally.skims {
            self.tally.streamed_tokens += piece.tokens();
        } else {
            self.blocks.add(None, piece, &mut counting(&mut self.tally, bytes, each));
        }
        true
    }

    fn end(&mut self, each: Each) -> Result<()> {
        if self.ending.reason.is_empty() {
            return Err(Failure::new(502, "it ended before its stop reason."));
        }
        self.blocks.finish(each)?;
        each(Event::End(Ending { usage: self.tally.usage.clone(), ..std::mem::take(&mut self.ending) }));
        Ok(())
    }

    fn tally(&self) -> &Tally {
        &self.tally
    }
}

impl Message {
    pub fn new(tally: Tally) -> Self {
        Self { tally, ..Self::default() }
    }

    /// A stream's first event may hold content and a stop reason, as a whole reply does.
    fn start(&mut self, message: Node, each: Each) -> Result<()> {
        const DETAILS: [&str; 3] = ["stop_sequence", "stop_details", "container"];
        let blocks = message.list("content")?;
        self.blocks.seed = xxhash_rust::xxh3::xxh3_64(message.get("id").map_or("", Node::raw).as_bytes());
        self.is_started = true;
        self.count(message);
        if self.stop(message) {
            let others = message.except(&["id", "type", "role", "model", "content", "stop_reason", "usage"]);
            let mut extras = Vec::new();
            self.ending.details = Some(Json::object(|details| {
                others.for_each(|it| if DETAILS.contains(&&*it.key()) { details.copy(it) } else { extras.push(it) });
            }));
            self.ending.extras =
                (!extras.is_empty()).then(|| Json::object(|all| extras.into_iter().for_each(|it| all.copy(it))));
        }
        each(Event::Start(message));
        for block in blocks {
            self.tally.content_bytes += block.raw().len();
            if !self.tally.skims {
                self.blocks.whole(block, each)?;
            }
        }
        Ok(())
    }

    fn block_event(&mut self, kind: &str, event: Node, each: Each) -> Result<()> {
        /// What keeping a block takes besides its text.
        const BYTES_PER_BLOCK: usize = 256;
        let bytes =
            if kind == "content_block_delta" { delta_bytes(event.raw()) } else { event.raw().len() + BYTES_PER_BLOCK };
        self.tally.content_bytes += bytes;
        if self.tally.skims {
            self.tally.streamed_tokens += event.get("delta").map_or(0, |delta| Delta::read(delta).tokens());
            return Ok(());
        }
        self.blocks.event(kind, event, &mut counting(&mut self.tally, bytes, each))
    }

    fn message_delta(&mut self, event: Node) {
        self.count(event);
        self.tally.is_counted = true;
        if let Some(delta) = event.get("delta").filter(|delta| self.stop(*delta)) {
            self.ending.details = Some(Json::object(|details| details.copy_except(delta, &["stop_reason"])));
            self.ending.extras = Some(Json::object(|extras| extras.copy_except(event, &["type", "delta", "usage"])));
        }
    }

    fn count(&mut self, holder: Node) {
        if let Some(usage) = holder.get("usage") {
            self.tally.usage.update(usage);
        }
    }

    /// Notes the stop reason, if `holder` has one.
    fn stop(&mut self, holder: Node) -> bool {
        let Some(reason) = holder.text_at("stop_reason") else { return false };
        // Some servers pass on the words of the OpenAI API behind them.
        match reason.as_escaped() {
            "" => return false,
            "stop" => self.ending.restate("end_turn"),
            "length" => self.ending.restate("max_tokens"),
            "tool_calls" => self.ending.restate("tool_use"),
            "content_filter" => self.ending.restate("refusal"),
            _ => self.ending.reason = reason.into_owned(),
        }
        let explanation = holder.get("stop_details").and_then(|details| details.text_at("explanation"));
        self.ending.explanation = explanation.map(Text::into_owned);
        true
    }
}

/// About how much of a delta's event is kept.
fn delta_bytes(event: &str) -> usize {
    const BYTES_AROUND_DELTA: usize = 64;
    event.len().saturating_sub(BYTES_AROUND_DELTA).max(1)
}

/// Passes on what comes of an event of this many bytes, and counts its deltas.
fn counting(tally: &mut Tally, mut bytes: usize, each: Each) -> impl FnMut(Event) {
    move |event| {
        if let Event::Delta(_, piece) = &event {
            tally.streamed_tokens += piece.tokens();
            if let Delta::Text(_) = piece {
                tally.text_bytes += std::mem::take(&mut bytes);
            }
        }
        each(event);
    }
}
