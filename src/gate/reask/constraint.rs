//! The third step: asks for a call's arguments in words, under an output format that only they can fill.

use super::argument_hint;
use crate::{
    gate::{
        judge::{Fault, Judge, Reply},
        written::{self, WrittenCall},
    },
    json::{Document, Json, Node},
    limits, messages,
    schema::{self, Allowance, Complexity},
};

const AS_STRING: Json =
    Json::literal(r#"{"type":"string","description":"The arguments: a JSON object, written as a string."}"#);

/// What the third step asks for, and how its answer is read.
pub struct Constraint {
    /// The schema of the output format, if there is to be one.
    format: Option<Json<'static>>,
    candidates: Vec<Candidate>,
}

/// How the model learns the schema.
#[derive(Clone, Copy, PartialEq)]
enum Guidance {
    /// The upstream enforces it, as an output format.
    Format,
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
    /// `None` unless one call is all that the failed reply lacks, since a format holds one.
    pub fn new(request: &str, failed: &Reply, fault: &Fault, judge: &Judge, may_have_format: bool) -> Option<Self> {
        let asked = &judge.asked;
        let mut faulty = failed.parts.iter().filter(|part| part.is_faulty());
        let (faulty, None) = (faulty.next(), faulty.next()) else { return None };
        let is_candidate = |name: &str| match (fault, faulty) {
            (Fault::Call { tool, .. }, Some(call)) if !call.check.is_unknown_tool => name == tool,
            (Fault::Call { .. }, _) => asked.choice.allows(name) && !asked.is_answer_tool(name),
            _ if asked.choice.required => asked.choice.allows(name),
            _ => asked.is_answer_tool(name),
        };
        // The usual parse passes over all that stands under a key `input`, as an argument of that name does.
        let request = messages::parse(request).ok()?;
        let tools = Document::parse(request.root().get("tools")?.at_most(limits::DEFINITION_BYTES).ok()?.raw()).ok()?;
        let takes_format = may_have_format && judge.setup.takes_formats && !has_citations(request.root());
        Self::among(tools.root(), is_candidate, if takes_format { Guidance::Format } else { Guidance::Prompt })
    }

    /// `None` if no tool that `is_candidate` has a schema.
    fn among(tools: Node, is_candidate: impl Fn(&str) -> bool, guidance: Guidance) -> Option<Self> {
        let mut room = (guidance == Guidance::Format).then(|| FormatRoom::new(tools));
        let candidate = |tool: Node| {
            let name = tool.text_at("name")?.decode().into_owned();
            let callers = tool.get("allowed_callers");
            let is_direct = callers.is_none_or(|callers| callers.children().any(|it| it.raw() == r#""direct""#));
            let declared = tool.get("input_schema").filter(|_| is_direct && is_candidate(&name))?;
            let arguments = match &mut room {
                Some(room) => room.reduce(declared).map_or(Arguments::Quoted, Arguments::Reduced),
                None => Arguments::Described(argument_hint::describe(declared)),
            };
            Some(Candidate { name, arguments })
        };
        let candidates: Vec<_> = tools.children().filter_map(candidate).collect();
        let format = match candidates.as_slice() {
            [] => return None,
            _ if guidance == Guidance::Prompt => None,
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

    /// The tool and the arguments that an answer holds. They have yet to be checked.
    pub fn call(&self, answer: &str) -> Option<WrittenCall> {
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

/// The upstream refuses an output format while any document, or a tool that fetches them, has citations turned on.
fn has_citations(request: Node) -> bool {
    fn content(holder: Node<'_>) -> impl Iterator<Item = Node<'_>> {
        holder.get("content").into_iter().flat_map(Node::children)
    }
    let is_cited =
        |block: Node| block.get("citations").and_then(|it| it.get("enabled")).is_some_and(|it| it.raw() == "true");
    let mut blocks = request.get("messages").into_iter().flat_map(Node::children).flat_map(content);
    let mut tools = request.get("tools").into_iter().flat_map(Node::children);
    tools.any(is_cited) || blocks.any(|block| is_cited(block) || content(block).any(is_cited))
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
