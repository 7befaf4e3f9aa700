//! The stage in which a message goes to the client: through the reader, the ladder if there is one, and the writer.

use super::{Chunk, Host, Reask, Shared, Stage, Step, Transition, head::Head};
use crate::{
    failure::Failure,
    gate::{Ladder, Next},
    limits,
    messages::{Event, EventWriter, Framing, Reader, Stop, Stops},
    report::{Outcome, Report},
};

/// A reply on its way to the client.
pub(super) struct Delivery {
    /// The headers that an answer in this reply's place is made from.
    pub head: Head,
    reads: Framing,
    reader: Reader,
    stops: Stops,
    pub ladder: Option<Box<Ladder>>,
    pub client: Client,
}

/// The dialect's writer, and what it has been given.
pub(super) struct Client {
    writer: Box<dyn EventWriter>,
    pub framing: Framing,
    has_content: bool,
    outcome: Option<Outcome>,
    pub failure: Option<Failure>,
}

impl Delivery {
    pub fn new(
        head: Head,
        reads: Framing,
        mut ladder: Option<Box<Ladder>>,
        stops: Stops,
        writer: Box<dyn EventWriter>,
        writes: Framing,
    ) -> Self {
        if let (Some(ladder), Framing::Stream, Framing::Stream) = (&mut ladder, reads, writes) {
            ladder.stream_live();
        }
        let client = Client { writer, framing: writes, has_content: false, outcome: None, failure: None };
        Self { head, reads, reader: Reader::default(), stops, ladder, client }
    }

    pub fn body(mut self: Box<Self>, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        // Admission leaves room for replies to grow. If that runs out all the same, the largest meet this first.
        let has_room = || shared.heap(host).has_room(Reader::COPIES, chunk.size + self.kept_bytes(shared));
        match self.reads {
            _ if chunk.size > limits::REPLY_BYTES => {
                self.read(|reader, each| reader.fail(&Failure::oversized_reply(), each))
            }
            Framing::Whole if !chunk.end_of_stream => return (Stage::Delivering(self), Step::wait()),
            _ if !has_room() => self.read(|reader, each| reader.fail(&Failure::out_of_memory(), each)),
            Framing::Stream => self.read(|reader, each| reader.chunk(&chunk.read(host), chunk.end_of_stream, each)),
            Framing::Whole => self.read(|reader, each| reader.whole(&chunk.read(host), each)),
        }
        match self.next(shared, host) {
            Next::Ask => Reask::after_attempt(self, chunk, shared, host),
            Next::Deliver => self.flush(chunk.size, shared, host),
        }
    }

    /// What follows the events so far. Without a ladder there is only delivering.
    pub fn next(&mut self, shared: &Shared, host: &impl Host) -> Next {
        let nonce = &|| host.now().as_nanos() as u64;
        self.ladder
            .as_mut()
            .map_or(Next::Deliver, |ladder| ladder.next(&shared.config.forcing, nonce, &mut self.client))
    }

    /// Sends the client what has been written, in place of the `held` bytes that the proxy has in hand.
    pub fn flush(mut self: Box<Self>, held: usize, shared: &mut Shared, host: &impl Host) -> Transition {
        // SDKs do not raise on an error under status 200, so a reply that is not streamed fails by its status.
        if self.client.framing == Framing::Whole && self.client.failure.is_some() {
            return self.answer_with_failure(shared, host);
        }
        let step = Step::replace(held, self.take(shared, host));
        if self.client.outcome.is_none() {
            return (Stage::Delivering(self), step);
        }
        self.close(&mut shared.report);
        (Stage::Discarding, step)
    }

    /// What has been written since the last call.
    pub fn take(&mut self, shared: &mut Shared, host: &impl Host) -> String {
        let written = self.client.take();
        if self.client.has_content && !written.is_empty() {
            shared.note_content(host);
        }
        written
    }

    /// Replaces the whole reply by the failure that it ended in.
    pub fn answer_with_failure(mut self: Box<Self>, shared: &mut Shared, host: &impl Host) -> Transition {
        let failure = self.client.failure.take().unwrap_or_else(|| Failure::bad_reply("it failed."));
        let headers = self.head.carried_over(shared, host);
        self.close(&mut shared.report);
        shared.answer(&failure, Outcome::Broken, headers)
    }

    pub fn close(self, report: &mut Report) {
        report.outcome = self.client.outcome.unwrap_or(report.outcome);
        (report.tokens, report.is_estimated) = self.reader.tokens();
        if let Some(ladder) = self.ladder {
            ladder.close(report);
        }
    }

    /// About how much of the reply so far is still in the heap.
    fn kept_bytes(&self, shared: &Shared) -> usize {
        let keeps_text = self.ladder.is_some() || self.client.framing == Framing::Whole || shared.endpoint.repeats_text;
        self.reader.content_bytes().saturating_sub(if keeps_text { 0 } else { self.reader.text_bytes() })
    }

    fn read(&mut self, read: impl FnOnce(&mut Reader, &mut dyn FnMut(Event))) {
        let take = &mut |event: Event| match (&mut self.ladder, event) {
            (Some(ladder), event) => ladder.event(event, &mut self.client),
            (None, Event::End(ending)) if ending.stop() == Stop::BrokenSchema => {
                self.client.write(Event::Fail(&Failure::bad_reply("the model's output broke its schema."), None));
            }
            (None, event) => self.client.write(event),
        };
        read(&mut self.reader, &mut |event| self.stops.pass(event, take));
    }
}

impl EventWriter for Client {
    fn write(&mut self, event: Event) {
        self.outcome = self.outcome.or(Outcome::after(&event));
        match &event {
            Event::Open(_) => self.has_content = true,
            Event::Fail(failure, _) => self.failure = Some((*failure).clone()),
            _ => {}
        }
        self.writer.write(event);
    }

    fn take(&mut self) -> String {
        self.writer.take()
    }
}
