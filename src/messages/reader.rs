//! Turns the upstream's reply, streamed or whole, into well-ordered events.

use super::{Delta, Each, Ending, Event, Framing, Tokens, Usage, error, order::Blocks};
use crate::{
    failure::{Failure, Result},
    json::{self, Json, Node, Text, surrogates},
    limits,
    sse::Splitter,
};

/// Reads one reply. Whatever the upstream sends, the events end in exactly one `End` or `Fail`.
pub struct Reader {
    splitter: Splitter,
    message: Message,
}

/// What is known of the reply so far.
#[derive(Default)]
struct Message {
    /// Whether only the usage and the ending matter, so that blocks are only measured.
    skims: bool,
    phase: Phase,
    blocks: Blocks,
    /// About how much it takes to keep all the blocks so far.
    content_bytes: usize,
    /// The part of that which is text, and has been handed on in deltas.
    text_bytes: usize,
    /// A guess at the tokens in the deltas so far.
    streamed_tokens: u64,
    half_character: String,
    ending: Ending,
    usage: Usage,
    /// A `message_delta` has come, so the usage is final.
    is_counted: bool,
}

/// How far the reply has come.
#[derive(Default, PartialEq)]
enum Phase {
    #[default]
    Unstarted,
    Started,
    Over,
}

impl Default for Reader {
    fn default() -> Self {
        Self { splitter: Splitter::new(limits::REPLY_BYTES), message: Message::default() }
    }
}

impl Reader {
    /// The most copies of a reply's content that reading, judging and writing it need at once.
    pub const COPIES: usize = 6;

    /// A reader that gives no blocks, and passes over large events, which hold no usage.
    pub fn skimming() -> Self {
        Self { splitter: Splitter::new(1 << 20), message: Message { skims: true, ..Message::default() } }
    }

    /// Reads a reply that is all at hand.
    pub fn all(&mut self, body: &[u8], framing: Framing, each: Each) {
        match framing {
            Framing::Stream => self.chunk(body, true, each),
            Framing::Whole => self.whole(body, each),
        }
    }

    pub fn whole(&mut self, body: &[u8], each: Each) {
        let read = json::utf8(body).and_then(|text| self.message.whole(super::parse(text)?.root(), each));
        if let Err(failure) = read {
            self.fail(&Failure::bad_reply(failure.message), each);
        }
    }

    pub fn chunk(&mut self, chunk: &[u8], end_of_stream: bool, each: Each) {
        let mut take = |name: &[u8], data: Option<&[u8]>| self.message.frame(name, data, each);
        self.splitter.push(chunk, &mut take);
        if end_of_stream {
            self.splitter.push(b"\n\n", &mut take);
            self.message.end(each);
        }
    }

    pub fn fail(&mut self, failure: &Failure, each: Each) {
        self.message.fail(failure, None, each);
    }

    /// The tokens so far, and whether they are an estimate. The upstream counts a stream's output only at its end, so
    /// that of a stream which was left is guessed from its length.
    pub fn tokens(&self) -> (Tokens, bool) {
        let Message { usage, streamed_tokens, is_counted, .. } = &self.message;
        let counted = usage.tokens();
        let is_estimated = !is_counted && *streamed_tokens > 0;
        let output = if is_estimated { counted.output.max(*streamed_tokens) } else { counted.output };
        (Tokens { output, ..counted }, is_estimated)
    }

    /// About how much it takes to keep all that has been read.
    pub fn content_bytes(&self) -> usize {
        self.splitter.pending() + self.message.content_bytes
    }

    /// The part of [`content_bytes`](Self::content_bytes) that is streamed text, which some writers only pass on.
    pub fn text_bytes(&self) -> usize {
        self.message.text_bytes
    }

    pub fn has_content(&self) -> bool {
        self.message.content_bytes > 0
    }
}

impl Message {
    fn whole(&mut self, message: Node, each: Each) -> Result<()> {
        if message.get("error").is_some() {
            self.upstream_error(message, each);
            return Ok(());
        }
        // Ollama gives null for no content. Some servers give no stop reason, but JSON that is whole was not cut.
        if message.object()?.member("content").is_none() {
            message.need("content")?;
        }
        self.ending.restate("end_turn");
        self.start(message, each)?;
        self.end(each);
        Ok(())
    }

    fn frame(&mut self, name: &[u8], data: Option<&[u8]>, each: Each) {
        let data = match data {
            _ if self.phase == Phase::Over => return,
            None if self.skims => return,
            None => return self.fail(&Failure::oversized_reply(), None, each),
            Some(_) if self.skims && name == b"content_block_stop" => return,
            Some(data) => data,
        };
        let read = json::utf8(data).and_then(|data| self.event(data, each));
        if let Err(failure) = read {
            self.fail(&Failure::bad_reply(failure.message), None, each);
        }
    }

    fn event(&mut self, data: &str, each: Each) -> Result<()> {
        if data == "[DONE]" {
            return Ok(());
        }
        let rejoined;
        let mut document = super::parse(data)?;
        if document.was_mended() {
            rejoined = surrogates::rejoin(data, &mut self.half_character);
            document = super::parse(&rejoined)?;
        }
        let event = document.root();
        match (&*event.kind(), self.phase == Phase::Started) {
            (kind @ ("content_block_delta" | "content_block_start" | "content_block_stop"), true) => {
                self.block_event(kind, event, each)?;
            }
            ("message_start", false) => self.start(event.need("message")?.object()?, each)?,
            ("message_delta", true) => self.message_delta(event),
            ("message_start", true) if self.content_bytes == 0 => self.count(event.need("message")?),
            ("message_stop", true) => {
                // A stream that closed all its blocks and counted its tokens was not cut.
                if self.ending.reason.is_empty() && self.is_counted && self.blocks.are_closed() {
                    self.ending.restate("end_turn");
                }
                self.end(each);
            }
            ("ping", _) => each(Event::Ping),
            ("error", _) => self.upstream_error(event, each),
            ("", _) if event.get("error").is_some() => self.upstream_error(event, each),
            ("message_start" | "message_delta" | "message_stop", _)
            | ("content_block_delta" | "content_block_start" | "content_block_stop", _) => {
                return Err(Failure::new(502, "its events are out of order."));
            }
            _ => each(Event::Unknown(event)),
        }
        Ok(())
    }

    /// A stream's first event may hold content and a stop reason, as a whole reply does.
    fn start(&mut self, message: Node, each: Each) -> Result<()> {
        const DETAILS: [&str; 3] = ["stop_sequence", "stop_details", "container"];
        let blocks = message.list("content")?;
        self.blocks.seed = xxhash_rust::xxh3::xxh3_64(message.get("id").map_or("", Node::raw).as_bytes());
        self.phase = Phase::Started;
        self.count(message);
        if self.stop(message) {
            let others = message.except(&["id", "type", "role", "model", "content", "stop_reason", "usage"]);
            let is_detail = |member: &Node| DETAILS.contains(&&*member.key());
            self.ending.details =
                Some(Json::object(|it| others.clone().filter(is_detail).for_each(|member| it.copy(member))));
            self.ending.extras =
                Some(Json::object(|it| others.filter(|member| !is_detail(member)).for_each(|member| it.copy(member))));
        }
        each(Event::Start(message));
        for block in blocks {
            self.content_bytes += block.raw().len();
            if !self.skims {
                self.blocks.whole(block, each)?;
            }
        }
        Ok(())
    }

    fn block_event(&mut self, kind: &str, event: Node, each: Each) -> Result<()> {
        /// What keeping a block takes besides its text, and what a delta has around its text that is not kept.
        const BYTES_PER_BLOCK: usize = 256;
        const BYTES_AROUND_DELTA: usize = 64;
        let mut bytes = match kind {
            "content_block_delta" => event.raw().len().saturating_sub(BYTES_AROUND_DELTA).max(1),
            _ => event.raw().len() + BYTES_PER_BLOCK,
        };
        self.content_bytes += bytes;
        if self.skims {
            self.streamed_tokens += event.get("delta").map_or(0, |delta| Delta::read(delta).tokens());
            return Ok(());
        }
        self.blocks.event(kind, event, &mut |event| {
            if let Event::Delta(_, piece) = &event {
                self.streamed_tokens += piece.tokens();
                if let Delta::Text(_) = piece {
                    self.text_bytes += std::mem::take(&mut bytes);
                }
            }
            each(event);
        })
    }

    fn message_delta(&mut self, event: Node) {
        self.count(event);
        self.is_counted = true;
        if let Some(delta) = event.get("delta").filter(|delta| self.stop(*delta)) {
            self.ending.details = Some(Json::object(|details| details.copy_except(delta, &["stop_reason"])));
            self.ending.extras = Some(Json::object(|extras| extras.copy_except(event, &["type", "delta", "usage"])));
        }
    }

    fn count(&mut self, holder: Node) {
        if let Some(usage) = holder.get("usage") {
            self.usage.update(usage);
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

    fn end(&mut self, each: Each) {
        if self.ending.reason.is_empty() {
            return self.fail(&Failure::bad_reply("it ended before its stop reason."), None, each);
        }
        if self.phase != Phase::Over
            && let Err(failure) = self.blocks.finish(each)
        {
            self.fail(&Failure::bad_reply(failure.message), None, each);
        }
        if std::mem::replace(&mut self.phase, Phase::Over) != Phase::Over {
            each(Event::End(Ending { usage: self.usage.clone(), ..std::mem::take(&mut self.ending) }));
        }
    }

    fn upstream_error(&mut self, body: Node, each: Each) {
        match error::read(500, body) {
            Some(failure) => {
                self.fail(&Failure { status: Failure::status_of(&failure.kind), ..failure }, Some(body), each)
            }
            None => self.fail(&Failure::bad_reply("it is an error with no message."), None, each),
        }
    }

    fn fail(&mut self, failure: &Failure, as_sent: Option<Node>, each: Each) {
        if std::mem::replace(&mut self.phase, Phase::Over) != Phase::Over {
            each(Event::Fail(failure, as_sent));
        }
    }
}
