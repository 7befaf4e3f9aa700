//! Instruct, correct, constrain; and else the model's own words.

use super::{
    Terms,
    constraint::Constraint,
    gate::{Gate, reread},
    reask,
};
use crate::{
    budget::{Lease, has_room},
    config::Forcing,
    json::{Document, Json, Text},
    messages::{Ending, Event, EventWriter, Reader, Stop, Usage},
    report::Report,
    schema,
};
use std::rc::Rc;

/// How a demand came to be met.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rung {
    /// The model forces natively, and was left to.
    ByModel,
    Instruct,
    Correct,
    Constrain,
    Unmet,
    /// An error came, or the client left, before there was a reply to judge.
    Interrupted,
}

/// What is to happen after an attempt.
pub enum Next {
    /// Send this request, and hand back its answer.
    Ask(String),
    /// Send the client what has been written.
    Deliver,
}

/// Stands between the upstream's reply and the client.
///
/// Feed it the first attempt through [`event`](Self::event). Then do what [`next`](Self::next) says, and
/// what each [`answer`](Self::answer) says.
pub struct Ladder {
    terms: Terms,
    /// The first request, for as long as it may be needed again.
    kept: Option<(Rc<String>, Lease)>,
    gate: Gate,
    /// The ending of a first attempt that is being held back.
    failed: Option<Ending>,
    attempt: u64,
    constraint: Option<Constraint>,
    lowers_effort: bool,
    /// What the re-asks cost.
    spent: Usage,
    met: Rung,
    answered: u64,
    unanswered: u64,
    is_skipped: bool,
}

impl Ladder {
    pub fn new(terms: Terms) -> Self {
        Self {
            gate: Gate::new(terms.is_resumed || !terms.demand.required),
            terms,
            kept: None,
            failed: None,
            attempt: 1,
            constraint: None,
            lowers_effort: false,
            spent: Usage::default(),
            met: Rung::Interrupted,
            answered: 0,
            unanswered: 0,
            is_skipped: false,
        }
    }

    pub fn may_reask(&self, settings: &Forcing) -> bool {
        settings.attempts > 1 && !self.terms.is_resumed
    }

    pub fn keep(&mut self, request: Rc<String>, lease: Lease) {
        self.kept = Some((request, lease));
    }

    pub fn event(&mut self, event: Event, client: &mut dyn EventWriter) {
        match event {
            Event::Open(block) => self.gate.open(block, &self.terms, client),
            Event::Delta(delta) => self.gate.delta(delta, client),
            Event::Close => self.gate.close(client),
            Event::End(ending) => {
                let is_met = self.terms.is_resumed || self.is_met(&self.gate);
                if is_met || self.kept.is_none() || !invites_reask(&self.gate, &ending) {
                    self.met = if is_met { Rung::Instruct } else { Rung::Unmet };
                    self.finish(ending, client);
                } else {
                    self.lowers_effort = thinking_ran_out(&self.gate, &ending);
                    self.failed = Some(ending);
                }
            }
            Event::Fail(..) => {
                self.kept = None;
                self.gate.release(client);
                client.write(event);
            }
            Event::Start(_) | Event::Ping | Event::Unknown(_) => client.write(event),
        }
        if self.gate.has_allowed_call {
            self.kept = None;
        }
    }

    /// What follows the events so far.
    pub fn next(&mut self, settings: &Forcing, client: &mut dyn EventWriter) -> Next {
        if self.failed.is_none() {
            return Next::Deliver;
        }
        self.is_skipped = !has_room(2, self.kept.as_ref().map_or(0, |(request, _)| request.len()));
        let request = if self.is_skipped { None } else { self.next_request(settings) };
        request.map_or_else(|| self.give_up(client), Next::Ask)
    }

    /// `None` if there is no step left.
    fn next_request(&mut self, settings: &Forcing) -> Option<String> {
        self.attempt += 1;
        let (first, _) = self.kept.as_ref().filter(|_| self.attempt <= settings.attempts)?;
        let document = crate::messages::parse(first).ok()?;
        let demand = &self.terms.demand;
        let mut request = reask::repeat(document.root(), self.lowers_effort.then_some(&self.terms)).ok()?;
        let prompt = if self.attempt == 2 {
            demand.correction(settings)
        } else if demand.required {
            let constraint = self.constraint.insert(Constraint::new(document.root(), demand)?);
            request.constrain(Some(constraint.schema()));
            Text::plain(constraint.prompt())
        } else {
            request.constrain(None);
            Text::plain("Answer without calling a tool.")
        };
        Some(request.follow_up(self.gate.quote(), prompt, first.len()))
    }

    /// Takes a re-ask's reply. `nonce` makes the id of a call unique.
    pub fn answer(&mut self, reply: &[u8], nonce: u64, settings: &Forcing, client: &mut dyn EventWriter) -> Next {
        let (mut gate, mut ending) = (Gate::new(false), None);
        Reader::default().whole(reply, &mut |event| match event {
            Event::Open(block) => gate.open(block, &self.terms, client),
            Event::Close => gate.close(client),
            Event::End(end) => ending = Some(end),
            _ => {}
        });
        let Some(mut ending) = ending else {
            self.unanswered += 1;
            return self.give_up(client);
        };
        self.answered += 1;
        self.spent.add(&ending.usage);
        if let Some(constraint) = &self.constraint
            && !gate.has_allowed_call
            && ending.stop() == Stop::Done
            && let Some((name, input)) = constraint.call(&gate.words())
        {
            let id = format!("toolu_{:016x}", xxhash_rust::xxh3::xxh3_64_with_seed(reply, nonce));
            let call = Json::object(|call| {
                call.field("type", "tool_use");
                call.field("id", id);
                call.field("name", name);
                call.field("input", input);
            });
            reread(call.as_str(), |call| gate.open(call, &self.terms, client));
            gate.close(client);
            ending.restate("tool_use");
        }
        let is_met = self.is_met(&gate);
        if is_met || gate.has_lasting_block {
            self.met = match (is_met, self.attempt > 2) {
                (false, _) => Rung::Unmet,
                (true, false) => Rung::Correct,
                (true, true) => Rung::Constrain,
            };
            ending.usage = self.failed.take().unwrap_or_default().usage;
            self.gate = gate;
            self.finish(ending, client);
            return Next::Deliver;
        }
        self.lowers_effort |= thinking_ran_out(&gate, &ending);
        if invites_reask(&gate, &ending) { self.next(settings, client) } else { self.give_up(client) }
    }

    /// Delivers the first attempt as it was.
    pub fn give_up(&mut self, client: &mut dyn EventWriter) -> Next {
        if let Some(ending) = self.failed.take() {
            self.met = Rung::Unmet;
            self.finish(ending, client);
        }
        Next::Deliver
    }

    pub fn met(&self) -> Rung {
        self.met
    }

    /// Adds what became of the demand, and what the re-asks cost.
    pub fn close(self, report: &mut Report) {
        report.forced = Some(self.met);
        report.tokens = report.tokens.plus(self.spent.tokens());
        report.reasks_answered = self.answered;
        report.reasks_failed += self.unanswered;
        report.reask_skipped |= self.is_skipped;
    }

    pub fn retained(&self) -> usize {
        self.gate.retained()
    }

    fn is_met(&self, gate: &Gate) -> bool {
        let demand = &self.terms.demand;
        // Under the third step's format, JSON in words is a call's wrapping, and no answer.
        let answer_schema = demand.answer_schema.as_ref().filter(|_| self.constraint.is_none());
        let is_answer = |schema: &String| {
            let words = gate.words();
            let answer = Json::unfenced(&words);
            let answer = answer.as_ref().and_then(|answer| Document::parse(answer.as_str()).ok());
            answer.is_some_and(|answer| schema::fits(answer.root(), schema))
        };
        gate.has_allowed_call || (!gate.has_withheld_call && (!demand.required || answer_schema.is_some_and(is_answer)))
    }

    /// `ending` holds the first attempt's usage.
    fn finish(&mut self, mut ending: Ending, client: &mut dyn EventWriter) {
        self.kept = None;
        ending.usage.add(&self.spent);
        self.gate.release(client);
        if ending.stop() == Stop::ToolUse && !self.gate.has_client_call {
            ending.restate("end_turn");
        }
        client.write(Event::End(ending));
    }
}

fn invites_reask(gate: &Gate, ending: &Ending) -> bool {
    !gate.has_lasting_block && matches!(ending.stop(), Stop::Done | Stop::ToolUse | Stop::MaxTokens)
}

fn thinking_ran_out(gate: &Gate, ending: &Ending) -> bool {
    gate.has_thinking && ending.stop() == Stop::MaxTokens
}
