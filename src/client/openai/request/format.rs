//! `json_schema` and `json_object`. An output format serves where one can describe the answer. Otherwise the answer
//! is the input of a tool of the filter's own.

use crate::{
    client::openai::tools::Toolbox,
    config::Check,
    failure::Result,
    gate::{Answer, Choice, Scope},
    json::{Document, Json, Node, Text},
    limits,
    models::Model,
    schema::{self, Allowance, InputForm, Reduced, ToolSchema},
};

const ANY_OBJECT: Json = Json::literal(r#"{"type":"object","additionalProperties":true}"#);

/// A client's wish for an answer in JSON.
pub struct JsonFormat<'a> {
    schema: Option<Node<'a>>,
    is_strict: bool,
    description: Option<Text<'a>>,
}

impl<'a> JsonFormat<'a> {
    /// `None` for plain text. Chat nests the fields under `json_schema`, and Responses does not.
    pub fn read(format: Node<'a>) -> Result<Option<Self>> {
        let is_json = [("text", false), ("json_object", true), ("json_schema", true)];
        if !format.need("type")?.choice(&is_json)? {
            return Ok(None);
        }
        let fields = format.get("json_schema").unwrap_or(format).object()?.at_most(limits::DEFINITION_BYTES)?;
        // Some clients put a schema beside `json_object`, as a few servers take it there.
        let schema = fields.get("schema").map(Node::object).transpose()?;
        let is_strict = fields.get("strict").or(format.get("strict")).map_or(Ok(false), Node::flag)?;
        Ok(Some(Self { schema, is_strict, description: fields.text_at("description").filter(|text| !text.is_blank()) }))
    }

    /// The answer that is promised, and the schema for `output_config.format` if the upstream can enforce one.
    /// Otherwise this offers the answer tool. Beside a search there is neither, and
    /// the [`prompt`](Self::prompt) asks for the answer.
    pub fn arrange(
        &self,
        model: &Model,
        tools: &mut Toolbox<'a>,
        choice: &Choice,
        scope: Scope,
    ) -> (Answer, Option<Reduced>) {
        let answer = self.as_text();
        tools.allowance.earn(answer.schema.len());
        if tools.has_search {
            return (answer, None);
        }
        let enforced = self.enforceable(model, &mut tools.allowance);
        // A reply that must be a call holds no answer, and one that goes as it comes must have it as text.
        let tool =
            (enforced.is_none() && !choice.required && scope.check != Check::Off).then(|| self.offer_tool(tools));
        (Answer { tool, ..answer }, enforced)
    }

    /// The answer that is promised, where it comes as the reply's text.
    pub fn as_text(&self) -> Answer {
        Answer {
            schema: self.schema.map_or(ANY_OBJECT, Json::from).into_owned(),
            is_strict: self.is_strict,
            tool: None,
        }
    }

    /// An `output_config.format` that holds all that the client said, for a Chat upstream.
    pub fn as_sent(&self) -> Json<'static> {
        Json::object(|format| {
            format.field("type", if self.schema.is_some() { "json_schema" } else { "json_object" });
            format.optional("schema", self.schema);
            format.optional("description", self.description.as_ref());
            format.field("strict", self.is_strict);
        })
    }

    /// Asks for the answer in words. A search's citations conflict with an output format, and leak into a tool's input.
    pub fn prompt(&self) -> Text<'static> {
        let schema = self.schema.map_or(ANY_OBJECT, Json::from);
        let description = self.description.as_ref().map(Text::decode).unwrap_or_default();
        Text::plain(format!(
            "Give your final answer as one JSON value, with no other text and no citations. It must match this JSON \
             Schema: {}\n{description}",
            schema.as_str()
        ))
    }

    fn enforceable(&self, model: &Model, allowance: &mut Allowance) -> Option<Reduced> {
        let schema = self.schema.filter(|_| model.structured_outputs)?;
        let reduced = schema::reduce_answer(schema.raw(), allowance);
        let mut reduced = reduced.filter(|reduced| model.large_schemas || reduced.complexity.is_within_limits())?;
        if let Some(mut description) = self.description.clone() {
            let document = Document::parse(reduced.json.as_str()).ok()?;
            if let Some(own) = document.root().text_at("description") {
                description.push(&Text::joined(&[&Text::plain("\n"), &own]));
            }
            reduced.json = Json::amended(Some(document.root()), &[("description", Json::of(description))]);
        }
        Some(reduced)
    }

    fn offer_tool(&self, tools: &mut Toolbox<'a>) -> (String, InputForm) {
        let mut description = Text::plain("Gives your final answer, as this tool's input. Always answer through it.");
        if let Some(more) = &self.description {
            description.push(&Text::joined(&[&Text::plain(" "), more]));
        }
        let ToolSchema { json: schema, form, .. } = match self.schema {
            Some(schema) => ToolSchema::for_answer(schema, &mut tools.allowance),
            None => ToolSchema::plain(ANY_OBJECT, InputForm::Plain),
        };
        (tools.declare_answer(description, schema), form)
    }
}
