//! Takes a request through its steps: instruct, correct, constrain; and else an error that says why.

use super::{
    asked::{Asked, ReplyThinking, Setup},
    judge::{self, Attempt, Fault, Judge, Reply, Verdict},
    part::Part,
    reask::{AskAgain, Failed, ReadCall, Reask, Step},
    refusal,
    report::Attempts,
    stream::{self, Pacer},
};
use crate::{
    config::Forcing,
    failure::{Failure, Result},
    limits,
    memory::Lease,
    messages::{BlockKind, Ending, Event, EventWriter, Stop, Usage},
    report::{Forced, Promise, Report},
};
use std::{mem::take, rc::Rc};

/// Stands between the upstream's reply and the client.
///
/// Feed it each attempt through [`event`](Self::event), and after each chunk do what [`next`](Self::next) says. To ask
/// again, send its [`question`](Self::question), and feed it the reply or say why there is [`no_answer`](Self::no_answer).
pub struct Gate {
    judge: Judge,
    ask_again: AskAgain,
    pub first_request: FirstRequest,
    step: Step,
    attempt: Attempt,
    /// How the attempt ended, until it has been judged.
    ending: Option<Ending>,
    pacer: Pacer,
    /// The best of the attempts that fell short.
    failed: Option<Reply>,
    attempts: Attempts,
    /// What the latest attempt cost. Agents size their context by `usage`, so the client is told no sum.
    usage: Usage,
    /// Reads the reply to a question that asked for a call in words.
    read_call: Option<ReadCall>,
    has_own_format: bool,
    /// The upstream has refused `strict` or a format, so no further request has either.
    are_schemas_refused: bool,
    /// It has refused a format of the filter's own.
    is_own_format_refused: bool,
    has_run_out_thinking: bool,
    has_started: bool,
    /// How the request came out, once it has.
    outcome: Option<(Forced, Promise)>,
}

/// The first request, for as long as it may be needed again.
pub enum FirstRequest {
    /// With its share of `reask.memory_bytes`.
    Kept(Rc<String>, Rc<Lease>),
    /// Other requests left no room for it, so trying later may help.
    CrowdedOut,
    /// It is not needed, or could never fit.
    Gone,
}

/// What is to happen after an attempt.
pub enum Next {
    /// Send the gate's question.
    Ask,
    /// Send the client what has been written.
    Deliver,
}

impl Gate {
    /// `None` if the reply can go as it comes.
    pub fn new(mut asked: Asked, setup: Setup, ask_again: AskAgain) -> Option<Box<Self>> {
        if !setup.is_checked {
            (asked.resumes_pauses || setup.thinking != ReplyThinking::Kept).then_some(())?;
            asked = Asked { resumes_pauses: asked.resumes_pauses, ..Asked::default() };
        }
        Some(Box::new(Self {
            judge: Judge::new(asked, setup),
            ask_again,
            first_request: FirstRequest::Gone,
            step: Step::Instruct,
            attempt: Attempt::first(),
            ending: None,
            pacer: Pacer::default(),
            failed: None,
            attempts: Attempts::default(),
            usage: Usage::default(),
            read_call: None,
            has_own_format: false,
            are_schemas_refused: false,
            is_own_format_refused: false,
            has_run_out_thinking: false,
            has_started: false,
            outcome: None,
        }))
    }

    pub fn has_promise(&self) -> bool {
        self.judge.asked.has_promise()
    }

    /// Whether the request may have to be sent again.
    pub fn may_reask(&self) -> bool {
        let Judge { asked, setup, .. } = &self.judge;
        setup.attempts > 1 || setup.carries_schemas || asked.resumes_pauses
    }

    /// Lets the first attempt through as it is checked: it is a stream, and the client reads it as one.
    pub fn stream_live(&mut self) {
        self.pacer.is_live = true;
    }

    pub fn event(&mut self, event: Event, client: &mut dyn EventWriter) {
        let Self { judge, attempt, pacer, .. } = self;
        match event {
            Event::Start(_) if self.has_started => {}
            Event::Start(_) => {
                self.has_started = true;
                client.write(event);
                if judge.setup.loses_thinking() || self.are_schemas_refused {
                    client.write(Event::Edited);
                }
            }
            Event::Open(block) => {
                attempt.open(block, judge);
                pacer.open(attempt, judge, client);
            }
            Event::Delta(delta, piece) => {
                attempt.add(delta, &piece);
                pacer.delta(attempt, delta, piece, judge, client);
            }
            Event::Close => {
                pacer.stop_flow(attempt, client);
                attempt.close(judge);
                pacer.catch_up(attempt, judge, client);
            }
            Event::End(ending) => self.ending = Some(ending),
            Event::Fail(failure, _) if self.takes_for_attempt(failure) => {
                self.pacer.stop_flow(&mut self.attempt, client);
            }
            Event::Fail(..) | Event::Ping | Event::Unknown(_) | Event::Remark(_) | Event::Edited => client.write(event),
        }
    }

    /// What follows the events so far. `nonce` gives a number that differs from request to request.
    pub fn next(&mut self, nonce: &dyn Fn() -> u64, client: &mut dyn EventWriter) -> Next {
        let Some(ending) = self.ending.take() else { return Next::Deliver };
        self.pacer.is_live = false;
        let is_kept = matches!(self.first_request, FirstRequest::Kept(..));
        let may_resume = self.judge.asked.resumes_pauses && is_kept && self.attempt.pauses < limits::PAUSES;
        let Some(ending) = self.attempt.end(ending, may_resume) else { return Next::Ask };
        self.usage = ending.usage.clone();
        let (reply, verdict) = self.judge_attempt(ending, nonce);
        if verdict.fault().is_none() {
            return self.deliver(reply, &verdict, client);
        }
        let may_ask = (self.step as u64) < self.judge.setup.attempts && reply.can_be_corrected();
        self.failed = Some(reply);
        if !(may_ask && is_kept) {
            let is_crowded = may_ask && matches!(self.first_request, FirstRequest::CrowdedOut);
            return self.give_up(is_crowded.then(Failure::out_of_memory), client);
        }
        self.step = if self.step == Step::Instruct { Step::Correct } else { Step::Constrain };
        Next::Ask
    }

    /// Whether an error from the upstream may be one that asking again cures.
    pub fn may_overcome(&self, status: u16) -> bool {
        matches!(status, 400 | 500) && matches!(self.first_request, FirstRequest::Kept(..))
    }

    /// Takes the upstream's error for the first request. True if the gate has a question that may fare better.
    pub fn overcomes(&mut self, failure: &Failure, client: &mut dyn EventWriter) -> bool {
        if self.takes_for_attempt(failure) {
            return self.judge.setup.attempts > 1 && matches!(self.next(&|| 0, client), Next::Ask);
        }
        self.are_schemas_refused = self.judge.setup.carries_schemas && refusal::refuses_schema(failure);
        self.attempt = Attempt::again(Step::Instruct as u64);
        self.are_schemas_refused
    }

    /// The body of the re-ask that is due. Asking twice gives the same.
    pub fn question(&mut self, settings: &Forcing) -> Result<String> {
        let FirstRequest::Kept(first, _) = &self.first_request else { return Err(Failure::out_of_memory()) };
        let verdict = self.failed.as_ref().map(|reply| reply.verdict(&self.judge));
        let failed = self.failed.as_ref().zip(verdict.as_ref().and_then(Verdict::fault));
        let question = (self.ask_again)(&Reask {
            first,
            asked: &self.judge.asked,
            setup: &self.judge.setup,
            settings,
            step: self.step,
            failed: failed.map(|(reply, fault)| Failed { reply, fault }),
            paused: &self.attempt.parts,
            are_schemas_refused: self.are_schemas_refused,
            may_have_format: !self.are_schemas_refused && !self.is_own_format_refused,
            lowers_effort: self.has_run_out_thinking,
        })?;
        (self.read_call, self.has_own_format) = (question.read_call, question.has_own_format);
        Ok(question.body)
    }

    /// Takes the failure of a re-ask.
    pub fn no_answer(&mut self, failure: Failure, client: &mut dyn EventWriter) -> Next {
        // llama.cpp answers 500 to a grammar that it cannot build.
        if matches!(failure.status, 400 | 422 | 500) && self.has_own_format {
            self.is_own_format_refused = true;
            return Next::Ask;
        }
        self.give_up(Some(failure), client)
    }

    /// Adds how the request came out.
    pub fn close(self, report: &mut Report) {
        let (forced, promise) = self.outcome.unwrap_or((Forced::Interrupted, Promise::Interrupted));
        if self.judge.setup.is_checked {
            report.forced = self.judge.setup.forced.map(|_| forced);
            report.promise = Some(promise);
            if let Some(name) = &self.attempts.troubled_tool {
                report.note_tool(name);
            }
        }
    }

    /// Ends the attempt with this error if it only says that the model's call could not be parsed.
    pub fn takes_for_attempt(&mut self, failure: &Failure) -> bool {
        let is_unparsed = refusal::reports_unparsed_call(failure);
        if is_unparsed {
            self.attempt.unparsed = Some(failure.clone());
            self.ending = Some(Ending::default());
        }
        is_unparsed
    }

    /// The best reply that there is with the attempt that has just ended, and the verdict on it.
    fn judge_attempt(&mut self, ending: Ending, nonce: &dyn Fn() -> u64) -> (Reply, Verdict) {
        let attempt = std::mem::replace(&mut self.attempt, Attempt::again(self.step as u64 + 1));
        let has_thinking = attempt.parts.iter().any(|part| part.block.kind == BlockKind::Thinking);
        self.has_run_out_thinking |= has_thinking && ending.stop() == Stop::MaxTokens;
        let own = self.judge.read(attempt, ending, self.read_call.as_deref(), nonce);
        self.attempts.add(&own);
        let (own_verdict, earlier) = (own.verdict(&self.judge), self.failed.take());
        if let Some(Fault::NoCall) = own_verdict.fault() {
            self.attempts.note_tool(self.judge.asked.only_tool());
        }
        let own_parts: Vec<Part> =
            if earlier.is_some() || own_verdict.fault().is_some() { own.parts.clone() } else { Vec::new() };
        let reply = match earlier {
            Some(earlier) => judge::merge(earlier, own, &self.judge),
            None => own,
        };
        let verdict = reply.verdict(&self.judge);
        if verdict.fault().is_some() {
            let own_fault = own_verdict.fault().map(|fault| fault.explain(&self.judge.asked).1);
            self.attempts.fail(&own_parts, own_fault.unwrap_or_else(|| reply.why_uncorrected().into()));
        }
        (reply, verdict)
    }

    /// Ends with the best that there is. `failure` is why the gate stops short, if it does.
    fn give_up(&mut self, failure: Option<Failure>, client: &mut dyn EventWriter) -> Next {
        self.first_request = FirstRequest::Gone;
        let mut failure = match self.failed.take().map(|reply| (reply.verdict(&self.judge), reply)) {
            Some((verdict @ Verdict::Invalid(_), reply)) => {
                return self.deliver(reply, &verdict, client);
            }
            Some((_, reply)) if failure.is_none() && reply.ending.stop() == Stop::MaxTokens => {
                return self.deliver(reply, &Verdict::Unfinished, client);
            }
            Some((Verdict::Broken(fault), reply)) => {
                self.outcome = Some((Forced::Unmet, Promise::Unmet));
                let upstreams = reply.unparsed.clone().filter(|_| !self.has_promise());
                failure
                    .or(upstreams)
                    .unwrap_or_else(|| fault.failure(&self.judge.asked, self.attempts.count(), &reply.quotation()))
            }
            _ => failure.unwrap_or_else(|| Failure::bad_reply("it could not be judged.")),
        };
        failure.report = self.outcome.and_then(|(_, promise)| self.attempts.to_json(promise)).map(Box::new);
        client.write(Event::Fail(&failure, None));
        Next::Deliver
    }

    /// The only way in which a reply ends without an error.
    fn deliver(&mut self, reply: Reply, verdict: &Verdict, client: &mut dyn EventWriter) -> Next {
        self.first_request = FirstRequest::Gone;
        let (forced, promise) = reply.outcome(verdict, &self.judge);
        self.outcome = Some((forced, promise));
        let Reply { mut parts, ending, number, .. } = reply.into_final();
        if number > 1 || parts.iter().any(Part::is_edited) {
            client.write(Event::Edited);
        }
        parts.iter_mut().for_each(|part| stream::send(part, client));
        client.write(Event::End(Ending {
            usage: take(&mut self.usage),
            report: self.attempts.to_json(promise),
            ..ending
        }));
        Next::Deliver
    }
}
