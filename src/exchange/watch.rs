//! The stage in which a reply passes byte for byte, and is only read for its usage.

use super::{Chunk, Host, Shared, Stage, Step, Transition};
use crate::{
    limits,
    messages::{Event, Framing},
    report::{Outcome, Report},
    upstream::Reader,
};

/// A reply that is being read as it passes.
pub(super) struct Watch {
    framing: Framing,
    reader: Reader,
    /// What has passed of a reply that is not streamed.
    gathered: Vec<u8>,
}

impl Watch {
    pub fn new(framing: Framing, shared: &Shared) -> Self {
        Self { framing, reader: shared.reader(true), gathered: Vec::new() }
    }

    /// Past the limits the reply still passes, but its tokens go uncounted.
    pub fn body(mut self: Box<Self>, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        let bytes = chunk.size + self.gathered.len();
        let has_room = bytes <= limits::REPLY_BYTES && shared.heap(host).has_room(Reader::COPIES, bytes);
        let outcome = if has_room { self.read(chunk.read(host), chunk, &mut shared.report) } else { Some(Outcome::Ok) };
        if self.reader.has_content() {
            shared.note_content(self.framing, host);
        }
        let Some(outcome) = outcome else { return (Stage::Watching(self), Step::default()) };
        shared.report.outcome = outcome;
        self.close(&mut shared.report);
        (Stage::Passing, Step::default())
    }

    pub fn has_tokens(&self) -> bool {
        self.reader.has_tokens()
    }

    pub fn close(self, report: &mut Report) {
        self.reader.bill(report);
    }

    /// Returns how the reply ended, if it has.
    fn read(&mut self, mut bytes: Vec<u8>, chunk: Chunk, report: &mut Report) -> Option<Outcome> {
        let mut outcome = None;
        let note_ending = &mut |event: Event| {
            outcome = outcome.or(Outcome::after(&event));
            if let Event::Fail(failure, _) = event {
                report.note_error(failure);
            }
        };
        match self.framing {
            Framing::Stream => self.reader.chunk(&bytes, chunk.end_of_stream, note_ending),
            Framing::Whole => {
                if self.gathered.is_empty() {
                    self.gathered = bytes;
                } else {
                    self.gathered.append(&mut bytes);
                }
                if chunk.end_of_stream {
                    self.reader.whole(&self.gathered, note_ending);
                }
            }
        }
        outcome
    }
}
