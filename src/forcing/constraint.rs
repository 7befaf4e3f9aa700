//! The ladder's third step: asks for a call's arguments in words, under an output format that only they can fill.

use crate::{
    json::{Document, Json, Node},
    limits,
    schema::{self, Allowance, Complexity},
};

const AS_STRING: Json =
    Json::literal(r#"{"type":"string","description":"The arguments: a JSON object, written as a string."}"#);

/// What the third step asks for, and how its answer is read.
pub struct Constraint {
    schema: Json<'static>,
    shaping: Shaping,
    candidates: Vec<Candidate>,
}

/// How the model learns the schema.
#[derive(Clone, Copy, PartialEq)]
pub enum Shaping {
    /// The upstream enforces it, as an output format.
    Format,
    /// It only reads it, in the prompt.
    Prompt,
}

/// A tool that the answer may call.
struct Candidate {
    name: String,
    /// `None` if no format can describe the arguments, so that they travel as a JSON string.
    arguments: Option<Json<'static>>,
}

impl Constraint {
    /// `None` if no tool that `is_candidate` has a schema.
    pub fn new(request: Node, is_candidate: impl Fn(&str) -> bool, shaping: Shaping) -> Option<Self> {
        let tools = request.get("tools")?.at_most(limits::DEFINITION_BYTES).ok()?;
        let shaping = if has_citations(request) { Shaping::Prompt } else { shaping };
        let mut reducer = (shaping == Shaping::Format).then(|| Reducer::new(tools));
        let candidate = |tool: Node| {
            let name = tool.text_at("name")?.decode().into_owned();
            let callers = tool.get("allowed_callers");
            let is_direct = callers.is_none_or(|callers| callers.children().any(|it| it.raw() == r#""direct""#));
            let declared = tool.get("input_schema").filter(|_| is_direct && is_candidate(&name))?;
            let arguments = match &mut reducer {
                Some(reducer) => reducer.reduce(declared),
                None => Some(Json::from(declared).into_owned()),
            };
            Some(Candidate { name, arguments })
        };
        let candidates: Vec<_> = tools.children().filter_map(candidate).collect();
        let schema = match candidates.as_slice() {
            [] => return None,
            [Candidate { arguments: Some(arguments), .. }] => arguments.clone(),
            [only] => only.branch(),
            several => {
                let branches: Vec<_> = several.iter().map(Candidate::branch).collect();
                closed_object(&[("call", Json::object(|call| call.field("anyOf", branches)))])
            }
        };
        Some(Self { schema, shaping, candidates })
    }

    /// The schema of the output format, if there is to be one.
    pub fn format(&self) -> Option<&Json<'static>> {
        (self.shaping == Shaping::Format).then_some(&self.schema)
    }

    /// Whether the answer names its tool, and so is more than the arguments.
    pub fn is_wrapped(&self) -> bool {
        self.only().is_none()
    }

    pub fn prompt(&self) -> String {
        let task = match self.only() {
            Some(only) => {
                format!("This turn requires a call to the tool `{}`. Write its arguments as a JSON object.", only.name)
            }
            None => "This turn requires a tool call. Write the tool's name and its arguments in the JSON format given."
                .into(),
        };
        match self.shaping {
            Shaping::Format => task,
            Shaping::Prompt => {
                format!("{task} Write nothing else. It must match this JSON Schema: {}", self.schema.as_str())
            }
        }
    }

    /// The tool and the arguments that an answer holds. They have yet to be checked.
    pub fn call(&self, answer: &str) -> Option<(String, Json<'static>)> {
        let answer = Json::unfenced(answer)?;
        let answer = Document::parse(answer.as_str()).ok()?;
        let (candidate, arguments) = match self.only() {
            Some(only) => (only, answer.root()),
            None => {
                let call = answer.root().get("call").unwrap_or(answer.root());
                let name = call.text_at("tool")?.decode();
                (self.candidates.iter().find(|candidate| candidate.name == name)?, call.get("arguments")?)
            }
        };
        let arguments = if candidate.arguments.is_none() { arguments.string().ok()? } else { arguments.raw().into() };
        Some((candidate.name.clone(), Json::checked_object(arguments).ok()?.into_owned()))
    }

    /// The one tool whose bare arguments are asked for.
    fn only(&self) -> Option<&Candidate> {
        self.candidates.first().filter(|first| self.candidates.len() == 1 && first.arguments.is_some())
    }
}

impl Candidate {
    fn branch(&self) -> Json<'static> {
        let name = Json::object(|name| {
            name.field("type", "string");
            name.array("enum", |names| names.item(&self.name));
        });
        closed_object(&[("tool", name), ("arguments", self.arguments.clone().unwrap_or(AS_STRING))])
    }
}

/// Reduces the candidates' schemas for as long as the format stays within the upstream's limits.
struct Reducer {
    allowance: Allowance,
    used: Complexity,
    bytes_left: usize,
}

impl Reducer {
    /// The upstream's limits count the request's strict tools too, and the choice among tools is one union.
    fn new(tools: Node) -> Self {
        let mut allowance = Allowance::for_input(tools.raw().len());
        let strict = tools.children().filter(|tool| tool.get("strict").is_some_and(|strict| strict.raw() == "true"));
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

/// The upstream refuses an output format while any document has citations turned on.
fn has_citations(request: Node) -> bool {
    fn content(holder: Node<'_>) -> impl Iterator<Item = Node<'_>> {
        holder.get("content").into_iter().flat_map(Node::children)
    }
    let is_cited =
        |block: Node| block.get("citations").and_then(|it| it.get("enabled")).is_some_and(|it| it.raw() == "true");
    let mut blocks = request.get("messages").into_iter().flat_map(Node::children).flat_map(content);
    blocks.any(|block| is_cited(block) || content(block).any(is_cited))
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
