//! Checks one call or JSON answer against the client's own schema, and mends what has only one reading.

use super::{Judge, join::join};
use crate::{
    failure::excerpt,
    gate::{
        asked::{Asked, Rule},
        part::{Check, Kind, Part, Sent},
    },
    json::Json,
    messages::{BlockKind, Gathered},
    schema::{Coverage, InputForm, ONLY_PROPERTY, Strictness, Validator},
};

/// Stands for the whole value in a list of mended places.
pub(super) const WHOLE_VALUE: &str = "$";

impl Judge {
    /// Checks a part whose block is complete.
    pub(super) fn check(&mut self, part: &mut Part) {
        match part.kind {
            Kind::Call => self.check_call(part),
            Kind::Answer => self.check_answer(part),
            _ => {}
        }
    }

    fn check_call(&mut self, part: &mut Part) {
        let Self { asked, validator, .. } = self;
        let name = part.block.name();
        let rule = asked.tools.rule(&name);
        let (mended, mut check) = match (Json::checked_object(part.block.input()), rule) {
            (input, _) if asked.tools.lacks(&name) => {
                let breaks_promise = input.is_err() && asked.needs_json_arguments;
                let fault = format!("there is no tool named `{}`", excerpt(&name));
                (None, Check { is_unknown_tool: true, ..Check::failed(fault, breaks_promise) })
            }
            (Err(_), _) => {
                let is_strict = rule.is_some_and(|rule| rule.strictness == Strictness::Strict);
                let breaks_promise = is_strict || asked.choice.required || asked.needs_json_arguments;
                (None, Check::failed("the arguments are not a JSON object", breaks_promise))
            }
            (Ok(_), None) => (None, Check::default()),
            (Ok(input), Some(rule)) => {
                let arguments = rule.form.unpack(Json::clone(&input)).unwrap_or(input);
                let (mended, check) = check_value(&arguments, &part.sent, rule, validator);
                (mended.map(|arguments| rule.form.pack(arguments)), check)
            }
        };
        // The code that made such a call waits for its result, and would not hear of a correction.
        check.is_final |= is_called_by_code(&part.block);
        if let Some(mended) = mended.and_then(|input| part.block.with(&[("input", input)])) {
            part.block = mended.into();
        }
        part.check = check;
    }

    fn check_answer(&mut self, part: &mut Part) {
        let Some(rule) = self.asked.answer_rule(&part.block) else { return };
        let written = part.content().into_owned();
        let value = match part.block.kind {
            BlockKind::Call => Json::checked_object(written.as_str().into()).ok(),
            _ => Json::unfenced(&written),
        };
        let Some(value) = value else {
            part.check = Check::failed("it is not one JSON value", true);
            part.text = Some(written.into());
            return;
        };
        let is_unwrapped = value.len() < written.trim_matches([' ', '\t', '\n', '\r']).len();
        let Some(value) = rule.form.unpack(value) else {
            part.check = Check::failed(format!("{ONLY_PROPERTY}: this key must hold the answer"), true);
            part.text = Some(written.into());
            return;
        };
        let (mended, mut check) = check_value(&value, &part.sent, rule, &mut self.validator);
        check.mended.extend(is_unwrapped.then(|| WHOLE_VALUE.into()));
        if part.block.kind == BlockKind::Call || !check.mended.is_empty() {
            part.text = Some(mended.unwrap_or(value).as_str().into());
        }
        part.check = check;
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

/// The value with its slips mended, if it has any, and what is left to say of it.
fn check_value(value: &Json, sent: &Sent, rule: Rule, validator: &mut Validator) -> (Option<Json<'static>>, Check) {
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
    if checked.mended.is_some() && check.mended.is_empty() {
        check.mended.push(WHOLE_VALUE.into());
    }
    match (checked.mended, sent) {
        (Some(mended), Sent::Begun(sent)) => {
            match join(sent, mended.as_str()).and_then(|it| Json::checked(it.into()).ok()) {
                Some(joined) => (Some(joined), check),
                None => {
                    let faults =
                        check.mended.iter().map(|path| format!("{path}: is not of the form that the schema gives"));
                    (
                        None,
                        Check {
                            faults: faults.collect(),
                            fault_count: check.mended.len(),
                            breaks_promise: is_strict,
                            ..Check::default()
                        },
                    )
                }
            }
        }
        (mended, _) => (mended, check),
    }
}

fn is_called_by_code(call: &Gathered) -> bool {
    call.start().get("caller").is_some_and(|caller| caller.kind() != "direct")
}
