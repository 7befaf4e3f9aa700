//! The ladder's third step: an output format that only a call's arguments can fill.

use super::Demand;
use crate::{
    json::{Document, Json, Node},
    limits,
    schema::{self, Allowance, Complexity},
};

const AS_STRING: Json =
    Json::literal(r#"{"type":"string","description":"The arguments: a JSON object, written as a string."}"#);

pub struct Constraint {
    schema: Json<'static>,
    candidates: Vec<Candidate>,
}

struct Candidate {
    name: String,
    /// The schema that the arguments are checked against.
    arguments: Json<'static>,
    /// No format can describe the arguments, so they travel as a JSON string.
    is_quoted: bool,
}

impl Constraint {
    /// `None` if no allowed tool has a schema.
    pub fn new(request: Node, demand: &Demand) -> Option<Self> {
        let tools = request.get("tools")?.at_most(limits::DEFINITION_BYTES).ok()?;
        let mut allowance = Allowance::for_input(tools.raw().len());
        let tools = tools.children();
        // The upstream's limits count the request's strict tools too, and the choice among tools is one union.
        let strict = tools.clone().filter(|tool| tool.get("strict").is_some_and(|strict| strict.raw() == "true"));
        let strict = strict.filter_map(|tool| schema::reduce(tool.get("input_schema")?.raw(), &mut allowance));
        let mut used = strict.fold(Complexity::ONE_UNION, |sum, tool| sum.plus(tool.complexity));
        let mut room = limits::SCHEMA_BYTES;
        let candidate = |tool: Node| {
            let name = tool.text_at("name")?.decode().into_owned();
            let callers = tool.get("allowed_callers");
            let is_direct =
                callers.is_none_or(|callers| callers.children().any(|caller| caller.raw() == r#""direct""#));
            let declared = tool.get("input_schema").filter(|_| is_direct && demand.allows(&name))?;
            let reduced = (room > 0)
                .then(|| schema::reduce(declared.raw(), &mut allowance))
                .flatten()
                .filter(|reduced| reduced.complexity.is_nil() || used.plus(reduced.complexity).is_within_limits());
            used = used.plus(reduced.as_ref().map(|reduced| reduced.complexity).unwrap_or_default());
            room = room.saturating_sub(reduced.as_ref().map_or(0, |reduced| reduced.json.len()));
            let is_quoted = reduced.is_none();
            Some(Candidate {
                name,
                arguments: reduced.map_or_else(|| Json::from(declared).into_owned(), |it| it.json),
                is_quoted,
            })
        };
        let candidates: Vec<_> = tools.filter_map(candidate).collect();
        let schema = match candidates.as_slice() {
            [] => return None,
            [only] if !only.is_quoted => only.arguments.clone(),
            [only] => only.branch(),
            several => {
                let branches: Vec<_> = several.iter().map(|candidate| candidate.branch()).collect();
                closed_object(&[("call", Json::object(|call| call.field("anyOf", branches)))])
            }
        };
        Some(Self { schema, candidates })
    }

    pub fn schema(&self) -> &Json<'static> {
        &self.schema
    }

    pub fn prompt(&self) -> String {
        match self.candidates.as_slice() {
            [only] if !only.is_quoted => {
                format!("This turn requires a call to the tool `{}`. Write its arguments as a JSON object.", only.name)
            }
            _ => "This turn requires a tool call. Write the tool's name and its arguments in the JSON format given."
                .into(),
        }
    }

    /// The tool and the arguments that an answer holds. Some upstreams ignore the format, so nothing is taken on trust.
    pub fn call(&self, answer: &str) -> Option<(String, Json<'static>)> {
        let answer = Json::unfenced(answer)?;
        let answer = Document::parse(answer.as_str()).ok()?;
        let (candidate, arguments) = match self.candidates.as_slice() {
            [only] if !only.is_quoted => (only, answer.root()),
            candidates => {
                let call = if candidates.len() > 1 { answer.root().get("call")? } else { answer.root() };
                let name = call.text_at("tool")?.decode();
                (candidates.iter().find(|candidate| candidate.name == name)?, call.get("arguments")?)
            }
        };
        let arguments = if candidate.is_quoted { arguments.string().ok()? } else { arguments.raw().into() };
        let arguments = Document::parse(&arguments).ok()?;
        let is_valid = arguments.root().is_object() && schema::fits(arguments.root(), candidate.arguments.as_str());
        is_valid.then(|| (candidate.name.clone(), Json::from(arguments.root()).into_owned()))
    }
}

impl Candidate {
    fn branch(&self) -> Json<'static> {
        let name = Json::object(|name| {
            name.field("type", "string");
            name.array("enum", |names| names.item(&self.name));
        });
        closed_object(&[("tool", name), ("arguments", if self.is_quoted { AS_STRING } else { self.arguments.clone() })])
    }
}

/// The schema of an object that has exactly these properties.
fn closed_object(properties: &[(&'static str, Json)]) -> Json<'static> {
    Json::object(|object| {
        object.field("type", "object");
        object.object("properties", |listed| properties.iter().for_each(|(key, schema)| listed.field(key, schema)));
        object.array("required", |keys| properties.iter().for_each(|(key, _)| keys.item(key)));
        object.field("additionalProperties", false);
    })
}
