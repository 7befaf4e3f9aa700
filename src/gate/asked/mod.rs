//! What a request asks of its reply.

mod choice;
mod near_names;
mod scope;
mod setup;
mod tools;

pub use choice::{Choice, NO_CALL};
pub use scope::Scope;
pub use setup::{ReplyThinking, Setup};
pub use tools::{Rule, Tools};

use crate::{json::Json, schema::InputForm};

/// All that a reply is held to.
#[derive(Default)]
pub struct Asked {
    pub choice: Choice,
    pub tools: Tools,
    pub answer: Option<Answer>,
    /// The client knows no paused turn, so the filter resumes one itself.
    pub resumes_pauses: bool,
    /// The client's form of a call has no room for arguments that are not JSON.
    pub needs_json_arguments: bool,
}

/// A reply that is to be JSON.
pub struct Answer {
    pub schema: Json<'static>,
    pub is_strict: bool,
    /// The name and form of the filter's own tool whose input is the answer. Without one, the answer is the text.
    pub tool: Option<(String, InputForm)>,
}

impl Asked {
    /// Whether anything is promised, so that a reply can end as an error.
    pub fn has_promise(&self) -> bool {
        self.choice.is_limiting() || self.tools.has_strict || self.answer.is_some()
    }

    /// The tool that may be called, if there is just one.
    pub fn only_tool(&self) -> Option<&str> {
        let mut allowed = self.tools.names().filter(|name| self.choice.allows(name));
        allowed.next().filter(|_| allowed.next().is_none())
    }

    pub fn is_answer_tool(&self, name: &str) -> bool {
        self.answer_tool().is_some_and(|(own, _)| own == name)
    }

    /// The offered tool that is meant by a name which none has.
    pub fn meant_by(&self, name: &str) -> Option<&str> {
        self.tools.meant_by(name).filter(|_| !self.is_answer_tool(name))
    }

    pub fn answer_tool(&self) -> Option<&(String, InputForm)> {
        self.answer.as_ref()?.tool.as_ref()
    }

    /// The JSON answer that a reply with no call must hold. One that has to be a call holds none.
    pub fn due_answer(&self) -> Option<&Answer> {
        self.answer.as_ref().filter(|_| !self.choice.required)
    }
}
