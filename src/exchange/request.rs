//! The request's half of an exchange.

use super::{Exchange, Host, Plan, Stage, Step};
use crate::{
    budget::has_room,
    client::{
        messages,
        openai::{chat, responses},
    },
    failure::{Failure, Result},
    forcing::{Enforcement, Ladder, Rung},
    json, limits,
    models::Model,
    report::{Dialect, Outcome},
};
use std::rc::Rc;

impl Exchange {
    /// `size` counts all that has been held so far.
    pub fn request_body(&mut self, size: usize, end_of_stream: bool, host: &impl Host) -> Step {
        if self.held_request.is_none() {
            return Step::default();
        }
        if !matches!(self.stage, Stage::Waiting(None)) {
            // The reply came first, so the request is never sent.
            return Step::hold(Vec::new());
        }
        self.held_request = Some(size);
        let step = self
            .make_room(size)
            .and_then(|()| if end_of_stream { self.send(size, host) } else { Ok(Step::hold(Vec::new())) });
        step.unwrap_or_else(|failure| self.refuse(&failure, Outcome::Refused))
    }

    pub fn request_trailers(&mut self, host: &impl Host) -> Step {
        self.request_body(self.held_request.unwrap_or_default(), true, host)
    }

    /// Refuses what the headers alone rule out.
    pub(super) fn admit(&self, end_of_stream: bool) -> Result<()> {
        let headers = &self.destination.headers;
        if headers.is_compressed() {
            return Err(Failure::new(415, "content-encoding: toolgate reads only uncompressed bodies."));
        }
        if end_of_stream {
            return Err(empty_body());
        }
        self.check_size(headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or_default())
    }

    fn check_size(&self, size: u64) -> Result<()> {
        // The upstream allows a batch twice the size of a message.
        let limit = self.config.max_request_bytes * if self.report.dialect == Dialect::Batches { 2 } else { 1 };
        if size > limit {
            return Err(Failure::new(413, format!("The body is larger than {limit} bytes (max_request_bytes).")));
        }
        Ok(())
    }

    fn make_room(&mut self, size: usize) -> Result<()> {
        self.check_size(size as u64)?;
        if self.buffered.resize(size, self.config.max_buffered_bytes) { Ok(()) } else { Err(Failure::out_of_memory()) }
    }

    fn send(&mut self, size: usize, host: &impl Host) -> Result<Step> {
        if size == 0 {
            return Err(empty_body());
        }
        // The most copies of a body that its repairs can need at once. A batch is repaired entry by entry.
        if !has_room(if self.report.dialect == Dialect::Batches { 3 } else { 5 }, size) {
            return Err(Failure::out_of_memory());
        }
        let (config, bytes, mut plan) = (self.config.clone(), host.body(), Plan::default());
        let text = json::utf8(&bytes)?;
        let (body, enforcement) = match self.report.dialect {
            Dialect::Messages => {
                let prepared = messages::prepare(text, &config)?;
                self.name_model(prepared.model);
                (prepared.body.map(json::Json::into_string), prepared.enforcement)
            }
            Dialect::Chat | Dialect::Responses => {
                let translate =
                    if self.report.dialect == Dialect::Chat { chat::translate } else { responses::translate };
                let translation = translate(text, &config, host.now().as_secs())?;
                self.name_model(translation.model);
                (plan.is_streamed, plan.dropped) = (translation.is_streamed, translation.dropped);
                plan.writer = Some(translation.writer);
                (Some(translation.body.into_string()), translation.enforcement)
            }
            // These have no reply to check.
            Dialect::CountTokens => (messages::prepare(text, &config)?.body.map(json::Json::into_string), None),
            Dialect::Batches => (messages::prepare_batch(text, &config)?, None),
            Dialect::Models => (None, None),
        };
        let has_byte_order_mark = text.len() < size;
        let body = body.or_else(|| has_byte_order_mark.then(|| text.into())).map(Rc::new);
        plan.ladder = enforcement.and_then(|enforcement| self.ladder(enforcement, body.as_ref()));
        let retained = plan.writer.as_ref().map_or(0, |writer| writer.retained());
        if !self.retained.resize(retained, limits::ALL_REPLIES_BYTES) {
            return Err(Failure::out_of_memory());
        }
        (self.held_request, self.stage) = (None, Stage::Waiting(Some(plan)));
        Ok(body.map_or_else(Step::default, |body| Step::replace(size, body)))
    }

    fn name_model(&mut self, model: &Model) {
        self.report.model = model.name.clone();
    }

    /// Past the budget, a request goes on with the instruction alone.
    fn ladder(&mut self, enforcement: Enforcement, body: Option<&Rc<String>>) -> Option<Box<Ladder>> {
        let Enforcement::Checked(terms) = enforcement else {
            self.report.forced = Some(Rung::ByModel);
            return None;
        };
        let mut ladder = Ladder::new(terms);
        self.report.forced = Some(ladder.met());
        if let Some(body) = body.filter(|_| ladder.may_reask(&self.config.forcing)) {
            let mut lease = self.budgets.kept.lease();
            if lease.resize(body.len(), self.config.reask.memory_bytes) {
                ladder.keep(body.clone(), lease);
            } else {
                self.report.reask_skipped = true;
            }
        }
        Some(ladder.into())
    }
}

fn empty_body() -> Failure {
    Failure::new(400, "The body is empty. It should be a JSON object.")
}
