//! The filter's settings. `docs/configuration.md` describes each.

mod protobuf;
mod routing;
mod settings;

use crate::{
    json::Text,
    memory::Heap,
    models::{Model, Models},
    platform::Platform,
    report::Field,
};
use routing::Pattern;
use std::{collections::BTreeMap, rc::Rc, time::Duration};

/// Stands for the allowed tools in the instruction and the correction.
const TOOLS_PLACEHOLDER: &str = "{tools}";

const INSTRUCTION: &str = "A tool call is required in this turn: call {tools}. Start your reply with the call. Do not \
    answer in plain text and do not ask a question. If a detail is missing, use your best guess.";
const CORRECTION: &str = "That reply was not accepted, because this turn requires a call to {tools}. Make that call \
    now, and write no other text.";

/// All the settings, as they hold for one upstream.
#[derive(Clone)]
pub struct Config {
    /// Empty means all.
    hosts: Vec<String>,
    pub(crate) check: Check,
    pub(crate) forcing: Forcing,
    pub(crate) reask: Reasking,
    pub(crate) upstream: Upstream,
    /// The settings for each of `upstreams`. Only the default upstream's settings list them.
    further: Vec<Rc<Config>>,
    pub(crate) before_body: BeforeBody,
    /// The filter only fits requests that another has checked and counted.
    pub(crate) is_behind_toolgate: bool,
    /// By name in lower case.
    pub(crate) aliases: BTreeMap<String, String>,
    pub(crate) models: Models,
    pub(crate) default_max_tokens: Option<u64>,
    pub(crate) prompt_caching: bool,
    pub(crate) max_request_bytes: u64,
    pub(crate) max_buffered_bytes: u64,
    /// The fields that are published one by one.
    pub(crate) filter_state: Vec<&'static Field>,
}

/// Which requests have their replies checked, from the fewest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Check {
    /// Only a request's header can ask for this.
    Off,
    Promises,
    /// All with tools or a format, but for those of Anthropic's own clients that Claude sees to.
    Calls,
    Always,
}

impl Check {
    pub const NAMES: [(&str, Self); 4] =
        [("always", Self::Always), ("calls", Self::Calls), ("promises", Self::Promises), ("off", Self::Off)];
}

/// The settings under `forcing`.
#[derive(Clone)]
pub(crate) struct Forcing {
    pub always_rewrite: bool,
    pub attempts: u64,
    pub instruction: Wording,
    pub correction: Wording,
}

/// What stands around each mention of the tools, already escaped.
#[derive(Clone)]
pub(crate) struct Wording(Vec<String>);

impl Wording {
    pub fn new(template: &str) -> Self {
        Self(template.split(TOOLS_PLACEHOLDER).map(|piece| Text::plain(piece).into_escaped().into()).collect())
    }

    pub fn naming(&self, tools: &Text) -> Text<'static> {
        Text::escaped(self.0.join(tools.as_escaped()))
    }
}

/// What is settled by a request's headers, which go on before its body shows which upstream it is for.
#[derive(Clone, Copy, Default)]
pub(crate) struct BeforeBody {
    /// The upstream depends on the model.
    pub is_routed: bool,
    /// The default upstream speaks Chat. A client's key is meant for that one.
    pub wants_bearer: bool,
    pub all_speak_chat: bool,
}

/// The settings under `upstream`, or under one name in `upstreams`.
#[derive(Clone)]
pub(crate) struct Upstream {
    pub name: String,
    /// `None` for all that no other upstream claims.
    models: Option<Vec<Pattern>>,
    /// This upstream's own ids, by the ids that others use, in lower case.
    model_ids: BTreeMap<String, String>,
    /// The `Host` of a re-ask.
    pub reask_authority: Option<String>,
    /// More of the client's headers for a re-ask that goes straight to the cluster, in lower case.
    pub reask_headers: Vec<String>,
    pub api: Protocol,
    /// What stands before `/chat/completions` and `/models`, for a Chat upstream.
    pub base_path: String,
    /// The server holds its models to a forced choice and to formats by itself.
    pub enforces: bool,
    /// Whether a Chat upstream may be asked for a stream's usage.
    pub stream_options: bool,
    pub platform: Platform,
    /// If not, no model has them here, whatever its row says.
    pub structured_outputs: bool,
}

/// What an upstream speaks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Protocol {
    Messages,
    Chat,
}

/// The settings under `reask`.
#[derive(Clone)]
pub(crate) struct Reasking {
    pub cluster: Option<String>,
    /// For all of a request's re-asks together.
    pub timeout: Duration,
    pub memory_bytes: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            hosts: Vec::new(),
            check: Check::Calls,
            forcing: Forcing {
                always_rewrite: true,
                attempts: 3,
                instruction: Wording::new(INSTRUCTION),
                correction: Wording::new(CORRECTION),
            },
            reask: Reasking { cluster: None, timeout: Duration::from_secs(280), memory_bytes: 256 << 20 },
            upstream: Upstream::named(Upstream::DEFAULT),
            further: Vec::new(),
            before_body: BeforeBody::default(),
            is_behind_toolgate: false,
            aliases: BTreeMap::new(),
            models: Models::default(),
            default_max_tokens: None,
            prompt_caching: true,
            max_request_bytes: 128 << 20,
            max_buffered_bytes: 1 << 30,
            filter_state: Vec::new(),
        }
    }
}

impl Upstream {
    /// The name of the one under `upstream`.
    const DEFAULT: &str = "default";

    fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            models: None,
            model_ids: BTreeMap::new(),
            reask_authority: None,
            reask_headers: Vec::new(),
            api: Protocol::Messages,
            base_path: "/v1".into(),
            enforces: false,
            stream_options: true,
            platform: Platform::default(),
            structured_outputs: true,
        }
    }

    pub fn is_default(&self) -> bool {
        self.name == Self::DEFAULT
    }
}

impl Config {
    /// The error is a line for the log, which names the setting.
    pub fn parse(settings: &[u8]) -> std::result::Result<Self, String> {
        let (mut config, further) =
            settings::read(settings).map_err(|failure| failure.message.replace("The body", "The configuration"))?;
        let speaks_chat = |upstream: &Upstream| upstream.api == Protocol::Chat;
        config.before_body = BeforeBody {
            is_routed: !further.is_empty() || config.upstream.models.is_some(),
            wants_bearer: speaks_chat(&config.upstream),
            all_speak_chat: speaks_chat(&config.upstream) && further.iter().all(speaks_chat),
        };
        if config.is_behind_toolgate {
            config.check = Check::Off;
        }
        let further = further.into_iter().map(|upstream| Self { upstream, ..config.clone() }.fitted().into()).collect();
        Ok(Self { further, ..config.fitted() })
    }

    /// Carries what the settings say of the upstream into the aliases and the models' rows.
    fn fitted(mut self) -> Self {
        let Upstream { enforces, structured_outputs, model_ids, .. } = &self.upstream;
        for id in self.aliases.values_mut() {
            if let Some(own) = model_ids.get(&id.to_lowercase()) {
                id.clone_from(own);
            }
        }
        for (id, own) in model_ids {
            self.aliases.entry(id.clone()).or_insert_with(|| own.clone());
        }
        // Claude's rows say what Claude takes, whoever serves it.
        self.models.change_all(|row| {
            row.forces_natively |= *enforces && !row.is_claude;
            row.structured_outputs = *structured_outputs && (row.structured_outputs || (*enforces && !row.is_claude));
        });
        self
    }

    /// Whether a forced choice goes to this model as it is.
    pub(crate) fn leaves_forcing_to(&self, model: &Model) -> bool {
        model.forces_natively && (self.upstream.enforces || !self.forcing.always_rewrite)
    }

    pub(crate) fn heap_limit(&self) -> u64 {
        Heap::limit_for(self.reask.memory_bytes, self.max_request_bytes.min(self.max_buffered_bytes))
    }

    pub(crate) fn publishes(&self, field: &str) -> bool {
        self.filter_state.iter().any(|listed| listed.name == field)
    }

    pub(crate) fn names_hosts(&self) -> bool {
        !self.hosts.is_empty()
    }

    pub(crate) fn serves(&self, authority: &str) -> bool {
        if self.hosts.is_empty() {
            return true;
        }
        let authority = authority.to_ascii_lowercase();
        let port = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        let name = port.map_or(&*authority, |(name, _)| name).trim_end_matches('.');
        self.hosts.iter().any(|host| match host.strip_prefix('*') {
            Some(suffix) => name.ends_with(suffix) || authority.ends_with(suffix),
            None => host == name || *host == authority,
        })
    }

    /// The id under which this upstream serves what was sent to another as `id`.
    pub(crate) fn own_id<'a>(&'a self, id: &'a str) -> &'a str {
        self.upstream.model_ids.get(&id.to_lowercase()).map_or(id, String::as_str)
    }

    pub(crate) fn alias(&self, model: &str) -> Option<&str> {
        if self.aliases.is_empty() { None } else { self.aliases.get(&model.to_lowercase()).map(String::as_str) }
    }
}
