//! A client's schema as the `input_schema` of a tool: a plain object at the top, with plain keys, in draft 2020-12.
//!
//! These bytes feed the digest in stored thinking (`docs/stored-formats.md`), so a schema that the upstream accepts must go on
//! being written exactly as it is now.

use super::{
    InputForm, Reduced, flatten::flatten, modernise::modernised, outdated::is_outdated, reduce,
    top_type::takes_other_than_objects, walk::Walk, wrap::wrapped,
};
use crate::{
    failure::Result,
    json::{Document, Json, Node},
    names::PROPERTY_KEY,
    schema::Allowance,
};

/// A tool's schema for the upstream, with the way back to the client's.
#[derive(Clone)]
pub struct ToolSchema<'a> {
    /// What is sent for a tool that is not strict.
    pub json: Json<'a>,
    /// How the client's arguments lie in the tool's input.
    pub form: InputForm,
    /// `json` before older drafts' spellings were replaced, if it had any.
    as_spelt: Option<Json<'a>>,
}

impl<'a> ToolSchema<'a> {
    /// A schema that needs no repair.
    pub fn plain(json: Json<'a>, form: InputForm) -> Self {
        Self { json, form, as_spelt: None }
    }

    /// For a function without parameters.
    pub fn empty() -> Self {
        Self::plain(Json::literal(r#"{"type":"object","properties":{}}"#), InputForm::Plain)
    }

    /// For a function's `parameters`. It fails only if they are of another type, or a `$ref` at their top is broken.
    pub fn for_parameters(schema: Node<'a>, allowance: &mut Allowance) -> Result<Self> {
        // PHP and Lua write an empty map so.
        if schema.is_array() && schema.children().next().is_none() {
            return Ok(Self::empty());
        }
        let declared = schema.object()?.get("type");
        if declared.is_some_and(|declared| declared.raw() == r#""object""#) && has_plain_top(schema) {
            return Ok(Self::plain(schema.into(), InputForm::Plain).respelt(schema));
        }
        let is_other_type =
            |name: Node| ["string", "number", "integer", "boolean", "array"].contains(&name.raw().trim_matches('"'));
        if let Some(declared) = declared.filter(|declared| declared.one_or_many().all(is_other_type)) {
            return Err(declared.expected("\"object\""));
        }
        let flat = flatten(schema, allowance)?;
        Ok(Self::rebuilt(flat.json, flat.form))
    }

    /// For a JSON answer that travels as a tool's input. That is an object, so an answer that may be
    /// anything else goes inside one.
    pub fn for_answer(schema: Node<'a>, allowance: &mut Allowance) -> Self {
        let is_object = !takes_other_than_objects(schema, &mut Walk::new(schema, allowance));
        let direct = is_object.then(|| Self::for_parameters(schema, allowance).ok()).flatten();
        direct.map_or_else(|| Self::rebuilt(wrapped(schema), InputForm::Value), Self::opened_if_empty)
    }

    /// Empty `properties` mean that a tool has no arguments, but that an answer may have any keys.
    fn opened_if_empty(self) -> Self {
        let Ok(document) = Document::parse(self.json.as_str()) else { return self };
        let top = document.root();
        let is_empty = top.get("properties").is_some_and(|properties| properties.children().next().is_none());
        if !is_empty || top.get("additionalProperties").or(top.get("unevaluatedProperties")).is_some() {
            return self;
        }
        Self::plain(Json::amended(Some(top), &[("additionalProperties", Json::literal("true"))]), InputForm::Plain)
    }

    /// What is sent for a strict tool, if the upstream can enforce it.
    pub fn reduce(&self, allowance: &mut Allowance) -> Option<Reduced> {
        reduce(self.as_spelt.as_ref().unwrap_or(&self.json).as_str(), allowance)
    }

    fn rebuilt(json: Json<'static>, form: InputForm) -> Self {
        let rebuilt = Self::plain(json.clone(), form);
        match Document::parse(json.as_str()) {
            Ok(document) => rebuilt.respelt(document.root()),
            Err(_) => rebuilt,
        }
    }

    /// `parsed` is `self.json`.
    fn respelt(mut self, parsed: Node) -> Self {
        if is_outdated(parsed) {
            self.as_spelt = Some(std::mem::replace(&mut self.json, modernised(parsed)));
        }
        self
    }
}

fn has_plain_top(schema: Node) -> bool {
    schema.children().all(|member| match &*member.key() {
        "anyOf" | "oneOf" | "allOf" | "$ref" => false,
        "properties" => member.is_object() && member.children().all(|property| PROPERTY_KEY.accepts(&property.key())),
        "required" => member.is_array(),
        _ => true,
    })
}
