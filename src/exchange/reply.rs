//! The reply's half of an exchange.

use super::{Action, Delivery, Exchange, Host, Plan, Purpose, Stage, Step, route::JSON};
use crate::{
    budget::has_room,
    failure::Failure,
    headers::Headers,
    limits,
    messages::{self, StreamWriter, WholeWriter, Writer},
    openai::{self, model_list},
    report::{Dialect, Outcome},
};

const EVENT_STREAM: &str = "text/event-stream";

impl Exchange {
    pub fn reply_headers(&mut self, is_whole: bool, host: &impl Host) -> Step {
        let Stage::Waiting(plan) = &mut self.stage else { return Step::default() };
        let (plan, headers, dialect) = (plan.take(), Headers(host.headers()), self.report.dialect);
        // Envoy keeps a request for retries only until its reply begins.
        self.buffered.resize(0, 0);
        let mut changes = Vec::new();
        if dialect.is_openai() {
            changes.extend(openai::headers::translate(&headers, || host.now().as_secs()));
        }
        if let Some(plan) = plan.as_ref().filter(|plan| !plan.dropped.is_empty()) {
            changes.push(("x-toolgate-dropped", plan.dropped.clone()));
        }
        let status = headers.get(":status").and_then(|status| status.parse().ok()).unwrap_or(502);
        let is_rewritten = dialect.is_openai() || plan.as_ref().is_some_and(|plan| plan.ladder.is_some());
        let treated = match plan {
            _ if status >= 300 => self.treat_error(status, &headers, is_rewritten, is_whole, host),
            Some(_) if !is_rewritten => Ok(self.watch(&headers, is_whole)),
            Some(plan) => self.treat_success(plan, &headers, is_whole),
            None => Err(Failure::bad_reply("it came before the request was complete.")),
        };
        let content_type = match treated {
            Ok(None) => return Step::default(),
            Ok(Some(content_type)) => content_type,
            Err(failure) => return self.answer_instead(&failure, &headers, changes),
        };
        if !headers.has_type(content_type) {
            changes.push(("content-type", content_type.into()));
        }
        if dialect.status(status) != status {
            changes.push((":status", dialect.status(status).to_string()));
        }
        let stale = ["content-length", "content-encoding"].into_iter().filter(|name| headers.bytes(name).is_some());
        let changes = changes.into_iter().map(|(name, value)| Action::SetHeader(name, value));
        Step::go(changes.chain(stale.map(Action::RemoveHeader)).collect())
    }

    /// `size` counts what has been held too.
    pub fn reply_body(&mut self, size: usize, is_last: bool, host: &impl Host) -> Step {
        let read = || if size == 0 { Vec::new() } else { host.body() };
        let step = match &mut self.stage {
            Stage::Waiting(_) | Stage::Passing => Step::default(),
            Stage::Discarding => Step::replace(size, String::new()),
            Stage::Watching { .. } => self.observe(size, is_last, read),
            Stage::Streaming(delivery) => {
                if size > limits::REPLY_BYTES {
                    delivery.fail(&too_large());
                } else {
                    delivery.chunk(&read(), is_last);
                }
                self.deliver(size, is_last, host)
            }
            Stage::Gathering(_) if size > limits::REPLY_BYTES => self.conclude(Err(too_large()), size, is_last, host),
            Stage::Gathering(_) if is_last => self.conclude(Ok(read()), size, true, host),
            Stage::Asking(_) if is_last => self.ask(size, host),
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

    /// Counts what is retained of the reply against what all replies may retain.
    pub(super) fn retain(&mut self, bytes: usize) -> bool {
        self.retained.resize(bytes, limits::ALL_REPLIES_BYTES as u64)
    }

    /// Like the two below, returns the reply's new content type if its body will change.
    fn treat_error(
        &mut self,
        status: u16,
        headers: &Headers,
        is_rewritten: bool,
        is_whole: bool,
        host: &impl Host,
    ) -> Result<Option<&'static str>, Failure> {
        let is_envoys = host.reply_details().is_some_and(|details| details != "via_upstream");
        self.report.outcome = if is_envoys { Outcome::ProxyError } else { Outcome::UpstreamError };
        self.enter(Stage::Passing);
        if !self.report.dialect.is_openai() && (headers.has_type(JSON) || !(is_envoys || is_rewritten)) {
            return Ok(None);
        }
        if is_whole {
            return Err(messages::error::from_reply(status, b""));
        }
        self.stage = Stage::Gathering(Purpose::Error(status));
        Ok(Some(JSON))
    }

    fn watch(&mut self, headers: &Headers, is_whole: bool) -> Option<&'static str> {
        if self.report.dialect == Dialect::Messages && !is_whole && !headers.is_compressed() {
            let whole = (!headers.has_type(EVENT_STREAM)).then(Vec::new);
            self.stage = Stage::Watching { delivery: Delivery::watching(), whole };
        } else {
            (self.stage, self.report.outcome) = (Stage::Passing, Outcome::Ok);
        }
        None
    }

    fn treat_success(
        &mut self,
        plan: Plan,
        headers: &Headers,
        is_whole: bool,
    ) -> Result<Option<&'static str>, Failure> {
        if headers.is_compressed() {
            return Err(Failure::bad_reply("it is compressed, although it was asked for uncompressed."));
        }
        if is_whole || headers.has_type("text/html") {
            return Err(Failure::bad_reply(if is_whole { "it is empty." } else { "it is a web page." }));
        }
        let is_stream = headers.has_type(EVENT_STREAM) || (plan.is_streamed && !headers.has_type(JSON));
        let (writer, writes_stream): (Box<dyn Writer>, _) = match plan.writer {
            Some(writer) => (writer, plan.is_streamed),
            None if is_stream => (Box::new(StreamWriter::default()), true),
            None => (Box::new(WholeWriter::default()), false),
        };
        if is_stream && !writes_stream {
            return Err(Failure::bad_reply("it is a stream, although none was asked for."));
        }
        let delivery = Delivery::new(writer, plan.ladder);
        self.stage = match self.report.dialect {
            Dialect::Models => Stage::Gathering(Purpose::ModelList),
            _ if is_stream => Stage::Streaming(delivery),
            _ => Stage::Gathering(Purpose::Message(delivery)),
        };
        Ok(Some(if writes_stream { EVENT_STREAM } else { JSON }))
    }

    /// Replaces a reply whose headers show that it is of no use, keeping those that clients act on.
    fn answer_instead(&mut self, failure: &Failure, upstream: &Headers, mut kept: Vec<(&'static str, String)>) -> Step {
        let outcome =
            if self.report.outcome == Outcome::ProxyError { Outcome::ProxyError } else { Outcome::UpstreamError };
        let names = ["retry-after", "x-should-retry", "request-id", "location"];
        kept.extend(names.into_iter().filter_map(|name| Some((name, upstream.get(name)?.into()))));
        let mut step = self.refuse(failure, outcome);
        if let Some(Action::Reply { headers, .. }) = step.actions.first_mut() {
            headers.extend(kept);
        }
        step
    }

    /// Reads a reply that passes as it is. Past the limits it still passes, but its tokens go uncounted.
    fn observe(&mut self, size: usize, is_last: bool, read: impl FnOnce() -> Vec<u8>) -> Step {
        let Stage::Watching { delivery, whole } = &mut self.stage else { return Step::default() };
        let retained = size + whole.as_ref().map_or(delivery.retained(), Vec::len);
        if retained > limits::REPLY_BYTES || !self.retained.resize(retained, limits::ALL_REPLIES_BYTES as u64) {
            self.report.outcome = Outcome::Ok;
            self.enter(Stage::Passing);
            return Step::default();
        }
        match whole {
            None => delivery.chunk(&read(), is_last),
            Some(whole) if is_last && whole.is_empty() => delivery.whole(&read()),
            Some(whole) => {
                whole.append(&mut read());
                if is_last {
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
    fn conclude(&mut self, body: Result<Vec<u8>, Failure>, size: usize, is_last: bool, host: &impl Host) -> Step {
        let replacement = match (&mut self.stage, body) {
            (Stage::Gathering(Purpose::Message(delivery)), body) => {
                match body {
                    Ok(body) => delivery.whole(&body),
                    Err(failure) => delivery.fail(&failure),
                }
                return self.deliver(size, is_last, host);
            }
            (Stage::Gathering(Purpose::Error(status)), body) => {
                self.report.dialect.error_body(&messages::error::from_reply(*status, &body.unwrap_or_default()))
            }
            (_, body) => match body.and_then(|body| model_list::translate(&body, &self.config)) {
                Ok(list) => {
                    self.report.outcome = Outcome::Ok;
                    list
                }
                Err(_) => return self.break_off(),
            },
        };
        self.enter(Stage::Discarding);
        Step::replace(size, replacement)
    }

    /// Sends the client what has been written, unless the first attempt must wait for a re-ask.
    fn deliver(&mut self, size: usize, is_last: bool, host: &impl Host) -> Step {
        let (Stage::Streaming(delivery) | Stage::Gathering(Purpose::Message(delivery)) | Stage::Asking(delivery)) =
            &mut self.stage
        else {
            return Step::default();
        };
        let retained = delivery.retained();
        if retained > limits::REPLY_BYTES {
            delivery.fail(&too_large());
        } else if !self.retained.resize(retained, limits::ALL_REPLIES_BYTES as u64) {
            delivery.fail(&Failure::out_of_memory());
        }
        if delivery.awaits_reask() {
            if let Stage::Streaming(delivery) | Stage::Gathering(Purpose::Message(delivery)) =
                std::mem::replace(&mut self.stage, Stage::Passing)
            {
                self.stage = Stage::Asking(delivery);
            }
            return if is_last { self.ask(size, host) } else { Step::hold(Vec::new()) };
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
