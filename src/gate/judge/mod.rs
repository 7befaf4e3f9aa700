//! The one place that decides whether an attempt keeps the promise, and what its answer is.

pub mod breach;
pub mod judged;
pub mod written_call;

use crate::gate::{
    Answer, Strictness, Terms,
    judge::breach::Breach,
    reask::constraint::Constraint,
    stream::Attempt,
    stream::received::{Fate, Purpose, Received},
};
use crate::{
    json::Json,
    messages::{Ending, Gathered, Stop},
    schema::{self, InputForm, ONLY_PROPERTY, Validator},
};

/// What an attempt amounts to.
pub enum Verdict {
    /// It keeps the promise as it is.
    Valid,
    /// It does so now that its values have been mended.
    Mended,
    /// It does not look finished, and is delivered under its true stop reason: a refusal, a pause or a cut.
    Unfinished,
    /// It keeps the promise, but breaks a schema that is not strict. It is delivered if nothing better comes.
    Invalid(Breach),
    /// It breaks the promise.
    Broken(Breach),
}

/// What the step that is being judged adds to the terms.
pub struct Asked<'a> {
    /// The third step's, if it asked for a call's arguments in words.
    pub constraint: Option<&'a Constraint>,
    /// Gives a number that makes the id of a call that was written as text unique.
    pub nonce: &'a dyn Fn() -> u64,
}

/// Judges the attempt. Its calls are mended in place, and its JSON answer is noted in it.
pub fn judge(attempt: &mut Attempt, ending: &Ending, terms: &Terms, asked: &Asked) -> Verdict {
    let promise = &terms.promise;
    match ending.stop() {
        Stop::Refusal | Stop::Paused | Stop::ContextFull => return unfinished(attempt, terms),
        Stop::MaxTokens if !is_worth_asking_again(attempt, terms) => return unfinished(attempt, terms),
        Stop::BrokenSchema => return Verdict::Broken(Breach::Unenforced),
        Stop::MaxTokens => {}
        Stop::Done | Stop::ToolUse | Stop::Unknown => adopt_written_calls(attempt, terms, asked),
    }
    let answer = promise.due_answer();
    let disallowed =
        attempt.of_purpose(Purpose::Disallowed).next().map(|entry| Breach::Disallowed(entry.block.name().into()));
    // An answer that has been sent is judged whatever else came.
    let sent_answer = answer.filter(|_| attempt.has_sent(Purpose::Words)).map(|answer| judge_answer(attempt, answer));
    match (sent_answer, answer, disallowed) {
        (Some(broken @ Verdict::Broken(_)), _, _) => broken,
        _ if attempt.has(Purpose::Call) => judge_calls(attempt, terms),
        (Some(verdict), _, _) => verdict,
        (None, Some(answer), _) if attempt.has(Purpose::Answer) => judge_answer(attempt, answer),
        // The third step asked for a call's arguments, so its words are no reply.
        (None, _, _) if asked.constraint.is_some() && promise.answer_tool().is_none() => {
            Verdict::Broken(Breach::NoCall)
        }
        (None, None, _) if attempt.has_allowed_call && promise.demand.required => Verdict::Valid,
        (None, None, _) if attempt.has_server_tool && promise.demand.required => Verdict::Unfinished,
        (None, _, Some(_)) if promise.demand.required && answer.is_none() => Verdict::Broken(Breach::NoCall),
        (None, _, Some(breach)) => Verdict::Broken(breach),
        // Under the third step's format, JSON in words is a call's wrapping, and no answer.
        (None, Some(_), None) if asked.constraint.is_some_and(|it| it.is_wrapping(&attempt.words())) => {
            Verdict::Broken(Breach::NoJson)
        }
        (None, Some(answer), None) => judge_answer(attempt, answer),
        (None, None, None) if promise.demand.required => Verdict::Broken(Breach::NoCall),
        (None, None, None) => Verdict::Valid,
    }
}

pub fn is_invalid_strict_call(call: &Gathered, terms: &Terms, allowance: &mut Validator) -> bool {
    is_strict(call, terms) && !matches!(check_call(call, terms, allowance), Checked::Valid)
}

/// Whether a reply that met `max_tokens` had not even begun what is due, as when thinking used them up.
fn is_worth_asking_again(attempt: &Attempt, terms: &Terms) -> bool {
    let promise = &terms.promise;
    let has_begun_answer = || attempt.has(Purpose::Answer) || attempt.words().trim_start().starts_with(['{', '[', '`']);
    match promise.due_answer() {
        _ if attempt.has_allowed_call || attempt.has_server_tool => false,
        Some(_) => !has_begun_answer(),
        None => promise.demand.required,
    }
}

/// Even a reply that does not look finished holds no whole call that breaks a strict schema.
fn unfinished(attempt: &mut Attempt, terms: &Terms) -> Verdict {
    let whole = attempt.entries.len().saturating_sub(1);
    for entry in
        attempt.entries.iter_mut().take(whole).filter(|it| it.purpose == Purpose::Call && it.fate == Fate::Held)
    {
        attempt.is_mended |= mend_call(entry, terms, &mut attempt.allowance);
        if entry.faults.is_some() && is_strict(&entry.block, terms) {
            entry.fate = Fate::Withheld;
        }
    }
    Verdict::Unfinished
}

/// Takes words that are nothing but whole, valid calls for those calls.
fn adopt_written_calls(attempt: &mut Attempt, terms: &Terms, asked: &Asked) {
    let promise = &terms.promise;
    let has_call = attempt.has_call();
    if has_call || (!promise.demand.required && asked.constraint.is_none()) || attempt.has_sent(Purpose::Words) {
        return;
    }
    let words = attempt.words();
    // A JSON answer may look like a call to one of the client's tools.
    let may_be_meant = |name: &str| promise.allows(name) && (promise.answer.is_none() || promise.is_answer_tool(name));
    let written = written_call::read(&words).filter(|calls| calls.iter().all(|(name, _)| may_be_meant(name)));
    let Some(calls) = written.or_else(|| Some(vec![asked.constraint?.call(&words)?])) else { return };
    let seed = xxhash_rust::xxh3::xxh3_64_with_seed(words.as_bytes(), (asked.nonce)());
    let build = |(position, (name, input)): (usize, &(String, Json))| {
        let call = Gathered::build(|call| {
            call.field("type", "tool_use");
            call.field("id", format!("toolu_{:016x}", seed.wrapping_add(position as u64)));
            call.field("name", name);
            call.field("input", input);
        })?;
        let is_valid = match promise.answer.as_ref().filter(|_| promise.is_answer_tool(name)) {
            Some(answer) => !matches!(check_answer_call(&call, answer, &mut attempt.allowance).1, Checked::Invalid(_)),
            None => !matches!(check_call(&call, terms, &mut attempt.allowance), Checked::Invalid(_)),
        };
        // A strict call that the third step asked for is an error either way, and this way it names the fault.
        (is_valid || (asked.constraint.is_some() && is_strict(&call, terms))).then_some(call)
    };
    let Some(calls) = calls.iter().enumerate().map(build).collect::<Option<Vec<_>>>() else { return };
    for entry in attempt.entries.iter_mut().filter(|entry| entry.purpose == Purpose::Words) {
        entry.fate = Fate::Withheld;
    }
    calls.into_iter().for_each(|call| attempt.add_call(call, terms));
}

fn judge_calls(attempt: &mut Attempt, terms: &Terms) -> Verdict {
    let mut verdict = Verdict::Valid;
    for entry in attempt.entries.iter_mut().filter(|entry| entry.purpose == Purpose::Call) {
        let is_mended = mend_call(entry, terms, &mut attempt.allowance);
        attempt.is_mended |= is_mended;
        let breach = |faults: &String| Breach::InvalidCall { tool: entry.block.name().into(), faults: faults.clone() };
        // Arguments that are no JSON object cannot be delivered in a reply that looks finished, if they can be held.
        let is_fatal = || {
            is_strict(&entry.block, terms)
                || (entry.fate == Fate::Held && Json::checked_object(entry.block.input()).is_err())
        };
        verdict = match (verdict, &entry.faults) {
            (broken @ Verdict::Broken(_), _) => broken,
            (_, Some(faults)) if is_fatal() => Verdict::Broken(breach(faults)),
            (Verdict::Valid | Verdict::Mended, Some(faults)) => Verdict::Invalid(breach(faults)),
            (Verdict::Valid, None) if is_mended => Verdict::Mended,
            (so_far, _) => so_far,
        };
    }
    verdict
}

/// Checks a call, and mends it or notes its faults. Returns whether it was mended.
fn mend_call(entry: &mut Received, terms: &Terms, allowance: &mut Validator) -> bool {
    match check_call(&entry.block, terms, allowance) {
        Checked::Valid => {}
        Checked::Mended(input) => match entry.block.with_input(&input).filter(|_| entry.fate == Fate::Held) {
            Some(mended) => {
                entry.block = mended;
                return true;
            }
            None => entry.faults = Some(MISSPELT.into()),
        },
        Checked::Invalid(faults) => entry.faults = Some(describe(&faults)),
    }
    false
}

/// The fault of a value that could have been mended, had it not been streamed already.
const MISSPELT: &str = "a value has the wrong type or letter case";

/// Checks a call against the client's own schema. What is mended is the tool's input again.
fn check_call(call: &Gathered, terms: &Terms, allowance: &mut Validator) -> Checked {
    let tools = &terms.promise.tools;
    let Some(rule) = tools.rule(&call.name()) else { return Checked::Valid };
    let arguments = match &rule.form {
        InputForm::Plain => call.input(),
        form => unpacked(call, form).unwrap_or_else(|| call.input()),
    };
    match check(&arguments, tools.schema(rule), allowance) {
        Checked::Mended(arguments) => Checked::Mended(rule.form.pack(arguments)),
        checked => checked,
    }
}

fn judge_answer(attempt: &mut Attempt, answer: &Answer) -> Verdict {
    let is_sent = attempt.has_sent(Purpose::Words);
    let words = attempt.words();
    let call = attempt.entries.iter().find(|entry| entry.purpose == Purpose::Answer);
    let (value, checked) = match (call, Json::unfenced(&words)) {
        (Some(call), _) => check_answer_call(&call.block, answer, &mut attempt.allowance),
        // What was sent must be the value and nothing else.
        (None, Some(value)) if !is_sent || value.as_str() == words.trim() => {
            let checked = check(value.as_str(), answer.schema.as_str(), &mut attempt.allowance);
            (value.into_string(), checked)
        }
        (None, _) => return Verdict::Broken(Breach::NoJson),
    };
    let (value, faults) = match checked {
        Checked::Valid => (value, None),
        Checked::Mended(_) if is_sent => (value, Some(MISSPELT.into())),
        Checked::Mended(mended) => {
            attempt.is_mended = true;
            attempt.answer = Some(mended.into_string());
            return Verdict::Mended;
        }
        Checked::Invalid(_) if Json::checked(value.as_str().into()).is_err() => return Verdict::Broken(Breach::NoJson),
        Checked::Invalid(faults) => (value, Some(describe(&faults))),
    };
    attempt.answer = (!is_sent).then_some(value);
    match faults {
        None => Verdict::Valid,
        Some(faults) if answer.is_strict => Verdict::Broken(Breach::InvalidAnswer { faults }),
        Some(faults) => Verdict::Invalid(Breach::InvalidAnswer { faults }),
    }
}

/// The value that a call to the answer tool holds, and what the client's schema makes of it.
fn check_answer_call(call: &Gathered, answer: &Answer, allowance: &mut Validator) -> (String, Checked) {
    match answer.tool.as_ref().and_then(|(_, form)| unpacked(call, form)) {
        Some(value) => {
            let checked = check(&value, answer.schema.as_str(), allowance);
            (value.into_owned(), checked)
        }
        // The value lacks the property that should hold it, and this schema says so.
        None => {
            let wrapper = Json::object(|wrapper| wrapper.array("required", |keys| keys.item(ONLY_PROPERTY)));
            (call.input().into_owned(), check(&call.input(), wrapper.as_str(), allowance))
        }
    }
}

/// The client's value that a call's input holds.
pub fn unpacked<'a>(call: &'a Gathered, form: &InputForm) -> Option<std::borrow::Cow<'a, str>> {
    Some(form.unpack(Json::checked_object(call.input()).ok()?)?.into_text())
}

fn is_strict(call: &Gathered, terms: &Terms) -> bool {
    terms.promise.tools.rule(&call.name()).is_some_and(|rule| rule.strictness != Strictness::BestEffort)
}

fn describe(faults: &[schema::Fault]) -> String {
    faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

/// What a check made of a value.
enum Checked {
    Valid,
    Mended(Json<'static>),
    Invalid(Vec<schema::Fault>),
}

fn check(value: &str, schema: &str, validator: &mut Validator) -> Checked {
    let checked = validator.check(value, schema, schema::Strictness::Strict);
    match checked.mended {
        Some(mended) => Checked::Mended(mended),
        None if checked.faults.is_empty() => Checked::Valid,
        None => Checked::Invalid(checked.faults),
    }
}
