//! A Chat request: a client's own with edits, or one that was translated. What is not edited is copied as sent.

use crate::json::{self, Document, Encode, Json, Node, Text};

/// The body of a request to the upstream.
#[derive(Default)]
pub struct Request<'a> {
    source: Option<Node<'a>>,
    /// Fields set to new JSON, or removed.
    edits: Vec<(&'static str, Option<Json<'a>>)>,
    /// `None` while they are copied from `source`.
    messages: Option<Vec<Json<'a>>>,
}

impl<'a> Request<'a> {
    pub fn passing(body: Node<'a>) -> Self {
        Self { source: Some(body), ..Self::default() }
    }

    pub fn is_edited(&self) -> bool {
        !self.edits.is_empty() || self.messages.is_some()
    }

    /// A field as it will be sent.
    pub fn field(&self, field: &str) -> Option<&str> {
        match self.edits.iter().find(|(name, _)| *name == field) {
            Some((_, edited)) => edited.as_ref().map(Json::as_str),
            None => self.source?.get(field).map(Node::raw),
        }
    }

    pub fn set(&mut self, field: &'static str, json: Json<'a>) {
        self.remove(field);
        self.edits.retain(|(name, _)| *name != field);
        self.edits.push((field, Some(json)));
    }

    pub fn remove(&mut self, field: &'static str) {
        if self.field(field).is_some() {
            self.edits.retain(|(name, _)| *name != field);
            self.edits.push((field, None));
        }
    }

    pub fn messages(&mut self) -> &mut Vec<Json<'a>> {
        let sent = self.source.and_then(|body| body.get("messages"));
        self.messages.get_or_insert_with(|| sent.into_iter().flat_map(Node::children).map(Json::from).collect())
    }

    /// Whether the last message is the user's.
    pub fn ends_with_user(&self) -> bool {
        match &self.messages {
            // A message of the filter's own making begins with its role.
            Some(messages) if self.source.is_none() => {
                messages.last().is_some_and(|it| it.inside().starts_with(r#""role":"user""#))
            }
            _ => self
                .source
                .and_then(|body| body.get("messages")?.children().last())
                .is_some_and(|it| has_role(it, &["user"])),
        }
    }

    /// Many chat templates take one system message, at the start, so the text joins that if there is one.
    pub fn append_to_system(&mut self, text: &Text) {
        let messages = self.messages();
        if !messages.first_mut().is_some_and(|first| append(first, &["system", "developer"], text)) {
            messages.insert(0, message("system", text));
        }
    }

    /// Many refuse two user messages in a row too.
    pub fn append_as_user(&mut self, text: &Text) {
        let messages = self.messages();
        if !messages.last_mut().is_some_and(|last| append(last, &["user"], text)) {
            messages.push(message("user", text));
        }
    }

    /// The body. `source_bytes` is the size of what it was made from, and so about its own.
    pub fn to_json(&self, source_bytes: usize) -> String {
        Json::with_capacity(source_bytes + source_bytes / 32 + 1024, self).into_string()
    }
}

impl Encode for Request<'_> {
    fn encode(&self, out: &mut String) {
        json::object(out, |body| {
            if let Some(source) = self.source {
                let edited = self.edits.iter().map(|(name, _)| *name);
                body.copy_except(source, &edited.chain(self.messages.as_ref().map(|_| "messages")).collect::<Vec<_>>());
            }
            self.edits.iter().for_each(|(name, json)| body.optional(name, json.as_ref()));
            body.optional("messages", self.messages.as_ref());
        });
    }
}

pub fn message(role: &str, content: impl Encode) -> Json<'static> {
    Json::object(|message| {
        message.field("role", role);
        message.field("content", content);
    })
}

pub fn text_part(text: &Text) -> Json<'static> {
    Json::object(|part| {
        part.field("type", "text");
        part.field("text", text);
    })
}

fn has_role(message: Node, roles: &[&str]) -> bool {
    message.get("role").and_then(|role| role.keyword().ok()).is_some_and(|role| roles.contains(&&*role))
}

/// Adds a paragraph to a message, if it has one of these roles.
fn append(message: &mut Json, roles: &[&str], text: &Text) -> bool {
    let longer = Document::parse(message.as_str()).ok().filter(|it| has_role(it.root(), roles)).map(|document| {
        let paragraph = Text::joined(&[&Text::escaped("\\n\\n"), text]);
        let content = match document.root().get("content") {
            Some(parts) if parts.is_array() => {
                Json::of(parts.children().map(Json::from).chain([text_part(&paragraph)]).collect::<Vec<_>>())
            }
            said => {
                Json::of(said.and_then(Node::as_text).map_or(text.clone(), |said| Text::joined(&[&said, &paragraph])))
            }
        };
        Json::amended(Some(document.root()), &[("content", content)])
    });
    longer.map(|longer| *message = longer).is_some()
}
