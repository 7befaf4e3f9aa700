//! What all the stages of an exchange share, and the two ways in which any of them can end it.

use super::{Action, Host, Stage, Step, Transition, destination::UPSTREAM_HEADER};
use crate::{
    client::{ANTHROPIC_ONLY, Endpoint},
    config::Config,
    failure::Failure,
    gate::Scope,
    headers::{Headers, JSON},
    memory::{Budget, Heap, Lease},
    messages::Framing,
    report::{FirstToken, Outcome, Report},
    upstream::{Decoding, Reader, Tally},
};
use std::rc::Rc;

/// The part of an exchange that lasts from its first stage to its last.
pub(super) struct Shared {
    /// The default upstream's settings, until the body shows that another serves the model.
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
    /// The id that the request went with. Envoy may fail over to an upstream that has another.
    pub first_model_id: String,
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
            first_model_id: String::new(),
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
        let settled = self.config.before_body;
        match header {
            "x-api-key" => settled.wants_bearer,
            UPSTREAM_HEADER => true,
            _ => Scope::HEADERS.contains(&header) || (settled.all_speak_chat && ANTHROPIC_ONLY.contains(&header)),
        }
    }

    /// The `authorization` that a Chat upstream gets in place of `x-api-key`, unless the client sent both.
    pub fn key_as_bearer(&self) -> Option<String> {
        let is_needed = self.withholds("x-api-key") && self.headers.bytes("authorization").is_none();
        self.headers.get("x-api-key").filter(|_| is_needed).map(|key| format!("Bearer {key}"))
    }

    /// Notes that the client is getting content. Looking at the clock has a price, which a whole reply is spared.
    pub fn note_content(&mut self, framing: Framing, host: &impl Host) {
        let is_streamed = framing == Framing::Stream;
        if self.report.first_token.is_none() && (is_streamed || self.config.publishes("first_token_ms")) {
            let milliseconds = host.now().saturating_sub(host.request_time()).as_millis() as u64;
            self.report.first_token = Some(FirstToken { milliseconds, is_streamed });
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
        self.report.note_error(failure);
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
