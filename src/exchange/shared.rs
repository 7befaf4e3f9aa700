//! What all the stages of an exchange share, and the two ways in which any of them can end it.

use super::{Action, Stage, Step, Transition};
use crate::{
    budget::{Budget, Lease},
    client::Endpoint,
    config::Config,
    failure::Failure,
    headers::{Headers, JSON},
    report::{Outcome, Report},
};
use std::rc::Rc;

/// The part of an exchange that lasts from its first stage to its last.
pub(super) struct Shared {
    pub config: Rc<Config>,
    pub budgets: Budgets,
    pub endpoint: &'static Endpoint,
    /// The request's headers as the client sent them. They cannot be read once the reply has begun.
    pub headers: Headers,
    pub upstream_path: String,
    pub is_request_sent: bool,
    /// The request's share of the proxy's buffers.
    pub buffered: Lease,
    pub report: Report,
}

/// What all the requests of one VM share.
#[derive(Clone, Default)]
pub struct Budgets {
    /// Request bodies in the proxy's buffers.
    buffered: Budget,
    /// Requests kept for a re-ask.
    pub(super) kept: Budget,
    /// What is retained of replies.
    pub(super) replies: Budget,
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
            buffered: budgets.buffered.lease(),
            report: Report::new(endpoint.label),
        }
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
    /// The bytes that requests now hold, in the proxy and in the VM.
    pub fn used(&self) -> u64 {
        self.buffered.used() + self.kept.used() + self.replies.used()
    }
}
