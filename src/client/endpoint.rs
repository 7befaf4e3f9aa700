//! The table of the requests that the filter handles.

use super::{
    Api, Context, Prepared, messages,
    openai::{self, chat, models, responses},
};
use crate::{
    config::{Config, Protocol},
    failure::{Failure, Result},
    headers::{Headers, JSON},
    json::Node,
    memory::Heap,
    platform::vertex,
    url,
};
use std::borrow::Cow;

/// One kind of request that the filter handles.
pub struct Endpoint {
    /// Its `dialect` in metrics and the log.
    pub label: &'static str,
    pub api: Api,
    method: &'static str,
    /// The path upstream, if the client's path is this endpoint's. Any prefix is kept.
    route: fn(&str, &Config) -> Option<String>,
    /// The headers that the upstream needs, whatever the client sent.
    fixed_headers: &'static [(&'static str, &'static str)],
    /// What the client is told if the upstream speaks Chat, and so lacks it.
    lacking_in_chat: Option<&'static str>,
    /// Whether preparing it takes its body, even with one upstream.
    needs_body: bool,
    /// A key of its body whose values are never looked into, and so are not indexed.
    pub opaque_key: Option<&'static str>,
    pub model_place: ModelPlace,
    /// Its body may be this many times `max_request_bytes`.
    pub size_factor: u64,
    /// The most copies of its body that preparing it can need at once.
    pub copies: usize,
    /// Whether its streams end with all of their text once more, so that it must be kept.
    pub repeats_text: bool,
    pub prepare: fn(Node, &Context) -> Result<Prepared>,
}

/// Where a request names its model.
#[derive(Clone, Copy, PartialEq)]
pub enum ModelPlace {
    Body,
    /// In one of Vertex AI's paths, which stays as it is.
    VertexPath,
    /// In its body, under such a path.
    VertexBody,
    /// It is for no model, or for several.
    Nowhere,
}

const UNCOMPRESSED: (&str, &str) = ("accept-encoding", "identity");
/// The version that still takes sampling parameters.
const VERSION: (&str, &str) = ("anthropic-version", "2023-06-01");

/// The headers that a Chat upstream has no use for, besides `x-api-key`.
pub const ANTHROPIC_ONLY: [&str; 2] = ["anthropic-version", "anthropic-beta"];

const MESSAGES: Endpoint = Endpoint {
    label: "messages",
    api: Api::Anthropic,
    method: "POST",
    route: |path, _| path.ends_with("/v1/messages").then(|| path.into()),
    fixed_headers: &[UNCOMPRESSED],
    lacking_in_chat: None,
    needs_body: true,
    opaque_key: Some("input"),
    model_place: ModelPlace::Body,
    size_factor: 1,
    copies: Heap::COPIES,
    repeats_text: false,
    prepare: messages::prepare,
};

const CHAT: Endpoint = Endpoint {
    label: "chat",
    api: Api::OpenAi,
    route: |path, config| Some([openai_prefix(path, "/chat/completions", config)?, "/v1/messages"].concat()),
    fixed_headers: &[UNCOMPRESSED, VERSION, ("content-type", JSON)],
    opaque_key: None,
    prepare: chat::prepare,
    ..MESSAGES
};

const MODEL_LIST: Endpoint = Endpoint {
    label: "models",
    method: "GET",
    route: |path, config| Some([openai_prefix(path, "/models", config)?, "/v1/models"].concat()),
    fixed_headers: &[UNCOMPRESSED, VERSION],
    needs_body: false,
    model_place: ModelPlace::Nowhere,
    prepare: models::prepare_list,
    ..CHAT
};

/// The first that matches counts.
pub static ENDPOINTS: [Endpoint; 11] = [
    MESSAGES,
    CHAT,
    Endpoint {
        label: "responses",
        route: |path, config| Some([openai_prefix(path, "/responses", config)?, "/v1/messages"].concat()),
        repeats_text: true,
        prepare: responses::prepare,
        ..CHAT
    },
    Endpoint {
        label: "count_tokens",
        lacking_in_chat: Some("token counts"),
        route: |path, _| path.ends_with("/v1/messages/count_tokens").then(|| path.into()),
        prepare: messages::prepare_count,
        ..MESSAGES
    },
    Endpoint {
        label: "count_tokens",
        lacking_in_chat: Some("token counts"),
        route: |path, config| {
            Some([openai_prefix(path, "/responses/input_tokens", config)?, "/v1/messages/count_tokens"].concat())
        },
        prepare: openai::token_count::prepare,
        ..CHAT
    },
    // The upstream allows a batch twice the size of a message. It is prepared one entry at a time.
    Endpoint {
        label: "batches",
        lacking_in_chat: Some("batches"),
        route: |path, _| path.ends_with("/v1/messages/batches").then(|| path.into()),
        opaque_key: Some("params"),
        model_place: ModelPlace::Nowhere,
        size_factor: 2,
        copies: 3,
        prepare: messages::prepare_batch,
        ..MESSAGES
    },
    // Clients of Anthropic's Vertex SDK.
    Endpoint {
        label: "count_tokens",
        lacking_in_chat: Some("token counts"),
        route: |path, _| (vertex::model_in(path)? == vertex::COUNT_TOKENS).then(|| path.into()),
        model_place: ModelPlace::VertexBody,
        prepare: messages::prepare_vertex_count,
        ..MESSAGES
    },
    Endpoint {
        route: |path, _| vertex::model_in(path).map(|_| path.into()),
        lacking_in_chat: Some("paths of Vertex AI"),
        model_place: ModelPlace::VertexPath,
        prepare: messages::prepare_vertex,
        ..MESSAGES
    },
    MODEL_LIST,
    Endpoint {
        route: |path, config| {
            let (list, id) = path.rsplit_once('/')?;
            let id = config.alias(&url::decode_segment(id)).map_or(id.into(), url::encode_segment);
            Some([openai_prefix(list, "/models", config)?, "/v1/models/", &id].concat())
        },
        prepare: models::prepare_one,
        ..MODEL_LIST
    },
    // What a Messages upstream lacks passes as it is, since Envoy may route it elsewhere.
    Endpoint {
        label: "other",
        route: |path, config| {
            let mut lacking = ["/embeddings", "/completions", "/responses/compact"].into_iter();
            lacking.any(|name| openai_prefix(path, name, config).is_some()).then(|| path.into())
        },
        fixed_headers: &[],
        needs_body: false,
        opaque_key: Some("input"),
        prepare: openai::unserved::prepare,
        ..CHAT
    },
];

impl Endpoint {
    /// The endpoint that a request is for, and its `:path` at the default upstream.
    pub fn find(headers: &Headers, config: &Config) -> Option<(&'static Self, String)> {
        let (endpoint, path, query) = Self::route(headers, config)?;
        Some((endpoint, fit_target(path, query, config)))
    }

    /// The request's `:path` at a further upstream. A prefix is the default upstream's, and a query may hold its key.
    pub fn path_at(further: &Config, headers: &Headers, config: &Config) -> Option<String> {
        let (_, path, _) = Self::route(headers, config)?;
        let name = path.rsplit_once("/v1/").map_or(path.trim_start_matches('/'), |(_, name)| name);
        Some(fit_target(["/v1/", name].concat(), "", further))
    }

    /// The endpoint, the path that a Messages upstream would get, and the query.
    fn route<'h>(headers: &'h Headers, config: &Config) -> Option<(&'static Self, String, &'h str)> {
        let method = headers.get(":method")?;
        // Both APIs have their models at one path, and only Anthropic's clients name a version.
        let has_all_models = config.upstream.api == Protocol::Messages && !config.before_body.is_routed;
        if method == "GET" && has_all_models && headers.get("anthropic-version").is_some() {
            return None;
        }
        let (path, query) = url::split(headers.get(":path")?);
        let route = |path: &str| {
            let mut candidates = ENDPOINTS.iter().filter(|endpoint| endpoint.method == method);
            candidates.find_map(|it| Some((it, (it.route)(path, config)?, query)))
        };
        // Envoy's routes let the upstream's own base path through, so it must not be a way around the filter.
        let own_base = Some(&*config.upstream.base_path).filter(|base| *base != "/v1");
        route(path).or_else(|| route(&["/v1", path.strip_prefix(own_base?)?].concat()))
    }

    /// If not, the request is prepared from its headers alone.
    pub fn reads_body(&self, config: &Config) -> bool {
        self.needs_body || (config.before_body.is_routed && self.model_place == ModelPlace::Body)
    }

    /// Refuses a request that the upstream has nothing for.
    pub fn check_served(&self, config: &Config) -> Result<()> {
        match self.lacking_in_chat.filter(|_| config.upstream.api == Protocol::Chat) {
            Some(lacking) => {
                Err(Failure::new(400, format!("The upstream speaks Chat Completions, which has no {lacking}.")))
            }
            None => Ok(()),
        }
    }

    /// The headers that every attempt has in place of the client's, which are `sent`.
    pub fn upstream_headers(&self, sent: &Headers, config: &Config) -> Vec<(&'static str, Cow<'static, str>)> {
        let mut headers: Vec<_> = self.fixed_headers.iter().map(|(name, value)| (*name, Cow::from(*value))).collect();
        if config.before_body.all_speak_chat {
            headers.retain(|(name, _)| !ANTHROPIC_ONLY.contains(name));
        }
        // Headers go on before the body shows whether a search is offered, so every translated request names its beta.
        // Among several upstreams that is left to the route, as the others may refuse it.
        let may_search = self.api == Api::OpenAi && self.needs_body && !config.before_body.is_routed;
        if let Some(search) = config.upstream.platform.search_beta().filter(|_| may_search) {
            let own = sent.values("anthropic-beta").flat_map(|betas| betas.split(',')).map(str::trim);
            let betas: Vec<_> = own.filter(|beta| !beta.is_empty() && *beta != search).chain([search]).collect();
            headers.push(("anthropic-beta", betas.join(",").into()));
        }
        headers
    }
}

/// The `:path` at this upstream, for the path that a Messages upstream would get.
fn fit_target(path: String, query: &str, config: &Config) -> String {
    if config.upstream.api == Protocol::Chat {
        // Anthropic's SDKs add this for their betas, and Gemini refuses it.
        chat_path(path, &config.upstream.base_path) + if query == "?beta=true" { "" } else { query }
    } else if path.ends_with("/v1/models") {
        path + &models::unpaged(query)
    } else {
        path + query
    }
}

/// The path at a Chat upstream, for one that a Messages upstream would get.
fn chat_path(path: String, base: &str) -> String {
    match path.rsplit_once("/v1/") {
        Some((prefix, "messages")) => [prefix, base, "/chat/completions"].concat(),
        Some((prefix, rest)) => [prefix, base, "/", rest].concat(),
        None => path,
    }
}

/// What stands before one of OpenAI's paths. A base URL may lack its `/v1`, or end in a stray slash.
fn openai_prefix<'p>(path: &'p str, name: &str, config: &Config) -> Option<&'p str> {
    let prefix = path.trim_end_matches('/').strip_suffix(name)?.trim_end_matches('/');
    match prefix.strip_suffix("/v1") {
        Some(prefix) => Some(prefix),
        // Such a path belongs to some other API, which has a version of its own.
        None if prefix.contains("/v1") => None,
        // So may `/api/cars/models`, unless the operator has said which hosts are a model's.
        None => (prefix.is_empty() || config.names_hosts()).then_some(prefix),
    }
}
