//! Puts a re-ask's reply together with the reply that it corrects.

use super::{Fault, Judge, Reply, Verdict, join::join, matching};
use crate::{
    gate::part::{Kind, Part, Sent},
    json::{Document, Json, Node},
    messages::{BlockKind, Calls},
    sets::set_of,
};
use std::cmp::Reverse;

/// The better reply that the two give. It begins with all that the client has of the earlier one.
pub fn merge(earlier: Reply, later: Reply, judge: &Judge) -> Reply {
    if earlier.keeps_values() && !is_withdrawn(&earlier, &later, judge) {
        return correct(earlier, later, judge);
    }
    let anew = answer_anew(&earlier, later, judge);
    if rank(&anew, judge) > rank(&earlier, judge) { anew } else { earlier }
}

/// Higher is better. Of two that can be delivered and are as good the earlier stands, as no prompt has bent it.
fn rank(reply: &Reply, judge: &Judge) -> impl Ord {
    let faults =
        reply.parts.iter().filter(|part| part.is_faulty()).map(|part| part.check.fault_count as u64).sum::<u64>();
    match reply.verdict(judge) {
        Verdict::Valid => (4, Reverse(0), 0),
        Verdict::Invalid(Fault::Empty) => (2, Reverse(u64::MAX), 0),
        Verdict::Invalid(_) => (3, Reverse(faults), 0),
        Verdict::Unfinished => (2, Reverse(0), 0),
        // Faults in a value tell the client more than that there was none.
        Verdict::Broken(_) => (u8::from(faults > 0 && reply.ending.is_finished()), Reverse(faults), reply.number),
    }
}

/// Whether the model's only call was to a tool that does not exist, and it has since answered without one.
fn is_withdrawn(earlier: &Reply, later: &Reply, judge: &Judge) -> bool {
    let only_unknown = earlier.parts.iter().filter(|part| part.is_value()).all(|part| part.check.is_unknown_tool);
    only_unknown && later.of_kind(Kind::Call).next().is_none() && matches!(later.verdict(judge), Verdict::Valid)
}

/// The later reply, after what the client has of the earlier one and what that one had the upstream do.
fn answer_anew(earlier: &Reply, later: Reply, judge: &Judge) -> Reply {
    let waiting = earlier.waiting_server_calls();
    let stays =
        |part: &&Part| part.sent != Sent::Nothing || (part.kind == Kind::Other && !waiting.contains(part.block.id()));
    let mut parts: Vec<Part> = earlier.parts.iter().filter(stays).cloned().collect();
    let said: String = parts.iter().filter(|part| part.kind == Kind::Words).map(Part::content).collect();
    let has_thinking = parts.iter().any(|part| part.kind == Kind::Thinking);
    let only_repeats = later.of_kind(Kind::Call).next().is_some() || later.last_words().trim() == said.trim();
    let mut gap = "\n\n";
    for mut part in later.parts {
        match part.kind {
            Kind::Thinking if has_thinking => part.leave_out(),
            Kind::Words if said.trim().is_empty() => {}
            Kind::Words if only_repeats => part.leave_out(),
            Kind::Words => part.text = Some([std::mem::take(&mut gap), &part.content()].concat().into()),
            _ => {}
        }
        parts.push(part);
    }
    Reply { unparsed: later.unparsed, ..Reply::new(parts, later.ending, later.number, &judge.asked) }
}

/// The earlier reply, with each faulty value replaced by its correction if that is better.
fn correct(mut earlier: Reply, later: Reply, judge: &Judge) -> Reply {
    let mut offered: Vec<&Part> = later.parts.iter().filter(|part| part.is_value()).collect();
    // An unfinished reply's last value may have been cut where it happened to be valid.
    if !later.ending.is_finished() || later.unparsed.is_some() {
        offered.pop();
    }
    let matches = matching::find(&earlier.parts, &offered);
    let mut outdated = Vec::new();
    for (position, correction) in matches.corrections {
        let Some(faulty) = earlier.parts.get_mut(position) else { continue };
        if let Some(corrected) = in_place_of(faulty, correction) {
            outdated.extend(changed_values(&faulty.content(), &corrected.content()));
            *faulty = corrected;
            earlier.number = later.number;
        }
    }
    if judge.asked.choice.calls == Calls::Several && !earlier.parts.iter().any(Part::is_faulty) {
        add_calls(&mut earlier.parts, &matches.further);
    }
    // Words such as "I will refund 800" must not stand beside a call that now says 500.
    outdated.truncate(MOST_OUTDATED);
    for words in earlier.parts.iter_mut().filter(|part| matches!(part.kind, Kind::Words | Kind::Commentary)) {
        let content = words.content();
        if outdated.iter().any(|value| content.contains(value)) {
            words.leave_out();
        }
    }
    Reply::new(earlier.parts, earlier.ending, earlier.number, &judge.asked)
}

/// The changed values that a reply's words are searched for.
const MOST_OUTDATED: usize = 32;

/// The correction as the client would get it. `None` if it is no better, or differs from what the client has.
fn in_place_of(faulty: &Part, correction: &Part) -> Option<Part> {
    let badness = |part: &Part| (part.check.breaks_promise, part.check.fault_count);
    if correction.check.is_unusable() || badness(correction) >= badness(faulty) {
        return None;
    }
    let mut corrected = Part { sent: faulty.sent.clone(), ..correction.clone() };
    let content = match &faulty.sent {
        Sent::Begun(sent) => join(sent, &correction.content())?,
        _ => correction.content().into_owned(),
    };
    if corrected.kind == Kind::Answer {
        corrected.text = Some(content.into());
    } else {
        // It keeps its id, and what else the upstream wants back with it.
        let members = [("name", Json::of(&*correction.block.name())), ("input", Json::checked(content.into()).ok()?)];
        corrected.block = faulty.block.with(&members)?.into();
    }
    Some(corrected)
}

/// Adds the calls into which the model split a faulty one, under ids that no other call has.
fn add_calls(parts: &mut Vec<Part>, calls: &[&Part]) {
    let is_call = |part: &&Part| part.block.kind == BlockKind::Call;
    let mut ids = set_of(parts.iter().filter(is_call).map(|part| part.block.id().to_owned()));
    for &call in calls {
        let mut call = call.clone();
        let mut id = call.block.start().text_at("id").unwrap_or_default().decode().into_owned();
        while !ids.insert(Json::of(&id).into_string()) {
            id = format!("{id}_{}", ids.len());
        }
        if let Some(block) = call.block.with(&[("id", Json::of(id))]) {
            call.block = block.into();
            parts.push(call);
        }
    }
}

/// The numbers and strings at the top of an object that its correction lacks.
fn changed_values(faulty: &str, corrected: &str) -> Vec<String> {
    let Ok(faulty) = Document::parse(faulty) else { return Vec::new() };
    let scalars = faulty.root().children().take(MOST_OUTDATED).filter(|it| it.is_string() || it.as_number().is_some());
    let as_words = |value: Node| value.as_text().map_or(value.raw().into(), |text| text.decode().into_owned());
    let changed = scalars.filter(|value| !corrected.contains(value.raw().trim_matches('"')));
    changed.map(as_words).filter(|words: &String| !words.trim().is_empty()).collect()
}
