//! How a value of the client's schema is fitted into a tool's input, which must be an object with plain keys.

use crate::{
    json::{Document, Json, Text},
    names::PROPERTY_KEY,
};
use std::{collections::BTreeMap, rc::Rc};

/// The one property of a custom tool, and of an answer that is not an object.
pub const ONLY_PROPERTY: &str = "input";

/// Property keys as the client spells them, by their spelling upstream.
pub type Renames = BTreeMap<String, String>;

/// How a tool's input differs from what the client expects.
#[derive(Clone, Default, PartialEq)]
pub enum InputForm {
    #[default]
    Plain,
    /// Some keys at the top are respelled.
    Renamed(Rc<Renames>),
    /// Free text, under [`ONLY_PROPERTY`].
    Text,
    /// Any JSON value, likewise.
    Value,
}

impl InputForm {
    /// The client's value that a tool's input holds. `None` if it is not of this form.
    pub fn unpack<'a>(&self, input: Json<'a>) -> Option<Json<'a>> {
        match self {
            Self::Plain => Some(input),
            Self::Renamed(renames) => rename(&input, |key| renames.get(key).cloned()),
            Self::Text | Self::Value => {
                let document = Document::parse(input.as_str()).ok()?;
                Some(Json::from(document.root().member(ONLY_PROPERTY)?).into_owned())
            }
        }
    }

    /// The tool's input that holds a client's value.
    pub fn pack<'a>(&self, value: Json<'a>) -> Json<'a> {
        match self {
            Self::Plain => value,
            Self::Renamed(renames) => {
                let respell =
                    |key: &str| Some(PROPERTY_KEY.spell(key.into()).into_owned()).filter(|to| renames.contains_key(to));
                rename(&value, respell).unwrap_or(value)
            }
            Self::Text | Self::Value => Json::object(|input| input.field(ONLY_PROPERTY, value)),
        }
    }
}

fn rename(object: &Json, new_key: impl Fn(&str) -> Option<String>) -> Option<Json<'static>> {
    let document = Document::parse(object.as_str()).ok()?;
    let members = document.root().object().ok()?.children();
    Some(Json::object(|renamed| {
        for member in members {
            renamed.entry(&new_key(&member.key()).map_or(member.key_text(), Text::plain), member);
        }
    }))
}
