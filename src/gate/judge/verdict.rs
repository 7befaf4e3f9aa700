//! The verdict on a reply, as the client would get it.

use super::{
    Fault, Judge, attempt,
    words::{last_words_start, mark_preamble, words_from},
};
use crate::{
    failure::Failure,
    gate::{
        asked::Asked,
        part::{Kind, Part, Sent},
    },
    messages::{BlockKind, Ending, Stop},
    report::{Forced, Promise},
};
use std::collections::BTreeSet;

/// What the client gets if nothing better comes.
#[derive(Clone)]
pub struct Reply {
    pub parts: Vec<Part>,
    pub ending: Ending,
    /// The latest attempt that has a share in it.
    pub number: u64,
    /// The upstream's own report that it could not parse the model's call.
    pub unparsed: Option<Failure>,
}

/// What a reply amounts to.
pub enum Verdict {
    Valid,
    /// It does not look finished, and is delivered under its true stop reason: a refusal, a pause or a cut.
    Unfinished,
    /// It has a fault, but breaks no promise. It is delivered if nothing better comes.
    Invalid(Fault),
    /// It breaks a promise.
    Broken(Fault),
}

impl Verdict {
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Invalid(fault) | Self::Broken(fault) => Some(fault),
            Self::Valid | Self::Unfinished => None,
        }
    }
}

impl Reply {
    pub(super) fn new(mut parts: Vec<Part>, ending: Ending, number: u64, asked: &Asked) -> Self {
        let has = |kind| parts.iter().any(|part| part.kind == kind);
        let followed_by = if has(Kind::Call) { Kind::Call } else { Kind::Answer };
        let preamble = match asked.answer {
            Some(_) if has(followed_by) => parts.len(),
            _ => parts.iter().position(|part| is_allowed_call(part, asked)).unwrap_or_default(),
        };
        mark_preamble(parts.get_mut(..preamble).unwrap_or_default(), followed_by, asked);
        Self { parts, ending, number, unparsed: None }
    }

    pub fn verdict(&self, Judge { asked, setup, .. }: &Judge) -> Verdict {
        let has_allowed_call = setup.is_resumed || self.parts.iter().any(|part| is_allowed_call(part, asked));
        match self.ending.stop() {
            _ if self.unparsed.is_some() => return Verdict::Broken(Fault::Unparsed),
            Stop::BrokenSchema => return Verdict::Broken(Fault::Unenforced),
            Stop::MaxTokens if !has_allowed_call && self.has_not_begun(asked) => {}
            _ if !self.ending.is_finished() => return Verdict::Unfinished,
            _ => {}
        }
        let faulty = || self.parts.iter().filter(|part| part.is_faulty());
        if let Some(broken) = faulty().find(|part| part.check.breaks_promise) {
            return Verdict::Broken(Fault::of(broken));
        }
        if asked.choice.required && !has_allowed_call {
            return Verdict::Broken(Fault::NoCall);
        }
        match (faulty().next(), self.of_kind(Kind::RuledOut).next()) {
            (Some(invalid), _) => Verdict::Invalid(Fault::of(invalid)),
            _ if self.parts.iter().any(Part::is_value) || asked.choice.required => Verdict::Valid,
            (None, Some(call)) => Verdict::Broken(Fault::RuledOut(call.block.name().into())),
            (None, None) if asked.due_answer().is_some() => Verdict::Broken(Fault::NoJson),
            (None, None) if setup.is_checked && !setup.may_be_empty && self.is_empty() => {
                Verdict::Invalid(Fault::Empty)
            }
            (None, None) => Verdict::Valid,
        }
    }

    /// Whether a re-ask could put it right, given what the client has of it.
    pub fn can_be_corrected(&self) -> bool {
        if !self.keeps_values() {
            return !self.parts.iter().any(|part| part.is_value() && part.sent != Sent::Nothing);
        }
        !self.parts.iter().any(|part| part.is_faulty() && part.check.is_final)
    }

    /// Whether a re-ask only corrects its faulty values, so that the rest stays. Otherwise it is answered anew.
    pub fn keeps_values(&self) -> bool {
        let is_kept =
            |part: &Part| part.kind == Kind::Call || (part.kind == Kind::Answer && part.sent != Sent::Nothing);
        self.ending.is_finished() && self.unparsed.is_none() && self.parts.iter().any(is_kept)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Part> + Clone {
        self.parts.iter().filter(move |part| part.kind == kind)
    }

    pub fn last_words(&self) -> String {
        words_from(&self.parts, last_words_start(&self.parts))
    }

    /// The ids of the upstream's own calls that have no result yet.
    pub fn waiting_server_calls(&self) -> BTreeSet<&str> {
        attempt::waiting_server_calls(&self.parts)
    }

    /// Why an attempt that had no fault of its own did not put this reply right.
    pub fn why_uncorrected(&self) -> &'static str {
        match self.parts.iter().any(|part| part.is_faulty() && part.sent != Sent::Nothing) {
            true => "The model's reply differs from what has been sent",
            false => "The model did not correct every call",
        }
    }

    /// How the request is counted if this reply is delivered.
    pub fn outcome(&self, verdict: &Verdict, Judge { asked, setup, .. }: &Judge) -> (Forced, Promise) {
        let forced = match self.number {
            _ if !setup.is_resumed && !self.parts.iter().any(|part| is_allowed_call(part, asked)) => Forced::Unmet,
            1 => setup.forced.unwrap_or(Forced::Instruct),
            2 => Forced::Correct,
            _ => Forced::Constrain,
        };
        let is_mended = |part: &Part| part.kind == Kind::RuledOut || !part.check.mended.is_empty();
        let promise = match verdict {
            Verdict::Unfinished => Promise::Interrupted,
            Verdict::Invalid(_) | Verdict::Broken(_) => Promise::Invalid,
            Verdict::Valid if self.parts.iter().any(|part| part.is_value() && part.check.is_incomplete) => {
                Promise::Unchecked
            }
            Verdict::Valid if self.number > 1 => Promise::Corrected,
            Verdict::Valid if self.parts.iter().any(is_mended) => Promise::Mended,
            Verdict::Valid => Promise::Kept,
        };
        (forced, promise)
    }

    /// The reply as it is delivered: with a stop reason that is true of its parts. Even one that does not look finished
    /// holds no whole call that breaks a promise.
    pub fn into_final(mut self) -> Self {
        let has_call = self.parts.iter().any(Part::is_delivered_call);
        match self.ending.stop() {
            Stop::Done | Stop::ToolUse if has_call => self.ending.restate("tool_use"),
            Stop::ToolUse => self.ending.restate("end_turn"),
            _ => {}
        }
        if let Some((last, whole)) = self.parts.split_last_mut() {
            whole
                .iter_mut()
                .filter(|part| part.kind == Kind::Call && part.check.breaks_promise)
                .for_each(Part::leave_out);
            self.ending.is_last_withheld = last.kind == Kind::RuledOut;
        }
        self
    }

    /// A stop sequence may rightly end a reply before its first word.
    fn is_empty(&self) -> bool {
        let has_content =
            |part: &Part| part.kind == Kind::Other || (part.kind == Kind::Words && !part.block.text().is_blank());
        self.ending.reason.as_escaped() != "stop_sequence" && !self.parts.iter().any(has_content)
    }

    /// Whether a reply that met `max_tokens` had not even begun what is due, as when thinking used them up.
    fn has_not_begun(&self, asked: &Asked) -> bool {
        let has_begun = |part: &Part| part.is_value() || part.block.kind == BlockKind::ServerCall;
        let is_fence = || self.last_words().trim_start().starts_with('`');
        !self.parts.iter().any(has_begun) && (asked.choice.required || (asked.due_answer().is_some() && !is_fence()))
    }
}

/// Whether it meets a forced choice.
fn is_allowed_call(part: &Part, asked: &Asked) -> bool {
    match part.kind {
        Kind::Call => !part.check.is_unknown_tool,
        Kind::Other => part.block.kind == BlockKind::ServerCall && asked.choice.allows(&part.block.name()),
        _ => false,
    }
}
