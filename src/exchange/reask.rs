//! The stage in which a reply is held back while the upstream is asked again.

use super::{Action, Callout, Chunk, Delivery, Host, Replacement, Shared, Stage, Step, Transition, callout};
use crate::{
    failure::{Failure, Result},
    gate::{FirstRequest, Next},
    headers::{EVENT_STREAM, Headers},
    messages::{self, Framing, Reader},
    report::{Outcome, ReaskFailure, Report},
};
use std::time::Duration;

/// A re-ask that loses its connection this soon has met one that the upstream had just closed.
const AT_ONCE: Duration = Duration::from_secs(2);

/// A reply that waits for a re-ask.
pub(super) struct Reask {
    delivery: Box<Delivery>,
    held: Held,
    /// When the time for all of this request's re-asks is up.
    deadline: Duration,
    /// When the callout that is in flight went, and to which cluster.
    in_flight: Option<(Duration, String)>,
    has_lost_connection: bool,
}

/// What the proxy is holding of the first reply.
#[derive(Clone, Copy)]
enum Held {
    /// This many bytes at the end of its body.
    Body(usize),
    /// All of it. It is a 400, which stands unless a request without schemas fares better.
    Refusal,
    /// The same, once such a request has been answered.
    OverruledRefusal,
}

impl Reask {
    /// Begins with the chunk that completed a failed attempt.
    pub fn after_attempt(delivery: Box<Delivery>, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        Self::new(delivery, Held::Body(chunk.size), shared, host).body(chunk, shared, host)
    }

    /// Begins with the headers of a 400.
    pub fn after_refusal(delivery: Box<Delivery>, shared: &mut Shared, host: &impl Host) -> Transition {
        Self::new(delivery, Held::Refusal, shared, host).ask(shared, host)
    }

    /// Takes the rest of the first reply. It is held, since a body can be changed at its end only if some of it is.
    pub fn body(mut self: Box<Self>, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        if let Held::Body(size) = &mut self.held {
            *size = chunk.size;
        }
        if chunk.end_of_stream && self.in_flight.is_none() {
            self.ask(shared, host)
        } else {
            (Stage::Reasking(self), Step::wait())
        }
    }

    pub fn answer(mut self: Box<Self>, has_reply: bool, shared: &mut Shared, host: &impl Host) -> Transition {
        let (sent_at, cluster) = self.in_flight.take().unwrap_or_default();
        let headers = Headers(if has_reply { host.headers() } else { Vec::new() });
        let how = if has_reply { ReaskFailure::Status(headers.status()) } else { ReaskFailure::NoAnswer };
        let Err(mut failure) = self.read(&headers, shared, host) else {
            shared.report.reasks_answered += 1;
            if let Held::Refusal = self.held {
                self.held = Held::OverruledRefusal;
                self.delivery.head.headers = headers;
            }
            let next = self.delivery.next(shared, host);
            return self.follow(next, shared, host);
        };
        // These are Envoy's words for a connection that closed before any reply.
        let is_lost = failure.message.contains("disconnect/reset before headers") && host.now() < sent_at + AT_ONCE;
        if is_lost && !std::mem::replace(&mut self.has_lost_connection, true) {
            return self.ask(shared, host);
        }
        let mut warning = format!("a re-ask through cluster {cluster:?} failed: status {}.", how.label());
        if failure.status == 401 && shared.config.reask.cluster.is_none() {
            const HINT: &str = " toolgate's re-ask carries the client's key only if it is Anthropic's own, or if its header is named in the setting reask.headers.";
            failure.message.push_str(HINT);
            warning.push_str(HINT);
        }
        if !matches!(self.held, Held::Refusal) || !is_refusal(&failure) {
            self.delivery.head.headers = headers;
        }
        let (stage, mut step) = self.fail(failure, how, shared, host);
        step.actions.insert(0, Action::Warn(warning));
        (stage, step)
    }

    pub fn close(self, report: &mut Report) {
        self.delivery.close(report);
    }

    fn new(delivery: Box<Delivery>, held: Held, shared: &Shared, host: &impl Host) -> Box<Self> {
        let deadline = host.now() + shared.config.reask.timeout;
        Box::new(Self { delivery, held, deadline, in_flight: None, has_lost_connection: false })
    }

    /// Hands the callout's reply to the ladder.
    fn read(&mut self, headers: &Headers, shared: &Shared, host: &impl Host) -> Result<()> {
        let Delivery { ladder: Some(ladder), client, .. } = &mut *self.delivery else { return Ok(()) };
        if headers.0.is_empty() {
            return Err(Failure::new(502, "toolgate asked the upstream again, and got no answer."));
        }
        let body = host.body();
        match headers.status() {
            200 if !shared.heap(host).has_room(Reader::COPIES, body.len()) => Err(Failure::out_of_memory()),
            200 => ladder.answer(&body, Framing::of(headers.has_type(EVENT_STREAM)), client),
            // A redirect or the like is no answer that the client could act on.
            status @ ..400 => Err(Failure::bad_reply(format_args!("a re-ask was answered with status {status}."))),
            status => Err(messages::error::from_reply(status, &body)),
        }
    }

    fn ask(mut self: Box<Self>, shared: &mut Shared, host: &impl Host) -> Transition {
        match self.callout(shared, host) {
            Ok(callout) => {
                self.in_flight = Some((host.now(), callout.cluster.clone()));
                (Stage::Reasking(self), Step::hold(vec![Action::Call(callout)]))
            }
            Err(failure) => self.fail(failure, ReaskFailure::NoAnswer, shared, host),
        }
    }

    fn callout(&mut self, shared: &Shared, host: &impl Host) -> Result<Callout> {
        // To Envoy, a timeout under a millisecond is no timeout.
        let timeout = self.deadline.checked_sub(host.now()).filter(|left| left.as_millis() > 0);
        let timeout =
            timeout.ok_or_else(|| Failure::new(504, "The time for re-asks is up (reask.timeout_seconds)."))?;
        let cluster = shared.config.reask.cluster.clone().or_else(|| host.cluster());
        let cluster =
            cluster.ok_or_else(|| Failure::new(502, "toolgate has no cluster to ask again (reask.cluster)."))?;
        let ladder = self.delivery.ladder.as_mut().ok_or_else(Failure::out_of_memory)?;
        let lease = match ladder.kept() {
            FirstRequest::Kept(first, lease) if shared.heap(host).has_room(3, first.len()) => lease.clone(),
            _ => return Err(Failure::out_of_memory()),
        };
        let body = ladder.question(&shared.config.forcing)?;
        Ok(Callout { cluster, headers: callout::headers(shared), body, timeout, lease })
    }

    fn fail(
        mut self: Box<Self>,
        failure: Failure,
        how: ReaskFailure,
        shared: &mut Shared,
        host: &impl Host,
    ) -> Transition {
        shared.report.reasks_failed += 1;
        shared.report.reask_failure = Some(how);
        if matches!(self.held, Held::Refusal) && (is_refusal(&failure) || how == ReaskFailure::NoAnswer) {
            self.close(&mut shared.report);
            shared.report.outcome = Outcome::UpstreamError;
            return (Stage::Replacing(Replacement::Error(400)), Step::default());
        }
        let Delivery { ladder, client, .. } = &mut *self.delivery;
        let next = ladder.as_mut().map_or(Next::Deliver, |ladder| ladder.no_answer(failure, client));
        self.follow(next, shared, host)
    }

    fn follow(mut self: Box<Self>, next: Next, shared: &mut Shared, host: &impl Host) -> Transition {
        match (next, self.held) {
            (Next::Ask, _) => self.ask(shared, host),
            (Next::Deliver, Held::Body(size)) => self.delivery.flush(size, shared, host),
            // The client has had nothing yet, so even a stream can fail by its status.
            (Next::Deliver, _) if self.delivery.client.failure.is_some() => {
                self.delivery.answer_with_failure(shared, host)
            }
            (Next::Deliver, _) => {
                let mut headers = self.delivery.head.carried_over(shared, host);
                headers.push(("content-type", self.delivery.client.framing.content_type().into()));
                let body = self.delivery.take(shared, host);
                self.close(&mut shared.report);
                (Stage::Passing, Step::hold(vec![Action::Reply { status: 200, headers, body }]))
            }
        }
    }
}

/// Whether the upstream turned a request down, in a way that waiting would not cure.
fn is_refusal(failure: &Failure) -> bool {
    matches!(failure.status, 400..=407 | 409..=428)
}
