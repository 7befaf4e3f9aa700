//! The ways in which a reply falls short, and how the client is told.

use super::Reply;
use crate::{
    failure::{Failure, excerpt},
    gate::{
        asked::Asked,
        part::{Kind, Part},
    },
};

/// What is most wrong with a reply. `faults` names each by its path.
pub enum Fault {
    NoCall,
    /// A call to this tool, which the choice rules out.
    RuledOut(String),
    Call {
        tool: String,
        faults: String,
    },
    Empty,
    NoJson,
    Answer {
        faults: String,
        is_json: bool,
    },
    /// The upstream reports that the output broke the schema that it was to enforce.
    Unenforced,
    /// The upstream reports that it could not parse the model's call.
    Unparsed,
}

impl Fault {
    pub(super) fn of(faulty: &Part) -> Self {
        let faults = faulty.check.describe();
        match faulty.kind {
            Kind::Answer => Self::Answer { faults, is_json: !faulty.check.is_unusable() || faulty.check.is_final },
            _ => Self::Call { tool: faulty.block.name().into(), faults },
        }
    }

    /// The error's code, and the fault in a sentence.
    pub fn explain(&self, asked: &Asked) -> (&'static str, String) {
        match self {
            Self::NoCall => {
                ("tool_call_missing", format!("The model did not call {}", excerpt(&asked.choice.tools().decode())))
            }
            Self::RuledOut(tool) => {
                ("tool_call_not_allowed", format!("The model called `{}`, which tool_choice rules out", excerpt(tool)))
            }
            Self::Call { tool, faults } => {
                ("tool_arguments_invalid", format!("The arguments for `{}` break its schema: {faults}", excerpt(tool)))
            }
            Self::Empty => ("tool_call_missing", "The model's reply is empty".into()),
            Self::NoJson => ("json_answer_missing", "The model's answer is not one JSON value".into()),
            Self::Answer { faults, is_json: false } => {
                ("json_answer_missing", format!("The model's answer cannot be used: {faults}"))
            }
            Self::Answer { faults, is_json: true } => {
                ("json_answer_invalid", format!("The model's answer breaks its schema: {faults}"))
            }
            Self::Unenforced => {
                let code = if asked.answer.is_some() { "json_answer_invalid" } else { "tool_arguments_invalid" };
                (code, "The upstream reports that the model's output broke its schema".into())
            }
            Self::Unparsed => ("tool_call_missing", "The upstream could not parse the model's call".into()),
        }
    }

    /// The error that the client gets. It is a 422, which no SDK or mesh retries.
    pub fn failure(&self, asked: &Asked, attempts: usize, said: &str) -> Failure {
        let (code, problem) = self.explain(asked);
        let attempts = if attempts == 1 { "1 attempt".into() } else { format!("{attempts} attempts") };
        let said = if said.is_empty() { "It said nothing.".into() } else { format!("It said: {said}") };
        let message = format!("{} (toolgate made {attempts}). {said}", problem.trim_end_matches('.'));
        Failure { code: Some(code.into()), ..Failure::new(422, message) }
    }
}

impl Reply {
    /// The start of what the model said: the value that is at fault, or else its words, or else any call.
    pub fn quotation(&self) -> String {
        let words = self.last_words();
        let faulty = self.parts.iter().filter(|part| part.is_faulty()).min_by_key(|part| !part.check.breaks_promise);
        let ruled_out = || self.of_kind(Kind::RuledOut).next().filter(|_| words.trim().is_empty());
        match faulty.or_else(ruled_out) {
            Some(part) if part.kind == Kind::Answer => excerpt(part.content().trim()).into(),
            Some(part) => format!("{}({})", excerpt(&part.block.name()), excerpt(&part.content())),
            None => excerpt(words.trim()).into(),
        }
    }
}
