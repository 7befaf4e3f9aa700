//! OpenAI's web search, as the upstream's own tool.

use crate::{
    dropped::Dropped,
    failure::Result,
    json::{Json, Node},
};

/// The name that the upstream demands for it.
pub const NAME: &str = "web_search";

/// The one version that every platform with a search has, and that cites what it finds.
const VERSION: &str = "web_search_20250305";

const PLACES: [&str; 4] = ["city", "region", "country", "timezone"];

/// Whether a tool's `type` is one of either vendor's for a web search, such as `web_search_preview`.
pub fn is_type(kind: &str) -> bool {
    kind.starts_with(NAME)
}

/// The tool's members upstream, from a tool of either vendor or from Chat's `web_search_options`.
///
/// `None` if the client rules out the live web, as Codex does unless told otherwise. The upstream has no other.
pub fn options(search: Node, most_calls: Option<u64>, dropped: &mut Dropped) -> Result<Option<Json<'static>>> {
    if !search.object()?.get("external_web_access").map_or(Ok(true), Node::flag)? {
        dropped.note("tools.web_search");
        return Ok(None);
    }
    for member in search.members()? {
        match &*member.key() {
            "type" | "name" | "external_web_access" | "filters" | "user_location" => {}
            "max_uses" | "allowed_domains" | "blocked_domains" => {}
            "search_context_size" if member.keyword()? == "medium" => {}
            other => dropped.note(&format!("web_search.{other}")),
        }
    }
    let filters = search.get("filters").unwrap_or(search).object()?;
    let (allowed, blocked) = (domains(filters, "allowed_domains")?, domains(filters, "blocked_domains")?);
    if allowed.is_some() && blocked.is_some() {
        return Err(filters.invalid("the upstream takes allowed_domains or blocked_domains, but not both."));
    }
    let most_uses = search.get("max_uses").map(|uses| uses.integer(1)).transpose()?.or(most_calls);
    Ok(Some(Json::object(|tool| {
        tool.field("type", VERSION);
        tool.optional("max_uses", most_uses);
        tool.optional("allowed_domains", allowed);
        tool.optional("blocked_domains", blocked);
        tool.optional("user_location", search.get("user_location").and_then(location));
    })))
}

/// The upstream takes no scheme and no wildcard in a domain, which covers its subdomains anyway.
fn domains(filters: Node, key: &str) -> Result<Option<Vec<String>>> {
    let bare = |domain: Node| {
        let domain = domain.string()?;
        let rest = domain.split_once("://").map_or(&*domain, |(_, rest)| rest);
        Ok(rest.trim().trim_start_matches("*.").trim_end_matches('/').to_owned())
    };
    let domains = filters.list(key)?.map(bare).collect::<Result<Vec<_>>>()?;
    Ok(Some(domains).filter(|domains| !domains.is_empty()))
}

/// Chat nests the fields under `approximate`. The upstream refuses a location that has none.
fn location(location: Node) -> Option<Json<'static>> {
    let fields = location.get("approximate").unwrap_or(location);
    let place = |key| fields.text_at(key).filter(|name| !name.is_blank());
    PLACES.into_iter().find_map(place)?;
    Some(Json::object(|location| {
        location.field("type", "approximate");
        PLACES.into_iter().for_each(|key| location.optional(key, place(key)));
    }))
}
