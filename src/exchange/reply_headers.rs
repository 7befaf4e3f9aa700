//! What a reply's headers decide: how its body is treated, and which of them change.

use super::{Action, Delivery, Exchange, Host, Plan, Purpose, Stage, Step, route::JSON};
use crate::{
    client::{
        messages::{StreamWriter, WholeWriter},
        openai,
    },
    failure::Failure,
    headers::Headers,
    messages::{self, EventWriter},
    report::{Dialect, Outcome},
};

const EVENT_STREAM: &str = "text/event-stream";

impl Exchange {
    pub fn reply_headers(&mut self, end_of_stream: bool, host: &impl Host) -> Step {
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
            _ if status >= 300 => self.treat_error(status, &headers, is_rewritten, end_of_stream, host),
            Some(_) if !is_rewritten => Ok(self.watch(&headers, end_of_stream)),
            Some(plan) => self.treat_success(plan, &headers, end_of_stream),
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

    /// Like the two below, returns the reply's new content type if its body will change.
    fn treat_error(
        &mut self,
        status: u16,
        headers: &Headers,
        is_rewritten: bool,
        end_of_stream: bool,
        host: &impl Host,
    ) -> Result<Option<&'static str>, Failure> {
        let is_envoys = host.reply_details().is_some_and(|details| details != "via_upstream");
        self.report.outcome = if is_envoys { Outcome::ProxyError } else { Outcome::UpstreamError };
        self.enter(Stage::Passing);
        if !self.report.dialect.is_openai() && (headers.has_type(JSON) || !(is_envoys || is_rewritten)) {
            return Ok(None);
        }
        if end_of_stream {
            return Err(messages::error::from_reply(status, b""));
        }
        self.stage = Stage::Gathering(Purpose::Error(status));
        Ok(Some(JSON))
    }

    fn watch(&mut self, headers: &Headers, end_of_stream: bool) -> Option<&'static str> {
        if self.report.dialect == Dialect::Messages && !end_of_stream && !headers.is_compressed() {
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
        end_of_stream: bool,
    ) -> Result<Option<&'static str>, Failure> {
        if headers.is_compressed() {
            return Err(Failure::bad_reply("it is compressed, although it was asked for uncompressed."));
        }
        if end_of_stream || headers.has_type("text/html") {
            return Err(Failure::bad_reply(if end_of_stream { "it is empty." } else { "it is a web page." }));
        }
        let is_stream = headers.has_type(EVENT_STREAM) || (plan.is_streamed && !headers.has_type(JSON));
        let (writer, writes_stream): (Box<dyn EventWriter>, _) = match plan.writer {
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
}
