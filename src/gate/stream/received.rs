//! One block of an attempt, and whether the client gets it.

use crate::gate::Terms;
use crate::messages::{Event, EventWriter, Gathered};

/// One block, and what has become of it.
pub struct Received {
    pub block: Gathered,
    pub purpose: Purpose,
    pub fate: Fate,
    /// What is wrong with a call's arguments.
    pub faults: Option<String>,
}

/// What a block means for the promise.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Words,
    Thinking,
    /// A call that the client may get.
    Call,
    /// A call that the choice rules out.
    Disallowed,
    /// A call to the filter's own tool for a JSON answer.
    Answer,
    /// What asking again would lose, such as a server tool's call and its result.
    Lasting,
}

/// Whether the client gets a block.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Sent,
    /// The verdict decides.
    Held,
    /// It is kept only to be quoted.
    Withheld,
}

impl Received {
    pub fn send(&mut self, client: &mut dyn EventWriter) {
        if self.fate == Fate::Held {
            self.fate = Fate::Sent;
            self.block.replay(client);
            client.write(Event::Close);
        }
    }

    /// Sends a held block that a call follows. A forced reply opens with its call, so there the words go.
    pub fn send_ahead_of_call(&mut self, terms: &Terms, client: &mut dyn EventWriter) {
        let promise = &terms.promise;
        match self.purpose {
            Purpose::Words if self.fate == Fate::Held && promise.demand.required => self.fate = Fate::Withheld,
            Purpose::Words if self.fate == Fate::Held && promise.answer.is_some() => {
                self.fate = Fate::Withheld;
                let words = self.block.text();
                if !words.is_blank() {
                    client.write(Event::Remark(words));
                }
            }
            _ => self.send(client),
        }
    }
}
