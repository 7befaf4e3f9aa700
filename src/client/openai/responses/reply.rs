//! Writes a response, whole or as events. A stream ends with the whole response too, so both build the same items.

use super::item::{Item, ItemType, PartVocabulary};
use crate::{
    client::openai::{
        error,
        replay::{self, Prefix},
        reply::{Finish, Part, PartWriter, Status},
    },
    failure::Failure,
    json::{self, Json, Object, Text},
    messages::Tokens,
    sse,
};

/// The writer of one response.
pub struct Reply {
    /// An object of the response's members that come from the request.
    echo: Json<'static>,
    id: Option<Text<'static>>,
    model: Text<'static>,
    items: Vec<Item>,
    /// The prefix of the item at `digested`. It moves on only when thinking needs it.
    prefix: Prefix,
    digested: usize,
    events: Events,
}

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
    Incomplete { reason: &'static str, tokens: Tokens },
    Failed(&'a Failure),
}

impl Reply {
    pub fn new(echo: Json<'static>, model: Text<'static>, prefix: Prefix, is_streamed: bool) -> Self {
        let events = Events { is_streamed, count: 0, out: String::new() };
        Self { echo, id: None, model, items: Vec::new(), prefix, digested: 0, events }
    }

    /// Sends the whole response in an event or, if there is no stream and it has ended, as the reply.
    fn announce(&mut self, event: &'static str, state: State) {
        let id = self.id.clone().unwrap_or_default();
        let write = |response: &mut Object| {
            response.field("id", Text::joined(&[&Text::escaped("resp_"), &id]));
            response.merge(&self.echo);
            response.field("model", &self.model);
            state.write_status(response);
            response.field("output", &self.items);
            state.write_usage(response);
        };
        if self.events.is_streamed {
            self.events.send(event, |event| event.object("response", write));
        } else if !matches!(state, State::InProgress) {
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
        let Some(part) = self.items.last().and_then(|item| item.vocabulary().part.as_ref()) else { return };
        self.inner_event(name(part), |item, event| {
            event.field(part.index, 0_u64);
            event.object("part", |members| item.write_part(members));
        });
    }

    /// Seals the open item's thinking with the digest of all that the upstream saw before it.
    fn seal(&mut self, blocks: &Json) -> String {
        for item in self.items.iter().skip(self.digested) {
            self.prefix = match &item.kind {
                ItemType::Message { .. } => self.prefix.after("", &item.content.decode()),
                ItemType::Call { call_id, .. } => self.prefix.after(call_id.as_escaped(), &item.content.decode()),
                ItemType::Reasoning => self.prefix,
            };
        }
        let sealed = replay::seal(blocks, self.prefix);
        self.prefix = self.prefix.after("", blocks.inside());
        self.digested = self.items.len();
        sealed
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

impl PartWriter for Reply {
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
        self.items.push(item);
        self.item_event("response.output_item.added");
    }

    fn append(&mut self, piece: &Text) {
        let Some((words, is_first)) = self.items.last().map(|it| (it.vocabulary(), it.content.is_empty())) else {
            return;
        };
        if is_first {
            self.part_event(|part| part.added);
        }
        self.inner_event(words.delta, |_, event| {
            event.merge(&words.extra);
            event.field("delta", piece);
        });
        if let Some(item) = self.items.last_mut() {
            item.content.push(piece);
        }
    }

    fn close(&mut self, status: Status, thinking: Option<Json>) {
        let sealed = thinking.map(|blocks| self.seal(&blocks));
        let Some(item) = self.items.last_mut() else { return };
        item.status = status;
        item.sealed = sealed;
        let words = item.vocabulary();
        if words.part.is_none() || !item.content.is_empty() {
            self.inner_event(words.done, |item, event| {
                event.merge(&words.extra);
                event.field(words.field, &item.content);
            });
            self.part_event(|part| part.done);
        }
        self.item_event("response.output_item.done");
    }

    fn finish(&mut self, finish: Finish, tokens: Tokens) {
        let incomplete = |reason| State::Incomplete { reason, tokens };
        match finish {
            Finish::Complete => self.announce("response.completed", State::Completed(tokens)),
            Finish::Length => self.announce("response.incomplete", incomplete("max_output_tokens")),
            Finish::Refusal(_) => self.announce("response.incomplete", incomplete("content_filter")),
        }
    }

    /// Clients ignore the `error` event, but act on `response.failed` and its code.
    fn fail(&mut self, failure: &Failure) {
        if self.id.is_none() {
            self.begin(Text::plain("failed"), None);
        }
        // No call of a failed reply may be run.
        self.items.truncate(self.items.iter().take_while(|item| !matches!(item.kind, ItemType::Call { .. })).count());
        if let Some(open) = self.items.last_mut().filter(|item| item.status == Status::InProgress) {
            open.status = Status::Incomplete;
        }
        self.announce("response.failed", State::Failed(failure));
    }

    fn keep_alive(&mut self) {
        if self.events.is_streamed {
            self.events.out.push_str(sse::KEEP_ALIVE);
        }
    }

    fn take(&mut self) -> String {
        std::mem::take(&mut self.events.out)
    }
}

impl State<'_> {
    fn write_status(self, response: &mut Object) {
        let status = match self {
            Self::InProgress => "in_progress",
            Self::Completed(_) => "completed",
            Self::Incomplete { .. } => "incomplete",
            Self::Failed(_) => "failed",
        };
        response.field("status", status);
        match self {
            Self::Failed(failure) => response.object("error", |error| {
                let fallback = if failure.kind == "invalid_request_error" { "invalid_prompt" } else { "server_error" };
                error.field("code", error::code(failure).unwrap_or(fallback));
                error.field("message", &failure.message);
            }),
            _ => response.field("error", Json::NULL),
        }
        match self {
            Self::Incomplete { reason, .. } => response.object("incomplete_details", |it| it.field("reason", reason)),
            _ => response.field("incomplete_details", Json::NULL),
        }
    }

    fn write_usage(self, response: &mut Object) {
        let (Self::Completed(tokens) | Self::Incomplete { tokens, .. }) = self else {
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
    }
}
