//! A reply's body, and the re-asks that may hold back its end.

use super::{Action, Delivery, Exchange, Host, Purpose, Stage, Step};
use crate::{
    budget::has_room,
    client::openai::model_list,
    failure::Failure,
    headers::Headers,
    limits,
    messages::{self, EventWriter},
    report::Outcome,
};

impl Exchange {
    /// `size` counts what has been held too.
    pub fn reply_body(&mut self, size: usize, end_of_stream: bool, host: &impl Host) -> Step {
        let read = || if size == 0 { Vec::new() } else { host.body() };
        let step = match &mut self.stage {
            Stage::Waiting(_) | Stage::Passing => Step::default(),
            Stage::Discarding => Step::replace(size, String::new()),
            Stage::Watching { .. } => self.observe(size, end_of_stream, read),
            Stage::Streaming(delivery) => {
                if size > limits::REPLY_BYTES {
                    delivery.fail(&too_large());
                } else {
                    delivery.chunk(&read(), end_of_stream);
                }
                self.deliver(size, end_of_stream, host)
            }
            Stage::Gathering(_) if size > limits::REPLY_BYTES => {
                self.conclude(Err(too_large()), size, end_of_stream, host)
            }
            Stage::Gathering(_) if end_of_stream => self.conclude(Ok(read()), size, true, host),
            Stage::Asking(_) if end_of_stream => self.ask(size, host),
            Stage::Gathering(_) | Stage::Asking(_) => Step::hold(Vec::new()),
        };
        self.held_reply = step.hold.then_some(size);
        step
    }

    /// Trailers end a reply too, but the body can only be changed if some of it is held.
    pub fn reply_trailers(&mut self, host: &impl Host) -> Step {
        match (self.held_reply, &self.stage) {
            (Some(size), _) => self.reply_body(size, true, host),
            (None, Stage::Watching { .. }) => self.reply_body(0, true, host),
            (None, Stage::Streaming(_) | Stage::Gathering(_)) => self.break_off(),
            (None, _) => Step::default(),
        }
    }

    /// `has_reply` is false if the callout failed, timed out or could not start. Unless the step holds, the held reply
    /// is to go on.
    pub fn callout_reply(&mut self, has_reply: bool, host: &impl Host) -> Step {
        let Stage::Asking(Delivery { ladder: Some(ladder), client, .. }) = &mut self.stage else {
            return Step::default();
        };
        let is_success = has_reply && Headers(host.headers()).get(":status") == Some("200");
        let reply = if is_success { host.body() } else { Vec::new() };
        if ladder.answer(&reply, host.now().as_nanos() as u64, client) {
            self.report.reasks_answered += 1;
        } else {
            self.report.reasks_failed += 1;
        }
        self.ask(self.held_reply.unwrap_or_default(), host)
    }

    /// Reads a reply that passes as it is. Past the limits it still passes, but its tokens go uncounted.
    fn observe(&mut self, size: usize, end_of_stream: bool, read: impl FnOnce() -> Vec<u8>) -> Step {
        let Stage::Watching { delivery, whole } = &mut self.stage else { return Step::default() };
        let retained = size + whole.as_ref().map_or(delivery.retained(), Vec::len);
        if retained > limits::REPLY_BYTES || !self.retained.resize(retained, limits::ALL_REPLIES_BYTES) {
            self.report.outcome = Outcome::Ok;
            self.enter(Stage::Passing);
            return Step::default();
        }
        match whole {
            None => delivery.chunk(&read(), end_of_stream),
            Some(whole) if end_of_stream && whole.is_empty() => delivery.whole(&read()),
            Some(whole) => {
                whole.append(&mut read());
                if end_of_stream {
                    delivery.whole(whole);
                }
            }
        }
        if delivery.is_over() {
            self.enter(Stage::Passing);
        }
        Step::default()
    }

    /// Ends a reply that was held until it was whole, or too large.
    fn conclude(&mut self, body: Result<Vec<u8>, Failure>, size: usize, end_of_stream: bool, host: &impl Host) -> Step {
        let replacement = match (&mut self.stage, body) {
            (Stage::Gathering(Purpose::Message(delivery)), body) => {
                match body {
                    Ok(body) => delivery.whole(&body),
                    Err(failure) => delivery.fail(&failure),
                }
                return self.deliver(size, end_of_stream, host);
            }
            (Stage::Gathering(Purpose::Error(status)), body) => {
                self.report.dialect.error_body(&messages::error::from_reply(*status, &body.unwrap_or_default()))
            }
            (_, body) => match body.and_then(|body| model_list::translate(&body, &self.config)) {
                Ok(list) => {
                    self.report.outcome = Outcome::Ok;
                    list.into_string()
                }
                Err(_) => return self.break_off(),
            },
        };
        self.enter(Stage::Discarding);
        Step::replace(size, replacement)
    }

    /// Sends the client what has been written, unless the first attempt must wait for a re-ask.
    fn deliver(&mut self, size: usize, end_of_stream: bool, host: &impl Host) -> Step {
        let (Stage::Streaming(delivery) | Stage::Gathering(Purpose::Message(delivery)) | Stage::Asking(delivery)) =
            &mut self.stage
        else {
            return Step::default();
        };
        let retained = delivery.retained();
        if retained > limits::REPLY_BYTES {
            delivery.fail(&too_large());
        } else if !self.retained.resize(retained, limits::ALL_REPLIES_BYTES) {
            delivery.fail(&Failure::out_of_memory());
        }
        if delivery.awaits_reask() {
            if let Stage::Streaming(delivery) | Stage::Gathering(Purpose::Message(delivery)) =
                std::mem::replace(&mut self.stage, Stage::Passing)
            {
                self.stage = Stage::Asking(delivery);
            }
            return if end_of_stream { self.ask(size, host) } else { Step::hold(Vec::new()) };
        }
        let Some(written) = delivery.client.take() else { return self.break_off() };
        if delivery.is_over() {
            self.enter(Stage::Discarding);
        }
        Step::replace(size, written)
    }

    /// Takes the ladder's next step, or delivers what there is.
    fn ask(&mut self, size: usize, host: &impl Host) -> Step {
        if let Stage::Asking(Delivery { ladder: Some(ladder), client, .. }) = &mut self.stage {
            if !has_room(2, ladder.kept_bytes()) {
                self.report.reask_skipped = true;
            } else if let Some(request) = ladder.next_request(&self.config.forcing) {
                match self.destination.callout(request, &self.config, host) {
                    Some(callout) => return Step::hold(vec![Action::Call(callout)]),
                    None => self.report.reasks_failed += 1,
                }
            }
            ladder.give_up(client);
        }
        self.deliver(size, true, host)
    }

    /// A cut reply must never look complete.
    fn break_off(&mut self) -> Step {
        self.enter(Stage::Discarding);
        self.report.outcome = Outcome::Broken;
        Step::hold(vec![Action::Reset])
    }
}

fn too_large() -> Failure {
    Failure::bad_reply(format_args!("it is larger than {} bytes.", limits::REPLY_BYTES))
}
