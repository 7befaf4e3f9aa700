//! Lets the open part's content through as far as it has been checked.

use super::open_text;
use crate::{
    gate::{
        asked::{Asked, Rule},
        judge::Judge,
        part::{Kind, Part, Sent},
        written::{Watch, leak},
    },
    json::{Node, Text},
    messages::{BlockKind, Delta, Event, EventWriter},
    schema::{Follower, InputForm},
};
use std::rc::Rc;

/// So much of a call is held, so that a short one is judged whole and any correction can replace it.
const HELD_CALL_BYTES: usize = 512;

/// Words that have gone are kept only to be quoted in a re-ask, for which their end is enough.
const KEPT_WORDS_BYTES: usize = 16 << 10;

/// A value that has not begun within so many bytes is not followed.
const MOST_LEADING_BYTES: usize = 256;

/// How a part's pieces go out.
pub enum Flow {
    /// As they come.
    Passing,
    Words(WordsFlow),
    Value(Box<ValueFlow>),
}

/// Words on their way, which wait from where call markup may begin.
#[derive(Default)]
pub struct WordsFlow {
    watch: Watch,
    held: String,
    has_sent: bool,
    /// A paused turn must be handed back whole.
    keeps_all: bool,
}

/// A call's arguments or a JSON answer on their way.
pub struct ValueFlow {
    kind: Kind,
    /// What stands ahead of the value, apart from white space. `None` once that has been passed.
    leading: Option<&'static [&'static str]>,
    /// The value so far.
    text: String,
    sent: usize,
    /// It is made only once something may go, as most calls end before that.
    follower: Option<Follower>,
}

impl Flow {
    /// `None` if all of the part must wait.
    pub fn open(part: &mut Part, may_be_answer: bool, judge: &Judge, client: &mut dyn EventWriter) -> Option<Self> {
        let asked = &judge.asked;
        let kind = match part.kind {
            Kind::LeftOut | Kind::RuledOut | Kind::Commentary => return None,
            Kind::Call if asked.tools.lacks(&part.block.name()) => return None,
            Kind::Call => Kind::Call,
            Kind::Words | Kind::Answer if asked.answer.is_some() => {
                // Text around a call or a search is no answer, whatever it begins with.
                let is_alone = may_be_answer && (part.kind == Kind::Answer || !asked.tools.has_server_tool);
                (is_alone && asked.due_answer().is_some() && part.block.text().is_blank()).then_some(Kind::Answer)?
            }
            Kind::Words if !part.block.text().is_empty() => return None,
            Kind::Words => {
                return Some(Self::Words(WordsFlow { keeps_all: asked.resumes_pauses, ..WordsFlow::default() }));
            }
            Kind::Answer | Kind::Thinking | Kind::Other => {
                part.sent = Sent::Begun("".into());
                client.write(Event::Open(part.block.start()));
                return Some(Self::Passing);
            }
        };
        let leading: &[&str] = match rule(kind, part, asked)?.form {
            InputForm::Plain => &[],
            InputForm::Value => &["{", r#""input""#, ":"],
            InputForm::Renamed(_) | InputForm::Text => return None,
        };
        Some(Self::Value(
            ValueFlow { kind, leading: Some(leading), text: String::new(), sent: 0, follower: None }.into(),
        ))
    }

    /// Takes a piece, and says whether the client got anything.
    pub fn push(
        &mut self,
        part: &mut Part,
        delta: Option<Node>,
        piece: Delta,
        judge: &mut Judge,
        client: &mut dyn EventWriter,
    ) -> bool {
        match (self, piece) {
            (Self::Passing, piece) => {
                client.write(Event::Delta(delta, piece));
                true
            }
            (Self::Words(flow), piece) => flow.push(delta, piece, part, client),
            (Self::Value(flow), Delta::Text(piece) | Delta::Input(piece)) => flow.push(&piece, part, judge, client),
            (Self::Value(_), _) => false,
        }
    }

    /// Takes the end of the part's block.
    pub fn stop(self, part: &mut Part, client: &mut dyn EventWriter) {
        match self {
            Self::Words(WordsFlow { has_sent: false, .. }) => {}
            Self::Words(WordsFlow { held, .. }) if !held.is_empty() => {
                part.sent = Sent::Begun(part.content().strip_suffix(&held).unwrap_or_default().into());
            }
            Self::Passing | Self::Words(_) => {
                part.sent = Sent::All;
                client.write(Event::Close);
            }
            Self::Value(flow) if flow.sent > 0 => {
                part.sent = Sent::Begun(flow.text.get(..flow.sent).unwrap_or_default().into())
            }
            Self::Value(_) => {}
        }
    }
}

impl WordsFlow {
    fn push(&mut self, delta: Option<Node>, piece: Delta, part: &mut Part, client: &mut dyn EventWriter) -> bool {
        let (mut ready, mut is_as_it_came) = (0, true);
        if let Delta::Text(text) = &piece {
            is_as_it_came = self.held.is_empty();
            self.held.push_str(&text.decode());
            ready = self.watch.plain_length(&self.held);
            is_as_it_came &= ready == self.held.len();
            if ready == 0 {
                return false;
            }
        }
        if !std::mem::replace(&mut self.has_sent, true) {
            part.sent = Sent::Begun("".into());
            client.write(Event::Open(part.block.start()));
        }
        let ready = self.held.drain(..ready);
        if is_as_it_came {
            client.write(Event::Delta(delta, piece))
        } else {
            write(Kind::Words, ready.as_str(), client)
        }
        drop(ready);
        if !self.keeps_all
            && self.held.is_empty()
            && let Some(block) = Rc::get_mut(&mut part.block)
        {
            block.shorten_past(KEPT_WORDS_BYTES);
        }
        true
    }
}

impl ValueFlow {
    fn push(&mut self, piece: &Text, part: &mut Part, judge: &mut Judge, client: &mut dyn EventWriter) -> bool {
        self.text.push_str(&piece.decode());
        if !self.has_begun() || (self.kind == Kind::Call && self.text.len() <= HELD_CALL_BYTES) {
            return false;
        }
        if self.follower.is_none() {
            self.follower = rule(self.kind, part, &judge.asked)
                .map(|rule| Follower::new(rule.schema, rule.strictness, &mut judge.validator));
        }
        let checked = self.follower.as_mut().map_or(0, |follower| follower.advance(&self.text, &mut judge.validator));
        let unsent = self.text.get(self.sent..).unwrap_or_default();
        let mut length = checked.saturating_sub(self.sent);
        if part.block.kind == BlockKind::Call {
            length = leak::safe_length(unsent, length);
        }
        let Some(ready) = unsent.get(..length).filter(|ready| !ready.is_empty()) else { return false };
        if self.sent == 0 {
            part.sent = Sent::Begun("".into());
            if self.kind == Kind::Call { client.write(Event::Open(part.block.start())) } else { open_text(client) }
        }
        write(self.kind, ready, client);
        self.sent += length;
        true
    }

    /// Drops what stands ahead of the value, once all of that has come.
    fn has_begun(&mut self) -> bool {
        let Some(leading) = self.leading else { return true };
        let start = self.text.get(..MOST_LEADING_BYTES).unwrap_or(&self.text);
        let rest = leading
            .iter()
            .try_fold(start.trim_ascii_start(), |rest, token| Some(rest.strip_prefix(token)?.trim_ascii_start()));
        if let Some(rest) = rest.filter(|rest| !rest.is_empty()) {
            self.text.drain(..start.len() - rest.len());
            self.leading = None;
        }
        self.leading.is_none()
    }
}

/// Sends a piece of a call's input, or of text.
pub fn write(kind: Kind, piece: &str, client: &mut dyn EventWriter) {
    if !piece.is_empty() {
        let piece = Text::plain(piece);
        client.write(Event::Delta(None, if kind == Kind::Call { Delta::Input(piece) } else { Delta::Text(piece) }));
    }
}

fn rule<'a>(kind: Kind, part: &Part, asked: &'a Asked) -> Option<Rule<'a>> {
    match kind {
        Kind::Call => Some(asked.tools.rule(&part.block.name()).unwrap_or(Rule::ANY_OBJECT)),
        _ => asked.answer_rule(&part.block),
    }
}
