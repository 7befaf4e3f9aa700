//! The request of a re-ask: the first one, with the failed reply and a prompt appended. The prefix stays the same, so
//! whatever was cached still hits.

pub mod argument_hint;
pub mod constraint;

use crate::gate::{
    Terms,
    asked::NO_CALL,
    asked::instruction,
    judge::breach::Breach,
    reask::constraint::Constraint,
    stream::Attempt,
    stream::received::{Fate, Purpose, Received},
};
use crate::{
    config::Forcing,
    failure::Result,
    json::{Json, Node, Text},
    messages::{self, Block, BlockKind, Body, Gathered, Request, Role, ToolChoice, Turn},
};
use std::collections::BTreeSet;

const SMALLEST_THINKING_BUDGET: u64 = 1024;

/// A re-ask that is being put together.
pub struct Question<'a> {
    first: Node<'a>,
    request: Request<'a>,
    /// The members of `output_config` that change. `None` removes one.
    output: Vec<(&'static str, Option<Json<'static>>)>,
}

impl<'a> Question<'a> {
    pub fn new(first: Node<'a>) -> Result<Self> {
        let mut request = Request::passing(first);
        request.read_conversation()?;
        // A callout's reply is buffered whole anyway.
        request.remove("stream");
        instruction::move_cache_mark(&mut request);
        Ok(Self { first, request, output: Vec::new() })
    }

    /// Leaves out `strict` and the output format, and puts the answer's schema in the prompt instead.
    pub fn remove_schemas(&mut self, terms: &Terms) {
        if let Some(tools) = self.first.get("tools") {
            let loose = |tool| Json::object(|loose| loose.copy_except(tool, &["strict"]));
            self.request.set("tools", Json::of(tools.children().map(loose).collect::<Vec<_>>()));
        }
        self.set_output("format", None);
        // Thinking is bound to the tools and the system prompt, but it may always be left out altogether.
        self.request.turns.iter_mut().for_each(Turn::remove_thinking);
        if let Some(answer) = terms.promise.due_answer().filter(|answer| answer.tool.is_none()) {
            instruction::append_to_system(&mut self.request, Text::plain(answer_prompt(&answer.schema)));
        }
    }

    /// Asks the model to think as little as it can.
    pub fn lower_effort(&mut self, terms: &Terms) {
        if let Some(effort) = terms.lowest_effort {
            self.set_output("effort", Some(Json::of(effort.name())));
        }
        if terms.has_thinking_budget {
            let budget = [("budget_tokens", Json::of(SMALLEST_THINKING_BUDGET))];
            self.request.set("thinking", Json::amended(self.first.get("thinking"), &budget));
        }
    }

    /// The second step: quotes the failed reply, and says what was wrong with it.
    pub fn correct(&mut self, failed: &Attempt, breach: &Breach, terms: &Terms, settings: &Forcing) {
        let promise = &terms.promise;
        let prompt = match (breach, promise.due_answer()) {
            (Breach::InvalidCall { tool, faults }, _) => Text::plain(format!(
                "The arguments for `{tool}` were not accepted: {faults}. Call it again with that put right and all else \
                 unchanged, along with any other call that was not run. Write no other text."
            )),
            (Breach::InvalidAnswer { faults }, Some(answer)) => {
                let again = match &answer.tool {
                    Some((tool, _)) => format!("Call `{tool}` again with that put right and all else unchanged."),
                    None => answer_prompt(&answer.schema),
                };
                Text::plain(format!("That answer was not accepted: {faults}. {again}"))
            }
            (Breach::NoJson | Breach::Unenforced, Some(answer)) if answer.tool.is_none() => {
                Text::plain(format!("That reply was not accepted. {}", answer_prompt(&answer.schema)))
            }
            (Breach::Unenforced, _) => {
                Text::plain("That reply broke its schema. Make it again, and keep to the schema.")
            }
            _ => promise.demand.correction(settings),
        };
        self.follow_up(failed, breach, prompt);
    }

    /// The third step: rules out calls, and asks for a call's arguments in words.
    pub fn constrain(&mut self, failed: &Attempt, breach: &Breach, constraint: &Constraint) {
        self.request.set("tool_choice", Json::of(ToolChoice::None));
        self.request.remove("stop_sequences");
        self.set_output("format", constraint.format().map(messages::output_format));
        self.follow_up(failed, breach, Text::plain(constraint.prompt()));
    }

    /// The third step where no call is due.
    pub fn rule_out_calls(&mut self, failed: &Attempt, breach: &Breach) {
        self.request.set("tool_choice", Json::of(ToolChoice::None));
        self.follow_up(failed, breach, Text::plain(NO_CALL));
    }

    /// Hands a paused turn back as it stands, for the upstream to go on with.
    pub fn resume(&mut self, paused: &Attempt) {
        let is_part = |entry: &&Received| match entry.purpose {
            Purpose::Words => !entry.block.text().is_blank(),
            Purpose::Thinking | Purpose::Lasting => true,
            Purpose::Call | Purpose::Disallowed | Purpose::Answer => false,
        };
        let blocks: Vec<Block> =
            paused.entries.iter().filter(is_part).map(|entry| Body::Written(entry.block.to_json()).into()).collect();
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

    /// Appends the failed reply, a result for each of its calls, and the prompt. Its thinking is left out, which is
    /// always safe for the newest turn.
    fn follow_up(&mut self, failed: &Attempt, breach: &Breach, prompt: Text<'a>) {
        let (mut quoted, mut results) = (Vec::<Block>::new(), Vec::<Block>::new());
        let answered: BTreeSet<_> =
            failed.entries.iter().filter_map(|it| it.block.start().text_at("tool_use_id")).collect();
        // A server tool's call that has not run may not be followed by the user's text.
        let is_waiting = |block: &Gathered| {
            block.kind == BlockKind::ServerCall && !block.start().text_at("id").is_some_and(|id| answered.contains(&id))
        };
        for entry in &failed.entries {
            let result = match (entry.purpose, &entry.faults, breach) {
                (Purpose::Thinking, ..) => continue,
                (Purpose::Lasting, ..) => {
                    quoted.extend((!is_waiting(&entry.block)).then(|| Body::Written(entry.block.to_json()).into()));
                    continue;
                }
                (Purpose::Words, ..) => {
                    quoted.extend(
                        Some(entry.block.text()).filter(|text| !text.is_blank()).map(|it| Body::Text(it).into()),
                    );
                    continue;
                }
                (Purpose::Disallowed, ..) => "Not run: this tool may not be called in this turn.".into(),
                (Purpose::Call, ..) if entry.fate == Fate::Sent => {
                    "Accepted, and about to run. Do not repeat it.".into()
                }
                (Purpose::Call, Some(faults), _) | (Purpose::Answer, _, Breach::InvalidAnswer { faults }) => {
                    format!("Not run: the arguments are invalid: {faults}")
                }
                (Purpose::Call | Purpose::Answer, ..) => {
                    "Not run, as this reply was not accepted. Make the call again.".into()
                }
            };
            quoted.push(Body::Written(quote_call(&entry.block)).into());
            results.push(Body::Written(tool_result(&entry.block, &result, entry.fate)).into());
        }
        results.push(Body::Text(prompt).into());
        let turns = &mut self.request.turns;
        if !quoted.is_empty() {
            turns.push(Turn::new(Role::Assistant, quoted));
        }
        // A user turn may not follow a system message.
        let follows_system = turns.last().is_some_and(|turn| turn.role == Role::System);
        turns.push(Turn::new(if follows_system { Role::System } else { Role::User }, results));
    }
}

fn answer_prompt(schema: &Json) -> String {
    format!(
        "Give your answer as one JSON value, with no other text. It must match this JSON Schema: {}",
        schema.as_str()
    )
}

/// The call with only the members that a request takes.
fn quote_call(call: &Gathered) -> Json<'static> {
    Json::object(|quoted| {
        for key in ["type", "id", "name", "toolset_name"] {
            quoted.optional(key, call.start().get(key));
        }
        quoted.field("input", Json::checked_object(call.input()).unwrap_or(Json::EMPTY_OBJECT));
    })
}

fn tool_result(call: &Gathered, content: &str, fate: Fate) -> Json<'static> {
    Json::object(|result| {
        result.field("type", "tool_result");
        result.field("tool_use_id", call.start().get("id"));
        result.optional("toolset_name", call.start().get("toolset_name"));
        result.optional("is_error", (fate != Fate::Sent).then_some(true));
        result.field("content", content);
    })
}
