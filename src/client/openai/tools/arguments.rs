//! A call's arguments as the client has them, and its input as the upstream has it.

use crate::{
    client::openai::reply::Status,
    failure::Result,
    json::{self, Document, Json, Node, Text},
    schema::{InputForm, ONLY_PROPERTY},
};
use jiter::{Jiter, Peek};
use std::borrow::Cow;

/// The input of an earlier call. Arguments that are no JSON object are kept, as text inside one.
pub fn function_input<'a>(arguments: Option<Node<'a>>, form: &InputForm) -> Result<Json<'a>> {
    let decoded = match arguments {
        Some(object) if object.is_object() => object.raw().into(),
        Some(text) => without_extra_quotes(text.string()?),
        None => "".into(),
    };
    Ok(match (Json::checked_object(decoded), form) {
        (Ok(object), InputForm::Renamed(_)) => form.pack(object),
        (Ok(object), _) => object,
        (Err(text), _) if text.trim().is_empty() => Json::EMPTY_OBJECT,
        (Err(_), _) => Json::object(|input| input.field("arguments", arguments)),
    })
}

/// Some clients encode arguments as JSON although they are JSON already. The model would copy that in its next call.
fn without_extra_quotes(arguments: Cow<'_, str>) -> Cow<'_, str> {
    const MOST_LAYERS: usize = 4;
    let unquoted = |text: &str| {
        text.trim_ascii_start().starts_with('"').then_some(())?;
        Some(Document::parse(text).ok()?.root().string().ok()?.into_owned())
    };
    let is_input = |text: &String| text.trim().is_empty() || Json::checked_object(text.into()).is_ok();
    let mut layers = std::iter::successors(unquoted(&arguments), |text| unquoted(text)).take(MOST_LAYERS);
    layers.find(is_input).map_or(arguments, Cow::Owned)
}

pub fn custom_input(input: Option<Node<'_>>) -> Result<Json<'_>> {
    let text = input.map(Node::text).transpose()?.unwrap_or_default();
    Ok(Json::object(|input| input.field(ONLY_PROPERTY, text)))
}

/// A converter of the pieces of a new call's input into the pieces of its arguments.
pub struct ArgumentStream {
    form: InputForm,
    /// Input that has not been passed on. Of free text that is flowing, this is a quote and the unsent rest.
    input: String,
    progress: Progress,
}

/// How much of the arguments the client has.
#[derive(PartialEq)]
enum Progress {
    NothingSent,
    Flowing,
    Done,
}

impl ArgumentStream {
    pub fn new(form: InputForm) -> Self {
        Self { form, input: String::new(), progress: Progress::NothingSent }
    }

    pub fn push<'a>(&mut self, piece: Text<'a>) -> Text<'a> {
        if self.form == InputForm::Plain {
            if !piece.is_empty() {
                self.progress = Progress::Flowing;
            }
            return piece;
        }
        if self.progress != Progress::Done {
            self.input.push_str(&piece.decode());
        }
        if self.form == InputForm::Text { self.free_text().unwrap_or_default() } else { Text::default() }
    }

    /// What is still owed. Input that was cut short is passed on as it is.
    pub fn finish(&mut self, status: Status) -> Text<'static> {
        let input = std::mem::take(&mut self.input);
        let value = || self.form.unpack(Json::checked(input.as_str().into()).ok()?);
        let unpacked = match &self.form {
            _ if self.progress != Progress::NothingSent => Some(String::new()),
            InputForm::Plain | InputForm::Renamed(_) if input.is_empty() && status == Status::Completed => {
                Some("{}".into())
            }
            InputForm::Plain => None,
            InputForm::Renamed(_) | InputForm::Value => value().map(Json::into_string),
            InputForm::Text => {
                value().and_then(|text| Some(Document::parse(text.as_str()).ok()?.root().string().ok()?.into_owned()))
            }
        };
        Text::plain(unpacked.unwrap_or(input))
    }

    /// As much of the text as has arrived in whole characters.
    fn free_text(&mut self) -> Option<Text<'static>> {
        if self.progress == Progress::NothingSent {
            let opening = self.input.as_bytes();
            let mut parser = Jiter::new(opening.get(..64).unwrap_or(opening));
            (parser.next_object().ok()?? == ONLY_PROPERTY && parser.peek().ok()? == Peek::String).then_some(())?;
            self.input = self.input.get(parser.current_index()..)?.into();
            self.progress = Progress::Flowing;
        }
        let ready =
            |input: &str| Jiter::new(input.as_bytes()).with_allow_partial_strings().next_bytes().ok().map(<[u8]>::len);
        let length = ready(&self.input).or_else(|| {
            self.input = json::surrogates::mend(&self.input);
            ready(&self.input)
        });
        let (text, rest) = self.input.get(1..)?.split_at_checked(length.unwrap_or_default())?;
        let text = Text::escaped(text.to_owned());
        if length.is_none() || rest.starts_with('"') {
            (self.progress, self.input) = (Progress::Done, String::new());
        } else {
            self.input = ["\"", rest].concat();
        }
        Some(text)
    }
}
