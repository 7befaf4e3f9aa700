//! What a re-ask is for, and what the model is told. The upstream's protocol makes a request of that.

use super::{
    asked::{Asked, Setup},
    judge::{Fault, Reply},
    part::{Kind, Part, Sent},
    written::WrittenCall,
};
use crate::{
    config::Forcing,
    failure::{Result, excerpt},
    json::Json,
};

/// Words a re-ask in the upstream's protocol.
pub type AskAgain = fn(&Reask) -> Result<Question>;

/// Which attempt is under way.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Instruct = 1,
    Correct,
    Constrain,
}

/// All that the next request depends on.
pub struct Reask<'a> {
    /// The first request, as it went upstream.
    pub first: &'a str,
    pub asked: &'a Asked,
    pub setup: &'a Setup,
    pub settings: &'a Forcing,
    pub step: Step,
    /// `None` while the first attempt is under way.
    pub failed: Option<Failed<'a>>,
    /// The parts of a paused turn, for the upstream to go on with.
    pub paused: &'a [Part],
    /// The upstream has refused the first request's `strict` or format.
    pub are_schemas_refused: bool,
    /// It has refused no format at all.
    pub may_have_format: bool,
    /// Thinking has used up `max_tokens`.
    pub lowers_effort: bool,
}

/// The best reply so far, and what is most wrong with it.
pub struct Failed<'a> {
    pub reply: &'a Reply,
    pub fault: &'a Fault,
}

/// The request of a re-ask.
pub struct Question {
    pub body: String,
    /// If it asks for a call in words, this reads the call out of them.
    pub read_call: Option<ReadCall>,
    /// It has a format of the filter's own, which the upstream may refuse.
    pub has_own_format: bool,
}

pub type ReadCall = Box<dyn Fn(&str) -> Option<WrittenCall>>;

impl Failed<'_> {
    /// Says what was wrong, and what to do about it.
    pub fn correction(&self, Reask { asked, settings, .. }: &Reask) -> String {
        let Self { reply: failed, fault } = self;
        let answer_again = asked.due_answer().map(|answer| match &answer.tool {
            Some((tool, _)) => format!("Give your answer by calling `{tool}`, once."),
            None => answer_prompt(&answer.schema),
        });
        match (fault, answer_again) {
            (Fault::Call { .. }, _) => correct_calls(failed),
            (Fault::Answer { faults, .. }, Some(again)) => {
                format!("That answer was not accepted: {faults}. Put that right, and leave all else unchanged. {again}")
            }
            (Fault::Unparsed, _) => {
                "Your tool call could not be parsed. Make it again, with valid JSON arguments.".into()
            }
            (_, Some(again)) => format!("That reply was not accepted. {again}"),
            (Fault::Empty, None) => "Your reply was empty. Give it now.".into(),
            (Fault::Unenforced, None) => "That reply broke its schema. Make it again, and keep to the schema.".into(),
            _ => asked.choice.correction(settings).decode().into_owned(),
        }
    }

    /// Tells the model how much of a value the client has already, if it has any.
    pub fn what_must_stay(&self) -> String {
        self.reply.parts.iter().filter(|part| part.is_faulty()).find_map(what_must_stay).unwrap_or_default()
    }

    /// Whether this tool's call would put the reply right. False for all where one call would not.
    pub fn would_take(&self, asked: &Asked) -> impl Fn(&str) -> bool {
        let mut faulty = self.reply.parts.iter().filter(|part| part.is_faulty());
        let (faulty, is_one) = (faulty.next(), faulty.next().is_none());
        move |name| match (self.fault, faulty) {
            _ if !is_one => false,
            (Fault::Call { tool, .. }, Some(call)) if !call.check.is_unknown_tool => name == tool,
            (Fault::Call { .. }, _) => asked.choice.allows(name) && !asked.is_answer_tool(name),
            _ if asked.choice.required => asked.choice.allows(name),
            _ => asked.is_answer_tool(name),
        }
    }
}

fn correct_calls(failed: &Reply) -> String {
    let mut faulty = failed.of_kind(Kind::Call).filter(|call| call.is_faulty());
    match (faulty.next(), faulty.next()) {
        (Some(call), None) if call.check.is_unknown_tool => {
            format!(
                "There is no tool named `{}`. Call one of the available tools in its place.",
                excerpt(&call.block.name())
            )
        }
        (Some(call), None) => format!(
            "The arguments for `{}` were not accepted: {}. Call it again with that put right and all else unchanged. \
             Write no other text.",
            excerpt(&call.block.name()),
            call.check.describe()
        ),
        _ => "Make each call that was not accepted again, with its faults put right and all else unchanged. Write no \
              other text."
            .into(),
    }
}

/// It quotes only the end, as the whole stands above.
fn what_must_stay(faulty: &Part) -> Option<String> {
    const QUOTED_CHARACTERS: usize = 60;
    let Sent::Begun(sent) = &faulty.sent else { return None };
    let start = sent.char_indices().nth_back(QUOTED_CHARACTERS).map_or(0, |(start, _)| start);
    Some(format!(
        "\n\nThe beginning has been delivered already, so repeat it exactly, up to and including this: {}",
        sent.get(start..)?
    ))
}

pub fn answer_prompt(schema: &Json) -> String {
    format!(
        "Give your answer as one JSON value, with no other text. It must match this JSON Schema: {}",
        schema.as_str()
    )
}
