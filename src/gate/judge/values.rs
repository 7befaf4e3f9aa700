//! Checks one call or JSON answer against the client's own schema, and mends what has only one reading.

use super::{Judge, join::join};
use crate::{
    failure::excerpt,
    gate::{
        asked::{Asked, Rule},
        part::{Check, Kind, Part, Sent},
        written::{self, leak},
    },
    json::Json,
    messages::{BlockKind, Gathered},
    schema::{Coverage, InputForm, ONLY_PROPERTY, Strictness, Validator},
};

/// Stands for the whole value in a list of mended places.
const WHOLE_VALUE: &str = "$";

impl Judge {
    /// Checks a part whose block is complete.
    pub(super) fn check(&mut self, part: &mut Part) {
        let mut check = match part.kind {
            Kind::Call => self.check_call(part),
            Kind::Answer => self.check_answer(part),
            _ => return,
        };
        if let Some(key) = (part.block.kind == BlockKind::Call).then(|| leak::find(&part.block.input())).flatten() {
            check
                .faults
                .push(format!("{}: must hold its value alone, and ends in the call's own markup", excerpt(&key)));
            check.fault_count += 1;
        }
        check.mended.splice(..0, part.check.mended.drain(..));
        part.check = check;
    }

    fn check_call(&mut self, part: &mut Part) -> Check {
        let Self { asked, validator, .. } = self;
        let (name, written) = (part.block.name(), part.block.input());
        let rule = asked.tools.rule(&name).unwrap_or(Rule::ANY_OBJECT);
        let (mended, mut check) = match part.block.parsed_input().or_else(|| written::arguments(&written)) {
            input if asked.tools.lacks(&name) => {
                let fault = format!("there is no tool named `{}`", excerpt(&name));
                (
                    None,
                    Check {
                        is_unknown_tool: true,
                        ..Check::failed(fault, input.is_none() && asked.needs_json_arguments)
                    },
                )
            }
            None => {
                let breaks_promise =
                    rule.strictness == Strictness::Strict || asked.choice.required || asked.needs_json_arguments;
                (None, Check::failed("the arguments are not a JSON object", breaks_promise))
            }
            Some(input) => {
                let is_repaired = input.as_str() != written;
                let arguments = rule.form.unpack(input.clone()).unwrap_or(input);
                let (mended, check) = check_value(arguments, is_repaired, &part.sent, rule, validator);
                (mended.map(|arguments| rule.form.pack(arguments)), check)
            }
        };
        // The code that made such a call waits for its result, and would not hear of a correction.
        check.is_final |= is_called_by_code(&part.block);
        if let Some(mended) = mended.and_then(|input| part.block.with(&[("input", input)])) {
            part.block = mended.into();
        }
        check
    }

    fn check_answer(&mut self, part: &mut Part) -> Check {
        let Some(rule) = self.asked.answer_rule(&part.block) else { return Check::default() };
        let (written, is_input) = (part.content(), part.block.kind == BlockKind::Call);
        let json = if is_input { written::arguments(&written) } else { written::json(&written) };
        let spacing = [' ', '\t', '\n', '\r'];
        let is_repaired =
            json.as_ref().is_some_and(|json| json.as_str().trim_matches(spacing) != written.trim_matches(spacing));
        let (text, check) = match json.map(|json| rule.form.unpack(json)) {
            None => (Some(written.as_ref().into()), Check::failed("it is not one JSON value", true)),
            Some(None) => (
                Some(written.as_ref().into()),
                Check::failed(format!("{ONLY_PROPERTY}: this key must hold the answer"), true),
            ),
            Some(Some(value)) => {
                let as_text = is_input.then(|| value.as_str().into());
                let (mended, check) = check_value(value, is_repaired, &part.sent, rule, &mut self.validator);
                (mended.map(|mended| mended.as_str().into()).or(as_text), check)
            }
        };
        part.text = text;
        check
    }
}

impl Asked {
    /// How a JSON answer in this block is checked.
    pub fn answer_rule(&self, block: &Gathered) -> Option<Rule<'_>> {
        let answer = self.answer.as_ref()?;
        let tool = answer.tool.as_ref().filter(|_| block.kind == BlockKind::Call);
        Some(Rule {
            schema: answer.schema.as_str(),
            strictness: if answer.is_strict { Strictness::Strict } else { Strictness::Loose },
            form: tool.map_or(&InputForm::Plain, |(_, form)| form),
        })
    }
}

/// What the client is to get in place of what the model wrote, if that has slips, and what is left to say of it.
fn check_value(
    value: Json,
    is_repaired: bool,
    sent: &Sent,
    rule: Rule,
    validator: &mut Validator,
) -> (Option<Json<'static>>, Check) {
    let checked = validator.check(value.as_str(), rule.schema, rule.strictness);
    let is_strict = rule.strictness == Strictness::Strict;
    if is_strict && checked.coverage == Coverage::Unfinished && checked.fault_count == 0 {
        let fault = "checking it takes more work than toolgate allows";
        return (None, Check { is_final: true, ..Check::failed(fault, true) });
    }
    let mut check = Check {
        faults: checked.faults.iter().map(ToString::to_string).collect(),
        fault_count: checked.fault_count,
        breaks_promise: is_strict && checked.fault_count > 0,
        mended: checked.mended_paths,
        is_incomplete: checked.coverage != Coverage::Complete,
        ..Check::default()
    };
    if is_repaired || (checked.mended.is_some() && check.mended.is_empty()) {
        check.mended.insert(0, WHOLE_VALUE.into());
    }
    let mended = checked.mended.or_else(|| is_repaired.then(|| value.into_owned()));
    let (Some(mended), Sent::Begun(sent)) = (&mended, sent) else { return (mended, check) };
    match join(sent, mended.as_str()).and_then(|joined| Json::checked(joined.into()).ok()) {
        Some(joined) => (Some(joined), check),
        None => {
            (None, Check::failed(format!("{}: has the wrong form", check.mended.join(", ")), is_strict || is_repaired))
        }
    }
}

fn is_called_by_code(call: &Gathered) -> bool {
    call.start().get("caller").is_some_and(|caller| caller.kind() != "direct")
}
