//! Writes Messages turns as Chat messages. Text goes as one string, which every server takes.

use super::{
    carried::Carried,
    request::{message, text_part},
};
use crate::{
    dropped::Dropped,
    failure::Result,
    json::{Json, Node, Text},
};

/// Adds to a request's messages.
pub struct History<'h, 'a> {
    pub messages: &'h mut Vec<Json<'a>>,
    /// Whether the model must get its reasoning back. Other servers refuse the member.
    pub needs_thinking: bool,
    pub dropped: &'h mut Dropped,
}

/// A piece of a user's message.
enum Piece<'a> {
    Text(Text<'a>),
    /// An image or a file, as a part.
    Media(Json<'static>),
}

impl History<'_, '_> {
    pub fn add_system(&mut self, system: Node) -> Result<()> {
        let pieces = self.pieces(system)?;
        self.say("system", &pieces);
        Ok(())
    }

    pub fn add(&mut self, turn: Node) -> Result<()> {
        let role = turn.need("role")?;
        match (&*role.keyword()?, turn.get("content")) {
            ("assistant", _) => self.add_assistant(turn.need("content")?),
            ("user", _) => self.add_user(turn.need("content")?),
            // Many chat templates take a system message only at the start.
            ("system", Some(content)) => {
                let mut pieces = self.pieces(content)?;
                pieces.insert(0, Piece::Text(Text::escaped("[System message]")));
                self.say("user", &pieces);
                Ok(())
            }
            ("system", None) => Ok(()),
            _ => Err(role.unknown("user, assistant, system")),
        }
    }

    /// A tool's message holds only text, so a result's images follow in the user's.
    fn add_user(&mut self, content: Node) -> Result<()> {
        let mut said = Vec::new();
        for block in content.one_or_many() {
            if block.kind() != "tool_result" {
                said.extend(self.pieces(block)?);
                continue;
            }
            let (id, pieces) =
                (block.need("tool_use_id")?.text()?, block.get("content").map(|it| self.pieces(it)).transpose()?);
            let (mut text, media): (Vec<_>, Vec<_>) =
                pieces.into_iter().flatten().partition(|it| matches!(it, Piece::Text(_)));
            if block.is_true("is_error") {
                text.insert(0, Piece::Text(Text::escaped("[The call failed]")));
            }
            if !media.is_empty() {
                text.push(Piece::Text(Text::escaped("[The rest of this result follows in the user's message]")));
                said.push(Piece::Text(Text::joined(&[
                    &Text::escaped("[Result of the tool call "),
                    &id,
                    &Text::escaped("]"),
                ])));
                said.extend(media);
            }
            self.messages.push(Json::object(|result| {
                result.field("role", "tool");
                result.field("tool_call_id", id);
                result.field("content", paragraphs(&text));
            }));
        }
        self.say("user", &said);
        Ok(())
    }

    fn add_assistant(&mut self, content: Node) -> Result<()> {
        let (mut said, mut thought, mut calls, mut carried) =
            (Text::default(), Text::default(), Vec::new(), Carried::default());
        for block in content.one_or_many() {
            match &*block.kind() {
                _ if block.is_string() => said.push(&block.text()?),
                "text" => said.push(&block.need("text")?.text()?),
                "compaction" => said.push(&block.text_at("content").unwrap_or_default()),
                "thinking" => {
                    thought.push(&block.text_at("thinking").unwrap_or_default());
                    carried.read(&block.text_at("signature").unwrap_or_default());
                }
                "tool_use" => calls.push(call(block, carried.for_call.take())?),
                other => self.dropped.note(other),
            }
        }
        if said.is_empty() && calls.is_empty() {
            return Ok(());
        }
        self.messages.push(Json::object(|turn| {
            turn.field("role", "assistant");
            turn.field("content", said);
            turn.optional(
                "reasoning_content",
                self.needs_thinking.then(|| if thought.is_empty() { Text::escaped(" ") } else { thought }),
            );
            turn.optional("reasoning_details", Some(&carried.details).filter(|details| !details.is_empty()));
            turn.optional("tool_calls", Some(&calls).filter(|calls| !calls.is_empty()));
        }));
        Ok(())
    }

    /// What a string, a block or a list of blocks holds.
    fn pieces<'n>(&mut self, content: Node<'n>) -> Result<Vec<Piece<'n>>> {
        let mut pieces = Vec::new();
        for block in content.one_or_many() {
            let mut heading =
                |keys: &[&str]| pieces.extend(keys.iter().filter_map(|key| block.text_at(key)).map(Piece::Text));
            match &*block.kind() {
                _ if block.is_string() => pieces.push(Piece::Text(block.text()?)),
                "text" => pieces.push(Piece::Text(block.need("text")?.text()?)),
                "tool_reference" => heading(&["tool_name"]),
                "search_result" => {
                    heading(&["title", "source"]);
                    pieces.extend(self.pieces(block.need("content")?)?);
                }
                "image" => pieces.push(Piece::Media(image(block.need("source")?)?)),
                "document" => {
                    heading(&["title", "context"]);
                    let source = block.need("source")?;
                    match &*source.kind() {
                        "text" => pieces.extend(self.pieces(source.need("data")?)?),
                        "content" => pieces.extend(self.pieces(source.need("content")?)?),
                        _ => pieces.push(Piece::Media(file(source)?)),
                    }
                }
                _ => return Err(block.need("type")?.unknown("text, image, document, search_result, tool_result")),
            }
        }
        Ok(pieces)
    }

    fn say(&mut self, role: &str, pieces: &[Piece]) {
        let part = |piece: &Piece| match piece {
            Piece::Text(text) => text_part(text),
            Piece::Media(part) => part.clone(),
        };
        if pieces.iter().any(|piece| matches!(piece, Piece::Media(_))) {
            self.messages.push(message(role, pieces.iter().map(part).collect::<Vec<_>>()));
        } else if !pieces.is_empty() {
            self.messages.push(message(role, paragraphs(pieces)));
        }
    }
}

fn paragraphs<'a>(pieces: &[Piece<'a>]) -> Text<'a> {
    let mut texts = pieces.iter().filter_map(|piece| if let Piece::Text(text) = piece { Some(text) } else { None });
    let mut joined = texts.next().cloned().unwrap_or_default();
    for text in texts {
        joined.push(&Text::escaped("\\n\\n"));
        joined.push(text);
    }
    joined
}

fn call(block: Node, own_members: Option<Json>) -> Result<Json<'static>> {
    let (id, name) = (block.need("id")?, block.need("name")?);
    Ok(Json::object(|call| {
        call.field("id", id);
        call.field("type", "function");
        call.object("function", |function| {
            function.field("name", name);
            function.field("arguments", block.get("input").map_or("{}", Node::raw));
        });
        call.optional("extra_content", own_members);
    }))
}

fn image(source: Node) -> Result<Json<'static>> {
    let url = if source.kind() == "url" { source.need("url")?.text()? } else { data_url(source)? };
    Ok(Json::object(|part| {
        part.field("type", "image_url");
        part.object("image_url", |image| image.field("url", url));
    }))
}

fn file(source: Node) -> Result<Json<'static>> {
    let data = data_url(source)?;
    Ok(Json::object(|part| {
        part.field("type", "file");
        part.object("file", |file| {
            file.field("filename", "document.pdf");
            file.field("file_data", data);
        });
    }))
}

fn data_url(source: Node) -> Result<Text<'static>> {
    if source.kind() != "base64" {
        return Err(source.invalid("a Chat Completions upstream cannot fetch this. Send its bytes."));
    }
    let (media_type, data) = (source.need("media_type")?.text()?, source.need("data")?.text()?);
    Ok(Text::joined(&[&Text::escaped("data:"), &media_type, &Text::escaped(";base64,"), &data]))
}
