//! Writes a response, whole or as events. A stream ends with the whole response too, so both build the same items.

use super::item::{Item, ItemType, Status};
use crate::{
    client::openai::{
        error,
        reply::{Finish, Part, PartWriter},
        thinking::{self, Prefix},
    },
    failure::Failure,
    json::{Raw, Text, emit, json},
    messages::Tokens,
    sse,
};

pub struct Reply {
    /// The response's members that come from the request.
    echo: String,
    id: Option<Text<'static>>,
    model: Text<'static>,
    items: Vec<Item>,
    item_bytes: usize,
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

/// How a response stands, as JSON.
struct Standing<'a> {
    status: &'static str,
    error: &'a str,
    incomplete_details: &'a str,
    usage: &'a str,
}

const IN_PROGRESS: Standing =
    Standing { status: "in_progress", error: "null", incomplete_details: "null", usage: "null" };

impl Reply {
    pub fn new(echo: String, model: Text<'static>, prefix: Prefix, is_streamed: bool) -> Self {
        let events = Events { is_streamed, count: 0, out: String::new() };
        Self { echo, id: None, model, items: Vec::new(), item_bytes: 0, prefix, digested: 0, events }
    }

    fn announce(&mut self, event: &str, standing: &Standing) {
        let id = self.id.as_ref().map_or("", Text::as_escaped);
        let response = |out: &mut String| {
            out.reserve(512 + self.echo.len() + self.item_bytes);
            emit!(out, r#"{"id":"resp_"# {Raw(id)} "\"," {Raw(&self.echo)} r#","model":"# {self.model}
                r#","status":"# {standing.status} r#","error":"# {Raw(standing.error)}
                r#","incomplete_details":"# {Raw(standing.incomplete_details)} r#","output":"# {self.items}
                r#","usage":"# {Raw(standing.usage)} "}");
        };
        if !self.events.is_streamed && standing.status != IN_PROGRESS.status {
            return response(&mut self.events.out);
        }
        self.events.send(event, |out| {
            out.push_str(r#","response":"#);
            response(out);
        });
    }

    fn item_event(&mut self, event: &str) {
        let Some((item, earlier)) = self.items.split_last() else { return };
        self.events.send(event, |out| emit!(out, r#","output_index":"# {earlier.len()} r#","item":"# {item}));
    }

    /// An event about what is inside the open item.
    fn inner_event(&mut self, event: &str, members: impl FnOnce(&Item, &mut String)) {
        let Some((item, earlier)) = self.items.split_last() else { return };
        self.events.send(event, |out| {
            emit!(out, r#","item_id":"# {item.id} r#","output_index":"# {earlier.len()});
            members(item, out);
        });
    }

    fn part_event(&mut self, is_done: bool) {
        let Some(part) = self.items.last().and_then(|item| item.vocabulary().part.as_ref()) else { return };
        self.inner_event(if is_done { part.done } else { part.added }, |item, out| {
            out.extend([part.index, r#","part":"#]);
            item.encode_part(out);
        });
    }

    /// Seals the open item's thinking with the digest of all that the upstream saw before it.
    fn seal(&mut self, blocks: &str) -> String {
        for item in self.items.iter().skip(self.digested) {
            self.prefix = match &item.kind {
                ItemType::Message { .. } => self.prefix.after("", &item.content.decode()),
                ItemType::Call { call_id, .. } => self.prefix.after(call_id.as_escaped(), &item.content.decode()),
                ItemType::Reasoning => self.prefix,
            };
        }
        let sealed = thinking::seal(blocks, self.prefix);
        (self.prefix, self.digested) = (self.prefix.after("", blocks), self.items.len());
        sealed
    }
}

impl Events {
    fn send(&mut self, event: &str, members: impl FnOnce(&mut String)) {
        if self.is_streamed {
            sse::frame(&mut self.out, event, |out| {
                emit!(out, r#"{"type":""# {Raw(event)} r#"","sequence_number":"# {self.count});
                members(out);
                out.push('}');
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
        self.announce("response.created", &IN_PROGRESS);
        self.announce("response.in_progress", &IN_PROGRESS);
    }

    fn open(&mut self, part: Part) {
        let item = Item::new(part, self.id.as_ref().unwrap_or(&Text::default()), self.items.len());
        self.item_bytes += size_of::<Item>() + item.id.len();
        if let ItemType::Call { call_id, name, .. } = &item.kind {
            self.item_bytes += call_id.len() + name.len();
        }
        self.items.push(item);
        self.item_event("response.output_item.added");
    }

    fn append(&mut self, piece: &Text) {
        let Some((words, is_first)) = self.items.last().map(|it| (it.vocabulary(), it.content.is_empty())) else {
            return;
        };
        if is_first {
            self.part_event(false);
        }
        self.inner_event(words.delta, |_, out| emit!(out, {Raw(words.extra)} r#","delta":"# {piece}));
        self.item_bytes += piece.len();
        if let Some(item) = self.items.last_mut() {
            item.content.push(piece);
        }
    }

    fn close(&mut self, is_complete: bool, thinking: &str) {
        let sealed = (!thinking.is_empty()).then(|| self.seal(thinking));
        self.item_bytes += sealed.as_ref().map_or(0, String::len);
        let Some(item) = self.items.last_mut() else { return };
        (item.status, item.sealed) = (if is_complete { Status::Completed } else { Status::Incomplete }, sealed);
        let words = item.vocabulary();
        if words.part.is_none() || !item.content.is_empty() {
            self.inner_event(
                words.done,
                |item, out| emit!(out, {Raw(words.extra)} "," {words.field} ":" {item.content}),
            );
            self.part_event(true);
        }
        self.item_event("response.output_item.done");
    }

    fn finish(&mut self, finish: Finish, tokens: Tokens) {
        let (event, status, incomplete_details) = match finish {
            Finish::Complete => ("response.completed", "completed", "null"),
            Finish::Length => ("response.incomplete", "incomplete", r#"{"reason":"max_output_tokens"}"#),
            Finish::Refusal(_) => ("response.incomplete", "incomplete", r#"{"reason":"content_filter"}"#),
        };
        let usage = &json!(r#"{"input_tokens":"# {tokens.all_input()}
            r#","input_tokens_details":{"cached_tokens":"# {tokens.cache_read}
            r#","cache_write_tokens":"# {tokens.cache_write} r#"},"output_tokens":"# {tokens.output}
            r#","output_tokens_details":{"reasoning_tokens":"# {tokens.thinking}
            r#"},"total_tokens":"# {tokens.all_input() + tokens.output} "}");
        self.announce(event, &Standing { status, incomplete_details, usage, ..IN_PROGRESS });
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
        let fallback = if failure.kind == "invalid_request_error" { "invalid_prompt" } else { "server_error" };
        let error =
            &json!(r#"{"code":"# {error::code(failure).unwrap_or(fallback)} r#","message":"# {failure.message} "}");
        self.announce("response.failed", &Standing { status: "failed", error, ..IN_PROGRESS });
    }

    fn keep_alive(&mut self) {
        if self.events.is_streamed {
            self.events.out.push_str(sse::KEEP_ALIVE);
        }
    }

    fn take(&mut self) -> Option<String> {
        Some(std::mem::take(&mut self.events.out))
    }

    fn retained(&self) -> usize {
        self.echo.len() + self.item_bytes
    }
}
