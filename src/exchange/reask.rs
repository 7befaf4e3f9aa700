//! The stage in which the end of a reply is held back while the upstream is asked again.

use super::{Action, Callout, Chunk, Delivery, Host, Shared, Stage, Step, Transition};
use crate::{
    forcing::{Ladder, Next},
    headers::{Headers, JSON},
    report::Report,
};
use std::time::Duration;

/// A reply that waits for a re-ask.
pub(super) struct Reask {
    delivery: Box<Delivery>,
    /// The first re-ask, until the first reply has ended and it can go.
    unsent: Option<String>,
    /// How much of the first reply the proxy is holding.
    held: usize,
    /// When the time for all of this request's re-asks is up.
    deadline: Duration,
}

impl Reask {
    pub fn begin(
        delivery: Box<Delivery>,
        request: String,
        chunk: Chunk,
        shared: &mut Shared,
        host: &impl Host,
    ) -> Transition {
        let deadline = host.now() + shared.config.reask.timeout;
        Self { delivery, unsent: Some(request), held: chunk.size, deadline }.body(chunk, shared, host)
    }

    /// Takes the rest of the first reply. It is held, since a body can be changed at its end only if some of it is.
    pub fn body(mut self, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        self.held = chunk.size;
        match self.unsent.take_if(|_| chunk.end_of_stream) {
            Some(request) => self.follow(Next::Ask(request), shared, host),
            None => (Stage::Reasking(self), Step::wait()),
        }
    }

    pub fn answer(mut self, has_reply: bool, shared: &mut Shared, host: &impl Host) -> Transition {
        let is_success = has_reply && Headers(host.headers()).status() == 200;
        let reply = if is_success { host.body() } else { Vec::new() };
        let nonce = host.now().as_nanos() as u64;
        let next = self.delivery.climb(|ladder, client| ladder.answer(&reply, nonce, &shared.config.forcing, client));
        self.follow(next, shared, host)
    }

    pub fn close(self, report: &mut Report) {
        self.delivery.close(report);
    }

    fn follow(mut self, next: Next, shared: &mut Shared, host: &impl Host) -> Transition {
        if let Next::Ask(request) = next {
            if let Some(callout) = self.callout(request, shared, host) {
                return (Stage::Reasking(self), Step::hold(vec![Action::Call(callout)]));
            }
            shared.report.reasks_failed += 1;
            self.delivery.climb(Ladder::give_up);
        }
        self.delivery.flush(self.held, shared)
    }

    /// A callout skips Envoy's route, so it carries its own path, host and credentials. `None` if there is no cluster
    /// to ask, or no time left.
    fn callout(&self, body: String, shared: &Shared, host: &impl Host) -> Option<Callout> {
        let settings = &shared.config.reask;
        // To Envoy, a timeout under a millisecond is no timeout.
        let timeout = self.deadline.checked_sub(host.now()).filter(|left| left.as_millis() > 0)?;
        let readable = |(name, value): &(String, Vec<u8>)| Some((name.clone(), String::from_utf8(value.clone()).ok()?));
        let mut headers: Vec<_> = shared.headers.0.iter().filter_map(readable).collect();
        let own = [(":path", &*shared.upstream_path), ("content-type", JSON)];
        let authority = settings.authority.as_deref().map(|authority| (":authority", authority));
        for (name, value) in shared.endpoint.upstream_headers().iter().copied().chain(own).chain(authority) {
            headers.retain(|(other, _)| other != name);
            headers.push((name.into(), value.into()));
        }
        headers.retain(|(name, _)| is_carried(name));
        Some(Callout { cluster: settings.cluster.clone().or_else(|| host.cluster())?, headers, body, timeout })
    }
}

fn is_carried(name: &str) -> bool {
    matches!(name, ":method" | ":path" | ":authority" | "content-type" | "authorization" | "x-api-key")
        || name.starts_with("anthropic-")
}
