//! Writes a response, whole or as events. A stream ends with the whole response too, so both build the same items.

use super::{
    echo::{Detail, Echo},
    item::{Item, ItemType, PartVocabulary, write_annotation},
};
use crate::{
    client::openai::{
        error,
        reply::{Attachment, Finish, Part, PartWriter, Status},
        tools::CallKind,
    },
    failure::Failure,
    json::{self, Json, Object, Text},
    messages::{Framing, Tokens},
    sse,
};

/// The SDK's type for `tool_usage` demands this beside the searches.
const NO_IMAGES: Json = Json::literal(
    r#"{"input_tokens":0,"input_tokens_details":{"image_tokens":0,"text_tokens":0},"output_tokens":0,"total_tokens":0}"#,
);

/// The writer of one response.
pub struct ResponseWriter {
    echo: Echo,
    id: Option<Text<'static>>,
    model: Text<'static>,
    items: Vec<Item>,
    events: Events,
    /// The member `toolgate`, once the response has ended.
    report: Option<Json<'static>>,
}

/// The numbered events of a stream. Without a stream, none is written.
struct Events {
    is_streamed: bool,
    count: u64,
    out: String,
}

/// How a response stands.
#[derive(Clone, Copy)]
enum State<'a> {
    InProgress,
    Completed(Tokens),
    /// It is still in progress, and the event is only a sign of life.
    Waiting,
    Incomplete(Tokens),
    Failed {
        code: &'a str,
        message: &'a Text<'a>,
        tokens: Option<Tokens>,
    },
}

impl ResponseWriter {
    pub fn new(echo: Echo, model: Text<'static>, framing: Framing) -> Self {
        let events = Events { is_streamed: framing == Framing::Stream, count: 0, out: String::new() };
        Self { echo, id: None, model, items: Vec::new(), events, report: None }
    }

    /// Sends the whole response in an event or, if there is no stream and it has ended, as the reply.
    fn announce(&mut self, event: &'static str, state: State) {
        let id = self.id.clone().unwrap_or_default();
        let detail = if matches!(state, State::Waiting) { Detail::Brief } else { Detail::Full };
        let write = |response: &mut Object| {
            response.field("id", Text::joined(&[&Text::escaped("resp_"), &id]));
            self.echo.write(response, detail);
            response.field("model", &self.model);
            state.write_status(response);
            response.field("output", if detail == Detail::Full { self.items.as_slice() } else { &[] });
            state.write_usage(response);
            response.optional("toolgate", self.report.as_ref());
        };
        if self.events.is_streamed {
            self.events.send(event, |event| event.object("response", write));
        } else if !matches!(state, State::InProgress | State::Waiting) {
            json::object(&mut self.events.out, write);
        }
    }

    fn item_event(&mut self, event: &'static str) {
        let Some((item, earlier)) = self.items.split_last() else { return };
        self.events.send(event, |event| {
            event.field("output_index", earlier.len());
            event.field("item", item);
        });
    }

    /// An event about what is inside the open item.
    fn inner_event(&mut self, event: &'static str, fill: impl FnOnce(&Item, &mut Object)) {
        let Some((item, earlier)) = self.items.split_last() else { return };
        self.events.send(event, |event| {
            event.field("item_id", &item.id);
            event.field("output_index", earlier.len());
            fill(item, event);
        });
    }

    /// An event about the open item's part, if it is of a sort that has one.
    fn part_event(&mut self, name: fn(&PartVocabulary) -> &'static str) {
        let Some(part) = self.items.last().and_then(|item| item.vocabulary()?.part.as_ref()) else { return };
        self.inner_event(name(part), |item, event| {
            event.field(part.index, 0_u64);
            event.object("part", |members| item.write_part(members));
        });
    }

    /// Clients ignore the `error` event, but act on `response.failed` and its code.
    fn end_in_failure(&mut self, code: &str, message: &Text, tokens: Option<Tokens>) {
        if self.id.is_none() {
            self.begin(Text::plain("failed"), None);
        }
        // No call of a failed reply may be run.
        self.items.truncate(self.items.iter().take_while(|item| !matches!(item.kind, ItemType::Call { .. })).count());
        if let Some(open) = self.items.last_mut().filter(|item| item.status == Status::InProgress) {
            open.status = Status::Incomplete;
        }
        self.announce("response.failed", State::Failed { code, message, tokens });
    }
}

impl Events {
    fn send(&mut self, name: &'static str, fill: impl FnOnce(&mut Object)) {
        if self.is_streamed {
            sse::typed_event(&mut self.out, name, |event| {
                event.field("sequence_number", self.count);
                fill(event);
            });
            self.count += 1;
        }
    }
}

impl PartWriter for ResponseWriter {
    fn begin(&mut self, id: Text, model: Option<Text>) {
        let id = id.as_escaped();
        self.id = Some(Text::escaped(id.strip_prefix("msg_").unwrap_or(id).to_owned()));
        if let Some(model) = model {
            self.model = model.into_owned();
        }
        self.announce("response.created", State::InProgress);
        self.announce("response.in_progress", State::InProgress);
    }

    fn open(&mut self, part: Part) {
        let item = Item::new(part, self.id.as_ref().unwrap_or(&Text::default()), self.items.len());
        let is_search = matches!(item.kind, ItemType::Search { .. });
        self.items.push(item);
        self.item_event("response.output_item.added");
        if is_search {
            self.inner_event("response.web_search_call.in_progress", |_, _| {});
            self.inner_event("response.web_search_call.searching", |_, _| {});
        }
    }

    fn append(&mut self, piece: &Text) {
        if let Some((words, is_first)) =
            self.items.last().and_then(|it| Some((it.vocabulary()?, it.content.is_empty())))
        {
            if is_first {
                self.part_event(|part| part.added);
            }
            self.inner_event(words.delta, |_, event| {
                event.merge(&words.extra);
                event.field("delta", piece);
            });
        }
        if let Some(item) = self.items.last_mut() {
            item.content.push(piece);
        }
    }

    fn attach(&mut self, attachment: Attachment) {
        match (attachment, self.items.last_mut().map(|item| &mut item.kind)) {
            (Attachment::Seal(sealed), Some(ItemType::Reasoning { seal })) => *seal = Some(sealed),
            (Attachment::Sources(found), Some(ItemType::Search { sources })) => *sources = found,
            (Attachment::Citation { mut citation, part_start }, Some(ItemType::Message { citations, .. })) => {
                citation.span = citation.span.start - part_start..citation.span.end - part_start;
                let (index, annotation) = (citations.len(), Json::object(|it| write_annotation(&citation, it)));
                citations.push(citation);
                self.inner_event("response.output_text.annotation.added", |_, event| {
                    event.field("content_index", 0_u64);
                    event.field("annotation_index", index);
                    event.field("annotation", annotation);
                });
            }
            _ => {}
        }
    }

    fn close(&mut self, status: Status) {
        let Some(item) = self.items.last_mut() else { return };
        item.status = status;
        match item.vocabulary() {
            Some(words) if words.part.is_none() || !item.content.is_empty() => {
                self.inner_event(words.done, |item, event| {
                    event.merge(&words.extra);
                    event.field(words.field, &item.content);
                    if let ItemType::Call { name, kind: CallKind::Function, .. } = &item.kind {
                        event.field("name", name);
                    }
                });
                self.part_event(|part| part.done);
            }
            None if matches!(item.kind, ItemType::Search { .. }) && status == Status::Completed => {
                self.inner_event("response.web_search_call.completed", |_, _| {});
            }
            _ => {}
        }
        self.item_event("response.output_item.done");
    }

    fn finish(&mut self, finish: Finish, tokens: Tokens, report: Option<&Json>) {
        self.report = report.cloned().map(Json::into_owned);
        match finish {
            Finish::Complete => self.announce("response.completed", State::Completed(tokens)),
            Finish::Length => self.announce("response.incomplete", State::Incomplete(tokens)),
            // `incomplete` has no place for the reason, and Codex would send the prompt again five times.
            Finish::Refusal(reason) => {
                let reason = reason.unwrap_or(Text::escaped("The model refused, and gave no reason."));
                self.end_in_failure("invalid_prompt", &reason, Some(tokens));
            }
        }
    }

    /// A response has few codes, so the failure's own goes in the message.
    fn fail(&mut self, failure: &Failure) {
        let message = match &failure.code {
            Some(own) => format!("{own}: {}", failure.message),
            None => failure.message.clone(),
        };
        self.report = failure.report.as_deref().cloned();
        self.end_in_failure(error::response_code(failure), &Text::plain(message), None);
    }

    fn keep_alive(&mut self) {
        if self.id.is_some() {
            self.announce("response.in_progress", State::Waiting);
        }
    }

    fn take(&mut self) -> String {
        std::mem::take(&mut self.events.out)
    }
}

impl State<'_> {
    fn write_status(self, response: &mut Object) {
        let status = match self {
            Self::InProgress | Self::Waiting => "in_progress",
            Self::Completed(_) => "completed",
            Self::Incomplete(_) => "incomplete",
            Self::Failed { .. } => "failed",
        };
        response.field("status", status);
        match self {
            Self::Failed { code, message, .. } => response.object("error", |error| {
                error.field("code", code);
                error.field("message", message);
            }),
            _ => response.field("error", Json::NULL),
        }
        match self {
            Self::Incomplete(_) => response.object("incomplete_details", |it| it.field("reason", "max_output_tokens")),
            _ => response.field("incomplete_details", Json::NULL),
        }
    }

    fn write_usage(self, response: &mut Object) {
        let (Self::Completed(tokens) | Self::Incomplete(tokens) | Self::Failed { tokens: Some(tokens), .. }) = self
        else {
            return response.field("usage", Json::NULL);
        };
        response.object("usage", |usage| {
            usage.field("input_tokens", tokens.all_input());
            usage.object("input_tokens_details", |details| {
                details.field("cached_tokens", tokens.cache_read);
                details.field("cache_write_tokens", tokens.cache_write);
            });
            usage.field("output_tokens", tokens.output);
            usage.object("output_tokens_details", |details| details.field("reasoning_tokens", tokens.thinking));
            usage.field("total_tokens", tokens.all_input() + tokens.output);
        });
        if tokens.searches > 0 {
            response.object("tool_usage", |usage| {
                usage.field("image_gen", NO_IMAGES);
                usage.object("web_search", |searches| searches.field("num_requests", tokens.searches));
            });
        }
    }
}
