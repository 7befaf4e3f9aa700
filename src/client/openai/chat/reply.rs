//! Writes a chat completion, whole or in chunks.

use super::history::DETAILS;
use crate::{
    client::openai::{
        error,
        reply::{Attachment, Citation, Finish, Part, PartWriter, Status},
        tools::CallKind,
    },
    failure::Failure,
    json::{self, Json, Object, Text},
    messages::Tokens,
    sse,
};

/// What the request settled about its reply.
pub struct Options {
    pub is_streamed: bool,
    pub includes_usage: bool,
    pub shows_reasoning: bool,
    /// The legacy `functions`, whose reply has one `function_call`.
    pub uses_functions: bool,
    pub created: u64,
    pub model: Text<'static>,
}

/// The writer of one completion.
pub struct CompletionWriter {
    options: Options,
    /// An object of the members that every chunk, or the completion, begins with.
    head: Json<'static>,
    out: String,
    open: Target,
    /// What stands before and after each piece in the open part's chunks. They differ in nothing else.
    around_piece: Option<(String, String)>,
    /// The reply as far as it has come. A stream keeps no content in these.
    content: Text<'static>,
    reasoning: Text<'static>,
    calls: Vec<ToolCall>,
    /// These go out together at the end, as clients' accumulators do not join lists that come in pieces.
    seals: Vec<String>,
    citations: Vec<Citation>,
}

/// Where the open part's pieces go.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Content,
    Reasoning,
    Arguments,
    Nowhere,
}

/// One entry of `tool_calls`.
struct ToolCall {
    id: Text<'static>,
    name: Text<'static>,
    is_custom: bool,
    arguments: Text<'static>,
}

impl CompletionWriter {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            head: Json::EMPTY_OBJECT,
            out: String::new(),
            open: Target::Nowhere,
            around_piece: None,
            content: Text::default(),
            reasoning: Text::default(),
            calls: Vec::new(),
            seals: Vec::new(),
            citations: Vec::new(),
        }
    }

    /// `{…,"choices":[{"index":0,"delta":{…},"logprobs":null,"finish_reason":null}]}`
    fn chunk(&mut self, finish_reason: Option<&str>, delta: impl FnOnce(&mut Object, &[ToolCall])) {
        sse::unnamed_event(&mut self.out, |chunk| {
            chunk.merge(&self.head);
            write_choice(chunk, "delta", finish_reason, |members| delta(members, &self.calls));
            chunk.optional("usage", self.options.includes_usage.then_some(Json::NULL));
        });
    }

    fn piece_chunk(&mut self, piece: &Text) {
        let (before, after) = self.around_piece.take().unwrap_or_else(|| self.split_empty_chunk());
        self.out.reserve(before.len() + piece.len() + after.len());
        self.out.extend([&before, piece.as_escaped(), &after]);
        self.around_piece = Some((before, after));
    }

    /// The open part's chunk for an empty piece, divided between the quotes of that, which is its last empty string.
    fn split_empty_chunk(&mut self) -> (String, String) {
        let (start, empty) = (self.out.len(), Text::default());
        match self.open {
            Target::Arguments => self.call_chunk(Some(&empty)),
            Target::Reasoning => self.chunk(None, |delta, _| delta.field("reasoning_content", empty)),
            Target::Content | Target::Nowhere => self.chunk(None, |delta, _| delta.field("content", empty)),
        }
        let mut before = self.out.split_off(start);
        let after = before.split_off(before.rfind("\"\"").map_or(before.len(), |quotes| quotes + 1));
        (before, after)
    }

    /// Sends a piece of the latest call's arguments. Its first chunk has none, and names the call.
    fn call_chunk(&mut self, piece: Option<&Text>) {
        let uses_functions = self.options.uses_functions;
        self.chunk(None, |delta, calls| {
            let Some((call, earlier)) = calls.split_last() else { return };
            let write_function = |function: &mut Object| match piece {
                None => call.write_function(function),
                Some(piece) => function.field(call.arguments_key(), piece),
            };
            if uses_functions {
                return delta.object("function_call", write_function);
            }
            delta.array("tool_calls", |list| {
                list.object(|entry| {
                    entry.field("index", earlier.len());
                    if piece.is_none() {
                        call.write_identity(entry);
                    }
                    entry.object(call.kind(), write_function);
                });
            });
        });
    }

    fn finish_stream(&mut self, reason: &str, refusal: Option<Text>, tokens: Tokens, report: Option<&Json>) {
        if !self.seals.is_empty() || !self.citations.is_empty() {
            let attachments = Json::object(|delta| self.write_attachments(delta));
            self.chunk(None, |delta, _| delta.merge(&attachments));
        }
        if let Some(refusal) = refusal {
            self.chunk(None, |delta, _| delta.field("refusal", refusal));
        }
        if let Some(report) = report {
            self.head = Json::object(|head| {
                head.merge(&self.head);
                head.field("toolgate", report);
            });
        }
        self.chunk(Some(reason), |_, _| {});
        if self.options.includes_usage {
            sse::unnamed_event(&mut self.out, |chunk| {
                chunk.merge(&self.head);
                chunk.field("choices", Json::EMPTY_ARRAY);
                write_usage(chunk, tokens);
            });
        }
        self.out.push_str("data: [DONE]\n\n");
    }

    fn write_attachments(&self, message: &mut Object) {
        if !self.seals.is_empty() {
            message.array(DETAILS, |details| {
                for (index, seal) in self.seals.iter().enumerate() {
                    details.object(|detail| {
                        detail.field("type", "reasoning.encrypted");
                        detail.field("data", Text::escaped(seal));
                        detail.field("format", "anthropic-claude-v1");
                        detail.field("index", index);
                    });
                }
            });
        }
        if !self.citations.is_empty() {
            message.array("annotations", |annotations| {
                for citation in &self.citations {
                    annotations.object(|annotation| {
                        annotation.field("type", "url_citation");
                        annotation.object("url_citation", |members| citation.write(members));
                    });
                }
            });
        }
    }

    fn write_message(&self, message: &mut Object, refusal: Option<Text>) {
        message.word("role", "assistant");
        message.field("content", Some(&self.content).filter(|content| !content.is_empty() || self.calls.is_empty()));
        message.field("refusal", refusal);
        message.optional("reasoning_content", Some(&self.reasoning).filter(|text| !text.is_empty()));
        self.write_attachments(message);
        match self.calls.as_slice() {
            [] => {}
            [call, ..] if self.options.uses_functions => message.object("function_call", |it| call.write_function(it)),
            calls => message.array("tool_calls", |list| {
                for call in calls {
                    list.object(|entry| {
                        call.write_identity(entry);
                        entry.object(call.kind(), |function| call.write_function(function));
                    });
                }
            }),
        }
    }
}

impl PartWriter for CompletionWriter {
    fn begin(&mut self, id: Text, model: Option<Text>) {
        const PREFIX: &str = "chatcmpl-";
        let id = id.as_escaped();
        self.head = Json::object(|head| {
            head.field("id", Text::escaped([PREFIX, id.strip_prefix(PREFIX).unwrap_or(id)].concat()));
            head.word("object", if self.options.is_streamed { "chat.completion.chunk" } else { "chat.completion" });
            head.field("created", self.options.created);
            head.field("model", model.as_ref().unwrap_or(&self.options.model));
        });
        if self.options.is_streamed {
            self.chunk(None, |delta, _| {
                delta.field("role", "assistant");
                delta.field("content", "");
            });
        }
    }

    fn open(&mut self, part: Part) {
        self.around_piece = None;
        self.open = match part {
            // The content of a JSON answer is parsed, so it has no room for prose.
            Part::Remark => Target::Nowhere,
            Part::Text => Target::Content,
            Part::Reasoning if self.options.shows_reasoning => Target::Reasoning,
            Part::Reasoning | Part::Search { .. } => Target::Nowhere,
            Part::Call(_) if self.options.uses_functions && !self.calls.is_empty() => Target::Nowhere,
            Part::Call(call) => {
                let (id, name) = (call.id.into_owned(), call.name.into_owned());
                self.calls.push(ToolCall {
                    id,
                    name,
                    is_custom: call.kind == CallKind::Custom,
                    arguments: Text::default(),
                });
                if self.options.is_streamed {
                    self.call_chunk(None);
                }
                Target::Arguments
            }
        };
    }

    fn append(&mut self, piece: &Text) {
        match self.open {
            Target::Nowhere => {}
            _ if self.options.is_streamed => self.piece_chunk(piece),
            Target::Content => self.content.push(piece),
            Target::Reasoning => self.reasoning.push(piece),
            Target::Arguments => self.calls.last_mut().into_iter().for_each(|call| call.arguments.push(piece)),
        }
    }

    fn attach(&mut self, attachment: Attachment) {
        match attachment {
            Attachment::Citation { citation, .. } => self.citations.push(citation),
            Attachment::Seal(seal) => self.seals.push(seal),
            Attachment::Sources(_) => {}
        }
    }

    fn close(&mut self, _status: Status) {
        self.open = Target::Nowhere;
    }

    fn finish(&mut self, finish: Finish, tokens: Tokens, report: Option<&Json>) {
        let (reason, refusal) = match finish {
            Finish::Complete if self.calls.is_empty() => ("stop", None),
            Finish::Complete if self.options.uses_functions => ("function_call", None),
            Finish::Complete => ("tool_calls", None),
            Finish::Length => ("length", None),
            Finish::Refusal(explanation) => ("content_filter", explanation),
        };
        if self.options.is_streamed {
            return self.finish_stream(reason, refusal, tokens, report);
        }
        let mut out = String::with_capacity(1024 + self.content.len() + self.reasoning.len());
        json::object(&mut out, |completion| {
            completion.merge(&self.head);
            write_choice(completion, "message", Some(reason), |message| self.write_message(message, refusal));
            write_usage(completion, tokens);
            completion.optional("toolgate", report);
        });
        self.out = out;
    }

    fn fail(&mut self, failure: &Failure) {
        if self.options.is_streamed {
            sse::event(&mut self.out, "", error::body(failure));
        }
    }

    fn keep_alive(&mut self) {
        if self.options.is_streamed && self.head != Json::EMPTY_OBJECT {
            self.chunk(None, |_, _| {});
        }
    }

    fn take(&mut self) -> String {
        std::mem::take(&mut self.out)
    }
}

impl ToolCall {
    fn kind(&self) -> &'static str {
        if self.is_custom { "custom" } else { "function" }
    }

    fn arguments_key(&self) -> &'static str {
        if self.is_custom { "input" } else { "arguments" }
    }

    fn write_identity(&self, entry: &mut Object) {
        entry.field("id", &self.id);
        entry.word("type", self.kind());
    }

    fn write_function(&self, function: &mut Object) {
        function.field("name", &self.name);
        function.field(self.arguments_key(), &self.arguments);
    }
}

/// Adds `choices`, whose one entry holds its content under `key`.
fn write_choice(holder: &mut Object, key: &'static str, finish_reason: Option<&str>, fill: impl FnOnce(&mut Object)) {
    holder.array("choices", |choices| {
        choices.object(|choice| {
            choice.field("index", Json::literal("0"));
            choice.object(key, fill);
            choice.field("logprobs", Json::NULL);
            choice.field("finish_reason", finish_reason);
        });
    });
}

fn write_usage(holder: &mut Object, tokens: Tokens) {
    holder.object("usage", |usage| {
        usage.field("prompt_tokens", tokens.all_input());
        usage.field("completion_tokens", tokens.output);
        usage.field("total_tokens", tokens.all_input() + tokens.output);
        usage.object("prompt_tokens_details", |details| {
            details.field("cached_tokens", tokens.cache_read);
            details.field("cache_write_tokens", tokens.cache_write);
        });
        usage.object("completion_tokens_details", |details| details.field("reasoning_tokens", tokens.thinking));
        if tokens.searches > 0 {
            usage.object("server_tool_use", |tools| tools.field("web_search_requests", tokens.searches));
        }
    });
}
