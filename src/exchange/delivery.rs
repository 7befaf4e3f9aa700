//! A reply's way to the client: the reader, the ladder if the request is forced, and the dialect's writer.

use crate::{
    failure::Failure,
    forcing::Ladder,
    messages::{Event, EventWriter, Reader},
    report::{Outcome, Report},
};

pub struct Delivery {
    reader: Box<Reader>,
    pub ladder: Option<Box<Ladder>>,
    pub client: Client,
}

/// The dialect's writer, and how the reply that it was given ended.
pub struct Client {
    /// `None` if the reply passes as it is, and is only read for its usage.
    writer: Option<Box<dyn EventWriter>>,
    outcome: Option<Outcome>,
}

impl Delivery {
    pub fn new(writer: Box<dyn EventWriter>, ladder: Option<Box<Ladder>>) -> Self {
        Self { reader: Box::default(), ladder, client: Client { writer: Some(writer), outcome: None } }
    }

    pub fn watching() -> Self {
        Self { reader: Reader::skimming().into(), ladder: None, client: Client { writer: None, outcome: None } }
    }

    pub fn whole(&mut self, body: &[u8]) {
        self.read(|reader, each| reader.whole(body, each));
    }

    pub fn chunk(&mut self, chunk: &[u8], end_of_stream: bool) {
        self.read(|reader, each| reader.chunk(chunk, end_of_stream, each));
    }

    /// A first attempt that has come whole is delivered instead.
    pub fn fail(&mut self, failure: &Failure) {
        self.read(|reader, each| reader.fail(failure, each));
        if let Some(ladder) = &mut self.ladder {
            ladder.give_up(&mut self.client);
        }
    }

    /// The first attempt is being held back for a re-ask.
    pub fn awaits_reask(&self) -> bool {
        self.ladder.as_ref().is_some_and(|ladder| ladder.has_failed())
    }

    pub fn is_over(&self) -> bool {
        self.client.outcome.is_some()
    }

    pub fn retained(&self) -> usize {
        self.reader.retained() + self.ladder.as_ref().map_or(0, |ladder| ladder.retained()) + self.client.retained()
    }

    pub fn fill(&self, report: &mut Report) {
        report.outcome = self.client.outcome.unwrap_or(report.outcome);
        report.tokens = self.reader.usage().tokens();
        if let Some(ladder) = &self.ladder {
            report.forced = Some(ladder.met());
            report.tokens = report.tokens.plus(ladder.spent().tokens());
        }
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
        match &event {
            Event::End(_) => self.outcome = Some(Outcome::Ok),
            Event::Fail(..) => self.outcome = Some(Outcome::Broken),
            _ => {}
        }
        if let Some(writer) = &mut self.writer {
            writer.write(event);
        }
    }

    fn take(&mut self) -> Option<String> {
        self.writer.as_mut()?.take()
    }

    fn retained(&self) -> usize {
        self.writer.as_ref().map_or(0, |writer| writer.retained())
    }
}
