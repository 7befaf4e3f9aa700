//! `GET /v1/models` in OpenAI's shape.

use super::headers::unix_time;
use crate::{
    config::Config,
    failure::Result,
    json::{self, Document, Json},
};

/// OpenAI's list has no pages, so the upstream is asked for all of its own at once.
pub fn path(path: &str) -> Option<String> {
    match path.split_once('?') {
        None => Some(format!("{path}?limit=1000")),
        Some((_, query)) if query.split('&').any(|pair| pair.starts_with("limit=")) => None,
        Some(_) => Some(format!("{path}&limit=1000")),
    }
}

/// Aliases are listed too, since some clients offer only what the list holds.
pub fn translate(body: &[u8], config: &Config) -> Result<Json<'static>> {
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
