//! Instruct, correct, constrain; and else an error that says why.

use crate::gate::{
    ReplyThinking, Terms,
    judge::breach::Breach,
    judge::judged::{Failed, Judged},
    judge::{self, Asked, Verdict},
    reask::Question,
    reask::constraint::{Constraint, Guidance},
    stream::Attempt,
    stream::received::{Fate, Purpose},
    stream::release::{self, Streamed},
};
use crate::{
    config::Forcing,
    failure::{Failure, Result},
    json::Node,
    limits,
    memory::Lease,
    messages::{self, Ending, Event, EventWriter, Framing, Reader, Stop, Usage},
    report::{Keeping, Report, Rung},
};
use std::rc::Rc;

/// Stands between the upstream's reply and the client.
///
/// Feed it the first attempt through [`event`](Self::event), and after each chunk do what [`next`](Self::next) says.
/// To ask again, send its [`question`](Self::question) and hand back the [`answer`](Self::answer), or the reason why
/// there is [`no_answer`](Self::no_answer). Each says what comes next.
pub struct Ladder {
    terms: Box<Terms>,
    kept: FirstRequest,
    attempt: Attempt,
    /// How the attempt ended, until it has been judged.
    ending: Option<Ending>,
    failed: Failed,
    streamed: Streamed,
    constraint: Option<Constraint>,
    /// The upstream has refused `strict` or a format, so no further request has either.
    are_schemas_refused: bool,
    is_paused: bool,
    pauses: usize,
    has_started: bool,
    /// What all the replies cost, and what the re-asks' alone did.
    usage: Usage,
    reask_usage: Usage,
    /// How the promise came out, once it has.
    outcome: Option<(Rung, Keeping)>,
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
    /// Send the ladder's question.
    Ask,
    /// Send the client what has been written.
    Deliver,
}

impl Terms {
    /// Whether the request may have to be sent again.
    pub fn may_reask(&self, settings: &Forcing) -> bool {
        (settings.attempts > 1 && !self.is_resumed) || self.carries_schemas || self.promise.resumes_pauses
    }
}

impl Ladder {
    pub fn new(terms: Box<Terms>, kept: FirstRequest) -> Self {
        Self {
            attempt: Attempt::new(Framing::Whole, &terms),
            terms,
            kept,
            ending: None,
            failed: Failed::default(),
            streamed: Streamed::default(),
            constraint: None,
            are_schemas_refused: false,
            is_paused: false,
            pauses: 0,
            has_started: false,
            usage: Usage::default(),
            reask_usage: Usage::default(),
            outcome: None,
        }
    }

    /// Lets the first attempt's blocks through ahead of the verdict where that is safe: it is a stream, and the client
    /// reads it as one.
    pub fn stream_live(&mut self) {
        self.attempt = Attempt::new(Framing::Stream, &self.terms);
    }

    pub fn event(&mut self, event: Event, client: &mut dyn EventWriter) {
        match event {
            Event::Start(_) if self.has_started => {}
            Event::Start(_) => {
                self.has_started = true;
                client.write(event);
                if self.terms.thinking == ReplyThinking::Shown || self.are_schemas_refused {
                    client.write(Event::Edited);
                }
            }
            Event::Open(block) => self.attempt.open(block, &self.terms, client),
            Event::Delta(delta, piece) => self.attempt.delta(delta, piece, &self.terms, client),
            Event::Close => self.attempt.close(client),
            Event::End(ending) => self.ending = Some(ending),
            Event::Fail(..) | Event::Ping | Event::Unknown(_) | Event::Remark(_) | Event::Edited => client.write(event),
        }
        // Once a call has gone out, only a strict one beside it or a pause can lead to another request.
        let promise = &self.terms.promise;
        let has_live_call =
            self.attempt.entries.last().is_some_and(|it| it.purpose == Purpose::Call && it.fate == Fate::Sent);
        if has_live_call && !promise.tools.has_strict && !promise.resumes_pauses {
            self.kept = FirstRequest::Gone;
        }
    }

    /// What follows the events so far. `nonce` gives a number that differs from request to request.
    pub fn next(&mut self, settings: &Forcing, nonce: &dyn Fn() -> u64, client: &mut dyn EventWriter) -> Next {
        let Some(mut ending) = self.ending.take() else { return Next::Deliver };
        self.usage.add(&ending.usage);
        let has_call = self.attempt.has_call();
        self.attempt.restate(&mut ending, has_call);
        self.is_paused = ending.stop() == Stop::Paused && self.terms.promise.resumes_pauses;
        if self.is_paused && self.pauses < limits::PAUSES && matches!(self.kept, FirstRequest::Kept(..)) {
            self.pauses += 1;
            self.attempt.hold_all();
            return Next::Ask;
        }
        self.is_paused = false;
        let mut attempt = std::mem::replace(&mut self.attempt, Attempt::new(Framing::Whole, &self.terms));
        let verdict =
            judge::judge(&mut attempt, &ending, &self.terms, &Asked { constraint: self.constraint.as_ref(), nonce });
        let mut judged = Judged { attempt, ending, verdict, number: self.failed.0.len() + 1 };
        if judged.number == 1 && judged.breach().is_some() {
            self.streamed = Streamed::of(&judged.attempt);
        }
        match judged.verdict {
            Verdict::Valid | Verdict::Mended => self.deliver(judged, client),
            Verdict::Unfinished => {
                let best = self.failed.take_fallback().unwrap_or(judged);
                self.deliver(best, client)
            }
            Verdict::Invalid(_) | Verdict::Broken(_) => {
                let may_ask = (judged.number as u64) < settings.attempts
                    && !self.terms.is_resumed
                    && judged.can_be_taken_back(&self.terms);
                if may_ask && matches!(self.kept, FirstRequest::Kept(..)) {
                    release::lasting(&mut judged.attempt, client);
                    self.failed.0.push(judged);
                    return Next::Ask;
                }
                let crowded = (may_ask && matches!(self.kept, FirstRequest::CrowdedOut)).then(Failure::out_of_memory);
                self.failed.0.push(judged);
                self.give_up(crowded, client)
            }
        }
    }

    /// Takes a 400 to the first request. True if the ladder has a question without what the upstream may have refused.
    pub fn ask_without_schemas(&mut self) -> bool {
        self.are_schemas_refused = self.terms.carries_schemas && matches!(self.kept, FirstRequest::Kept(..));
        self.are_schemas_refused
    }

    pub fn kept(&self) -> &FirstRequest {
        &self.kept
    }

    /// The body of the re-ask that is due. Asking twice gives the same.
    pub fn question(&mut self, settings: &Forcing) -> Result<String> {
        let FirstRequest::Kept(first, _) = &self.kept else { return Err(Failure::out_of_memory()) };
        let first = first.clone();
        let document = messages::parse(&first)?;
        let mut question = Question::new(document.root())?;
        if self.are_schemas_refused && self.terms.carries_schemas {
            question.remove_schemas(&self.terms);
        }
        if self.failed.ran_out_thinking() {
            question.lower_effort(&self.terms);
        }
        self.constraint = self.constraint_for(document.root());
        if let Some((failed, breach)) = self.failed.0.last().and_then(|it| Some((&it.attempt, it.breach()?))) {
            match (&self.constraint, breach) {
                (Some(constraint), _) => question.constrain(failed, breach, constraint),
                (None, Breach::Disallowed(_)) if self.failed.0.len() > 1 => question.rule_out_calls(failed, breach),
                (None, _) => question.correct(failed, breach, &self.terms, settings),
            }
        }
        if self.is_paused {
            question.resume(&self.attempt);
        }
        Ok(question.into_body())
    }

    /// Takes the body of a re-ask's successful reply. An error is what is wrong with it, for [`Self::no_answer`].
    pub fn answer(&mut self, body: &[u8], framing: Framing, client: &mut dyn EventWriter) -> Result<()> {
        // The whole of it is read first, so that the client gets nothing of one that breaks half way.
        let mut failure = None;
        Reader::default().all(body, framing, &mut |event| {
            if let Event::Fail(reason, _) = event {
                failure = Some(reason.clone());
            }
        });
        failure.map_or(Ok(()), Err)?;
        let mut reader = Reader::default();
        reader.all(body, framing, &mut |event| self.event(event, client));
        self.reask_usage.add(reader.usage());
        Ok(())
    }

    /// Takes the failure of a re-ask.
    pub fn no_answer(&mut self, failure: Failure, client: &mut dyn EventWriter) -> Next {
        let has_format = self.constraint.as_ref().is_some_and(|constraint| constraint.format().is_some());
        if failure.status == 400 && has_format {
            self.are_schemas_refused = true;
            return Next::Ask;
        }
        self.give_up(Some(failure), client)
    }

    /// Adds how the promise came out, and what the re-asks cost.
    pub fn close(self, report: &mut Report) {
        let (rung, keeping) = self.outcome.unwrap_or((Rung::Interrupted, Keeping::Interrupted));
        report.forced = self.terms.first_rung.map(|_| rung);
        report.promise = Some(keeping);
        report.tokens = report.tokens.plus(self.reask_usage.tokens());
    }

    /// The third step's constraint, if that step is due and one call is what is missing.
    fn constraint_for(&self, request: Node) -> Option<Constraint> {
        let promise = &self.terms.promise;
        let [_, latest] = self.failed.0.as_slice() else { return None };
        let guidance =
            if self.terms.takes_formats && !self.are_schemas_refused { Guidance::Format } else { Guidance::Prompt };
        let held_calls = latest.attempt.of_purpose(Purpose::Call).filter(|entry| entry.fate == Fate::Held);
        match latest.breach()? {
            // A format holds one call, and the others would be lost.
            Breach::InvalidCall { .. } if held_calls.count() > 1 => None,
            Breach::InvalidCall { tool, .. } => Constraint::new(request, |name| name == tool, guidance),
            Breach::InvalidAnswer { .. } => Constraint::new(request, |name| promise.is_answer_tool(name), guidance),
            _ if promise.demand.required => Constraint::new(request, |name| promise.demand.allows(name), guidance),
            _ => None,
        }
    }

    /// Ends with the best that there is. `failure` is why the ladder stops short, if it does.
    fn give_up(&mut self, failure: Option<Failure>, client: &mut dyn EventWriter) -> Next {
        let fallback = self.failed.take_fallback();
        if let Some(best) = fallback.or_else(|| if failure.is_none() { self.failed.take_cut() } else { None }) {
            return self.deliver(best, client);
        }
        if !self.failed.0.is_empty() {
            self.outcome = Some((Rung::Unmet, Keeping::Unmet));
        }
        let failure = failure.or_else(|| self.failed.failure(&self.terms));
        let failure = failure.unwrap_or_else(|| Failure::bad_reply("it could not be judged."));
        self.kept = FirstRequest::Gone;
        client.write(Event::Fail(&failure, None));
        Next::Deliver
    }

    fn deliver(&mut self, judged: Judged, client: &mut dyn EventWriter) -> Next {
        self.kept = FirstRequest::Gone;
        self.outcome = Some(judged.outcome(&self.terms));
        if judged.is_edited() {
            client.write(Event::Edited);
        }
        let Judged { mut attempt, mut ending, number, .. } = judged;
        if number > 1 {
            self.streamed.remove_from(&mut attempt);
        }
        release::all(&mut attempt, &self.terms, client);
        attempt.restate(&mut ending, self.streamed.has_call() || attempt.has_sent(Purpose::Call));
        ending.usage = std::mem::take(&mut self.usage);
        ending.is_last_withheld = attempt.entries.last().is_some_and(|entry| entry.purpose == Purpose::Disallowed);
        client.write(Event::End(ending));
        Next::Deliver
    }
}
