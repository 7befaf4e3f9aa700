//! The tools that a request offers, under their names upstream.

pub mod arguments;
pub mod choice;
pub mod offer;
mod search;

use crate::{
    failure::{Failure, Result},
    gate::Tools,
    json::{Json, Node, Text},
    limits,
    messages::{Definition, Tool},
    models::Model,
    names::{TOOL_NAME, Unique},
    schema::{Allowance, Complexity, InputForm, ONLY_PROPERTY, Strictness, ToolSchema},
    sets::set_of,
};
use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

/// The tools of one request.
pub struct Toolbox<'a> {
    pub tools: Vec<Tool<'a>>,
    pub originals: Originals,
    /// For all the schemas of the request. Only they earn it, so that every turn translates them alike.
    pub allowance: Allowance,
    /// Whether the upstream's web search is among them.
    pub has_search: bool,
    /// Whether a tool that says nothing of `strict` is strict if its schema could be, as in Responses.
    pub is_strict_by_default: bool,
    /// The name upstream of the client's own search for more tools.
    pub tool_search: Option<String>,
    /// The schemas of the tools that ask for `strict`, by the tools' positions.
    strict: Vec<(usize, ToolSchema<'a>)>,
    /// What each tool's calls are checked against, in the order of `tools`.
    checks: Vec<Check<'a>>,
    names: Unique,
    bytes: usize,
    /// The name upstream of each tool, by the client's name and namespace for it, and its position.
    declared: BTreeMap<(Cow<'a, str>, Namespace, usize), Cow<'a, str>>,
}

/// The name of a group of tools, if a tool is in one. Its tools share it, as it may be long.
pub type Namespace = Option<Rc<str>>;

/// A function's parameters as the client wrote them, and what it was promised of them.
struct Check<'a> {
    parameters: Option<Node<'a>>,
    strictness: Strictness,
}

/// What the reply needs to know of each tool that is not a plain function under its own name.
pub type Originals = BTreeMap<String, Original>;

/// A tool as the client declared it.
pub struct Original {
    pub name: String,
    pub namespace: Namespace,
    pub kind: CallKind,
    pub form: InputForm,
}

/// The sorts of tool that a client runs.
#[derive(Clone, Copy, PartialEq)]
pub enum CallKind {
    Function,
    /// It takes free text.
    Custom,
    /// It finds more tools.
    ToolSearch,
}

const TOOL_SEARCH: &str = "tool_search";

impl<'a> Toolbox<'a> {
    pub fn new() -> Self {
        Self {
            tools: Vec::new(),
            originals: Originals::new(),
            allowance: Allowance::for_input(0),
            has_search: false,
            is_strict_by_default: false,
            tool_search: None,
            strict: Vec::new(),
            checks: Vec::new(),
            names: Unique::new(TOOL_NAME),
            bytes: 0,
            declared: BTreeMap::new(),
        }
    }

    /// Adds a tool that the client runs. Chat nests its fields under its type, and Responses and Anthropic do not.
    fn declare(&mut self, tool: Node<'a>, kind: &str, namespace: &Namespace) -> Result<()> {
        self.admit(tool)?;
        let fields = fields(tool)?;
        let parameters = fields.get("parameters").or_else(|| fields.get("input_schema"));
        let kind = match kind {
            // Anthropic calls any tool of the client's custom.
            "custom" if fields.get("input_schema").is_none() => CallKind::Custom,
            TOOL_SEARCH => CallKind::ToolSearch,
            _ => CallKind::Function,
        };
        let name = if kind == CallKind::ToolSearch { TOOL_SEARCH.into() } else { fields.need("name")?.name()? };
        let mut description = fields.get("description").map(Node::text).transpose()?;
        let schema = match parameters {
            _ if kind == CallKind::Custom => {
                ToolSchema::plain(custom_schema(fields, &mut description)?, InputForm::Text)
            }
            None => ToolSchema::empty(),
            Some(parameters) => ToolSchema::for_parameters(parameters, &mut self.allowance)?,
        };
        let strict = fields.get("strict").map_or(Ok(false), Node::flag)?;
        if strict {
            self.strict.push((self.tools.len(), schema.clone()));
        }
        let ToolSchema { json: schema, form, .. } = schema;
        // This is not sent upstream, as a change to the tools would void stored thinking.
        let is_implied =
            self.is_strict_by_default && fields.get("strict").is_none() && parameters.is_some_and(is_closed);
        let strictness = if strict || is_implied { Strictness::Strict } else { Strictness::Loose };
        self.checks.push(Check { parameters: parameters.filter(|_| kind != CallKind::Custom), strictness });
        let upstream = self.names.claim(qualified(namespace, name.clone()));
        if !name.is_ascii() {
            // Its name upstream has lost its meaning.
            description.get_or_insert_default().push(&Text::plain(format!("\n\nThis tool's own name is `{name}`.")));
        }
        if upstream != name || form != InputForm::Plain || kind != CallKind::Function {
            let original = Original { name: name.clone().into_owned(), namespace: namespace.clone(), kind, form };
            self.originals.insert(upstream.clone().into_owned(), original);
        }
        if kind == CallKind::ToolSearch {
            self.tool_search = Some(upstream.clone().into_owned());
        } else {
            self.declared.insert((name, namespace.clone(), self.tools.len()), upstream.clone());
        }
        // Clients put Anthropic's own members at either level.
        let member = |key| tool.get(key).or_else(|| fields.get(key));
        self.tools.push(Tool {
            strict,
            is_eager: member("eager_input_streaming").map_or(Ok(false), Node::flag)?,
            cache: member("cache_control").map(Json::from),
            ..Tool::new(Text::escaped(upstream), description, Definition::Client(schema))
        });
        Ok(())
    }

    /// Adds the upstream's web search. Its name is fixed, so it must come before any function that may have the same.
    fn declare_search(&mut self, options: Json<'a>) {
        let name = Text::escaped(self.names.claim(search::NAME.into()));
        self.tools.push(Tool::new(name, None, Definition::Server(options)));
        self.checks.push(Check { parameters: None, strictness: Strictness::Loose });
        self.has_search = true;
    }

    /// Counts a definition against the limits.
    fn admit(&mut self, definition: Node) -> Result<()> {
        self.bytes += definition.raw().len();
        self.allowance.earn(definition.raw().len());
        if self.bytes > limits::DEFINITION_BYTES || self.tools.len() >= limits::TOOLS {
            return Err(too_many(definition));
        }
        Ok(())
    }

    /// Adds the filter's own tool for a JSON answer, and returns its name.
    pub fn declare_answer(&mut self, description: Text<'a>, schema: Json<'a>) -> String {
        let name = self.names.claim("json_answer".into()).into_owned();
        self.tools.push(Tool::new(Text::plain(name.clone()), Some(description), Definition::Client(schema)));
        name
    }

    /// The name upstream and the form of the tool that an earlier call names, whether or not it is still offered.
    pub fn called(&self, call: Node<'a>) -> Result<(Text<'a>, &InputForm)> {
        let name = call.need("name")?.name()?;
        let namespace = namespace(call.get("namespace"))?;
        let declared = self.exactly(name.clone(), &namespace).cloned();
        let upstream = declared.unwrap_or_else(|| TOOL_NAME.spell(qualified(&namespace, name)));
        let form = self.originals.get(&*upstream).map_or(&InputForm::Plain, |original| &original.form);
        Ok((Text::escaped(upstream), form))
    }

    /// Keeps `strict` where the upstream can enforce it. The filter checks the calls either way. `used` is what the
    /// output format takes of the upstream's limits.
    pub fn settle_strict(&mut self, model: &Model, used: Complexity) {
        let is_possible = model.structured_outputs && self.strict.len() <= model.most_strict_tools();
        let mut reduce = |schema: &ToolSchema| is_possible.then(|| schema.reduce(&mut self.allowance)).flatten();
        let reduced: Vec<_> = self.strict.iter().map(|(_, schema)| reduce(schema)).collect();
        let total = reduced.iter().flatten().fold(used, |sum, tool| sum.plus(tool.complexity));
        for ((position, _), reduced) in self.strict.iter().zip(reduced) {
            let Some(tool) = self.tools.get_mut(*position) else { continue };
            match reduced.filter(|_| model.large_schemas || total.is_within_limits()) {
                Some(reduced) => tool.definition = Definition::Client(reduced.json),
                None => tool.strict = false,
            }
        }
    }

    /// The client's tools, with the schemas that their calls are checked against.
    pub fn checked(&self) -> Tools {
        let mut checked = Tools::with_capacity(self.bytes);
        (checked.is_complete, checked.has_server_tool) = (true, self.has_search);
        for (tool, check) in self.tools.iter().zip(&self.checks) {
            let name = tool.name.as_escaped();
            let (schema, form) = match (check.parameters, &tool.definition) {
                (_, Definition::Server(_)) => continue,
                (Some(parameters), _) => {
                    (parameters.raw(), self.originals.get(name).map(|it| it.form.clone()).unwrap_or_default())
                }
                (None, Definition::Client(schema)) => (schema.as_str(), InputForm::Plain),
            };
            checked.add(name, Some(schema), check.strictness, form);
        }
        checked
    }

    /// The names upstream of the tools that the client calls this, in one namespace or in any.
    fn find(&self, name: Cow<'a, str>, namespace: Namespace) -> impl Iterator<Item = &Cow<'a, str>> {
        let is_anywhere = namespace.is_none();
        let namespace = namespace.filter(|namespace| !namespace.is_empty());
        let from = self.declared.range((name.clone(), namespace.clone(), 0)..);
        from.take_while(move |((found, within, _), _)| *found == name && (is_anywhere || namespace == *within))
            .map(|(_, upstream)| upstream)
    }

    /// The name upstream of the first tool that has this name and this namespace, or none.
    fn exactly(&self, name: Cow<'a, str>, namespace: &Namespace) -> Option<&Cow<'a, str>> {
        let ((found, within, _), upstream) = self.declared.range((name.clone(), namespace.clone(), 0)..).next()?;
        (*found == name && within == namespace).then_some(upstream)
    }

    /// The names upstream of the tools in these namespaces.
    fn within(&self, namespaces: &BTreeSet<Cow<'a, str>>) -> impl Iterator<Item = &Cow<'a, str>> {
        let is_within = |namespace: &Namespace| namespace.as_deref().is_some_and(|it| namespaces.contains(it));
        self.declared.iter().filter(move |((_, namespace, _), _)| is_within(namespace)).map(|(_, name)| name)
    }
}

/// The object that holds the fields of a tool, a call or a choice.
pub fn fields(holder: Node<'_>) -> Result<Node<'_>> {
    ["function", "custom", "allowed_tools"].into_iter().find_map(|key| holder.get(key)).unwrap_or(holder).object()
}

/// Whether OpenAI could enforce the schema as it stands: each object in it takes no further keys, and requires all of
/// its own.
fn is_closed(schema: Node) -> bool {
    fn holds(schema: Node) -> bool {
        let properties = || schema.get("properties").into_iter().flat_map(Node::children);
        let required =
            set_of(schema.get("required").into_iter().flat_map(Node::children).filter_map(|key| key.string().ok()));
        let is_object = schema.kind() == "object" || schema.get("properties").is_some();
        let inside = ["properties", "$defs", "definitions", "anyOf"].into_iter().filter_map(|key| schema.get(key));
        (!is_object || (takes_no_further_keys(schema) && properties().all(|it| required.contains(&it.key()))))
            && inside.flat_map(Node::children).chain(schema.get("items")).all(holds)
    }
    fn takes_no_further_keys(schema: Node) -> bool {
        schema.get("additionalProperties").is_some_and(|further| further.raw() == "false")
    }
    takes_no_further_keys(schema) && holds(schema)
}

fn too_many(definition: Node) -> Failure {
    let (count, bytes) = (limits::TOOLS, limits::DEFINITION_BYTES);
    definition.invalid(format_args!("the tools may number {count} and take {bytes} bytes at most."))
}

fn namespace(name: Option<Node>) -> Result<Namespace> {
    Ok(name.map(Node::name).transpose()?.filter(|name| !name.is_empty()).map(Rc::from))
}

fn qualified<'a>(namespace: &Namespace, name: Cow<'a, str>) -> Cow<'a, str> {
    match namespace {
        Some(namespace) => format!("{namespace}__{name}").into(),
        None => name,
    }
}

/// A custom tool takes free text. The upstream cannot enforce a grammar, so the model is shown it.
fn custom_schema<'a>(tool: Node<'a>, description: &mut Option<Text<'a>>) -> Result<Json<'static>> {
    if let Some(format) = tool.get("format").filter(|format| format.kind() == "grammar") {
        let grammar = format.get("grammar").unwrap_or(format);
        let (syntax, definition) = (grammar.need("syntax")?.string()?, grammar.need("definition")?.string()?);
        let note = format!("\n\n`{ONLY_PROPERTY}` must match this {syntax} grammar:\n{definition}");
        description.get_or_insert_default().push(&Text::plain(note));
    }
    Ok(Json::object(|schema| {
        schema.field("type", "object");
        schema.object("properties", |properties| {
            properties.object(ONLY_PROPERTY, |text| {
                text.field("type", "string");
                text.field("description", "The tool's whole input, as raw text.");
            });
        });
        schema.array("required", |keys| keys.item(ONLY_PROPERTY));
    }))
}
