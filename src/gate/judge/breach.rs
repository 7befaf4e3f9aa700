//! The ways in which a reply falls short of its promise, and how the client is told.

use crate::failure::{Failure, excerpt};
use crate::gate::{Promise, stream::Attempt, stream::received::Purpose};

/// What is wrong with a reply. `faults` names each by its path.
pub enum Breach {
    NoCall,
    /// A call to this tool, which the choice rules out.
    Disallowed(String),
    InvalidCall {
        tool: String,
        faults: String,
    },
    NoJson,
    InvalidAnswer {
        faults: String,
    },
    /// The upstream itself reports that the output broke the schema that it was to enforce.
    Unenforced,
}

impl Breach {
    /// The error that the client gets. It is a 422, which no SDK or mesh retries.
    pub fn failure(&self, promise: &Promise, attempts: usize, said: &str) -> Failure {
        let (code, problem) = match self {
            Self::NoCall => {
                ("tool_call_missing", format!("The model did not call {}", excerpt(&promise.demand.tools().decode())))
            }
            Self::Disallowed(tool) => {
                ("tool_call_not_allowed", format!("The model called `{}`, which tool_choice rules out", excerpt(tool)))
            }
            Self::InvalidCall { tool, faults } => {
                ("tool_arguments_invalid", format!("The arguments for `{}` break its schema: {faults}", excerpt(tool)))
            }
            Self::NoJson => ("json_answer_missing", "The model's answer is not one JSON value".into()),
            Self::InvalidAnswer { faults } => {
                ("json_answer_invalid", format!("The model's answer breaks its schema: {faults}"))
            }
            Self::Unenforced => {
                let code = if promise.answer.is_some() { "json_answer_invalid" } else { "tool_arguments_invalid" };
                (code, "The upstream reports that the model's output broke its schema".into())
            }
        };
        let attempts = if attempts == 1 { "1 attempt".into() } else { format!("{attempts} attempts") };
        let said = if said.is_empty() { "It said nothing.".into() } else { format!("It said: {said}") };
        let message = format!("{} (toolgate made {attempts}). {said}", problem.trim_end_matches('.'));
        Failure { code: Some(code.into()), ..Failure::new(422, message) }
    }
}

/// The start of what the model said in an attempt: the call that was at fault, or else its words, or else any call.
pub fn quotation(attempt: &Attempt) -> String {
    let faulty = attempt.entries.iter().find(|entry| entry.faults.is_some() || entry.purpose == Purpose::Answer);
    let words = attempt.words();
    let disallowed = || attempt.of_purpose(Purpose::Disallowed).next().filter(|_| words.trim().is_empty());
    match faulty.or_else(disallowed) {
        Some(entry) if entry.purpose == Purpose::Answer => excerpt(&entry.block.input()).into(),
        Some(entry) => format!("{}({})", excerpt(&entry.block.name()), excerpt(&entry.block.input())),
        None => excerpt(words.trim()).into(),
    }
}
