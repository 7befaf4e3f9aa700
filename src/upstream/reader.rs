//! Turns the upstream's reply, streamed or whole, into well-ordered events, whatever its protocol.

use crate::{
    failure::{Failure, Result},
    json::{self, Node, surrogates},
    limits,
    messages::{self, Each, Event, Framing, Tokens, Usage},
    report::Report,
    sse::Splitter,
};

/// Reads one reply. Whatever the upstream sends, the events end in exactly one `End` or `Fail`.
pub struct Reader {
    splitter: Splitter,
    reading: Reading,
}

struct Reading {
    decoder: Box<dyn Decoder>,
    half_character: String,
    is_over: bool,
}

/// What one protocol makes of a reply. An error is what is wrong with the reply.
pub trait Decoder {
    fn whole(&mut self, reply: Node, each: Each) -> Result<()>;
    fn event(&mut self, event: Node, each: Each) -> Result<()>;
    /// Takes an event's text if it is of a kind that needs no parsing, and says whether it was.
    fn plain_event(&mut self, _text: &str, _each: Each) -> bool {
        false
    }
    /// Takes the end of a stream.
    fn end(&mut self, each: Each) -> Result<()>;
    fn tally(&self) -> &Tally;
}

/// The size and the cost of a reply so far.
#[derive(Default)]
pub struct Tally {
    /// Whether only these and the ending matter, so that blocks are only measured.
    pub skims: bool,
    pub request_bytes: usize,
    /// About how much it takes to keep all the blocks.
    pub content_bytes: usize,
    /// The part of that which is text, and has been handed on in deltas.
    pub text_bytes: usize,
    /// A guess at the tokens in the deltas.
    pub streamed_tokens: u64,
    pub usage: Usage,
    /// The usage is final.
    pub is_counted: bool,
}

impl Reader {
    /// The most copies of a reply's content that reading, judging and writing it need at once.
    pub const COPIES: usize = 6;

    /// One that skims passes over large events, which hold no usage.
    pub fn new(decoder: Box<dyn Decoder>) -> Self {
        let splitter = Splitter::new(if decoder.tally().skims { 1 << 20 } else { limits::REPLY_BYTES });
        Self { splitter, reading: Reading { decoder, half_character: String::new(), is_over: false } }
    }

    /// Reads a reply that is all at hand.
    pub fn all(&mut self, body: &[u8], framing: Framing, each: Each) {
        match framing {
            Framing::Stream => self.chunk(body, true, each),
            Framing::Whole => self.whole(body, each),
        }
    }

    pub fn whole(&mut self, body: &[u8], each: Each) {
        self.reading.run(each, |reading, each| reading.decoder.whole(messages::parse(json::utf8(body)?)?.root(), each));
    }

    pub fn chunk(&mut self, chunk: &[u8], end_of_stream: bool, each: Each) {
        let mut take =
            |name: &[u8], data: Option<&[u8]>| self.reading.run(each, |reading, each| reading.frame(name, data, each));
        self.splitter.push(chunk, &mut take);
        if end_of_stream {
            self.splitter.push(b"\n\n", &mut take);
            self.reading.run(each, |reading, each| reading.decoder.end(each));
        }
    }

    pub fn fail(&mut self, failure: &Failure, each: Each) {
        if !std::mem::replace(&mut self.reading.is_over, true) {
            each(Event::Fail(failure, None));
        }
    }

    /// The tokens so far, and whether they are an estimate. A stream's output is counted only at its end, and from a Chat
    /// upstream its input too, if at all. What has not been counted is guessed from its length.
    pub fn tokens(&self) -> (Tokens, bool) {
        let Tally { usage, streamed_tokens, is_counted, request_bytes, .. } = self.reading.decoder.tally();
        let mut tokens = usage.tokens();
        let is_estimated = !is_counted && *streamed_tokens > 0;
        if is_estimated {
            tokens.output = tokens.output.max(*streamed_tokens);
            if tokens.all_input() == 0 {
                tokens.input = Tokens::guess_input(*request_bytes);
            }
        }
        (tokens, is_estimated)
    }

    /// Adds the tokens so far to the report.
    pub fn bill(&self, report: &mut Report) {
        let (tokens, is_estimated) = self.tokens();
        report.bill(tokens);
        report.is_estimated |= is_estimated;
    }

    /// Whether the request's input has been counted or guessed.
    pub fn has_tokens(&self) -> bool {
        self.tokens().0.all_input() > 0
    }

    /// About how much it takes to keep all that has been read.
    pub fn content_bytes(&self) -> usize {
        self.splitter.pending() + self.reading.decoder.tally().content_bytes
    }

    /// The part of [`content_bytes`](Self::content_bytes) that is streamed text, which some writers only pass on.
    pub fn text_bytes(&self) -> usize {
        self.reading.decoder.tally().text_bytes
    }

    pub fn has_content(&self) -> bool {
        self.reading.decoder.tally().content_bytes > 0
    }
}

impl Reading {
    /// Lets nothing follow the reply's end, and ends it if `read` fails.
    fn run(&mut self, each: Each, read: impl FnOnce(&mut Self, Each) -> Result<()>) {
        let mut is_over = self.is_over;
        let until_over = &mut |event: Event| {
            if !is_over {
                is_over = matches!(event, Event::End(_) | Event::Fail(..));
                each(event);
            }
        };
        if !self.is_over
            && let Err(failure) = read(self, until_over)
        {
            until_over(Event::Fail(&Failure::bad_reply(failure.message), None));
        }
        self.is_over = is_over;
    }

    /// `data` is `None` for an event that is too large.
    fn frame(&mut self, name: &[u8], data: Option<&[u8]>, each: Each) -> Result<()> {
        if (data.is_none() || name == b"content_block_stop") && self.decoder.tally().skims {
            return Ok(());
        }
        let Some(data) = data else {
            each(Event::Fail(&Failure::oversized_reply(), None));
            return Ok(());
        };
        let data = json::utf8(data)?;
        if self.decoder.plain_event(data, each) {
            return Ok(());
        }
        if data.trim_ascii_end() == "[DONE]" {
            return self.decoder.end(each);
        }
        let rejoined;
        let mut document = messages::parse(data)?;
        if document.was_mended() {
            rejoined = surrogates::rejoin(data, &mut self.half_character);
            document = messages::parse(&rejoined)?;
        }
        self.decoder.event(document.root(), each)
    }
}

/// Ends a reply with the error that the upstream sent under status 200.
pub fn report_error(body: Node, each: Each) -> Result<()> {
    let failure =
        messages::error::read(500, body).ok_or_else(|| Failure::new(502, "it is an error with no message."))?;
    let own_status = body.get("error").and_then(|error| error.get("code")?.integer(400).ok()).filter(|it| *it < 600);
    let failure = match own_status {
        Some(status) => Failure { code: failure.code, ..Failure::new(status as u16, failure.message) },
        None => Failure { status: Failure::status_of(&failure.kind), ..failure },
    };
    each(Event::Fail(&failure, Some(body)));
    Ok(())
}
