//! `json_schema` and `json_object`. An output format serves where one can describe the answer. Otherwise the answer
//! is the input of a tool of the filter's own, which is forced.

use crate::{
    client::openai::{
        dropped::Dropped,
        tools::{Toolbox, choice::Choice},
    },
    failure::Result,
    json::{Document, Json, Node, Text},
    limits,
    schema::{self, Allowance, InputForm, Reduced, ToolSchema},
};
use std::collections::BTreeSet;

const ANY_OBJECT: Json = Json::literal(r#"{"type":"object","additionalProperties":true}"#);

pub struct JsonFormat<'a> {
    schema: Option<Node<'a>>,
    description: Option<Text<'a>>,
}

impl<'a> JsonFormat<'a> {
    /// `None` for plain text. Chat nests the fields under `json_schema`, and Responses does not.
    pub fn read(format: Node<'a>) -> Result<Option<Self>> {
        let kinds = [("text", None), ("json_object", Some(false)), ("json_schema", Some(true))];
        let Some(has_schema) = format.need("type")?.choice(&kinds)? else { return Ok(None) };
        let fields = format.get("json_schema").unwrap_or(format).object()?.at_most(limits::DEFINITION_BYTES)?;
        let schema = fields.get("schema").filter(|_| has_schema).map(Node::object).transpose()?;
        Ok(Some(Self { schema, description: fields.text_at("description").filter(|text| !text.is_blank()) }))
    }

    /// The size of the schema.
    pub fn bytes(&self) -> usize {
        self.schema.map_or(0, |schema| schema.raw().len())
    }

    /// The schema for `output_config.format`, if the upstream can enforce it.
    pub fn enforceable(&self, allowance: &mut Allowance, dropped: &mut Dropped) -> Option<Reduced> {
        let mut reduced =
            schema::reduce(self.schema?.raw(), allowance).filter(|reduced| reduced.complexity.is_within_limits())?;
        if reduced.loosened {
            dropped.note("schema.constraints");
        }
        if let Some(mut description) = self.description.clone() {
            let document = Document::parse(reduced.json.as_str()).ok()?;
            if let Some(own) = document.root().text_at("description") {
                description.push(&Text::escaped(["\\n", own.as_escaped()].concat()));
            }
            reduced.json = Json::amended(Some(document.root()), &[("description", Json::of(description))]);
        }
        Some(reduced)
    }

    /// Offers the answer tool, and makes `choice` demand it or another allowed tool. Returns the schema that an answer
    /// in words must fit to count as well.
    pub fn force(&self, tools: &mut Toolbox<'a>, choice: &mut Choice) -> Option<String> {
        let mut allowed = match choice {
            // The reply will be a call, and so holds no answer.
            Choice::Limited { required: true, .. } => return None,
            Choice::Limited { allowed, .. } => allowed.take(),
            Choice::Auto if !tools.tools.is_empty() => None,
            Choice::Auto | Choice::None => Some(BTreeSet::new()),
        };
        let mut description = Text::plain("Gives your final answer, as this tool's input. Always answer through it.");
        if let Some(more) = &self.description {
            description.push(&Text::escaped([" ", more.as_escaped()].concat()));
        }
        let ToolSchema { json: schema, form, .. } = match self.schema {
            Some(schema) => ToolSchema::for_answer(schema, &mut tools.allowance),
            None => ToolSchema::plain(ANY_OBJECT, InputForm::Plain),
        };
        let name = tools.declare_answer(description, schema, form);
        if let Some(allowed) = &mut allowed {
            allowed.insert(name);
        }
        *choice = Choice::Limited { allowed, required: true };
        Some(self.schema.map_or(ANY_OBJECT, Json::from).into_string())
    }
}
