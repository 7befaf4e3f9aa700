//! Sends the client what a judged attempt still holds, so that it gets exactly what was judged.

use crate::gate::{
    Terms, judge,
    stream::Attempt,
    stream::received::{Fate, Purpose, Received},
};
use crate::messages::{BlockKind, Event, EventWriter, Gathered};
use serde_json::Value;
use std::collections::BTreeSet;

/// What a stream's client already has of an attempt that then failed. It must not get that twice.
#[derive(Default)]
pub struct Streamed {
    words: String,
    calls: BTreeSet<(String, String)>,
}

impl Streamed {
    pub fn of(attempt: &Attempt) -> Self {
        let words = if attempt.has_sent(Purpose::Words) { attempt.words() } else { String::new() };
        let calls = attempt.of_purpose(Purpose::Call).filter(|entry| entry.fate == Fate::Sent);
        Self { words, calls: calls.map(|entry| identity(&entry.block)).collect() }
    }

    pub fn has_call(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Withholds what a later attempt only repeats, and sets its new words apart from the old.
    pub fn remove_from(&self, attempt: &mut Attempt) {
        let repeats_words = attempt.has(Purpose::Call) || attempt.words().trim() == self.words.trim();
        let mut gap = "\n\n";
        for entry in attempt.entries.iter_mut().filter(|entry| entry.fate == Fate::Held) {
            match entry.purpose {
                Purpose::Call if self.has_call() && self.calls.contains(&identity(&entry.block)) => {
                    entry.fate = Fate::Withheld
                }
                Purpose::Words if self.words.trim().is_empty() => {}
                Purpose::Words if repeats_words => entry.fate = Fate::Withheld,
                Purpose::Words => {
                    let words = [std::mem::take(&mut gap), &entry.block.text().decode()].concat();
                    if let Some(separated) = Gathered::of_text(&words) {
                        entry.block = separated;
                    }
                }
                _ => {}
            }
        }
    }
}

/// A call's name and input, whatever its spacing.
fn identity(call: &Gathered) -> (String, String) {
    let input = call.input();
    let compact = serde_json::from_str::<Value>(&input).map_or_else(|_| input.into_owned(), |value| value.to_string());
    (call.name().into_owned(), compact)
}

/// Sends all that is held, with the JSON answer in place of the words or the call that held it.
pub fn all(attempt: &mut Attempt, terms: &Terms, client: &mut dyn EventWriter) {
    let promise = &terms.promise;
    let has_client_call = attempt.has(Purpose::Call);
    let answer = attempt.answer.take().or_else(|| cut_answer(attempt, terms)).filter(|_| !has_client_call);
    let is_allowed_call = |entry: &Received| match entry.block.kind {
        BlockKind::ServerCall => promise.demand.allows(&entry.block.name()),
        _ => entry.purpose == Purpose::Call,
    };
    // The words before this position lead up to a call or an answer.
    let preamble = match promise.answer {
        Some(_) if has_client_call || answer.is_some() => attempt.entries.len(),
        // After a call that went live, the preamble has been dealt with.
        _ => attempt.entries.iter().position(is_allowed_call).unwrap_or_default(),
    };
    let answer_start = if answer.is_some() { attempt.last_words_start() } else { attempt.entries.len() };
    for (position, entry) in attempt.entries.iter_mut().enumerate() {
        match entry.purpose {
            Purpose::Answer => {}
            Purpose::Words if position >= answer_start => {}
            _ if position < preamble => entry.send_ahead_of_call(terms, client),
            _ => entry.send(client),
        }
    }
    if let Some(answer) = answer.and_then(|answer| Gathered::of_text(&answer)) {
        answer.replay(client);
        client.write(Event::Close);
    }
}

/// Sends what asking again would lose.
pub fn lasting(attempt: &mut Attempt, client: &mut dyn EventWriter) {
    attempt.entries.iter_mut().filter(|entry| entry.purpose == Purpose::Lasting).for_each(|entry| entry.send(client));
}

/// As much as there is of an answer whose reply did not finish.
fn cut_answer(attempt: &Attempt, terms: &Terms) -> Option<String> {
    let call = &attempt.of_purpose(Purpose::Answer).next()?.block;
    let (_, form) = terms.promise.answer_tool()?;
    Some(judge::unpacked(call, form).unwrap_or_else(|| call.input()).into_owned())
}
