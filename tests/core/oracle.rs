//! What a reply that looks finished must be, whatever the model did. The fuzz target `promise` uses it too.

use crate::{
    gather::{Gathered, items},
    proxy::Played,
    samples::MESSAGES,
    scenario::{Choice, Scenario, is_valid},
};
use serde_json::Value;

/// A tool's name and the arguments.
type Call = (String, Value);

/// `None` if the reply does not look finished.
pub fn finished(played: &Played) -> Option<Gathered> {
    let got = (played.status() == 200 && !played.reply.body.is_empty()).then(|| played.gathered())?;
    let is_finished = ["end_turn", "tool_use", "stop", "tool_calls", "completed"].contains(&&*got.finish);
    (is_finished && got.error.is_none()).then_some(got)
}

/// Each way in which the reply is a wrong success.
pub fn wrongs(scenario: &Scenario, played: &Played) -> Vec<&'static str> {
    if played.reply.body.is_empty() {
        return vec!["the reply is empty"];
    }
    let Some(got) = finished(played) else { return Vec::new() };
    let replies = &scenario.replies[..played.sent.len().min(scenario.replies.len())];
    let mut wrongs = wrong_calls(scenario, &got.calls, replies);
    if scenario.wants_json && got.calls.is_empty() {
        wrongs.extend(wrong_answer(scenario, &got.text, replies, played.sent[0].text().contains("json_answer")));
    }
    let is_invalid = |(name, arguments): &Call| !scenario.allows(name) || !is_valid(arguments);
    let has_invalid_answer =
        scenario.wants_json && serde_json::from_str(&got.text).is_ok_and(|answer| !is_valid(&answer));
    let is_reported = played.reply.text().contains(r#""toolgate":{"result":"invalid""#);
    if (got.calls.iter().any(is_invalid) || (has_invalid_answer && got.calls.is_empty())) && !is_reported {
        wrongs.push("an invalid value is not reported");
    }
    wrongs.extend(scenario.is_broken_off.then_some("a stream that broke off looks finished"));
    wrongs
}

fn wrong_calls(scenario: &Scenario, calls: &[Call], replies: &[Value]) -> Vec<&'static str> {
    let is_forced = matches!(scenario.choice, Choice::Any | Choice::Named);
    let is_allowed = |(name, _): &Call| scenario.allows(name);
    let is_ruled_out = |call: &Call| !is_allowed(call) && matches!(scenario.choice, Choice::Named | Choice::None);
    let has_search = |reply: &Value| items(&reply["content"]).iter().any(|block| block["type"] == "server_tool_use");
    let search_counts = scenario.choice == Choice::Any && replies.iter().any(has_search);
    let times = |calls: &[Call], call: &Call| {
        calls.iter().filter(|it| it.0 == call.0 && meant(&it.1) == meant(&call.1)).count()
    };
    let most_times = |call: &Call| replies.iter().map(|reply| times(&possible_calls(reply), call)).max().unwrap();

    // A first reply that ended well says which calls the model meant.
    let mut first = if replies[0]["stop_reason"] == "tool_use" { real_calls(&replies[0]) } else { Vec::new() };
    first.retain(is_allowed);
    first.truncate(if scenario.is_single { 0 } else { usize::MAX });
    let is_lost = |call: &Call| is_valid(&meant(&call.1)) && times(calls, call) < times(&first, call);
    let rules = [
        (is_forced && !search_counts && !calls.iter().any(is_allowed), "a forced call is missing"),
        (calls.iter().any(is_ruled_out), "the choice rules a call out"),
        (scenario.is_strict && calls.iter().any(|it| is_allowed(it) && !is_valid(&it.1)), "a strict call is invalid"),
        (scenario.is_single && calls.len() > 1, "more than one call"),
        (calls.iter().any(|call| most_times(call) == 0), "the model never made a call"),
        (calls.iter().any(|call| times(calls, call) > most_times(call).max(1)), "a call comes too often"),
        (first.iter().any(is_lost), "a valid call is lost"),
        (first.len() > 1 && calls.len() < first.len(), "fewer calls than the model meant"),
    ];
    rules.into_iter().filter_map(|(is_wrong, wrong)| is_wrong.then_some(wrong)).collect()
}

fn wrong_answer(scenario: &Scenario, text: &str, replies: &[Value], has_answer_tool: bool) -> Option<&'static str> {
    let Ok(answer) = serde_json::from_str::<Value>(text) else { return Some("the answer is not JSON") };
    let gives_it = |reply: &&Value| {
        let called = possible_calls(reply).into_iter().filter(|(name, _)| name == "json_answer").map(|call| call.1);
        called.chain(written(reply)).any(|given| meant(&given) == meant(&answer))
    };
    let gives_no_other = |reply: &Value| {
        real_calls(reply).iter().all(|(name, given)| name != "json_answer" || meant(given) == meant(&answer))
    };
    let givers: Vec<_> = replies.iter().filter(gives_it).collect();
    if givers.is_empty() {
        Some("the model never gave the answer")
    } else if has_answer_tool && !givers.into_iter().any(gives_no_other) {
        Some("the answer is one of two")
    } else {
        ((scenario.is_strict || scenario.path == MESSAGES) && !is_valid(&answer))
            .then_some("a strict answer is invalid")
    }
}

/// The value without the one slip that the model makes and that has one reading.
fn meant(value: &Value) -> Value {
    let mut value = value.clone();
    if value["qty"] == "3" {
        value["qty"] = 3.into();
    }
    value
}

fn real_calls(reply: &Value) -> Vec<Call> {
    let calls = items(&reply["content"]).iter().filter(|block| block["type"] == "tool_use");
    calls
        .map(|call| (call["name"].as_str().unwrap().replace("functions.Order", "order"), call["input"].clone()))
        .collect()
}

/// The text blocks that are JSON and nothing else, or end in a call's markup.
fn written(reply: &Value) -> impl Iterator<Item = Value> {
    items(&reply["content"]).iter().filter_map(|block| {
        let words = block["text"].as_str()?;
        serde_json::from_str(words.rsplit("<tool_call>").next()?.trim_end_matches("</tool_call>")).ok()
    })
}

/// With the calls that are written as text, and the bare arguments that the last step asks for.
fn possible_calls(reply: &Value) -> Vec<Call> {
    let as_calls = |value: Value| match value["name"].as_str() {
        Some(name) => vec![(name.into(), value["arguments"].clone())],
        None => crate::scenario::TOOLS.map(|name| (name.into(), value.clone())).to_vec(),
    };
    real_calls(reply).into_iter().chain(written(reply).flat_map(as_calls)).collect()
}
