//! The stage in which a message goes to the client: through the reader, the ladder if there is one, and the writer.

use super::{Chunk, Host, Reask, Shared, Stage, Step, Transition};
use crate::{
    budget::Lease,
    failure::Failure,
    forcing::{Ladder, Next},
    limits,
    messages::{Event, EventWriter, Reader},
    report::{Outcome, Report},
};

/// A reply on its way to the client.
pub(super) struct Delivery {
    reads: Framing,
    reader: Reader,
    ladder: Option<Box<Ladder>>,
    client: Client,
    retained: Lease,
}

/// Whether a message comes as events or as one JSON object.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framing {
    Stream,
    Whole,
}

/// The dialect's writer, and how the reply that it was given ended.
struct Client {
    writer: Box<dyn EventWriter>,
    outcome: Option<Outcome>,
}

impl Framing {
    pub fn of(is_streamed: bool) -> Self {
        if is_streamed { Self::Stream } else { Self::Whole }
    }
}

impl Delivery {
    pub fn new(reads: Framing, ladder: Option<Box<Ladder>>, writer: Box<dyn EventWriter>, retained: Lease) -> Self {
        Self { reads, reader: Reader::default(), ladder, client: Client { writer, outcome: None }, retained }
    }

    pub fn body(mut self: Box<Self>, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        match self.reads {
            _ if chunk.size > limits::REPLY_BYTES => self.fail(&too_large()),
            Framing::Stream => self.read(|reader, each| reader.chunk(&chunk.read(host), chunk.end_of_stream, each)),
            Framing::Whole if chunk.end_of_stream => self.read(|reader, each| reader.whole(&chunk.read(host), each)),
            Framing::Whole => return (Stage::Delivering(self), Step::wait()),
        }
        let ladder_bytes = self.ladder.as_ref().map_or(0, |ladder| ladder.retained());
        let retained = self.reader.retained() + ladder_bytes + self.client.retained();
        if retained > limits::REPLY_BYTES {
            self.fail(&too_large());
        } else if !self.retained.resize(retained, limits::ALL_REPLIES_BYTES) {
            self.fail(&Failure::out_of_memory());
        }
        match self.climb(|ladder, client| ladder.next(&shared.config.forcing, client)) {
            Next::Ask(request) => Reask::begin(self, request, chunk, shared, host),
            Next::Deliver => self.flush(chunk.size, shared),
        }
    }

    /// Lets the ladder take a step. Without one there is only delivering.
    pub fn climb(&mut self, step: impl FnOnce(&mut Ladder, &mut dyn EventWriter) -> Next) -> Next {
        self.ladder.as_mut().map_or(Next::Deliver, |ladder| step(ladder, &mut self.client))
    }

    /// Sends the client what has been written, in place of the `held` bytes that the proxy has in hand.
    pub fn flush(mut self: Box<Self>, held: usize, shared: &mut Shared) -> Transition {
        let Some(written) = self.client.take() else {
            self.close(&mut shared.report);
            return shared.break_off();
        };
        if self.client.outcome.is_none() {
            return (Stage::Delivering(self), Step::replace(held, written));
        }
        self.close(&mut shared.report);
        (Stage::Discarding, Step::replace(held, written))
    }

    pub fn close(self, report: &mut Report) {
        report.outcome = self.client.outcome.unwrap_or(report.outcome);
        report.tokens = self.reader.usage().tokens();
        if let Some(ladder) = self.ladder {
            ladder.close(report);
        }
    }

    /// A first attempt that has come whole is delivered instead.
    fn fail(&mut self, failure: &Failure) {
        self.read(|reader, each| reader.fail(failure, each));
        self.climb(Ladder::give_up);
    }

    fn read(&mut self, read: impl FnOnce(&mut Reader, &mut dyn FnMut(Event))) {
        read(&mut self.reader, &mut |event| match &mut self.ladder {
            Some(ladder) => ladder.event(event, &mut self.client),
            None => self.client.write(event),
        });
    }
}

impl EventWriter for Client {
    fn write(&mut self, event: Event) {
        self.outcome = self.outcome.or(Outcome::after(&event));
        self.writer.write(event);
    }

    fn take(&mut self) -> Option<String> {
        self.writer.take()
    }

    fn retained(&self) -> usize {
        self.writer.retained()
    }
}

fn too_large() -> Failure {
    Failure::bad_reply(format_args!("it is larger than {} bytes.", limits::REPLY_BYTES))
}
