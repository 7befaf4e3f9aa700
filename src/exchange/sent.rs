//! The stage that waits for the reply. Its headers decide how its body is treated, and must change before that is known.

use super::{Action, Delivery, Host, Replacement, Shared, Stage, Step, Transition, Watch, deliver::Framing};
use crate::{
    budget::Lease,
    client::{
        Api, ReplyForm,
        messages::{StreamWriter, WholeWriter},
    },
    failure::Failure,
    forcing::Ladder,
    headers::{EVENT_STREAM, Headers, JSON},
    messages::{self, EventWriter},
    report::Outcome,
};

/// What a request that has gone upstream settled about its reply.
pub(super) struct Sent {
    pub reply: ReplyForm,
    pub ladder: Option<Box<Ladder>>,
    /// The value of `x-toolgate-dropped`.
    pub dropped: String,
    pub retained: Lease,
}

/// A reply whose headers have come.
struct Head {
    headers: Headers,
    has_body: bool,
    /// The headers that the client gets in addition.
    added: Vec<(&'static str, String)>,
}

impl Sent {
    pub fn reply_headers(
        mut self: Box<Self>,
        end_of_stream: bool,
        shared: &mut Shared,
        host: &impl Host,
    ) -> Transition {
        let mut head = Head::read(end_of_stream, shared, host);
        if !self.dropped.is_empty() {
            head.added.push(("x-toolgate-dropped", std::mem::take(&mut self.dropped)));
        }
        if head.headers.status() >= 300 {
            return head.treat_error(self.ladder.is_some(), shared, host);
        }
        let (is_stream, is_json) = (head.headers.has_type(EVENT_STREAM), head.headers.has_type(JSON));
        let (writer, writes): (Box<dyn EventWriter>, _) = match self.reply {
            ReplyForm::Messages if self.ladder.is_none() && head.has_body && !head.headers.is_compressed() => {
                let watch = Watch::new(Framing::of(is_stream), self.retained);
                return (Stage::Watching(watch.into()), Step::default());
            }
            ReplyForm::Messages if self.ladder.is_some() && is_stream => {
                (Box::<StreamWriter>::default(), Framing::Stream)
            }
            ReplyForm::Messages if self.ladder.is_some() => (Box::<WholeWriter>::default(), Framing::Whole),
            ReplyForm::Messages | ReplyForm::Unread => {
                shared.report.outcome = Outcome::Ok;
                return (Stage::Passing, Step::default());
            }
            ReplyForm::Translated { writer, is_streamed } => (writer, Framing::of(is_streamed)),
            ReplyForm::Mapped(mapping) => {
                return head.treat_success(Stage::Replacing(Replacement::Mapped(mapping)), JSON, shared);
            }
        };
        if is_stream && writes == Framing::Whole {
            let failure = Failure::bad_reply("it is a stream, although none was asked for.");
            return head.answer_instead(&failure, Outcome::UpstreamError, shared);
        }
        let reads = Framing::of(is_stream || (writes == Framing::Stream && !is_json));
        let delivery = Delivery::new(reads, self.ladder, writer, self.retained);
        let content_type = if writes == Framing::Stream { EVENT_STREAM } else { JSON };
        head.treat_success(Stage::Delivering(delivery.into()), content_type, shared)
    }
}

/// Takes a reply that came before the request was complete, such as the proxy's own 413.
pub(super) fn early_reply(end_of_stream: bool, shared: &mut Shared, host: &impl Host) -> Transition {
    let head = Head::read(end_of_stream, shared, host);
    if head.headers.status() >= 300 {
        return head.treat_error(false, shared, host);
    }
    let failure = Failure::bad_reply("it came before the request was complete.");
    head.answer_instead(&failure, Outcome::UpstreamError, shared)
}

impl Head {
    fn read(end_of_stream: bool, shared: &mut Shared, host: &impl Host) -> Self {
        shared.buffered.release();
        let headers = Headers(host.headers());
        let added = shared.endpoint.api.reply_headers(&headers, || host.now().as_secs());
        Self { headers, has_body: !end_of_stream, added }
    }

    fn treat_error(self, is_checked: bool, shared: &mut Shared, host: &impl Host) -> Transition {
        let is_envoys = host.reply_details().is_some_and(|details| details != "via_upstream");
        let outcome = if is_envoys { Outcome::ProxyError } else { Outcome::UpstreamError };
        shared.report.outcome = outcome;
        if shared.endpoint.api == Api::Anthropic && (self.headers.has_type(JSON) || !(is_envoys || is_checked)) {
            return (Stage::Passing, Step::default());
        }
        let status = self.headers.status();
        if !self.has_body {
            return self.answer_instead(&messages::error::from_reply(status, b""), outcome, shared);
        }
        (Stage::Replacing(Replacement::Error(status)), self.announce_new_body(JSON, shared))
    }

    /// Moves on to `next`, unless the headers show that the reply is of no use.
    fn treat_success(self, next: Stage, content_type: &'static str, shared: &mut Shared) -> Transition {
        let problem = if self.headers.is_compressed() {
            "it is compressed, although it was asked for uncompressed."
        } else if !self.has_body {
            "it is empty."
        } else if self.headers.has_type("text/html") {
            "it is a web page."
        } else {
            return (next, self.announce_new_body(content_type, shared));
        };
        self.answer_instead(&Failure::bad_reply(problem), Outcome::UpstreamError, shared)
    }

    /// Changes the headers of a reply whose body is going to be rewritten.
    fn announce_new_body(self, content_type: &'static str, shared: &Shared) -> Step {
        let Self { headers, mut added, .. } = self;
        if !headers.has_type(content_type) {
            added.push(("content-type", content_type.into()));
        }
        let status = shared.endpoint.api.status(headers.status());
        if status != headers.status() {
            added.push((":status", status.to_string()));
        }
        let stale = ["content-length", "content-encoding"].into_iter().filter(|name| headers.bytes(name).is_some());
        let set = added.into_iter().map(|(name, value)| Action::SetHeader(name, value));
        Step::go(set.chain(stale.map(Action::RemoveHeader)).collect())
    }

    /// Replaces the whole reply by an error, keeping the headers that clients act on.
    fn answer_instead(mut self, failure: &Failure, outcome: Outcome, shared: &mut Shared) -> Transition {
        let names = ["retry-after", "x-should-retry", "request-id", "location"];
        self.added.extend(names.into_iter().filter_map(|name| Some((name, self.headers.get(name)?.into()))));
        shared.answer(failure, outcome, self.added)
    }
}
