//! The tools that a request offers, under their names upstream.

pub mod arguments;
pub mod choice;

use crate::{
    failure::Result,
    forcing::{Demand, Strictness, Tools},
    json::{Json, Node, Text},
    limits,
    messages::Tool,
    models::Model,
    names::{TOOL_NAME, Unique},
    schema::{Allowance, Complexity, InputForm, ONLY_PROPERTY, ToolSchema},
};
use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

/// The tools of one request.
pub struct Toolbox<'a> {
    pub tools: Vec<Tool<'a>>,
    pub originals: Originals,
    /// For all the schemas of the request. Only they earn it, so that every turn translates them alike.
    pub allowance: Allowance,
    /// The schemas of the tools that ask for `strict`, by the tools' positions.
    strict: Vec<(usize, ToolSchema<'a>)>,
    /// What each tool's calls are checked against, in the order of `tools`.
    checks: Vec<Check<'a>>,
    names: Unique,
    bytes: usize,
    /// The name upstream of each tool, by the client's name and namespace for it, and its position.
    declared: BTreeMap<(Cow<'a, str>, Cow<'a, str>, usize), Cow<'a, str>>,
}

/// A function's parameters as the client wrote them, and what it was promised of them.
struct Check<'a> {
    parameters: Option<Node<'a>>,
    strictness: Strictness,
}

/// What the reply needs to know of each tool that is not a plain function under its own name.
pub type Originals = BTreeMap<String, Original>;

/// A tool as the client declared it.
#[derive(Clone, Default)]
pub struct Original {
    pub name: String,
    pub namespace: Option<String>,
    pub form: InputForm,
}

impl<'a> Toolbox<'a> {
    pub fn new() -> Self {
        Self {
            tools: Vec::new(),
            originals: Originals::new(),
            allowance: Allowance::for_input(0),
            strict: Vec::new(),
            checks: Vec::new(),
            names: Unique::new(TOOL_NAME),
            bytes: 0,
            declared: BTreeMap::new(),
        }
    }

    /// Adds a function or a custom tool. Chat nests its fields under its type, and Responses does not.
    pub fn declare(&mut self, tool: Node<'a>, namespace: Option<Node<'a>>) -> Result<()> {
        self.admit(tool)?;
        let fields = fields(tool)?;
        let name = fields.need("name")?.name()?;
        let namespace = namespace.map(Node::name).transpose()?;
        let mut description = fields.get("description").map(Node::text).transpose()?;
        let schema = match fields.get("parameters") {
            _ if tool.kind() == "custom" => {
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
        let strictness = if strict { Strictness::Unenforced } else { Strictness::BestEffort };
        self.checks
            .push(Check { parameters: fields.get("parameters").filter(|_| form != InputForm::Text), strictness });
        let upstream = self.names.claim(qualified(namespace.as_deref(), name.clone()));
        if !name.is_ascii() {
            // Its name upstream has lost its meaning.
            description.get_or_insert_default().push(&Text::plain(format!("\n\nThis tool's own name is `{name}`.")));
        }
        if upstream != name || form != InputForm::Plain {
            let (name, namespace) = (name.clone().into_owned(), namespace.clone().map(Cow::into_owned));
            self.originals.insert(upstream.clone().into_owned(), Original { name, namespace, form });
        }
        self.declared.insert((name, namespace.unwrap_or_default(), self.tools.len()), upstream.clone());
        self.tools.push(Tool {
            name: Text::escaped(upstream),
            description,
            schema,
            strict,
            cache: tool.get("cache_control").or(fields.get("cache_control")).map(Json::from),
        });
        Ok(())
    }

    /// Counts a definition against the limits.
    pub fn admit(&mut self, definition: Node) -> Result<()> {
        self.bytes += definition.raw().len();
        self.allowance.earn(definition.raw().len());
        if self.bytes > limits::DEFINITION_BYTES || self.tools.len() >= limits::TOOLS {
            let (count, bytes) = (limits::TOOLS, limits::DEFINITION_BYTES);
            return Err(
                definition.invalid(format_args!("the tools may number {count} and take {bytes} bytes at most."))
            );
        }
        Ok(())
    }

    /// Adds the filter's own tool for a JSON answer, and returns its name.
    pub fn declare_answer(&mut self, description: Text<'a>, schema: Json<'a>) -> String {
        let name = self.names.claim("json_answer".into()).into_owned();
        let tool = Tool {
            name: Text::plain(name.clone()),
            description: Some(description),
            schema,
            strict: false,
            cache: None,
        };
        self.tools.push(tool);
        name
    }

    /// The name upstream and the form of the tool that an earlier call names, whether or not it is still offered.
    pub fn called(&self, call: Node<'a>) -> Result<(Text<'a>, &InputForm)> {
        let name = call.need("name")?.name()?;
        let namespace = call.get("namespace").map(Node::name).transpose()?.unwrap_or_default();
        let declared = self.find(name.clone(), Some(namespace.clone())).next().cloned();
        let upstream = declared.unwrap_or_else(|| TOOL_NAME.spell(qualified(Some(&namespace), name)));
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
            let Some((tool, check)) = self.tools.get_mut(*position).zip(self.checks.get_mut(*position)) else {
                continue;
            };
            match reduced.filter(|_| model.large_schemas || total.is_within_limits()) {
                Some(reduced) => {
                    tool.schema = reduced.json;
                    check.strictness = if reduced.loosened { Strictness::Unenforced } else { Strictness::Enforced };
                }
                None => tool.strict = false,
            }
        }
    }

    /// The schemas that calls are checked against: the strict tools' and, if the client forces a call, all that it
    /// allows.
    pub fn checked(&self, demand: &Demand, is_forced: bool) -> Tools {
        let mut checked = Tools::default();
        checked.is_complete = demand.required;
        for (tool, check) in self.tools.iter().zip(&self.checks) {
            let name = tool.name.as_escaped();
            let is_checked = is_forced || check.strictness != Strictness::BestEffort;
            if !demand.allows(name) || !(is_checked || checked.is_complete) {
                continue;
            }
            let (schema, form) = match check.parameters {
                _ if !is_checked => (None, InputForm::Plain),
                Some(parameters) => {
                    (Some(parameters.raw()), self.originals.get(name).map(|it| it.form.clone()).unwrap_or_default())
                }
                None => (Some(tool.schema.as_str()), InputForm::Plain),
            };
            checked.add(name, schema, check.strictness, form);
        }
        checked
    }

    /// The names upstream of the tools that the client calls this, in one namespace or in any.
    pub fn find(&self, name: Cow<'a, str>, namespace: Option<Cow<'a, str>>) -> impl Iterator<Item = &Cow<'a, str>> {
        let from = self.declared.range((name.clone(), namespace.clone().unwrap_or_default(), 0)..);
        from.take_while(move |((found, within, _), _)| {
            *found == name && namespace.as_ref().is_none_or(|it| it == within)
        })
        .map(|(_, upstream)| upstream)
    }

    /// The names upstream of the tools in these namespaces.
    pub fn within(&self, namespaces: &BTreeSet<Cow<'a, str>>) -> impl Iterator<Item = &Cow<'a, str>> {
        self.declared.iter().filter(|((_, namespace, _), _)| namespaces.contains(namespace)).map(|(_, name)| name)
    }
}

/// The object that holds the fields of a tool, a call or a choice.
pub fn fields(holder: Node<'_>) -> Result<Node<'_>> {
    ["function", "custom", "allowed_tools"].into_iter().find_map(|key| holder.get(key)).unwrap_or(holder).object()
}

fn qualified<'a>(namespace: Option<&str>, name: Cow<'a, str>) -> Cow<'a, str> {
    match namespace {
        Some(namespace) if !namespace.is_empty() => format!("{namespace}__{name}").into(),
        _ => name,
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
