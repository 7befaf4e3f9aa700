//! The third step: asks for a call's arguments in words, under an output format that only they can fill.

use super::argument_hint;
use crate::{
    gate::{
        ReadCall,
        written::{self, WrittenCall},
    },
    json::{Document, Json, Node},
    limits,
    schema::{self, Allowance, Complexity},
};
use std::borrow::Cow;

const AS_STRING: Json =
    Json::literal(r#"{"type":"string","description":"The arguments: a JSON object, written as a string."}"#);

/// What the third step asks for, and how its answer is read.
pub struct Constraint {
    /// The schema of the output format, if there is to be one.
    format: Option<Json<'static>>,
    candidates: Vec<Candidate>,
}

/// How the model learns the schema.
#[derive(Clone, Copy)]
pub enum Guidance<'a> {
    /// Anthropic enforces it, as an output format. Its limits count these tools too.
    Format { beside: Node<'a> },
    /// It only reads what the arguments are, in the prompt.
    Prompt,
}

/// A tool that the answer may call.
struct Candidate {
    name: String,
    arguments: Arguments,
}

/// How a candidate's arguments are asked for.
enum Arguments {
    /// By this schema, in the format.
    Reduced(Json<'static>),
    /// As a JSON string in the format, which cannot describe them.
    Quoted,
    /// By these words, in the prompt.
    Described(String),
}

impl Constraint {
    /// For a call to one of these tools, each with its schema. `None` if there is none.
    pub fn new<'a>(tools: impl Iterator<Item = (Cow<'a, str>, Node<'a>)>, guidance: Guidance) -> Option<Self> {
        let mut room = if let Guidance::Format { beside } = guidance { Some(FormatRoom::new(beside)) } else { None };
        let candidate = |(name, declared): (Cow<str>, Node)| {
            let arguments = match &mut room {
                Some(room) => room.reduce(declared).map_or(Arguments::Quoted, Arguments::Reduced),
                None => Arguments::Described(argument_hint::describe(declared)),
            };
            Candidate { name: name.into(), arguments }
        };
        let candidates: Vec<_> = tools.map(candidate).collect();
        let format = match candidates.as_slice() {
            [] => return None,
            _ if room.is_none() => None,
            [Candidate { arguments: Arguments::Reduced(schema), .. }] => Some(schema.clone()),
            [only] => Some(only.branch()),
            several => {
                let branches: Vec<_> = several.iter().map(Candidate::branch).collect();
                Some(closed_object(&[("call", Json::object(|call| call.field("anyOf", branches)))]))
            }
        };
        Some(Self { format, candidates })
    }

    pub fn format(&self) -> Option<&Json<'static>> {
        self.format.as_ref()
    }

    pub fn prompt(&self) -> String {
        let write =
            |name| format!(r#"Write the call as JSON, with real values: {{"name": "{name}", "arguments": {{...}}}}"#);
        match (self.only(), &self.format) {
            (Some(only), Some(_)) => {
                format!("This turn requires a call to the tool `{}`. Write its arguments as a JSON object.", only.name)
            }
            (None, Some(_)) => {
                "This turn requires a tool call. Write the tool's name and its arguments in the JSON format given."
                    .into()
            }
            (Some(only), None) => {
                format!("This turn requires a call to the tool {} {}", only.describe(), write(&*only.name))
            }
            (None, None) => {
                let tools: Vec<_> = self.candidates.iter().map(Candidate::describe).collect();
                format!("This turn requires a call to one of these tools.\n{}\n{}", tools.join("\n"), write("..."))
            }
        }
    }

    pub fn into_reader(self) -> ReadCall {
        Box::new(move |answer| self.call(answer))
    }

    /// The tool and the arguments that an answer holds. They have yet to be checked.
    fn call(&self, answer: &str) -> Option<WrittenCall> {
        let answer = written::json(answer)?;
        let find = |name: &str| self.candidates.iter().find(|candidate| candidate.name == name);
        if let Some([call]) = written::bare_calls(answer.as_str()).as_deref().filter(|_| self.format.is_none()) {
            return find(&call.name).map(|_| call.clone());
        }
        let answer = Document::parse(answer.as_str()).ok()?;
        let (candidate, arguments) = match self.only() {
            Some(only) => (only, answer.root()),
            None => {
                let call = answer.root().get("call").unwrap_or(answer.root());
                (find(&call.text_at("tool")?.decode())?, call.get("arguments")?)
            }
        };
        let arguments = match candidate.arguments {
            Arguments::Quoted => arguments.string().ok()?,
            // A model that is not held to a format may echo the schema, which passes if no argument is required.
            Arguments::Described(_) if arguments.kind() == "object" && arguments.get("properties").is_some() => {
                return None;
            }
            Arguments::Reduced(_) | Arguments::Described(_) => arguments.raw().into(),
        };
        Some(WrittenCall { name: candidate.name.clone(), input: Json::checked_object(arguments).ok()?.into_owned() })
    }

    /// The one tool whose bare arguments are an answer.
    fn only(&self) -> Option<&Candidate> {
        self.candidates.first().filter(|it| self.candidates.len() == 1 && !matches!(it.arguments, Arguments::Quoted))
    }
}

impl Candidate {
    fn branch(&self) -> Json<'static> {
        let name = Json::object(|name| {
            name.field("type", "string");
            name.array("enum", |names| names.item(&self.name));
        });
        let arguments = if let Arguments::Reduced(schema) = &self.arguments { schema.clone() } else { AS_STRING };
        closed_object(&[("tool", name), ("arguments", arguments)])
    }

    fn describe(&self) -> String {
        let arguments = if let Arguments::Described(words) = &self.arguments { words } else { "" };
        format!("`{}`. {arguments}", self.name)
    }
}

/// Reduces the candidates' schemas for as long as the format stays within the upstream's limits.
struct FormatRoom {
    allowance: Allowance,
    used: Complexity,
    bytes_left: usize,
}

impl FormatRoom {
    /// The upstream's limits count the request's strict tools too, and the choice among tools is one union.
    fn new(tools: Node) -> Self {
        let mut allowance = Allowance::for_input(tools.raw().len());
        let strict = tools.children().filter(|tool| tool.is_true("strict"));
        let strict = strict.filter_map(|tool| schema::reduce(tool.get("input_schema")?.raw(), &mut allowance));
        let used = strict.fold(Complexity::ONE_UNION, |sum, tool| sum.plus(tool.complexity));
        Self { allowance, used, bytes_left: limits::SCHEMA_BYTES }
    }

    fn reduce(&mut self, schema: Node) -> Option<Json<'static>> {
        let reduced = schema::reduce(schema.raw(), &mut self.allowance)?;
        let used = self.used.plus(reduced.complexity);
        if !reduced.complexity.is_nil() && !used.is_within_limits() {
            return None;
        }
        self.bytes_left = self.bytes_left.checked_sub(reduced.json.len())?;
        self.used = used;
        Some(reduced.json)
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
