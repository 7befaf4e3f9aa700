//! The request of a re-ask: the first one, with the failed reply and a prompt appended. The prefix stays the same, so
//! whatever was cached still hits.

use super::{Constraint, quote};
use crate::{
    config::Forcing,
    failure::{Result, excerpt},
    gate::{
        asked::{NO_CALL, instruction},
        judge::{Fault, Judge, Reply},
        part::{Kind, Part, Sent},
    },
    json::{Json, Node, Text},
    messages::{self, Block, BlockKind, Body, Request, Role, ToolChoice, Turn},
};

const SMALLEST_THINKING_BUDGET: u64 = 1024;

/// A re-ask that is being put together.
pub struct Question<'a> {
    first: Node<'a>,
    judge: &'a Judge,
    request: Request<'a>,
    /// The members of `output_config` that change. `None` removes one.
    output: Vec<(&'static str, Option<Json<'static>>)>,
}

impl<'a> Question<'a> {
    pub fn new(first: Node<'a>, judge: &'a Judge) -> Result<Self> {
        let mut request = Request::passing(first);
        request.read_conversation()?;
        // A callout's reply is buffered whole anyway.
        request.remove("stream");
        // It is good for the first request's body alone.
        request.remove("fallback_credit_token");
        instruction::move_cache_mark(&mut request);
        Ok(Self { first, judge, request, output: Vec::new() })
    }

    /// Leaves out `strict` and the output format, and puts the answer's schema in the prompt instead.
    pub fn remove_schemas(&mut self) {
        if let Some(tools) = self.first.get("tools") {
            let loose = |tool| Json::object(|loose| loose.copy_except(tool, &["strict"]));
            self.request.set("tools", Json::of(tools.children().map(loose).collect::<Vec<_>>()));
        }
        self.set_output("format", None);
        self.request.remove("output_format");
        // Thinking is bound to the tools and the system prompt, but it may always be left out altogether.
        if !self.judge.setup.needs_thinking {
            self.request.turns.iter_mut().for_each(Turn::remove_thinking);
        }
        if let Some(answer) = self.judge.asked.due_answer().filter(|answer| answer.tool.is_none()) {
            instruction::append_to_system(&mut self.request, Text::plain(answer_prompt(&answer.schema)));
        }
    }

    /// Asks the model to think as little as it can.
    pub fn lower_effort(&mut self) {
        if let Some(effort) = self.judge.setup.lowest_effort {
            self.set_output("effort", Some(Json::of(effort.name())));
        }
        if self.judge.setup.has_thinking_budget {
            let budget = [("budget_tokens", Json::of(SMALLEST_THINKING_BUDGET))];
            self.request.set("thinking", Json::amended(self.first.get("thinking"), &budget));
        }
    }

    /// The second step: quotes the failed reply, and says what was wrong with it.
    pub fn correct(&mut self, failed: &Reply, fault: &Fault, settings: &Forcing) {
        let asked = &self.judge.asked;
        let answer_again = asked.due_answer().map(|answer| match &answer.tool {
            Some((tool, _)) => format!("Give your answer by calling `{tool}`, once."),
            None => answer_prompt(&answer.schema),
        });
        let prompt = match (fault, answer_again) {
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
        };
        self.follow_up(failed, prompt);
    }

    /// The third step: rules out calls, and asks for a call's arguments in words.
    pub fn constrain(&mut self, failed: &Reply, constraint: &Constraint) {
        self.request.set("tool_choice", Json::of(ToolChoice::None));
        self.request.remove("stop_sequences");
        self.request.remove("output_format");
        self.set_output("format", constraint.format().map(messages::output_format));
        self.follow_up(failed, constraint.prompt());
    }

    /// The third step where no call is due.
    pub fn rule_out_calls(&mut self, failed: &Reply) {
        self.request.set("tool_choice", Json::of(ToolChoice::None));
        self.follow_up(failed, NO_CALL.into());
    }

    /// Hands back the parts of a paused turn as they stand, for the upstream to go on with.
    pub fn resume(&mut self, paused: &[Part]) {
        let is_part = |part: &&Part| match part.block.kind {
            BlockKind::Text => !part.block.text().is_blank(),
            BlockKind::Call => false,
            BlockKind::Thinking | BlockKind::ServerCall | BlockKind::Other => true,
        };
        let blocks: Vec<Block> =
            paused.iter().filter(is_part).map(|it| Body::Written(it.block.to_json()).into()).collect();
        if !blocks.is_empty() {
            self.request.turns.push(Turn::new(Role::Assistant, blocks));
        }
    }

    pub fn into_body(mut self) -> String {
        if !self.output.is_empty() {
            let changed: Vec<_> = self.output.iter().map(|(key, _)| *key).collect();
            let output = Json::object(|output| {
                self.first.get("output_config").into_iter().for_each(|sent| output.copy_except(sent, &changed));
                self.output.iter().for_each(|(key, value)| output.optional(key, value.as_ref()));
            });
            if output == Json::EMPTY_OBJECT {
                self.request.remove("output_config");
            } else {
                self.request.set("output_config", output);
            }
        }
        self.request.to_json(self.first.raw().len()).into_string()
    }

    fn set_output(&mut self, key: &'static str, value: Option<Json<'static>>) {
        self.output.retain(|(other, _)| *other != key);
        self.output.push((key, value));
    }

    /// Appends the failed reply, a result for each of its calls, and the prompt.
    fn follow_up(&mut self, failed: &Reply, mut prompt: String) {
        prompt.extend(failed.parts.iter().filter(|part| part.is_faulty()).find_map(what_must_stay));
        let turns = &mut self.request.turns;
        // The client's instructions for this turn are cleared by the user turn that follows.
        let notes = turns.iter().rev().take_while(|turn| turn.role == Role::System).filter(|turn| turn.is_temporary());
        let notes: Vec<Turn> = notes.cloned().collect();
        let said = quote::said(failed, self.judge.setup.needs_thinking);
        if !said.is_empty() {
            turns.push(Turn::new(Role::Assistant, said));
        }
        let mut results: Vec<Block> = quote::results(failed);
        results.push(Block::text(prompt));
        // A user turn may not follow a system message.
        if turns.last().is_some_and(|turn| turn.role == Role::System) {
            return turns.push(Turn::new(Role::System, results));
        }
        turns.push(Turn::new(Role::User, results));
        turns.extend(notes.into_iter().rev());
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

/// Tells the model how much of a value the client has already. It quotes only the end, as the whole stands above.
fn what_must_stay(faulty: &Part) -> Option<String> {
    const QUOTED_CHARACTERS: usize = 60;
    let Sent::Begun(sent) = &faulty.sent else { return None };
    let start = sent.char_indices().nth_back(QUOTED_CHARACTERS).map_or(0, |(start, _)| start);
    Some(format!(
        "\n\nThe beginning has been delivered already, so repeat it exactly, up to and including this: {}",
        sent.get(start..)?
    ))
}

fn answer_prompt(schema: &Json) -> String {
    format!(
        "Give your answer as one JSON value, with no other text. It must match this JSON Schema: {}",
        schema.as_str()
    )
}
