//! Sends the client a reply's parts: while it streams, those that no verdict could take back; at its end, the rest.

mod flow;

use super::{
    judge::{Attempt, Judge},
    part::{Kind, Part, Sent},
};
use crate::{
    json::{Node, Text},
    messages::{Delta, Event, EventWriter, Gathered},
};
use flow::Flow;

/// A ping stands in for this many deltas that the client does not get, so that its idle timer keeps quiet.
const DELTAS_PER_PING: u32 = 32;

/// Paces the first attempt of a stream. Parts go in their order, so from the first doubt on all of them wait.
#[derive(Default)]
pub struct Pacer {
    /// If not, everything waits for the verdict.
    pub is_live: bool,
    /// The position of the first part that is still to be dealt with.
    next: usize,
    /// How the open part's content goes out, if it may.
    flow: Option<Flow>,
    withheld_deltas: u32,
}

impl Pacer {
    /// Takes the part that has just opened.
    pub fn open(&mut self, attempt: &mut Attempt, judge: &Judge, client: &mut dyn EventWriter) {
        self.catch_up(attempt, judge, client);
        self.withheld_deltas = 0;
        let is_next = self.is_live && self.next + 1 == attempt.parts.len() && !awaits_call(attempt, judge);
        let may_be_answer = !attempt.has_client_call;
        let part = attempt.parts.last_mut().filter(|_| is_next);
        self.flow = part.and_then(|part| Flow::open(part, may_be_answer, judge, client));
    }

    pub fn delta(
        &mut self,
        attempt: &mut Attempt,
        delta: Option<Node>,
        piece: Delta,
        judge: &mut Judge,
        client: &mut dyn EventWriter,
    ) {
        let open = self.flow.as_mut().zip(attempt.parts.last_mut());
        if open.is_some_and(|(flow, part)| flow.push(part, delta, piece, judge, client)) {
            return;
        }
        self.withheld_deltas = (self.withheld_deltas + 1) % DELTAS_PER_PING;
        if self.withheld_deltas == 0 {
            client.write(Event::Ping);
        }
    }

    /// Notes how much of the open part has gone, which the judge must know.
    pub fn stop_flow(&mut self, attempt: &mut Attempt, client: &mut dyn EventWriter) {
        if let Some((flow, part)) = self.flow.take().zip(attempt.parts.last_mut()) {
            flow.stop(part, client);
        }
    }

    /// Sends the parts that have been checked and are beyond doubt.
    pub fn catch_up(&mut self, attempt: &mut Attempt, judge: &Judge, client: &mut dyn EventWriter) {
        let (count, awaits_call) = (attempt.parts.len(), awaits_call(attempt, judge));
        while self.is_live
            && self.next + usize::from(attempt.is_open) < count
            && let Some(part) = attempt.parts.get_mut(self.next)
        {
            let must_wait = match part.kind {
                Kind::LeftOut | Kind::RuledOut => false,
                _ if awaits_call => true,
                Kind::Call => part.is_faulty(),
                // A second answer may follow, or more text.
                Kind::Answer => true,
                Kind::Words => judge.asked.answer.is_some() || (part.sent != Sent::All && self.next + 1 == count),
                Kind::Commentary | Kind::Thinking | Kind::Other => false,
            };
            if must_wait {
                return;
            }
            send(part, client);
            self.next += 1;
        }
    }
}

/// Nothing goes ahead of a forced call, as the reply may yet be asked for again.
fn awaits_call(attempt: &Attempt, judge: &Judge) -> bool {
    judge.asked.choice.required && !attempt.has_allowed_call && !judge.setup.is_resumed
}

/// Sends what the client is still to get of a part.
pub fn send(part: &mut Part, client: &mut dyn EventWriter) {
    if part.sent != Sent::All && part.is_edited() {
        client.write(Event::Edited);
    }
    match (&part.sent, part.kind, &part.text) {
        (Sent::All, ..) | (Sent::Nothing, Kind::LeftOut | Kind::RuledOut, _) => return,
        (Sent::Begun(_), Kind::LeftOut | Kind::RuledOut, _) => client.write(Event::Close),
        (Sent::Begun(sent), ..) => {
            if part.is_value() && part.text.is_none() {
                part.block.replay_others(client);
            }
            let content = part.content();
            flow::write(
                part.kind,
                content.strip_prefix(&**sent).or_else(|| Some(content.split_once(&**sent)?.1)).unwrap_or_default(),
                client,
            );
            client.write(Event::Close);
        }
        (Sent::Nothing, Kind::Commentary, _) => {
            Some(Text::plain(part.content()))
                .filter(|words| !words.is_blank())
                .into_iter()
                .for_each(|it| client.write(Event::Remark(it)));
        }
        (Sent::Nothing, _, Some(text)) if text.is_empty() => {}
        (Sent::Nothing, _, Some(text)) => {
            open_text(client);
            client.write(Event::Delta(None, Delta::Text(Text::plain(&**text))));
            client.write(Event::Close);
        }
        (Sent::Nothing, _, None) => {
            part.block.replay(client);
            client.write(Event::Close);
        }
    }
    part.sent = Sent::All;
}

fn open_text(client: &mut dyn EventWriter) {
    if let Some(block) = Gathered::of_text("") {
        client.write(Event::Open(block.start()));
    }
}
