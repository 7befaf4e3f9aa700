//! `GET /v1/models` and `GET /v1/models/ID` in OpenAI's shape, or in Anthropic's from a Chat upstream.

use super::headers::unix_time;
use crate::{
    client::{Context, Mapping, Prepared, ReplyForm},
    config::{Config, Protocol},
    failure::Result,
    json::{self, Encode, Json, Node},
};
use std::borrow::Cow;

pub fn prepare_list(_: Node, context: &Context) -> Result<Prepared> {
    Ok(prepare(if is_anthropics(context) { list_for_anthropic } else { list }, context))
}

pub fn prepare_one(_: Node, context: &Context) -> Result<Prepared> {
    Ok(prepare(if is_anthropics(context) { one_for_anthropic } else { one }, context))
}

/// A Chat upstream's answer has OpenAI's shape already, and members of its own.
fn prepare(mapping: Mapping, context: &Context) -> Prepared {
    let config = context.config;
    let adds_models = !config.aliases.is_empty() || config.before_body.is_routed;
    let passes = config.upstream.api == Protocol::Chat && !is_anthropics(context) && !adds_models;
    Prepared { reply: if passes { ReplyForm::Unread } else { ReplyForm::Mapped(mapping) }, ..Prepared::default() }
}

/// Anthropic's clients get here only before a Chat upstream, or several upstreams.
fn is_anthropics(context: &Context) -> bool {
    context.headers.get("anthropic-version").is_some()
}

/// The query for the list. OpenAI's has no pages, so the upstream is asked for all of its own at once.
pub fn unpaged(query: &str) -> String {
    match query {
        "" | "?" => "?limit=1000".into(),
        _ if query.split(['?', '&']).any(|pair| pair.starts_with("limit=")) => query.into(),
        _ => format!("{query}&limit=1000"),
    }
}

fn list(body: Node, config: &Config) -> Option<Json<'static>> {
    let models = with_aliases(body, config)?;
    Some(Json::object(|list| {
        list.field("object", "list");
        list.field("data", models);
    }))
}

fn list_for_anthropic(body: Node, config: &Config) -> Option<Json<'static>> {
    let models = with_aliases(body, config)?;
    Some(Json::object(|list| {
        list.field("data", models.iter().map(ListedModel::for_anthropic).collect::<Vec<_>>());
        list.field("has_more", body.is_true("has_more"));
        list.field("first_id", models.first().map(|model| &*model.id));
        list.field("last_id", models.last().map(|model| &*model.id));
    }))
}

/// Aliases and further upstreams' models are listed too, since some clients offer only what the list holds.
fn with_aliases<'a>(list: Node<'a>, config: &'a Config) -> Option<Vec<ListedModel<'a>>> {
    let mut models = list.get("data")?.items().ok()?.map(ListedModel::read).collect::<Option<Vec<_>>>()?;
    (!models.is_empty() || list.get("has_more").or(list.get("object")).is_some()).then_some(())?;
    // The next page is asked for by the last id of this one.
    if list.is_true("has_more") {
        return Some(models);
    }
    let aliases = config.aliases.iter().map(|(alias, target)| (&**alias, &**target));
    for (name, target) in aliases.chain(config.further_models().map(|name| (name, name))) {
        let find = |wanted: &str| models.iter().find(|model| model.id == wanted);
        if find(name).is_none() {
            let entry = ListedModel { id: name.into(), ..find(target).cloned().unwrap_or_default() };
            models.push(entry);
        }
    }
    Some(models)
}

fn one_for_anthropic(body: Node, _: &Config) -> Option<Json<'static>> {
    Some(ListedModel::read(body)?.for_anthropic())
}

fn one(body: Node, _: &Config) -> Option<Json<'static>> {
    Some(Json::of(ListedModel::read(body)?))
}

/// `{"id":"…","object":"model","created":0,"owned_by":"anthropic"}`
#[derive(Clone, Default)]
struct ListedModel<'a> {
    id: Cow<'a, str>,
    created: u64,
    owner: Option<Node<'a>>,
    /// The upstream's entry, if it is in Anthropic's shape.
    anthropics: Option<Node<'a>>,
}

impl<'a> ListedModel<'a> {
    /// Anthropic gives the start of 1970 for a date that is not known. A Chat server's is seldom that of a release.
    fn for_anthropic(&self) -> Json<'static> {
        Json::object(|model| {
            if let Some(entry) = self.anthropics {
                model.copy_except(entry, &["id"]);
                return model.field("id", &*self.id);
            }
            model.field("type", "model");
            model.field("id", &*self.id);
            model.field("display_name", &*self.id);
            model.field("created_at", "1970-01-01T00:00:00Z");
        })
    }

    /// Ollama and llama.cpp answer in OpenAI's shape already.
    fn read(model: Node<'a>) -> Option<Self> {
        // OpenRouter's entries say nothing of their type.
        let is_model = model.kind() == "model" || model.text_at("object").is_some_and(|it| it.as_escaped() == "model");
        (is_model || model.get("context_length").is_some()).then_some(())?;
        let created = model.text_at("created_at").and_then(|time| unix_time(&time.decode()));
        let created = created.or_else(|| model.get("created")?.integer(0).ok()).unwrap_or_default();
        Some(Self {
            id: model.text_at("id")?.decode(),
            created,
            owner: model.get("owned_by"),
            anthropics: Some(model).filter(|_| model.kind() == "model"),
        })
    }
}

impl Encode for ListedModel<'_> {
    fn encode(&self, out: &mut String) {
        json::object(out, |model| {
            model.field("id", &*self.id);
            model.field("object", "model");
            model.field("created", self.created);
            model.field("owned_by", self.owner.map_or(Json::literal(r#""anthropic""#), Json::from));
        });
    }
}
