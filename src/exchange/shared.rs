//! What all the stages of an exchange share, and the two ways in which any of them can end it.

use super::{Action, Host, Stage, Step, Transition};
use crate::{
    client::{ANTHROPIC_ONLY, Endpoint},
    config::{Config, Protocol},
    failure::Failure,
    gate::Scope,
    headers::{Headers, JSON},
    memory::{Budget, Heap, Lease},
    report::{Outcome, Report},
    upstream::{Decoding, Reader, Tally},
};
use std::{rc::Rc, time::Duration};

/// The part of an exchange that lasts from its first stage to its last.
pub(super) struct Shared {
    pub config: Rc<Config>,
    pub budgets: Budgets,
    pub endpoint: &'static Endpoint,
    /// The request's headers as the client sent them. They cannot be read once the reply has begun.
    pub headers: Headers,
    /// The `:path` of the first attempt and then, if that differs, of a re-ask.
    pub upstream_path: String,
    pub is_request_sent: bool,
    pub decoding: Decoding,
    /// The size of the request that went upstream.
    pub request_bytes: usize,
    /// When the request began, if the time to its first content is to be published.
    pub began: Option<Duration>,
    /// The request's share of the proxy's buffers. A retry policy keeps its body there until its stream ends.
    pub buffered: Lease,
    pub report: Report,
}

/// What all the requests of one VM share.
#[derive(Clone, Default)]
pub struct Budgets {
    /// Request bodies in the proxy's buffers.
    pub(super) buffered: Budget,
    /// Requests kept for a re-ask.
    pub(super) kept: Budget,
}

impl Shared {
    pub fn new(
        config: &Rc<Config>,
        budgets: &Budgets,
        endpoint: &'static Endpoint,
        headers: Headers,
        upstream_path: String,
    ) -> Self {
        Self {
            config: config.clone(),
            budgets: budgets.clone(),
            endpoint,
            headers,
            upstream_path,
            is_request_sent: false,
            decoding: Decoding::default(),
            request_bytes: 0,
            began: None,
            buffered: budgets.buffered.lease(),
            report: Report::new(endpoint.label),
        }
    }

    pub fn heap(&self, host: &impl Host) -> Heap {
        Heap { used: host.heap_bytes(), limit: self.config.heap_limit() }
    }

    /// A reader of this request's reply. One that `skims` gives no blocks.
    pub fn reader(&self, skims: bool) -> Reader {
        self.decoding.reader(Tally { skims, request_bytes: self.request_bytes, ..Tally::default() })
    }

    /// Whether the upstream has no use for one of the client's headers.
    pub fn withholds(&self, header: &str) -> bool {
        Scope::HEADERS.contains(&header)
            || (self.config.upstream.api == Protocol::Chat && ANTHROPIC_ONLY.contains(&header))
    }

    /// The `authorization` that a Chat upstream gets in place of `x-api-key`, unless the client sent both.
    pub fn key_as_bearer(&self) -> Option<String> {
        let is_needed = self.withholds("x-api-key") && self.headers.bytes("authorization").is_none();
        self.headers.get("x-api-key").filter(|_| is_needed).map(|key| format!("Bearer {key}"))
    }

    /// Notes that the client is getting content.
    pub fn note_content(&mut self, host: &impl Host) {
        if let Some(began) = self.began.take() {
            self.report.first_token_ms = Some(host.now().saturating_sub(began).as_millis() as u64);
        }
    }

    /// Publishes the fields that the settings list, as they stand.
    pub fn published(&self) -> impl Iterator<Item = Action> {
        self.config
            .filter_state
            .iter()
            .filter_map(|field| Some(Action::SetState(field.name, field.value(&self.report)?)))
    }

    /// What comes of the request once it has been answered goes on only if the request did.
    pub fn rest_of_request(&self) -> Step {
        if self.is_request_sent { Step::default() } else { Step::wait() }
    }

    /// Answers the client with an error, in place of the upstream.
    pub fn answer(
        &mut self,
        failure: &Failure,
        outcome: Outcome,
        mut headers: Vec<(&'static str, String)>,
    ) -> Transition {
        self.report.outcome = outcome;
        headers.push(("content-type", JSON.into()));
        if failure.status == 503 && !headers.iter().any(|(name, _)| *name == "retry-after") {
            headers.push(("retry-after", "1".into()));
        }
        let api = self.endpoint.api;
        let reply =
            Action::Reply { status: api.status(failure.status), headers, body: api.error_body(failure).into_string() };
        (Stage::Passing, Step::hold(vec![reply]))
    }

    /// Resets the client's stream, so that a cut reply never looks complete.
    pub fn break_off(&mut self) -> Transition {
        self.report.outcome = Outcome::Broken;
        (Stage::Discarding, Step::hold(vec![Action::Reset]))
    }
}

impl Budgets {
    /// The bytes that requests now hold, by both budgets.
    pub fn used(&self) -> u64 {
        self.buffered.used() + self.kept.used()
    }
}
