//! The stage in which a message goes to the client: through the reader, the gate if there is one, and the writer.

use super::{Chunk, Host, Reask, Shared, Stage, Step, Transition, head::Head};
use crate::{
    failure::{Failure, Result},
    gate::{Gate, Next},
    headers::{EVENT_STREAM, Headers},
    limits,
    messages::{Event, EventWriter, Framing, Stop, Stops},
    report::{Outcome, Report},
    upstream::Reader,
};

/// A reply on its way to the client.
pub(super) struct Delivery {
    /// The headers that an answer in this reply's place is made from.
    pub head: Head,
    reads: Framing,
    reader: Reader,
    stops: Stops,
    pub gate: Option<Box<Gate>>,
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
        reader: Reader,
        reads: Framing,
        mut gate: Option<Box<Gate>>,
        stops: Stops,
        writer: Box<dyn EventWriter>,
        writes: Framing,
    ) -> Self {
        if let (Some(gate), Framing::Stream, Framing::Stream) = (&mut gate, reads, writes) {
            gate.stream_live();
        }
        let client = Client { writer, framing: writes, has_content: false, outcome: None, failure: None };
        Self { head, reads, reader, stops, gate, client }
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
        match self.next(host) {
            Next::Ask => Reask::after_attempt(self, chunk, shared, host),
            Next::Deliver => self.flush(chunk.size, shared, host),
        }
    }

    /// What follows the events so far. Without a gate there is only delivering.
    pub fn next(&mut self, host: &impl Host) -> Next {
        let nonce = &|| host.now().as_nanos() as u64;
        self.gate.as_mut().map_or(Next::Deliver, |gate| gate.next(nonce, &mut self.client))
    }

    /// Takes a re-ask's successful reply. An error is what is wrong with it.
    pub fn read_answer(&mut self, headers: &Headers, body: &[u8], shared: &mut Shared) -> Result<()> {
        let framing = Framing::of(headers.has_type(EVENT_STREAM));
        // The whole of it is read first, so that the gate gets nothing of one that breaks half way.
        let (mut reader, mut failure) = (shared.reader(false), None);
        reader.all(body, framing, &mut |event| {
            if let Event::Fail(reason, _) = event {
                failure = Some(reason.clone());
            }
        });
        shared.report.bill_at(shared.prices_of(headers), reader.tokens().0);
        failure.map_or(Ok(()), Err)?;
        self.stops.restart();
        self.read(|_, each| shared.reader(false).all(body, framing, each));
        Ok(())
    }

    /// Takes the failure of a re-ask.
    pub fn no_answer(&mut self, failure: Failure) -> Next {
        self.gate.as_mut().map_or(Next::Deliver, |gate| gate.no_answer(failure, &mut self.client))
    }

    /// Takes the upstream's error for the first request. True if a re-ask may fare better.
    pub fn overcomes(&mut self, failure: &Failure) -> bool {
        self.gate.as_mut().is_some_and(|gate| gate.overcomes(failure, &mut self.client))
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
            shared.note_content(self.client.framing, host);
        }
        written
    }

    /// Replaces the whole reply by the failure that it ended in.
    pub fn answer_with_failure(mut self, shared: &mut Shared, host: &impl Host) -> Transition {
        let failure = self.client.failure.take().unwrap_or_else(|| Failure::bad_reply("it failed."));
        let headers = self.head.carried_over(shared, host);
        self.close(&mut shared.report);
        shared.answer(&failure, Outcome::Broken, headers)
    }

    pub fn has_tokens(&self) -> bool {
        self.reader.has_tokens()
    }

    pub fn close(self, report: &mut Report) {
        report.outcome = self.client.outcome.unwrap_or(report.outcome);
        self.reader.bill(report);
        if let Some(failure) = &self.client.failure {
            report.note_error(failure);
        }
        if let Some(gate) = self.gate {
            gate.close(report);
        }
    }

    /// About how much of the reply so far is still in the heap.
    fn kept_bytes(&self, shared: &Shared) -> usize {
        let keeps_text = self.gate.is_some() || self.client.framing == Framing::Whole || shared.endpoint.repeats_text;
        self.reader.content_bytes().saturating_sub(if keeps_text { 0 } else { self.reader.text_bytes() })
    }

    fn read(&mut self, read: impl FnOnce(&mut Reader, &mut dyn FnMut(Event))) {
        let take = &mut |event: Event| match (&mut self.gate, event) {
            (Some(gate), event) => gate.event(event, &mut self.client),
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
