//! Writes a chat completion, whole or in chunks.

use crate::{
    client::openai::{
        error,
        reply::{Call, Finish, Part, PartWriter},
    },
    failure::Failure,
    json::{Encode, Member, Out, Raw, Text, emit, json},
    messages::Tokens,
    sse,
};

pub struct Options {
    pub is_streamed: bool,
    pub includes_usage: bool,
    /// The legacy `functions`, whose reply has one `function_call`.
    pub uses_functions: bool,
    pub created: u64,
    pub model: Text<'static>,
}

pub struct Reply {
    options: Options,
    /// The JSON that every chunk, or the completion, begins with.
    head: String,
    out: String,
    open: Field,
    call_count: usize,
    /// A whole reply, as far as it has come.
    content: Text<'static>,
    reasoning: Text<'static>,
    calls: String,
}

/// Where the open part's pieces go.
#[derive(Clone, Copy, PartialEq)]
enum Field {
    Content,
    Reasoning,
    Arguments,
    CustomInput,
    Nowhere,
}

impl Reply {
    pub fn new(options: Options) -> Self {
        let (head, out, calls, content, reasoning) = Default::default();
        Self { options, head, out, open: Field::Nowhere, call_count: 0, content, reasoning, calls }
    }

    fn chunk(&mut self, finish_reason: Option<&str>, delta: impl FnOnce(&mut String)) {
        let usage = Member("usage", self.options.includes_usage.then_some(Raw("null")));
        sse::frame(&mut self.out, "", |out| {
            emit!(out, {Raw(&self.head)} r#"[{"index":0,"delta":{"#);
            delta(out);
            emit!(out, r#"},"logprobs":null,"finish_reason":"# {finish_reason} "}]" {usage} "}");
        });
    }

    /// The call's JSON up to the inside of its arguments. Only a call's first chunk names it.
    fn call_opening(&self, call: Option<&Call>) -> String {
        let (kind, field) =
            if self.open == Field::CustomInput { ("custom", "input") } else { ("function", "arguments") };
        let mut out = String::with_capacity(128);
        if !self.options.uses_functions {
            out.push('{');
            if self.options.is_streamed {
                emit!(&mut out, r#""index":"# {self.call_count.saturating_sub(1)} ",");
            }
            if let Some(call) = call {
                emit!(&mut out, r#""id":"# {call.id} r#","type":"# {kind} ",");
            }
            emit!(&mut out, {kind} ":");
        }
        out.push('{');
        if let Some(call) = call {
            emit!(&mut out, r#""name":"# {call.name} ",");
        }
        emit!(&mut out, {field} ":\"");
        out
    }

    fn call_closing(&self) -> &'static str {
        if self.options.uses_functions { "\"}" } else { "\"}}" }
    }

    /// What stands before and after the calls in a message.
    fn calls_frame(&self) -> (&'static str, &'static str) {
        if self.options.uses_functions { (r#""function_call":"#, "") } else { (r#""tool_calls":["#, "]") }
    }

    fn call_chunk(&mut self, call: Option<&Call>, piece: &Text) {
        let (opening, closing, (before, after)) = (self.call_opening(call), self.call_closing(), self.calls_frame());
        self.chunk(None, |out| out.extend([before, &opening, piece.as_escaped(), closing, after]));
    }
}

impl PartWriter for Reply {
    fn begin(&mut self, id: Text, model: Option<Text>) {
        let object = if self.options.is_streamed { "chat.completion.chunk" } else { "chat.completion" };
        self.head = json!(r#"{"id":"chatcmpl-"# {Raw(id.as_escaped())} r#"","object":"# {object} r#","created":"#
            {self.options.created} r#","model":"# {model.as_ref().unwrap_or(&self.options.model)} r#","choices":"#);
        if self.options.is_streamed {
            self.chunk(None, |out| out.push_str(r#""role":"assistant","content":"""#));
        }
    }

    fn open(&mut self, part: Part) {
        self.open = match &part {
            Part::Text { .. } => Field::Content,
            Part::Reasoning => Field::Reasoning,
            Part::Call(_) if self.options.uses_functions && self.call_count > 0 => Field::Nowhere,
            Part::Call(call) if call.is_custom => Field::CustomInput,
            Part::Call(_) => Field::Arguments,
        };
        let (Part::Call(call), Field::Arguments | Field::CustomInput) = (part, self.open) else { return };
        self.call_count += 1;
        if self.options.is_streamed {
            self.call_chunk(Some(&call), &Text::default());
        } else {
            let opening = self.call_opening(Some(&call));
            self.calls.extend([if self.call_count > 1 { "," } else { "" }, &opening]);
        }
    }

    fn append(&mut self, piece: &Text) {
        match (self.open, self.options.is_streamed) {
            (Field::Content, true) => self.chunk(None, |out| emit!(out, r#""content":"# {piece})),
            (Field::Content, false) => self.content.push(piece),
            (Field::Reasoning, true) => self.chunk(None, |out| emit!(out, r#""reasoning_content":"# {piece})),
            (Field::Reasoning, false) => self.reasoning.push(piece),
            (Field::Arguments | Field::CustomInput, true) => self.call_chunk(None, piece),
            (Field::Arguments | Field::CustomInput, false) => self.calls.push_str(piece.as_escaped()),
            (Field::Nowhere, _) => {}
        }
    }

    fn close(&mut self, _: bool, _: &str) {
        if matches!(self.open, Field::Arguments | Field::CustomInput) && !self.options.is_streamed {
            self.calls.push_str(self.call_closing());
        }
    }

    fn finish(&mut self, finish: Finish, tokens: Tokens) {
        let (reason, refusal) = match finish {
            Finish::Complete if self.call_count == 0 => ("stop", None),
            Finish::Complete if self.options.uses_functions => ("function_call", None),
            Finish::Complete => ("tool_calls", None),
            Finish::Length => ("length", None),
            Finish::Refusal(explanation) => ("content_filter", explanation),
        };
        if self.options.is_streamed {
            if let Some(refusal) = refusal {
                self.chunk(None, |out| emit!(out, r#""refusal":"# {refusal}));
            }
            self.chunk(Some(reason), |_| {});
            if self.options.includes_usage {
                sse::frame(
                    &mut self.out,
                    "",
                    |out| emit!(out, {Raw(&self.head)} r#"[],"usage":"# {CompletionUsage(tokens)} "}"),
                );
            }
            return self.out.push_str("data: [DONE]\n\n");
        }
        let content = Some(&self.content).filter(|content| !content.is_empty() || self.call_count == 0);
        let reasoning = Member("reasoning_content", Some(&self.reasoning).filter(|text| !text.is_empty()));
        let ((before, after), out) = (self.calls_frame(), &mut self.out);
        out.reserve(512 + self.content.len() + self.reasoning.len() + self.calls.len());
        emit!(out, {Raw(&self.head)} r#"[{"index":0,"message":{"role":"assistant","content":"# {content}
            r#","refusal":"# {refusal} {reasoning});
        if self.call_count > 0 {
            out.extend([",", before, &self.calls, after]);
        }
        emit!(out, r#"},"logprobs":null,"finish_reason":"# {reason} r#"}],"usage":"# {CompletionUsage(tokens)} "}");
    }

    fn fail(&mut self, failure: &Failure) {
        if self.options.is_streamed {
            sse::frame(&mut self.out, "", |out| out.push_str(&error::body(failure)));
        }
    }

    fn keep_alive(&mut self) {
        if self.options.is_streamed {
            self.out.push_str(sse::KEEP_ALIVE);
        }
    }

    /// OpenAI's SDK does not raise on an error body under status 200, so a whole reply has no way to fail.
    fn take(&mut self) -> Option<String> {
        Some(std::mem::take(&mut self.out)).filter(|out| self.options.is_streamed || !out.is_empty())
    }

    fn retained(&self) -> usize {
        self.content.len() + self.reasoning.len() + self.calls.len()
    }
}

struct CompletionUsage(Tokens);

impl Encode for CompletionUsage {
    fn encode(&self, out: &mut impl Out) {
        let Tokens { cache_read, cache_write, output, thinking, .. } = self.0;
        emit!(out, r#"{"prompt_tokens":"# {self.0.all_input()} r#","completion_tokens":"# {output}
            r#","total_tokens":"# {self.0.all_input() + output}
            r#","prompt_tokens_details":{"cached_tokens":"# {cache_read} r#","cache_write_tokens":"# {cache_write}
            r#"},"completion_tokens_details":{"reasoning_tokens":"# {thinking} "}}");
    }
}
