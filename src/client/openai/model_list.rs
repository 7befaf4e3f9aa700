//! `GET /v1/models` in OpenAI's shape.

use super::headers::unix_time;
use crate::{
    client::{Context, Prepared, ReplyForm},
    config::Config,
    failure::Result,
    json::{self, Document, Json},
};

pub fn prepare(_: &str, _: &Context) -> Result<Prepared> {
    Ok(Prepared { reply: ReplyForm::Mapped(translate), ..Prepared::default() })
}

/// OpenAI's list has no pages, so the upstream is asked for all of its own at once.
pub fn unpaged(path: String) -> String {
    match path.split_once('?') {
        None => format!("{path}?limit=1000"),
        Some((_, query)) if query.split('&').any(|pair| pair.starts_with("limit=")) => path,
        Some(_) => format!("{path}&limit=1000"),
    }
}

/// Aliases are listed too, since some clients offer only what the list holds.
fn translate(body: &[u8], config: &Config) -> Result<Json<'static>> {
    let document = Document::parse(json::utf8(body)?)?;
    let mut models = Vec::new();
    for model in document.root().need("data")?.items()? {
        let created = model.text_at("created_at").and_then(|time| unix_time(&time.decode()));
        models.push((model.need("id")?.string()?, created.unwrap_or_default()));
    }
    for (alias, target) in &config.aliases {
        let created = |wanted: &str| models.iter().find(|(id, _)| id == wanted).map(|(_, created)| *created);
        if created(alias).is_none() {
            models.push((alias.into(), created(target).unwrap_or_default()));
        }
    }
    Ok(Json::object(|list| {
        list.field("object", "list");
        list.array("data", |entries| {
            for (id, created) in &models {
                entries.object(|model| {
                    model.field("id", &**id);
                    model.field("object", "model");
                    model.field("created", created);
                    model.field("owned_by", "anthropic");
                });
            }
        });
    }))
}
