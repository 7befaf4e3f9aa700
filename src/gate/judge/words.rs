//! What a reply's words are, once it has ended: calls that were written as text, a JSON answer, or only a preamble.

use super::{Attempt, Judge, Reply};
use crate::{
    failure::excerpt,
    gate::{
        asked::Asked,
        part::{Check, Kind, Part, Sent},
        written::{self, WrittenCall},
    },
    json::Document,
    messages::{BlockKind, Calls, Ending, Gathered},
    schema::fingerprint,
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Reads the call out of words that were asked to be its arguments.
type Arguments<'a> = &'a dyn Fn(&str) -> Option<WrittenCall>;

impl Judge {
    /// The reply that an attempt amounts to. `nonce` gives a number that makes the id of a written call unique.
    pub fn read(
        &mut self,
        mut attempt: Attempt,
        ending: Ending,
        arguments: Option<Arguments>,
        nonce: &dyn Fn() -> u64,
    ) -> Reply {
        attempt.close(self);
        let has_value = attempt.parts.iter().any(Part::is_value);
        if ending.is_finished() && !has_value {
            self.take_written_calls(&mut attempt, arguments, nonce);
        }
        let Attempt { mut parts, has_client_call, number, unparsed, .. } = attempt;
        if self.asked.choice.calls == Calls::One {
            let unknown = parts.iter_mut().filter(|part| part.check.is_unknown_tool);
            unknown.skip(usize::from(!has_client_call)).for_each(|part| part.kind = Kind::RuledOut);
        }
        if self.asked.due_answer().is_some() {
            self.take_answer(&mut parts, &ending, arguments.is_some());
        }
        Reply { unparsed, ..Reply::new(parts, ending, number, &self.asked) }
    }

    /// Takes calls that stand in the words for calls.
    fn take_written_calls(&mut self, attempt: &mut Attempt, arguments: Option<Arguments>, nonce: &dyn Fn() -> u64) {
        if self.asked.choice.required || arguments.is_some() {
            let start = last_words_start(&attempt.parts);
            let words = words_from(&attempt.parts, start);
            if let Some(calls) = self.bare_calls(&words, arguments, nonce) {
                attempt.parts.iter_mut().skip(start).filter(|part| part.kind == Kind::Words).for_each(Part::leave_out);
                return attempt.append(calls);
            }
        }
        let is_blank = |part: &Part| part.block.kind == BlockKind::Text && part.block.text().is_blank();
        let last = attempt.parts.iter_mut().rfind(|part| !is_blank(part));
        let Some(last) = last.filter(|part| part.kind == Kind::Words && part.sent != Sent::All) else { return };
        let words = last.content().into_owned();
        let Some((before, calls)) = written::ending_calls(&words) else { return };
        // Words may end in an example of a call that is not allowed. Alone, it is no answer.
        let is_meant = |call: &WrittenCall| {
            self.client_tool(call).is_some_and(|name| self.may_call(name) || before.trim().is_empty())
        };
        if calls.iter().all(is_meant)
            && let Some(calls) = self.check_written(&calls, &words, true, nonce)
        {
            last.text = Some(before.trim_end().into());
            attempt.append(calls);
        }
    }

    /// The calls that the words are, if they are JSON and nothing else.
    fn bare_calls(&mut self, words: &str, arguments: Option<Arguments>, nonce: &dyn Fn() -> u64) -> Option<Attempt> {
        let is_allowed = |call: &WrittenCall| self.client_tool(call).is_some_and(|name| self.may_call(name));
        let named = written::bare_calls(words).filter(|calls| calls.iter().all(is_allowed));
        let is_named = named.is_some();
        let calls = named.or_else(|| Some(vec![arguments?(words)?]))?;
        let calls = self.check_written(&calls, words, arguments.is_none(), nonce)?;
        // Invalid JSON in words may be anything, unless it was asked for and names its tool. If it is strict, it is
        // an error either way, and as a call it has faults to name.
        let is_meant =
            |part: &Part| !part.is_faulty() || (arguments.is_some() && (is_named || part.check.breaks_promise));
        calls.parts.iter().all(is_meant).then_some(calls)
    }

    /// The tool that a written call names, if that is sure to be none that the upstream runs.
    fn client_tool<'a>(&'a self, call: &'a WrittenCall) -> Option<&'a str> {
        let name = self.asked.meant_by(&call.name).unwrap_or(&call.name);
        (self.asked.is_answer_tool(name) || self.asked.tools.rule(name).is_some()).then_some(name)
    }

    fn may_call(&self, name: &str) -> bool {
        self.asked.is_answer_tool(name) || self.asked.choice.allows(name)
    }

    /// `is_slip` unless the model was asked to write them so.
    fn check_written(
        &mut self,
        calls: &[WrittenCall],
        words: &str,
        is_slip: bool,
        nonce: &dyn Fn() -> u64,
    ) -> Option<Attempt> {
        let (mut checked, seed) = (Attempt::default(), xxh3_64_with_seed(words.as_bytes(), nonce()));
        for (call, position) in calls.iter().zip(0..) {
            checked.begin(call.to_block(seed.wrapping_add(position))?, self);
            checked.close(self);
        }
        for part in checked.parts.iter_mut().filter(|_| is_slip) {
            part.check.mended = vec![format!("{}: written as text", excerpt(&part.block.name()))];
        }
        Some(checked)
    }

    /// Leaves one answer at most, and none beside a call unless the client has its beginning.
    fn take_answer(&mut self, parts: &mut [Part], ending: &Ending, wants_arguments: bool) {
        let has = |kind| parts.iter().any(|part| part.kind == kind);
        let (has_call, has_answer) = (has(Kind::Call), has(Kind::Answer));
        let begun = parts.iter().position(|part| part.kind == Kind::Words && matches!(part.sent, Sent::Begun(_)));
        let start = begun.unwrap_or_else(|| last_words_start(parts));
        let words = words_from(parts, start);
        let is_answer = match written::json(&words) {
            _ if begun.is_some() => true,
            _ if has_call => false,
            // An object in place of the arguments that were asked for is an echo of the prompt.
            Some(value) => !(wants_arguments && value.as_str().starts_with('{')),
            None => !has_answer && !ending.is_finished() && words.trim_start().starts_with(['{', '[']),
        };
        if is_answer {
            let mut in_words = parts.iter_mut().skip(start).filter(|part| part.kind == Kind::Words);
            if let Some(first) = in_words.next() {
                if in_words.map(Part::leave_out).count() > 0
                    && let Some(joined) = Gathered::of_text(&words)
                {
                    first.block = joined.into();
                }
                first.kind = Kind::Answer;
                self.check(first);
            }
        }
        let mut answers = parts.iter_mut().filter(|part| part.kind == Kind::Answer);
        let Some(first) = answers.next() else { return };
        let mut others = answers.peekable();
        let identity = others.peek().and_then(|_| fingerprint_of(first));
        for other in others {
            if identity.is_none() || identity != fingerprint_of(other) {
                first.check = Check::failed("the reply holds two different answers, and must hold one", true);
            }
            // A re-ask quotes it, so that the model sees both.
            other.kind =
                if first.is_faulty() && other.block.kind == BlockKind::Call { Kind::RuledOut } else { Kind::LeftOut };
        }
        if has_call {
            first.leave_out();
        }
    }
}

/// Marks the words among these parts, which a call or an answer follows. A forced reply opens with its call, and the
/// text of a reply that is to be JSON is nothing else.
pub(super) fn mark_preamble(parts: &mut [Part], followed_by: Kind, asked: &Asked) {
    let kind = match followed_by {
        _ if asked.choice.required => Kind::LeftOut,
        _ if asked.answer.is_none() => return,
        Kind::Call => Kind::Commentary,
        _ => Kind::LeftOut,
    };
    parts
        .iter_mut()
        .filter(|part| part.kind == Kind::Words && part.sent == Sent::Nothing)
        .for_each(|part| part.kind = kind);
}

/// Where the model's last words begin: after the last thing that a server tool did.
pub(super) fn last_words_start(parts: &[Part]) -> usize {
    parts.iter().rposition(|part| part.kind == Kind::Other).map_or(0, |position| position + 1)
}

pub(super) fn words_from(parts: &[Part], start: usize) -> String {
    parts.iter().skip(start).filter(|part| part.kind == Kind::Words).map(Part::content).collect()
}

fn fingerprint_of(answer: &Part) -> Option<u64> {
    Some(fingerprint(Document::parse(&answer.content()).ok()?.root()))
}
