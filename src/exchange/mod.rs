//! One request's life, without I/O: events in, actions out.

mod callout;
mod delivery;
mod host;
mod reply_body;
mod reply_headers;
mod request;
mod route;

pub use host::{Action, Callout, Host, Step};

use crate::{
    budget::{Budget, Lease},
    config::Config,
    failure::Failure,
    forcing::Ladder,
    headers::Headers,
    messages::EventWriter,
    report::{Dialect, Outcome, Report},
};
use callout::Destination;
use delivery::Delivery;
use std::rc::Rc;

/// A request that the filter handles, and its reply.
///
/// [`begin`](Self::begin) it with the request's headers. Then pass on each event as it comes, and carry out the
/// [`Step`] that it returns:
///
/// 1. [`request_body`](Self::request_body) holds the body until it is whole, then rewrites or refuses it.
/// 2. [`reply_headers`](Self::reply_headers) decides how the reply is treated. Headers are never held.
/// 3. [`reply_body`](Self::reply_body) translates a stream as it flows, and anything else at its end. If a forced
///    call has not come, it holds the end back and returns a [`Callout`].
/// 4. [`callout_reply`](Self::callout_reply) returns another callout, or the rest of the reply.
/// 5. [`close`](Self::close) reports on it, wherever it stopped. All that it held is freed.
pub struct Exchange {
    config: Rc<Config>,
    budgets: Budgets,
    stage: Stage,
    /// The size of the request body that the proxy is holding back.
    held_request: Option<usize>,
    /// The same for the reply.
    held_reply: Option<usize>,
    buffered: Lease,
    retained: Lease,
    destination: Destination,
    report: Report,
}

/// What all the requests of one VM share.
#[derive(Clone, Default)]
pub struct Budgets {
    /// Request bodies in the proxy's buffers.
    buffered: Budget,
    /// Requests kept for a re-ask.
    kept: Budget,
    /// What is retained of replies.
    replies: Budget,
}

enum Stage {
    /// The reply has not begun. There is no plan until the request has gone.
    Waiting(Option<Plan>),
    /// The reply passes as it is, and is read for its usage.
    Watching {
        delivery: Delivery,
        whole: Option<Vec<u8>>,
    },
    Streaming(Delivery),
    /// The reply is held until it is whole.
    Gathering(Purpose),
    /// The first attempt has failed. The rest of its body is held, and then a callout is in flight.
    Asking(Delivery),
    /// The client has its answer, and the rest of the upstream's is thrown away.
    Discarding,
    Passing,
}

/// What the request settled about its reply.
#[derive(Default)]
struct Plan {
    /// An OpenAI dialect's.
    writer: Option<Box<dyn EventWriter>>,
    ladder: Option<Box<Ladder>>,
    is_streamed: bool,
    dropped: String,
}

enum Purpose {
    Message(Delivery),
    ModelList,
    Error(u16),
}

impl Exchange {
    /// `None` for a request that the filter leaves alone.
    pub fn begin(
        config: &Rc<Config>,
        budgets: &Budgets,
        end_of_stream: bool,
        host: &impl Host,
    ) -> Option<(Self, Step)> {
        let headers = Headers(host.headers());
        let (dialect, changes) = route::route(&headers, config)?;
        let has_body = dialect != Dialect::Models;
        let mut exchange = Self {
            config: config.clone(),
            budgets: budgets.clone(),
            stage: Stage::Waiting((!has_body).then(Plan::default)),
            held_request: has_body.then_some(0),
            held_reply: None,
            buffered: budgets.buffered.lease(),
            retained: budgets.replies.lease(),
            destination: Destination::new(headers),
            report: Report::new(dialect),
        };
        if has_body && let Err(failure) = exchange.admit(end_of_stream) {
            let step = exchange.refuse(&failure, Outcome::Refused);
            return Some((exchange, step));
        }
        Some((exchange, Step::go(changes)))
    }

    pub fn close(mut self, host: &impl Host) -> Report {
        self.enter(Stage::Passing);
        // Envoy breaks off a reply without telling its filters.
        let is_broken = |details: String| details.starts_with("upstream_") || details.contains("timeout");
        if self.report.outcome == Outcome::ClientLeft && host.reply_details().is_some_and(is_broken) {
            self.report.outcome = Outcome::Broken;
        }
        self.report
    }

    /// Moves on, noting what the last stage found and freeing what it held.
    fn enter(&mut self, stage: Stage) {
        match std::mem::replace(&mut self.stage, stage) {
            Stage::Watching { delivery, .. }
            | Stage::Streaming(delivery)
            | Stage::Gathering(Purpose::Message(delivery))
            | Stage::Asking(delivery) => delivery.fill(&mut self.report),
            _ => {}
        }
        self.retained.resize(0, 0);
    }

    /// Answers the client here. Only possible until the reply's headers have gone.
    fn refuse(&mut self, failure: &Failure, outcome: Outcome) -> Step {
        self.enter(Stage::Passing);
        self.report.outcome = outcome;
        let mut headers = vec![("content-type", route::JSON.into())];
        if outcome == Outcome::Refused && failure.status == 503 {
            headers.push(("retry-after", "1".into()));
        }
        let dialect = self.report.dialect;
        Step::hold(vec![Action::Reply {
            status: dialect.status(failure.status),
            headers,
            body: dialect.error_body(failure),
        }])
    }
}

impl Budgets {
    /// The bytes that requests now hold, in the proxy and in the VM.
    pub fn used(&self) -> u64 {
        self.buffered.used() + self.kept.used() + self.replies.used()
    }
}
