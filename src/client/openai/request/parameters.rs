//! The settings that both dialects have, fitted to what the model takes.

use crate::{
    client::openai::dropped::Dropped,
    config::Config,
    failure::Result,
    json::{Json, Node, Text},
    messages::{Calls, Request},
    models::{Effort, Model, Thinking},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

#[derive(Default)]
pub struct Parameters<'a> {
    pub max_tokens: Option<u64>,
    pub stop: Vec<Text<'a>>,
    pub reasoning: Option<ReasoningEffort>,
    pub shows_thinking: bool,
    pub is_streamed: bool,
    pub calls: Calls,
    /// The client's own top-level `cache_control`.
    pub cache: Option<Json<'a>>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    user: Option<Node<'a>>,
}

pub struct ReasoningEffort {
    /// `None` asks for no thinking.
    effort: Option<Effort>,
    /// The client's name for the setting.
    field: &'static str,
}

impl ReasoningEffort {
    pub fn read(effort: Node, field: &'static str) -> Result<Self> {
        let levels = Effort::NAMES.map(|(name, effort)| (name, Some(effort)));
        let levels = [&[("none", None), ("minimal", Some(Effort::Low))], levels.as_slice()].concat();
        Ok(Self { effort: effort.choice(&levels)?, field })
    }
}

impl<'a> Parameters<'a> {
    /// Takes a top-level field that is no dialect's own. One that is not known is dropped.
    pub fn read(&mut self, field: Node<'a>, dropped: &mut Dropped) -> Result<()> {
        match &*field.key() {
            "stream" => self.is_streamed = field.flag()?,
            "temperature" => self.temperature = Some(field.number(0.0, 2.0)?),
            "top_p" => self.top_p = Some(field.number(0.0, 1.0)?),
            "parallel_tool_calls" => self.calls = if field.flag()? { Calls::Several } else { Calls::One },
            "safety_identifier" => self.user = Some(field),
            "user" => self.user = self.user.or(Some(field)),
            "cache_control" => self.cache = Some(field.object()?.into()),
            "moderation" => return Err(field.invalid("the upstream has no moderation service.")),
            // The upstream finds its cache by prefix alone.
            "prompt_cache_key" => {}
            _ if asks_for_nothing(field) => {}
            name => dropped.note(name),
        }
        Ok(())
    }

    /// Returns the effort, which shares `output_config` with the format.
    pub fn apply(
        &self,
        request: &mut Request,
        model: &Model,
        config: &Config,
        dropped: &mut Dropped,
    ) -> Option<Effort> {
        let max_tokens = self.max_tokens.or(config.default_max_tokens).unwrap_or(model.default_max_tokens);
        request.set("max_tokens", Json::of(max_tokens.min(model.max_output_tokens)));
        if self.is_streamed {
            request.set("stream", Json::of(true));
        }
        if !self.stop.is_empty() {
            request.set("stop_sequences", Json::of(&self.stop));
        }
        // The upstream refuses an id that looks like an e-mail address.
        if let Some(user) = self.user {
            let digest = Sha256::digest(user.string().as_deref().unwrap_or(user.raw()));
            request.set("metadata", Json::object(|metadata| metadata.field("user_id", URL_SAFE_NO_PAD.encode(digest))));
        }
        let (thinking, effort) = self.thinking(model, dropped);
        let is_thinking = thinking.map_or(model.thinking.is_default(), |kind| kind == "adaptive");
        if let Some(kind) = thinking {
            let thinking = Json::object(|thinking| {
                thinking.field("type", kind);
                thinking.optional("display", (is_thinking && self.shows_thinking).then_some("summarized"));
            });
            request.set("thinking", thinking);
        }
        self.sample(request, model.sampling, is_thinking, dropped);
        effort
    }

    fn thinking(&self, model: &Model, dropped: &mut Dropped) -> (Option<&'static str>, Option<Effort>) {
        let Some(reasoning) = &self.reasoning else {
            return ((self.shows_thinking && model.thinking.is_default()).then_some("adaptive"), None);
        };
        match (reasoning.effort, model.thinking) {
            (None, Thinking::Unsupported | Thinking::OnRequest) => (None, None),
            (None, Thinking::UnlessDisabled) => (Some("disabled"), None),
            (None, Thinking::UnlessBetweenTools) => (Some("between_tools"), None),
            (None, Thinking::Always) => (None, model.effort_near(Effort::Low)),
            (Some(wanted), Thinking::Unsupported) => {
                if model.efforts.is_empty() {
                    dropped.note(reasoning.field);
                }
                (None, model.effort_near(wanted))
            }
            (Some(wanted), _) => (Some("adaptive"), model.effort_near(wanted)),
        }
    }

    /// The upstream takes one of the two at most, and while it thinks only values near its own.
    fn sample(&self, request: &mut Request, mut has_room: bool, is_thinking: bool, dropped: &mut Dropped) {
        let mut settings = [("temperature", self.temperature, 1.0), ("top_p", self.top_p, 0.95)];
        // Clients send a temperature of 1 to mean none, when it is `top_p` that they tune.
        if self.temperature == Some(1.0) && self.top_p.is_some_and(|top_p| top_p < 1.0) {
            settings.reverse();
        }
        for (name, value, least_while_thinking) in settings {
            match value {
                Some(value) if has_room && (!is_thinking || value >= least_while_thinking) => {
                    request.set(name, Json::of(value.min(1.0)));
                    has_room = false;
                }
                Some(_) => dropped.note(name),
                None => {}
            }
        }
    }
}

/// A known setting at its default, which there is no need to report.
fn asks_for_nothing(field: Node) -> bool {
    match &*field.key() {
        "frequency_penalty" | "presence_penalty" | "top_logprobs" => field.as_number() == Some(0.0),
        "logit_bias" | "metadata" => field.is_object() && field.children().next().is_none(),
        "store" => field.raw() == "false",
        "service_tier" => field.raw() == r#""auto""#,
        "truncation" => field.raw() == r#""disabled""#,
        _ => false,
    }
}
