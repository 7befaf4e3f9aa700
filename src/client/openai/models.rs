//! `GET /v1/models` and `GET /v1/models/ID` in OpenAI's shape.

use super::headers::unix_time;
use crate::{
    client::{Context, Prepared, ReplyForm},
    config::Config,
    failure::Result,
    json::{self, Document, Encode, Json, Node},
};
use std::borrow::Cow;

pub fn prepare_list(_: &str, _: &Context) -> Result<Prepared> {
    Ok(Prepared { reply: ReplyForm::Mapped(list), ..Prepared::default() })
}

pub fn prepare_one(_: &str, _: &Context) -> Result<Prepared> {
    Ok(Prepared { reply: ReplyForm::Mapped(one), ..Prepared::default() })
}

/// The query for the list. OpenAI's has no pages, so the upstream is asked for all of its own at once.
pub fn unpaged(query: &str) -> String {
    match query {
        "" | "?" => "?limit=1000".into(),
        _ if query.split(['?', '&']).any(|pair| pair.starts_with("limit=")) => query.into(),
        _ => format!("{query}&limit=1000"),
    }
}

/// Aliases are listed too, since some clients offer only what the list holds.
fn list(body: &[u8], config: &Config) -> Result<Json<'static>> {
    let document = Document::parse(json::utf8(body)?)?;
    let mut models = document.root().need("data")?.items()?.map(ListedModel::read).collect::<Result<Vec<_>>>()?;
    for (alias, target) in &config.aliases {
        let find = |wanted: &str| models.iter().find(|model| model.id == wanted);
        if find(alias).is_none() {
            let entry = ListedModel { id: alias.into(), ..find(target).cloned().unwrap_or_default() };
            models.push(entry);
        }
    }
    Ok(Json::object(|list| {
        list.field("object", "list");
        list.field("data", models);
    }))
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
