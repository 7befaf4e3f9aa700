//! A reply's headers. They go on before its body is known, so all that changes in them changes at once.

use super::{Action, Host, Shared, Transition};
use crate::{failure::Failure, headers::Headers, report::Outcome};

/// The headers of the upstream's reply.
pub(super) struct Head {
    pub headers: Headers,
    /// The value of `x-toolgate-dropped`.
    pub dropped: String,
}

impl Head {
    /// The changes for a reply whose body is going to be rewritten.
    pub fn changes(&self, content_type: &'static str, shared: &Shared, host: &impl Host) -> Vec<Action> {
        let mut added = self.added(shared, host);
        // A filter that holds JSON replies may know them by this exact value.
        if self.headers.get("content-type") != Some(content_type) {
            added.push(("content-type", content_type.into()));
        }
        let status = shared.endpoint.api.status(self.headers.status());
        if status != self.headers.status() {
            added.push((":status", status.to_string()));
        }
        let stale =
            ["content-length", "content-encoding"].into_iter().filter(|name| self.headers.bytes(name).is_some());
        let set = added.into_iter().map(|(name, value)| Action::SetHeader(name, value));
        set.chain(stale.map(Action::RemoveHeader)).collect()
    }

    /// The headers that clients act on, for an answer that takes this reply's place.
    pub fn carried_over(&self, shared: &Shared, host: &impl Host) -> Vec<(&'static str, String)> {
        let names = ["retry-after", "x-should-retry", "request-id", "location"];
        let mut headers = self.added(shared, host);
        headers.extend(names.into_iter().filter_map(|name| Some((name, self.headers.get(name)?.into()))));
        headers
    }

    /// Replaces the whole reply by an error.
    pub fn answer_instead(
        &self,
        failure: &Failure,
        outcome: Outcome,
        shared: &mut Shared,
        host: &impl Host,
    ) -> Transition {
        let headers = self.carried_over(shared, host);
        shared.answer(failure, outcome, headers)
    }

    /// The headers that the client gets besides the upstream's.
    fn added(&self, shared: &Shared, host: &impl Host) -> Vec<(&'static str, String)> {
        let mut added = shared.endpoint.api.reply_headers(&self.headers, || host.now().as_secs());
        if !self.dropped.is_empty() {
            added.push(("x-toolgate-dropped", self.dropped.clone()));
        }
        added
    }
}
