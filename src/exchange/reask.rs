//! The stage in which a reply is held back while the upstream is asked again.

use super::{Action, Callout, Chunk, Delivery, Host, Replacement, Shared, Stage, Step, Transition, callout};
use crate::{
    failure::{Failure, Result},
    gate::{FirstRequest, Next},
    headers::Headers,
    messages,
    report::{Outcome, ReaskFailure, Report},
    upstream::Reader,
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
enum Held {
    /// This many bytes at the end of its body.
    Body(usize),
    /// All of it. It is an error, which stands unless a re-ask fares better.
    Error { status: u16, body: Vec<u8> },
    /// The same, once a re-ask has been answered.
    OverruledError,
}

impl Reask {
    /// Begins with the chunk that completed a failed attempt.
    pub fn after_attempt(delivery: Box<Delivery>, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        Self::new(delivery, Held::Body(chunk.size), shared, host).body(chunk, shared, host)
    }

    /// Begins with the headers of an error, whose body will tell whether to ask again.
    pub fn after_error(delivery: Box<Delivery>, shared: &Shared, host: &impl Host) -> Stage {
        let status = delivery.head.headers.status();
        Stage::Reasking(Self::new(delivery, Held::Error { status, body: Vec::new() }, shared, host))
    }

    /// Takes the rest of the first reply. It is held, since a body can be changed at its end only if some of it is.
    pub fn body(mut self: Box<Self>, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        /// An error that is larger than this is no refusal of a schema or a call.
        const LARGEST_ERROR: usize = 1 << 20;
        let is_due = chunk.end_of_stream && self.in_flight.is_none();
        match &mut self.held {
            Held::Body(size) => *size = chunk.size,
            Held::Error { status, body } if is_due || chunk.size > LARGEST_ERROR => {
                let status = *status;
                *body = if chunk.size > LARGEST_ERROR { Vec::new() } else { chunk.read(host) };
                if !self.delivery.overcomes(&messages::error::from_reply(status, body)) {
                    return self.let_error_stand(status, shared).body(chunk, shared, host);
                }
            }
            Held::Error { .. } | Held::OverruledError => {}
        }
        if is_due { self.ask(shared, host) } else { (Stage::Reasking(self), Step::wait()) }
    }

    pub fn answer(mut self: Box<Self>, has_reply: bool, shared: &mut Shared, host: &impl Host) -> Transition {
        let (sent_at, cluster) = self.in_flight.take().unwrap_or_default();
        let headers = Headers::new(if has_reply { host.headers() } else { Vec::new() });
        let how = if has_reply { ReaskFailure::Status(headers.status()) } else { ReaskFailure::NoAnswer };
        let failure = self.read(&headers, shared, host).err();
        let mut is_attempt =
            |failure: &Failure| self.delivery.gate.as_mut().is_some_and(|gate| gate.takes_for_attempt(failure));
        let Some(mut failure) = failure.filter(|failure| !is_attempt(failure)) else {
            shared.report.reasks_answered += 1;
            if let Held::Error { .. } = self.held {
                self.held = Held::OverruledError;
                self.delivery.head.headers = headers;
            }
            let next = self.delivery.next(host);
            return self.follow(next, shared, host);
        };
        // These are Envoy's words for a connection that closed before any reply.
        let is_lost = failure.message.contains("disconnect/reset before headers") && host.now() < sent_at + AT_ONCE;
        if is_lost && !std::mem::replace(&mut self.has_lost_connection, true) {
            return self.ask(shared, host);
        }
        let mut warning = format!("a re-ask through cluster {cluster:?} failed: status {}.", how.label());
        if failure.status == 401 && shared.config.reask.cluster.is_none() {
            const HINT: &str = " toolgate's re-ask carries the client's key only to Anthropic's own host over TLS, or if its header is named in the setting reask.headers.";
            failure.message.push_str(HINT);
            warning.push_str(HINT);
        }
        if !matches!(self.held, Held::Error { .. }) || !is_refusal(&failure) {
            self.delivery.head.headers = headers;
        }
        let (stage, mut step) = self.fail(failure, how, shared, host);
        step.actions.insert(0, Action::Warn(warning));
        (stage, step)
    }

    pub fn is_in_flight(&self) -> bool {
        self.in_flight.is_some()
    }

    pub fn close(self, report: &mut Report) {
        self.delivery.close(report);
    }

    fn new(delivery: Box<Delivery>, held: Held, shared: &Shared, host: &impl Host) -> Box<Self> {
        let deadline = host.now() + shared.config.reask.timeout;
        Box::new(Self { delivery, held, deadline, in_flight: None, has_lost_connection: false })
    }

    /// Hands the callout's reply to the gate.
    fn read(&mut self, headers: &Headers, shared: &mut Shared, host: &impl Host) -> Result<()> {
        if headers.iter().next().is_none() {
            return Err(Failure::new(502, "toolgate asked the upstream again, and got no answer."));
        }
        let body = host.body();
        match headers.status() {
            200 if !shared.heap(host).has_room(Reader::COPIES, body.len()) => Err(Failure::out_of_memory()),
            200 => self.delivery.read_answer(headers, &body, shared),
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
        let gate = self.delivery.gate.as_mut().ok_or_else(Failure::out_of_memory)?;
        let lease = match &gate.first_request {
            FirstRequest::Kept(first, lease) if shared.heap(host).has_room(3, first.len()) => lease.clone(),
            _ => return Err(Failure::out_of_memory()),
        };
        let body = gate.question(&shared.config.forcing)?;
        Ok(Callout { cluster, headers: callout::headers(shared, host), body, timeout, lease })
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
        if let Held::Error { status, body } = &mut self.held
            && (is_refusal(&failure) || how == ReaskFailure::NoAnswer)
        {
            let (status, body) = (*status, std::mem::take(body));
            return self.let_error_stand(status, shared).replace(&body, body.len(), shared);
        }
        let next = self.delivery.no_answer(failure);
        self.follow(next, shared, host)
    }

    fn let_error_stand(self, status: u16, shared: &mut Shared) -> Replacement {
        self.close(&mut shared.report);
        shared.report.outcome = Outcome::UpstreamError;
        Replacement::Error(status)
    }

    fn follow(mut self: Box<Self>, next: Next, shared: &mut Shared, host: &impl Host) -> Transition {
        match (next, &self.held) {
            (Next::Ask, _) => self.ask(shared, host),
            (Next::Deliver, &Held::Body(size)) => self.delivery.flush(size, shared, host),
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
