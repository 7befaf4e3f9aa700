//! The request of a re-ask: the first one, with the failed reply and a prompt appended. The prefix stays the same, so
//! whatever was cached still hits.

use super::instruction;
use crate::{
    failure::Result,
    gate::{Failed, Fault, NO_CALL, Part, Question, Reask, Step, answer_prompt},
    json::{Document, Json, Node, Text},
    limits,
    messages::{self, Block, BlockKind, Body, Request, Role, ToolChoice, Turn},
    upstream::{
        constraint::{Constraint, Guidance},
        quote,
    },
};

const SMALLEST_THINKING_BUDGET: u64 = 1024;

pub fn ask_again(reask: &Reask) -> Result<Question> {
    let first = messages::parse(reask.first)?;
    let mut draft = Draft::new(first.root(), reask)?;
    if reask.are_schemas_refused {
        draft.remove_schemas();
    }
    if reask.lowers_effort {
        draft.lower_effort();
    }
    let is_last = reask.step == Step::Constrain;
    let constraint =
        reask.failed.as_ref().filter(|_| is_last).and_then(|failed| constraint(first.root(), failed, reask));
    match (&reask.failed, &constraint) {
        (None, _) => {}
        (Some(failed), Some(constraint)) => draft.constrain(failed, constraint),
        (Some(failed @ Failed { fault: Fault::RuledOut(_), .. }), None)
            if is_last && reask.asked.answer_tool().is_none() =>
        {
            draft.rule_out_calls(failed);
        }
        (Some(failed), None) => draft.follow_up(failed, failed.correction(reask)),
    }
    draft.resume(reask.paused);
    Ok(Question {
        body: draft.into_body(),
        has_own_format: constraint.as_ref().is_some_and(|constraint| constraint.format().is_some()),
        read_call: constraint.map(Constraint::into_reader),
    })
}

/// `None` unless one call is all that the failed reply lacks, since a format holds one.
fn constraint(first: Node, failed: &Failed, reask: &Reask) -> Option<Constraint> {
    // The usual parse passes over all that stands under a key `input`, as an argument of that name does.
    let tools = Document::parse(first.get("tools")?.at_most(limits::DEFINITION_BYTES).ok()?.raw()).ok()?;
    let would_take = failed.would_take(reask.asked);
    let candidates = tools.root().children().filter_map(|tool| {
        let name = tool.text_at("name")?.decode();
        let callers = tool.get("allowed_callers");
        let is_direct = callers.is_none_or(|callers| callers.children().any(|it| it.raw() == r#""direct""#));
        let schema = tool.get("input_schema").filter(|_| is_direct && would_take(&name))?;
        Some((name, schema))
    });
    let takes_format = reask.may_have_format && reask.setup.takes_formats && !has_citations(first);
    Constraint::new(candidates, if takes_format { Guidance::Format { beside: tools.root() } } else { Guidance::Prompt })
}

/// A re-ask that is being put together.
struct Draft<'a> {
    first: Node<'a>,
    reask: &'a Reask<'a>,
    request: Request<'a>,
    /// The members of `output_config` that change. `None` removes one.
    output: Vec<(&'static str, Option<Json<'static>>)>,
}

impl<'a> Draft<'a> {
    fn new(first: Node<'a>, reask: &'a Reask<'a>) -> Result<Self> {
        let mut request = Request::passing(first);
        request.read_conversation()?;
        // A callout's reply is buffered whole anyway.
        request.remove("stream");
        // It is good for the first request's body alone.
        request.remove("fallback_credit_token");
        instruction::move_cache_mark(&mut request);
        Ok(Self { first, reask, request, output: Vec::new() })
    }

    /// Leaves out `strict` and the output format, and puts the answer's schema in the prompt instead.
    fn remove_schemas(&mut self) {
        if let Some(tools) = self.first.get("tools") {
            let loose = |tool| Json::object(|loose| loose.copy_except(tool, &["strict"]));
            self.request.set("tools", Json::of(tools.children().map(loose).collect::<Vec<_>>()));
        }
        self.set_output("format", None);
        self.request.remove("output_format");
        // Thinking is bound to the tools and the system prompt, but it may always be left out altogether.
        if !self.reask.setup.needs_thinking {
            self.request.turns.iter_mut().for_each(Turn::remove_thinking);
        }
        if let Some(answer) = self.reask.asked.due_answer().filter(|answer| answer.tool.is_none()) {
            instruction::append_to_system(&mut self.request, Text::plain(answer_prompt(&answer.schema)));
        }
    }

    /// Asks the model to think as little as it can.
    fn lower_effort(&mut self) {
        if let Some(effort) = self.reask.setup.lowest_effort {
            self.set_output("effort", Some(Json::of(effort.name())));
        }
        if self.reask.setup.has_thinking_budget {
            let budget = [("budget_tokens", Json::of(SMALLEST_THINKING_BUDGET))];
            self.request.set("thinking", Json::amended(self.first.get("thinking"), &budget));
        }
    }

    /// The third step: rules out calls, and asks for a call's arguments in words.
    fn constrain(&mut self, failed: &Failed, constraint: &Constraint) {
        self.request.set("tool_choice", Json::of(ToolChoice::None));
        self.request.remove("stop_sequences");
        self.request.remove("output_format");
        self.set_output("format", constraint.format().map(messages::output_format));
        self.follow_up(failed, constraint.prompt());
    }

    /// The third step where no call is due.
    fn rule_out_calls(&mut self, failed: &Failed) {
        self.request.set("tool_choice", Json::of(ToolChoice::None));
        self.follow_up(failed, NO_CALL.into());
    }

    /// Hands back the parts of a paused turn as they stand, for the upstream to go on with.
    fn resume(&mut self, paused: &[Part]) {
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

    fn into_body(mut self) -> String {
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
    fn follow_up(&mut self, failed: &Failed, mut prompt: String) {
        prompt.push_str(&failed.what_must_stay());
        let turns = &mut self.request.turns;
        // The client's instructions for this turn are cleared by the user turn that follows.
        let notes = turns.iter().rev().take_while(|turn| turn.role == Role::System).filter(|turn| turn.is_temporary());
        let notes: Vec<Turn> = notes.cloned().collect();
        let said = quote::said(failed.reply, self.reask.setup.needs_thinking);
        if !said.is_empty() {
            turns.push(Turn::new(Role::Assistant, said));
        }
        let mut results: Vec<Block> = quote::results(failed.reply);
        results.push(Block::text(prompt));
        // A user turn may not follow a system message.
        if turns.last().is_some_and(|turn| turn.role == Role::System) {
            return turns.push(Turn::new(Role::System, results));
        }
        turns.push(Turn::new(Role::User, results));
        turns.extend(notes.into_iter().rev());
    }
}

/// The upstream refuses an output format while any document, or a tool that fetches them, has citations turned on.
fn has_citations(request: Node) -> bool {
    fn content(holder: Node<'_>) -> impl Iterator<Item = Node<'_>> {
        holder.get("content").into_iter().flat_map(Node::children)
    }
    let is_cited = |block: Node| block.get("citations").is_some_and(|citations| citations.is_true("enabled"));
    let mut blocks = request.get("messages").into_iter().flat_map(Node::children).flat_map(content);
    let mut tools = request.get("tools").into_iter().flat_map(Node::children);
    tools.any(is_cited) || blocks.any(|block| is_cited(block) || content(block).any(is_cited))
}
