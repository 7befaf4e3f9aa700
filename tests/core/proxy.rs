//! Plays one request through the core as Envoy would, against scripted answers. The fuzz targets use it too.

use serde_json::Value;
use std::{rc::Rc, time::Duration};
use toolgate::{
    config::Config,
    exchange::{Action, Budgets, Callout, Exchange, Host, Step},
    report::Report,
};

/// 2027-01-01T00:00:00Z
pub const NOW: u64 = 1_798_761_600;

#[derive(Clone, Default)]
pub struct Message {
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub is_envoys: bool,
    /// The name in the certificate of the host that sent it.
    pub certified_as: Option<&'static str>,
    /// How long after the request it arrives.
    pub delay: Duration,
    /// What the VM's heap holds when it does.
    pub heap_bytes: u64,
}

impl Message {
    pub fn new(headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Self {
        let empty = Self { body: body.into(), ..Self::default() };
        headers.iter().fold(empty, |message, (name, value)| message.with(name, value))
    }

    pub fn post(path: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::new(&[(":method", "POST"), (":path", path), (":authority", "gateway"), ("x-api-key", "key")], body)
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(key, _)| key != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn after_seconds(self, seconds: u64) -> Self {
        Self { delay: Duration::from_secs(seconds), ..self }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error} in {}", self.text()))
    }
}

impl Host for Message {
    fn headers(&self) -> Vec<u8> {
        let texts = || self.headers.iter().flat_map(|(name, value)| [name, value]);
        let numbers = [self.headers.len()].into_iter().chain(texts().map(String::len));
        numbers.flat_map(|it| (it as u32).to_le_bytes()).chain(texts().flat_map(|it| it.bytes().chain([0]))).collect()
    }

    fn body(&self) -> Vec<u8> {
        self.body.clone()
    }

    fn now(&self) -> Duration {
        Duration::from_secs(NOW) + self.delay
    }

    fn request_time(&self) -> Duration {
        Duration::from_secs(NOW)
    }

    fn heap_bytes(&self) -> u64 {
        self.heap_bytes
    }

    fn cluster(&self) -> Option<String> {
        Some("routed".into())
    }

    fn upstream_name(&self) -> Option<String> {
        self.certified_as.map(String::from)
    }

    fn sent_status(&self) -> Option<u64> {
        self.header(":status")?.parse().ok()
    }

    fn reply_details(&self) -> Option<String> {
        Some(if self.is_envoys { "response_timeout" } else { "via_upstream" }.into())
    }
}

#[derive(Clone, Default)]
pub struct Proxy {
    config: Rc<Config>,
    pub budgets: Budgets,
    /// The sizes of the reply's chunks, repeated. Without any, it comes in one.
    pub cuts: Vec<usize>,
}

#[derive(Default)]
pub struct Played {
    /// What the upstream received: the request, then each re-ask.
    pub sent: Vec<Message>,
    /// The cluster and the timeout of each re-ask.
    pub callouts: Vec<(String, Duration)>,
    pub reply: Message,
    /// What reached the client after each chunk, and what the budgets then held.
    pub progress: Vec<(usize, u64)>,
    pub is_reset: bool,
    pub report: Option<Report>,
    /// The filter state, in the order in which it was set.
    pub states: Vec<(&'static str, String)>,
    /// The upstream that was published when the route was chosen anew.
    pub routed_by: Option<String>,
    pub warnings: Vec<String>,
    is_answered: bool,
    in_flight: Option<Callout>,
}

impl Proxy {
    pub fn with(settings: Value) -> Self {
        Self { config: Config::parse(settings.to_string().as_bytes()).unwrap().into(), ..Self::default() }
    }

    pub fn begin(&self, request: &Message) -> Option<(Exchange, Step)> {
        Exchange::begin(&self.config, &self.budgets, request.body.is_empty(), request)
    }

    /// The last answer repeats.
    pub fn play(&self, mut request: Message, answers: &[Message]) -> Played {
        let mut played = Played::default();
        let Some((mut exchange, step)) = self.begin(&request) else {
            return Played { sent: vec![request], reply: answers[0].clone(), ..played };
        };
        played.perform(step, &mut request);
        if !played.is_answered && !request.body.is_empty() {
            played.perform(exchange.request_body(request.body.len(), true, &request), &mut request);
        }
        if !played.is_answered {
            played.sent.push(request);
            self.reply(&mut exchange, answers, &mut played);
        }
        let (report, actions) = exchange.close(&Message::default());
        played.perform(Step { actions, hold: false }, &mut Message::default());
        played.report = Some(report);
        played
    }

    fn reply(&self, exchange: &mut Exchange, answers: &[Message], played: &mut Played) {
        let mut head = answers[0].clone();
        let body = std::mem::take(&mut head.body);
        played.perform(exchange.reply_headers(body.is_empty(), &head), &mut head);
        played.answer_callouts(exchange, answers, &mut head);
        if played.is_answered {
            return;
        }
        let mut held = Message {
            delay: head.delay,
            heap_bytes: head.heap_bytes,
            certified_as: head.certified_as,
            ..Message::default()
        };
        played.reply = head;
        let (mut rest, mut cuts) = (body.as_slice(), self.cuts.iter().cycle());
        while !rest.is_empty() && !played.is_reset && !played.is_answered {
            let chunk;
            (chunk, rest) = rest.split_at(cuts.next().map_or(rest.len(), |cut| rest.len().min(*cut)));
            held.body.extend(chunk);
            let is_held = played.perform(exchange.reply_body(held.body.len(), rest.is_empty(), &held), &mut held);
            if !played.answer_callouts(exchange, answers, &mut held).unwrap_or(is_held) {
                played.reply.body.append(&mut held.body);
            }
            played.progress.push((played.reply.body.len(), self.budgets.used()));
        }
    }
}

impl Played {
    /// The latest value.
    pub fn state(&self, name: &str) -> Option<&str> {
        self.states.iter().rfind(|(key, _)| *key == name).map(|(_, value)| value.as_str())
    }

    /// Returns whether the reply is still held after the last callout, if there was one.
    fn answer_callouts(&mut self, exchange: &mut Exchange, answers: &[Message], held: &mut Message) -> Option<bool> {
        let mut is_held = None;
        while let Some(callout) = self.in_flight.take() {
            self.sent.push(Message { headers: callout.headers, ..Message::new(&[], callout.body) });
            self.callouts.push((callout.cluster, callout.timeout));
            let answer = &answers[self.callouts.len().min(answers.len() - 1)];
            is_held = Some(self.perform(exchange.callout_reply(!answer.headers.is_empty(), answer), held));
        }
        is_held
    }

    fn perform(&mut self, step: Step, message: &mut Message) -> bool {
        for action in step.actions {
            match action {
                Action::SetHeader(name, value) => *message = std::mem::take(message).with(name, &value),
                Action::RemoveHeader(name) => message.headers.retain(|(key, _)| key != name),
                Action::ReplaceBody { size, body } => {
                    assert_eq!(size, message.body.len());
                    message.body = body.as_bytes().into();
                }
                Action::Reply { status, headers, body } => {
                    let headers: Vec<_> = headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
                    self.reply = Message::new(&headers, body).with(":status", &status.to_string());
                    self.is_answered = true;
                }
                Action::Call(callout) => self.in_flight = Some(callout),
                Action::SetState(name, value) => self.states.push((name, value)),
                Action::RouteAgain => self.routed_by = self.state("upstream").map(String::from),
                Action::Warn(line) => self.warnings.push(line),
                Action::Reset => self.is_reset = true,
            }
        }
        step.hold
    }
}
