//! One request's life, without I/O: events in, actions out.

mod callout;
mod deliver;
mod destination;
mod head;
mod host;
mod reask;
mod receive;
mod replace;
mod sent;
mod shared;
mod watch;

pub use host::{Action, Callout, Host, Step};
pub use shared::Budgets;

pub use crate::memory::Lease;

use crate::{
    client::{Endpoint, ReplyForm},
    config::Config,
    headers::Headers,
    report::{Outcome, Report, Tokens},
};
use deliver::Delivery;
use host::Chunk;
use reask::Reask;
use receive::Receiving;
use replace::Replacement;
use sent::Sent;
use shared::Shared;
use std::rc::Rc;
use watch::Watch;

/// A request that the filter handles, and its reply.
///
/// [`begin`](Self::begin) it with the request's headers. Then pass on each event as it comes, and carry out the
/// [`Step`] that it returns:
///
/// 1. [`request_body`](Self::request_body) holds the body until it is whole, then rewrites or refuses it.
/// 2. [`reply_headers`](Self::reply_headers) decides how the reply is treated.
/// 3. [`reply_body`](Self::reply_body) translates a stream as it flows, and anything else at its end. If the reply
///    breaks a promise, it holds the end back and returns a [`Callout`].
/// 4. [`callout_reply`](Self::callout_reply) returns another callout, or the rest of the reply.
/// 5. [`close`](Self::close) reports on it, wherever it stopped.
pub struct Exchange {
    stage: Stage,
    shared: Shared,
    /// The size of the reply's body that the proxy is holding back.
    held_reply: Option<usize>,
    /// The reply's headers have gone on.
    is_reply_under_way: bool,
    /// The status of the filter's own answer, if that came only then.
    late_status: Option<u16>,
}

/// Where an exchange stands. An event consumes the stage, which names its successor.
#[derive(Default)]
enum Stage {
    /// The request's body is coming in.
    Receiving(Receiving),
    /// The request has gone, and its reply has not begun.
    Sent(Box<Sent>),
    /// The reply passes as it is, and is read for its usage.
    Watching(Box<Watch>),
    /// The reply is a message that is being checked or translated.
    Delivering(Box<Delivery>),
    /// The end of the reply is held back while the upstream is asked again.
    Reasking(Box<Reask>),
    /// The reply is no message, and is held until it can be replaced.
    Replacing(Replacement),
    /// The client has its answer, and the rest of the upstream's is thrown away.
    Discarding,
    /// The rest of the reply passes unread.
    #[default]
    Passing,
}

/// The stage after an event, and what the proxy is to do about it.
type Transition = (Stage, Step);

impl Exchange {
    /// `None` for a request that the filter leaves alone.
    pub fn begin(
        config: &Rc<Config>,
        budgets: &Budgets,
        end_of_stream: bool,
        host: &impl Host,
    ) -> Option<(Self, Step)> {
        let headers = Headers::new(host.headers());
        let (endpoint, upstream_path) = Endpoint::find(&headers, config)?;
        if !config.serves(headers.get(":authority").unwrap_or_default()) {
            return None;
        }
        let mut shared = Shared::new(config, budgets, endpoint, headers, upstream_path);
        let (stage, step) = Receiving::begin(end_of_stream, &mut shared, host);
        Some((Self { stage, shared, held_reply: None, is_reply_under_way: false, late_status: None }, step))
    }

    /// `size` counts all that has been held so far.
    pub fn request_body(&mut self, size: usize, end_of_stream: bool, host: &impl Host) -> Step {
        self.advance(|stage, shared| match stage {
            Stage::Receiving(receiving) => receiving.body(Chunk { size, end_of_stream }, shared, host),
            later => (later, shared.rest_of_request()),
        })
    }

    pub fn request_trailers(&mut self, host: &impl Host) -> Step {
        self.advance(|stage, shared| match stage {
            Stage::Receiving(receiving) => receiving.trailers(shared, host),
            later => (later, shared.rest_of_request()),
        })
    }

    /// Whether the request's body is still coming in, so that [`tick`](Self::tick) is due now and then.
    pub fn is_receiving(&self) -> bool {
        matches!(self.stage, Stage::Receiving(_))
    }

    /// Lets time pass, in which an upload may turn out to have stalled.
    pub fn tick(&mut self, host: &impl Host) -> Step {
        self.advance(|stage, shared| match stage {
            Stage::Receiving(receiving) => receiving.tick(shared, host),
            later => (later, Step::wait()),
        })
    }

    pub fn reply_headers(&mut self, end_of_stream: bool, host: &impl Host) -> Step {
        self.advance(|stage, shared| match stage {
            Stage::Sent(sent) => sent.reply_headers(end_of_stream, shared, host),
            Stage::Receiving(_) => sent::early_reply(end_of_stream, shared, host),
            // The filter's own answer comes back through it.
            answered => (answered, Step::default()),
        })
    }

    /// `size` counts what has been held too.
    pub fn reply_body(&mut self, size: usize, end_of_stream: bool, host: &impl Host) -> Step {
        let chunk = Chunk { size, end_of_stream };
        self.is_reply_under_way = true;
        let step = self.advance(|stage, shared| match stage {
            Stage::Watching(watch) => watch.body(chunk, shared, host),
            Stage::Delivering(delivery) => delivery.body(chunk, shared, host),
            Stage::Reasking(reask) => reask.body(chunk, shared, host),
            Stage::Replacing(replacement) => replacement.body(chunk, shared, host),
            Stage::Discarding => (stage, Step::replace(size, String::new())),
            Stage::Passing => (stage, Step::default()),
            // No body comes ahead of its headers.
            Stage::Receiving(_) | Stage::Sent(_) => shared.break_off(),
        });
        self.held_reply = step.hold.then_some(size);
        step
    }

    /// Trailers end a reply too, but the body can only be changed if some of it is held.
    pub fn reply_trailers(&mut self, host: &impl Host) -> Step {
        if let Some(size) = self.held_reply {
            return self.reply_body(size, true, host);
        }
        self.advance(|stage, shared| match stage {
            Stage::Watching(watch) => watch.body(Chunk { size: 0, end_of_stream: true }, shared, host),
            Stage::Discarding | Stage::Passing => (stage, Step::default()),
            unfinished => {
                unfinished.close(&mut shared.report);
                shared.break_off()
            }
        })
    }

    /// `has_reply` is false if the callout failed, timed out or could not start. Unless the step holds, the held reply
    /// is to go on.
    pub fn callout_reply(&mut self, has_reply: bool, host: &impl Host) -> Step {
        self.advance(|stage, shared| match stage {
            Stage::Reasking(reask) => reask.answer(has_reply, shared, host),
            // Nothing waits for it, so nothing is to go on.
            other => (other, Step::wait()),
        })
    }

    /// The report, and what is still to be published or logged.
    pub fn close(self, host: &impl Host) -> (Report, Vec<Action>) {
        let Self { stage, mut shared, late_status, .. } = self;
        let is_published = stage.is_over() && shared.report.outcome != Outcome::ClientLeft;
        let is_awaiting_model = stage.is_awaiting_model();
        stage.close(&mut shared.report);
        // Envoy breaks off a reply without telling its filters.
        let is_broken = |details: String| details.starts_with("upstream_") || details.contains("timeout");
        if shared.report.outcome == Outcome::ClientLeft && host.reply_details().is_some_and(is_broken) {
            shared.report.outcome = Outcome::Broken;
        }
        if is_awaiting_model && shared.report.outcome == Outcome::ClientLeft {
            shared.report.bill(Tokens { input: Tokens::guess_input(shared.request_bytes), ..Tokens::default() });
            shared.report.is_estimated = true;
        }
        let mut actions: Vec<_> = if is_published { Vec::new() } else { shared.published().collect() };
        if let Some(status) =
            late_status.filter(|status| host.sent_status().is_some_and(|sent| sent != u64::from(*status)))
        {
            actions.push(Action::Warn(format!(
                "a reply with status {status} reached its client as a broken connection, which SDKs retry. Put the filter \
                 hold-json ahead of toolgate on this route."
            )));
        }
        (shared.report, actions)
    }

    /// The one place where the stage changes.
    fn advance(&mut self, event: impl FnOnce(Stage, &mut Shared) -> Transition) -> Step {
        let was_over = self.stage.is_over();
        let (next, mut step) = event(std::mem::take(&mut self.stage), &mut self.shared);
        // Traces and Lua filters look when the reply ends, which is before the log.
        if next.is_over() && !was_over {
            step.actions.splice(..0, self.shared.published());
        }
        if self.is_reply_under_way {
            let status = |action: &Action| if let Action::Reply { status, .. } = action { Some(*status) } else { None };
            self.late_status = step.actions.iter().find_map(status).or(self.late_status);
        }
        self.stage = next;
        step
    }
}

impl Stage {
    fn is_over(&self) -> bool {
        matches!(self, Self::Discarding | Self::Passing)
    }

    /// Whether the model is at work on a reply whose usage has yet to come. That is billed even if the client leaves.
    fn is_awaiting_model(&self) -> bool {
        match self {
            Self::Sent(sent) => matches!(sent.reply, ReplyForm::Watched | ReplyForm::Written { .. }),
            Self::Reasking(reask) => reask.is_in_flight(),
            Self::Watching(watch) => !watch.has_tokens(),
            Self::Delivering(delivery) => !delivery.has_tokens(),
            Self::Receiving(_) | Self::Replacing(_) | Self::Discarding | Self::Passing => false,
        }
    }

    /// Ends a stage that has not run its course, noting what it had found.
    fn close(self, report: &mut Report) {
        match self {
            Self::Watching(watch) => watch.close(report),
            Self::Delivering(delivery) => delivery.close(report),
            Self::Reasking(reask) => reask.close(report),
            Self::Sent(sent) => sent.close(report),
            Self::Receiving(_) | Self::Replacing(_) | Self::Discarding | Self::Passing => {}
        }
    }
}
