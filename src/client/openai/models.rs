//! `GET /v1/models` and `GET /v1/models/ID` in OpenAI's shape, or in Anthropic's from a Chat upstream.

use super::headers::unix_time;
use crate::{
    client::{Context, Mapping, Prepared, ReplyForm},
    config::{Config, Protocol},
    failure::Result,
    json::{self, Document, Encode, Json, Node},
};
use std::borrow::Cow;

pub fn prepare_list(_: &str, context: &Context) -> Result<Prepared> {
    Ok(prepare(if is_anthropics(context) { list_for_anthropic } else { list }, context))
}

pub fn prepare_one(_: &str, context: &Context) -> Result<Prepared> {
    Ok(prepare(if is_anthropics(context) { one_for_anthropic } else { one }, context))
}

/// A Chat upstream's answer has OpenAI's shape already, and members of its own.
fn prepare(mapping: Mapping, context: &Context) -> Prepared {
    let passes =
        context.config.upstream.api == Protocol::Chat && !is_anthropics(context) && context.config.aliases.is_empty();
    Prepared { reply: if passes { ReplyForm::Unread } else { ReplyForm::Mapped(mapping) }, ..Prepared::default() }
}

/// Anthropic's clients get here only before a Chat upstream.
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

fn list(body: &[u8], config: &Config) -> Result<Json<'static>> {
    let document = Document::parse(json::utf8(body)?)?;
    let models = with_aliases(document.root(), config)?;
    Ok(Json::object(|list| {
        list.field("object", "list");
        list.field("data", models);
    }))
}

fn list_for_anthropic(body: &[u8], config: &Config) -> Result<Json<'static>> {
    let document = Document::parse(json::utf8(body)?)?;
    let models = with_aliases(document.root(), config)?;
    Ok(Json::object(|list| {
        list.field("data", models.iter().map(ListedModel::for_anthropic).collect::<Vec<_>>());
        list.field("has_more", false);
        list.field("first_id", models.first().map(|model| &*model.id));
        list.field("last_id", models.last().map(|model| &*model.id));
    }))
}

/// Aliases are listed too, since some clients offer only what the list holds.
fn with_aliases<'a>(list: Node<'a>, config: &'a Config) -> Result<Vec<ListedModel<'a>>> {
    let mut models = list.need("data")?.items()?.map(ListedModel::read).collect::<Result<Vec<_>>>()?;
    for (alias, target) in &config.aliases {
        let find = |wanted: &str| models.iter().find(|model| model.id == wanted);
        if find(alias).is_none() {
            let entry = ListedModel { id: alias.into(), ..find(target).cloned().unwrap_or_default() };
            models.push(entry);
        }
    }
    Ok(models)
}

fn one_for_anthropic(body: &[u8], _: &Config) -> Result<Json<'static>> {
    Ok(ListedModel::read(Document::parse(json::utf8(body)?)?.root())?.for_anthropic())
}

fn one(body: &[u8], _: &Config) -> Result<Json<'static>> {
    Ok(Json::of(ListedModel::read(Document::parse(json::utf8(body)?)?.root())?))
}

/// `{"id":"…","object":"model","created":0,"owned_by":"anthropic"}`
#[derive(Clone, Default)]
struct ListedModel<'a> {
    id: Cow<'a, str>,
    created: u64,
    owner: Option<Node<'a>>,
}

impl<'a> ListedModel<'a> {
    /// Anthropic gives the start of 1970 for a date that is not known. A Chat server's is seldom that of a release.
    fn for_anthropic(&self) -> Json<'static> {
        Json::object(|model| {
            model.field("type", "model");
            model.field("id", &*self.id);
            model.field("display_name", &*self.id);
            model.field("created_at", "1970-01-01T00:00:00Z");
        })
    }

    /// Ollama and llama.cpp answer in OpenAI's shape already.
    fn read(model: Node<'a>) -> Result<Self> {
        let created = model.text_at("created_at").and_then(|time| unix_time(&time.decode()));
        let created = created.or_else(|| model.get("created")?.integer(0).ok()).unwrap_or_default();
        Ok(Self { id: model.need("id")?.string()?, created, owner: model.get("owned_by") })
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
