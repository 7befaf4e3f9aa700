//! The stage that waits for the reply, whose headers decide how its body is treated.

use super::{Delivery, Host, Reask, Replacement, Shared, Stage, Step, Transition, Watch, head::Head};
use crate::{
    client::{Api, ReplyForm, openai},
    failure::Failure,
    gate::Gate,
    headers::{EVENT_STREAM, Headers, JSON},
    messages::{self, Framing, Stops},
    report::{Outcome, Report},
};

/// What a request that has gone upstream settled about its reply.
pub(super) struct Sent {
    pub reply: ReplyForm,
    pub gate: Option<Box<Gate>>,
    pub stops: Stops,
    /// The value of `x-toolgate-dropped`.
    pub dropped: String,
}

/// Whether anything follows a reply's headers.
#[derive(Clone, Copy, PartialEq)]
enum Sequel {
    Body,
    Nothing,
}

impl Sent {
    pub fn reply_headers(mut self, end_of_stream: bool, shared: &mut Shared, host: &impl Host) -> Transition {
        let head = Head { headers: Headers::new(host.headers()), dropped: std::mem::take(&mut self.dropped) };
        shared.note_failover(&head.headers);
        let sequel = if end_of_stream { Sequel::Nothing } else { Sequel::Body };
        if let ReplyForm::Unserved = self.reply {
            return unserved(head, sequel, shared, host);
        }
        if head.headers.status() >= 300 {
            return self.error(head, sequel, shared, host);
        }
        let is_stream = head.headers.has_type(EVENT_STREAM);
        let problem = unusable(&head.headers, sequel);
        let (writer, writes) = match (self.reply, problem) {
            (ReplyForm::Watched, None) => {
                return (Stage::Watching(Watch::new(Framing::of(is_stream), shared).into()), Step::default());
            }
            (ReplyForm::Watched | ReplyForm::Unread | ReplyForm::Unserved, ..) => {
                shared.report.outcome = Outcome::Ok;
                return (Stage::Passing, Step::default());
            }
            (ReplyForm::Mapped(_), _) if problem.is_some() || !head.headers.has_type(JSON) => {
                shared.report.outcome = Outcome::Ok;
                return (Stage::Passing, Step::default());
            }
            (_, Some(problem)) => {
                self.gate.into_iter().for_each(|gate| gate.close(&mut shared.report));
                return head.answer_instead(&Failure::bad_reply(problem), Outcome::UpstreamError, shared, host);
            }
            (ReplyForm::Mapped(mapping), ..) => {
                return (Stage::Replacing(Replacement::Mapped(mapping)), Step::go(head.changes(JSON, shared, host)));
            }
            (ReplyForm::Written { writer, framing }, ..) => (writer, framing),
        };
        let reads = Framing::of(is_stream || (writes == Framing::Stream && !head.headers.has_type(JSON)));
        let changes = head.changes(writes.content_type(), shared, host);
        (
            Stage::Delivering(
                Delivery::new(head, shared.reader(false), reads, self.gate, self.stops, writer, writes).into(),
            ),
            Step::go(changes),
        )
    }

    pub fn close(self, report: &mut Report) {
        if let Some(gate) = self.gate {
            gate.close(report);
        }
    }

    /// No count tells which schemas the upstream will refuse, and some servers report a model's slip as an error. The
    /// reason is in a body that has not come yet.
    fn error(self, head: Head, sequel: Sequel, shared: &mut Shared, host: &impl Host) -> Transition {
        if self.gate.as_ref().is_some_and(|gate| gate.may_overcome(head.headers.status()))
            && sequel == Sequel::Body
            && error_outcome(&head, host) == Outcome::UpstreamError
            && let ReplyForm::Written { writer, framing } = self.reply
        {
            let changes = head.changes(JSON, shared, host);
            let delivery =
                Delivery::new(head, shared.reader(false), Framing::Whole, self.gate, self.stops, writer, framing);
            return (Reask::after_error(delivery.into(), shared, host), Step::go(changes));
        }
        let is_checked = self.gate.is_some();
        self.close(&mut shared.report);
        let is_rewritten = shared.endpoint.api == Api::OpenAi || is_checked;
        treat_error(head, sequel, is_rewritten, shared, host)
    }
}

/// Takes a reply that came before the request was complete, such as the proxy's own 413.
pub(super) fn early_reply(end_of_stream: bool, shared: &mut Shared, host: &impl Host) -> Transition {
    let head = Head { headers: Headers::new(host.headers()), dropped: String::new() };
    if head.headers.status() >= 300 {
        let sequel = if end_of_stream { Sequel::Nothing } else { Sequel::Body };
        return treat_error(head, sequel, shared.endpoint.api == Api::OpenAi, shared, host);
    }
    let failure = Failure::bad_reply("it came before the request was complete.");
    head.answer_instead(&failure, Outcome::UpstreamError, shared, host)
}

/// Gives an error the client's shape. One that is no JSON passes if the upstream sent it to a request that did too.
fn treat_error(head: Head, sequel: Sequel, is_rewritten: bool, shared: &mut Shared, host: &impl Host) -> Transition {
    let outcome = error_outcome(&head, host);
    shared.report.outcome = outcome;
    let is_readable = head.headers.has_type(JSON) && !head.headers.is_compressed();
    let status = head.headers.status();
    // Until a body tells more.
    shared.report.note_error(&Failure::new(status, ""));
    match sequel {
        _ if outcome == Outcome::UpstreamError && !is_rewritten && !is_readable => (Stage::Passing, Step::default()),
        Sequel::Nothing => head.answer_instead(&messages::error::from_reply(status, b""), outcome, shared, host),
        Sequel::Body => (Stage::Replacing(Replacement::Error(status)), Step::go(head.changes(JSON, shared, host))),
    }
}

/// Lets another server's reply pass, but looks into a 404.
fn unserved(head: Head, sequel: Sequel, shared: &mut Shared, host: &impl Host) -> Transition {
    let status = head.headers.status();
    shared.report.outcome = if status < 400 { Outcome::Ok } else { error_outcome(&head, host) };
    if status >= 400 {
        shared.report.note_error(&Failure::new(status, ""));
    }
    if status != 404 || head.headers.is_compressed() {
        return (Stage::Passing, Step::default());
    }
    match (sequel, openai::unserved::explain(b"")) {
        (Sequel::Nothing, Some(failure)) => head.answer_instead(&failure, shared.report.outcome, shared, host),
        _ => (Stage::Replacing(Replacement::Unserved), Step::go(head.changes(JSON, shared, host))),
    }
}

/// Why a successful reply cannot be read, if its headers show that.
fn unusable(headers: &Headers, sequel: Sequel) -> Option<&'static str> {
    if headers.is_compressed() {
        Some("it is compressed, although it was asked for uncompressed.")
    } else if sequel == Sequel::Nothing {
        Some("it is empty.")
    } else {
        headers.has_type("text/html").then_some("it is a web page.")
    }
}

/// Who made an error: Envoy itself, or the upstream.
fn error_outcome(head: &Head, host: &impl Host) -> Outcome {
    match head.headers.status() {
        _ if host.reply_details().is_none_or(|details| details == "via_upstream") => Outcome::UpstreamError,
        // A wrong key or a spent budget is no fault of the proxy's.
        401 | 403 | 429 => Outcome::Refused,
        _ => Outcome::ProxyError,
    }
}
