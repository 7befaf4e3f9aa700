//! Reads a chat completion, whole or in chunks, into events.

use super::{calls::Calls, carried::Carried, usage};
use crate::{
    failure::{Failure, Result, excerpt},
    json::{Document, Json, Node, Text},
    messages::{BlockKind, Delta, Each, Ending, Event},
    upstream::reader::{Decoder, Tally, report_error},
};
use std::mem::take;

/// The member under which a call's block and the usage hold the upstream's own, for a Chat client.
pub const AS_SENT: &str = "as_sent";

/// The members of a message that the gate decides.
pub const CHECKED: [&str; 4] = ["role", "content", "tool_calls", "function_call"];

const EMPTY_TEXT: &str = r#"{"type":"text","text":""}"#;
const EMPTY_THINKING: &str = r#"{"type":"thinking","thinking":"","signature":""}"#;

/// Whom a completion is read for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// A Chat client, which gets all that the filter does not know too. `Start` is then the first chunk itself. A choice
    /// with other members follows as a delta, so that it shares its block's fate, and the ending has those of the last.
    Relayed,
    /// A client of another dialect.
    Translated { shows_reasoning: bool },
}

/// What is known of the reply so far.
pub struct Completion {
    tally: Tally,
    reading: Reading,
    is_started: bool,
    /// The text or thinking that is open.
    open: Option<BlockKind>,
    calls: Calls,
    carried: Carried,
    /// Text that came after a call had begun, which follows the calls.
    late_text: Text<'static>,
    refusal: Text<'static>,
    ending: Ending,
}

impl Decoder for Completion {
    fn whole(&mut self, reply: Node, each: Each) -> Result<()> {
        if reply.get("error").is_none() {
            reply.need("choices")?.items()?.next().ok_or_else(|| Failure::new(502, "it has no choice."))?;
        }
        // JSON that is whole was not cut, whether or not it gives a reason.
        self.ending.restate("end_turn");
        self.event(reply, each)?;
        self.end(each)
    }

    fn event(&mut self, chunk: Node, each: Each) -> Result<()> {
        let mut choices = chunk.list("choices")?;
        let choice = choices.next();
        // A call that stands in a second one would be lost unseen.
        if !self.tally.skims && choices.next().is_some() {
            return Err(Failure::new(502, "it has several choices, and one was asked for."));
        }
        if let Some(holder) = [Some(chunk), choice].into_iter().flatten().find(|holder| holder.get("error").is_some()) {
            return report_error(holder, each);
        }
        let counts =
            chunk.get("usage").or_else(|| chunk.get("x_groq")?.get("usage")).filter(|counts| counts.is_object());
        let reason = choice.and_then(|choice| choice.text_at("finish_reason")).filter(|reason| !reason.is_empty());
        if let Some(counts) = counts {
            self.tally.usage = usage::read(counts, self.is_relayed());
            self.tally.is_counted = reason.is_some() || !self.ending.reason.is_empty();
        }
        if self.is_relayed() && (reason.is_some() || !self.ending.reason.is_empty()) {
            let earlier = self.ending.extras.take();
            self.ending.extras = Some(overlaid(earlier.as_ref(), chunk));
        }
        // Azure's first chunk has none, and no id either.
        let Some(choice) = choice else { return Ok(()) };
        if !std::mem::replace(&mut self.is_started, true) {
            self.start(chunk, each)?;
        }
        if let Some(message) = choice.get("delta").or_else(|| choice.get("message")) {
            self.message(choice, message, reason.is_some(), each)?;
        }
        reason.map_or(Ok(()), |reason| self.stop(choice, &reason, each))
    }

    fn end(&mut self, each: Each) -> Result<()> {
        if self.ending.reason.is_empty() {
            return Err(Failure::new(502, "it ended before its finish_reason."));
        }
        self.close_prose(each);
        self.calls.finish(each)?;
        let late_text = take(&mut self.late_text);
        if !late_text.is_blank() {
            self.prose(BlockKind::Text, Delta::Text(late_text), each)?;
            self.close_prose(each);
        }
        write_thinking(take(&mut self.carried), each);
        let mut ending = Ending { usage: self.tally.usage.clone(), ..take(&mut self.ending) };
        if !self.refusal.is_empty() {
            ending.restate("refusal");
            ending.explanation = Some(take(&mut self.refusal));
        } else if ending.is_finished() {
            // Many servers give a call under `stop`.
            ending.restate(if self.calls.is_empty() { "end_turn" } else { "tool_use" });
        }
        if !self.is_relayed() {
            ending.details = Some(Json::object(|details| {
                details.field("stop_sequence", Json::NULL);
                if let Some(explanation) = &ending.explanation {
                    details.object("stop_details", |refusal| {
                        refusal.field("type", "refusal");
                        refusal.field("explanation", explanation);
                    });
                }
            }));
            if !self.tally.is_counted {
                let guess = Json::object(|counts| counts.field("completion_tokens", self.tally.streamed_tokens));
                ending.usage = usage::read(Document::parse(guess.as_str())?.root(), false);
            }
        }
        each(Event::End(ending));
        Ok(())
    }

    fn tally(&self) -> &Tally {
        &self.tally
    }
}

impl Completion {
    pub fn new(tally: Tally, reading: Reading) -> Self {
        let mut calls = Calls::default();
        calls.keeps_members = reading == Reading::Relayed;
        let (carried, late_text, refusal, ending) = Default::default();
        Self { tally, reading, is_started: false, open: None, calls, carried, late_text, refusal, ending }
    }

    fn is_relayed(&self) -> bool {
        self.reading == Reading::Relayed
    }

    fn start(&mut self, chunk: Node, each: Each) -> Result<()> {
        if self.tally.skims {
            return Ok(());
        }
        self.calls.seed = xxhash_rust::xxh3::xxh3_64(chunk.raw().as_bytes());
        if self.is_relayed() {
            each(Event::Start(chunk));
            return Ok(());
        }
        let message = Json::object(|message| {
            // Ollama has only a thousand ids, and Claude Code joins messages that share one.
            message.field("id", format!("msg_{:016x}", self.calls.seed));
            message.field("type", "message");
            message.field("role", "assistant");
            message.field("model", chunk.text_at("model").unwrap_or_default());
            message.field("stop_sequence", Json::NULL);
            message.field("usage", Json::literal(r#"{"input_tokens":0,"output_tokens":0}"#));
        });
        each(Event::Start(Document::parse(message.as_str())?.root()));
        Ok(())
    }

    /// Takes a chunk's `delta`, or a whole reply's `message`.
    fn message(&mut self, choice: Node, message: Node, is_last: bool, each: Each) -> Result<()> {
        /// What a chunk has around its content, and what keeping a call takes besides its text.
        const BYTES_AROUND_CONTENT: usize = 16;
        const BYTES_PER_CALL: usize = 64;
        let said = message.get("content");
        let is_whole = message.key() == "message";
        let is_set = |member: Node| !matches!(member.raw(), "null" | "{}" | "[]" | r#""""#);
        let is_news = |member: Node| is_whole || is_set(member);
        let has_own_members = self.is_relayed() && message.except(&CHECKED).any(is_news);
        let has_own_choice = self.is_relayed()
            && !is_last
            && choice.except(&["index", "delta", "message", "finish_reason"]).any(is_news);
        let bytes = if has_own_members || has_own_choice { choice.raw().len() * 2 } else { message.raw().len() };
        self.tally.content_bytes += bytes.saturating_sub(BYTES_AROUND_CONTENT).max(1);
        self.tally.text_bytes += said.map_or(0, |said| said.raw().len().saturating_sub(2));
        self.tally.streamed_tokens += message
            .except(&["role"])
            .filter(|it| is_news(*it))
            .map(|it| it.raw().len().div_ceil(6) as u64)
            .sum::<u64>();
        if self.tally.skims {
            return Ok(());
        }
        self.refusal.push(&message.text_at("refusal").unwrap_or_default());
        self.carried.details.extend(message.list("reasoning_details")?.map(|detail| Json::from(detail).into_owned()));
        self.think(
            message.text_at("reasoning_content").filter(|it| !it.is_empty()).or(message.text_at("reasoning")),
            each,
        )?;
        if has_own_members || has_own_choice {
            self.relay(choice, each)?;
        }
        for part in said.into_iter().flat_map(Node::one_or_many) {
            // Mistral gives thinking as a part.
            for thought in part.get("thinking").into_iter().flat_map(Node::one_or_many).filter_map(text_of) {
                let as_member =
                    Json::object(|it| it.object("delta", |delta| delta.field("reasoning_content", &thought)));
                self.think(Some(thought), each)?;
                if self.is_relayed() {
                    self.relay(Document::parse(as_member.as_str())?.root(), each)?;
                }
            }
            match text_of(part).filter(|text| !text.is_empty()) {
                Some(text) if self.calls.is_empty() => self.prose(BlockKind::Text, Delta::Text(text), each)?,
                Some(text) => self.late_text.push(&text),
                None => {}
            }
        }
        // Some servers answer in the form that came before tools, and some in both.
        let listed = message.list("tool_calls")?;
        let older = message.get("function_call").filter(|call| call.except(&[]).any(is_set));
        for entry in listed.clone().chain(older.filter(|_| listed.clone().next().is_none())) {
            if self.calls.is_empty() {
                self.close_prose(each);
                write_thinking(take(&mut self.carried), each);
            }
            self.tally.content_bytes += BYTES_PER_CALL;
            self.calls.add(entry, is_whole, each)?;
        }
        Ok(())
    }

    fn think(&mut self, thought: Option<Text>, each: Each) -> Result<()> {
        let is_shown = self.reading != Reading::Translated { shows_reasoning: false } && self.calls.is_empty();
        match thought.filter(|thought| is_shown && !thought.is_empty()) {
            Some(thought) => self.prose(BlockKind::Thinking, Delta::Thinking(thought), each),
            None => Ok(()),
        }
    }

    /// Hands on a choice for the sake of its other members, in whatever block is open.
    fn relay(&mut self, choice: Node, each: Each) -> Result<()> {
        if !self.calls.is_empty() {
            each(Event::Unknown(choice));
            return Ok(());
        }
        // A signature must not be left out with the words ahead of a forced call.
        let beside = self.open.filter(|_| self.carried.details.is_empty());
        self.open_prose(beside.unwrap_or(BlockKind::Thinking), each)?;
        each(Event::Delta(Some(choice), Delta::Other));
        Ok(())
    }

    fn prose(&mut self, kind: BlockKind, piece: Delta, each: Each) -> Result<()> {
        self.open_prose(kind, each)?;
        each(Event::Delta(None, piece));
        Ok(())
    }

    fn open_prose(&mut self, kind: BlockKind, each: Each) -> Result<()> {
        if self.open != Some(kind) {
            self.close_prose(each);
            each(Event::Open(
                Document::parse(if kind == BlockKind::Text { EMPTY_TEXT } else { EMPTY_THINKING })?.root(),
            ));
            self.open = Some(kind);
        }
        Ok(())
    }

    fn close_prose(&mut self, each: Each) {
        let Some(kind) = self.open.take() else { return };
        if kind == BlockKind::Thinking {
            each(Event::Delta(None, Delta::Signature(take(&mut self.carried).into_signature())));
        }
        each(Event::Close);
    }

    /// A reason that is not known may be a server's word for a failure, so it never looks finished.
    fn stop(&mut self, choice: Node, reason: &Text, each: Each) -> Result<()> {
        self.ending.restate(match &*reason.as_escaped().to_ascii_lowercase() {
            "stop" | "tool_calls" | "function_call" | "eos" | "eos_token" | "end_turn" | "stop_sequence"
            | "tool_use" => "end_turn",
            "length" | "max_tokens" | "model_length" => "max_tokens",
            "content_filter" | "sensitive" | "safety" | "recitation" | "refusal" => "refusal",
            other => return Err(Failure::new(502, format!("its finish_reason is `{}`.", excerpt(other)))),
        });
        if self.is_relayed() {
            self.ending.details =
                Some(Json::object(|details| details.copy_except(choice, &["index", "delta", "message"])));
        }
        // Usage may be a while in coming, and a client may as well begin on the last call.
        self.calls.finish(each)
    }
}

/// Writes a thinking block that is only there for what it carries, if that is anything.
pub(super) fn write_thinking(carried: Carried, each: Each) {
    if !carried.is_empty()
        && let Ok(block) = Document::parse(EMPTY_THINKING)
    {
        each(Event::Open(block.root()));
        each(Event::Delta(None, Delta::Signature(carried.into_signature())));
        each(Event::Close);
    }
}

fn text_of(part: Node) -> Option<Text> {
    part.as_text().or_else(|| part.text_at("text"))
}

/// The members of a late chunk, over those of the late chunks before it.
fn overlaid(earlier: Option<&Json>, chunk: Node) -> Json<'static> {
    const MOST_MEMBERS: usize = 64;
    let earlier = earlier.and_then(|earlier| Document::parse(earlier.as_str()).ok());
    Json::object(|members| {
        let kept = earlier.iter().flat_map(|earlier| earlier.root().children()).take(MOST_MEMBERS);
        kept.filter(|member| chunk.member(&member.key()).is_none()).for_each(|member| members.copy(member));
        members.copy_except(chunk, &["choices", "usage", "object"]);
    })
}
