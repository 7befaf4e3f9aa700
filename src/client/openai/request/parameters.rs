//! The settings that both dialects have, fitted to what the model takes.

use super::{
    caching::Caching,
    reasoning::{Fitted, Reasoning},
};
use crate::{
    config::Config,
    dropped::Dropped,
    failure::Result,
    json::{Json, Node, Text},
    messages::{Calls, Request, Stops},
    models::{Effort, Model},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use xxhash_rust::xxh3::xxh3_64;

/// A request's settings, apart from its tools and its format.
#[derive(Default)]
pub struct Parameters<'a> {
    pub max_tokens: Option<u64>,
    pub most_searches: Option<u64>,
    pub reasoning: Reasoning,
    pub is_streamed: bool,
    pub calls: Calls,
    /// The client's own top-level `cache_control`.
    pub cache: Option<Json<'a>>,
    pub caching: Caching,
    /// The stop sequences that the upstream refuses.
    pub blank_stops: Stops,
    stops: Vec<Text<'a>>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    top_k: Option<u64>,
    user: Option<Node<'a>>,
}

/// A body's fields that are not null. Of a repeated key the last counts, as it does at OpenAI.
pub fn fields(body: Node<'_>) -> Result<Vec<Node<'_>>> {
    let (mut fields, mut seen): (Vec<_>, _) = (body.object()?.children().collect(), BTreeSet::new());
    fields.reverse();
    fields.retain(|field| seen.insert(xxh3_64(field.key().as_bytes())) && !field.is_null());
    fields.reverse();
    Ok(fields)
}

impl<'a> Parameters<'a> {
    /// Takes a top-level field that is no dialect's own. One that is not known is dropped.
    pub fn read(&mut self, field: Node<'a>, dropped: &mut Dropped) -> Result<()> {
        match &*field.key() {
            "stream" => self.is_streamed = field.flag()?,
            "temperature" => self.temperature = Some(field.number(0.0, 2.0)?),
            "top_p" => self.top_p = Some(field.number(0.0, 1.0)?),
            // Other servers take 0 or -1 for no limit.
            "top_k" => self.top_k = field.integer(1).ok(),
            "stop" | "stop_sequences" => self.read_stops(field, dropped)?,
            "reasoning" => self.reasoning.read_object(field, dropped)?,
            "reasoning_effort" => self.reasoning.read_effort(field, "reasoning_effort")?,
            "thinking" => self.reasoning.read_thinking(field, dropped)?,
            "parallel_tool_calls" => self.calls = if field.flag()? { Calls::Several } else { Calls::One },
            "safety_identifier" => self.user = Some(field),
            "user" => self.user = self.user.or(Some(field)),
            "cache_control" => self.cache = Some(field.object()?.into()),
            "prompt_cache_key" => self.caching.has_key = true,
            "prompt_cache_options" => self.caching.read_options(field, dropped)?,
            "moderation" => return Err(field.invalid("the upstream has no moderation service.")),
            _ if asks_for_nothing(field) => {}
            name => dropped.note(name),
        }
        Ok(())
    }

    fn read_stops(&mut self, stops: Node<'a>, dropped: &mut Dropped) -> Result<()> {
        for stop in stops.one_or_many().filter(|stop| !stop.is_null()) {
            match stop.text()? {
                stop if !stop.is_blank() => self.stops.push(stop),
                blank if self.blank_stops.add(&blank.decode()) => {}
                _ => dropped.note("stop"),
            }
        }
        Ok(())
    }

    /// Sets all but the effort, which shares `output_config` with the format.
    pub fn apply(&self, request: &mut Request, model: &Model, config: &Config, dropped: &mut Dropped) -> Fitted {
        let configured = model.own_max_tokens.or(config.default_max_tokens);
        let wanted = self.max_tokens.or(configured).unwrap_or(model.default_max_tokens);
        // The upstream's own way to prewarm, a limit of 0, rules out a stream and a format.
        let max_tokens = if self.caching.is_prewarming { 1 } else { wanted.min(model.max_output_tokens) };
        request.set("max_tokens", Json::of(max_tokens));
        if self.is_streamed {
            request.set("stream", Json::of(true));
        }
        if !self.stops.is_empty() {
            request.set("stop_sequences", Json::of(&self.stops));
        }
        // The upstream refuses an id that looks like an e-mail address.
        if let Some(user) = self.user {
            let digest = Sha256::digest(user.string().as_deref().unwrap_or(user.raw()));
            request.set("metadata", Json::object(|metadata| metadata.field("user_id", URL_SAFE_NO_PAD.encode(digest))));
        }
        let mut fitted = self.reasoning.fit(model, max_tokens, dropped);
        if let Some(thinking) = fitted.thinking.take() {
            request.set("thinking", thinking);
        }
        self.sample(request, model, &fitted, dropped);
        fitted
    }

    /// The same for a Chat upstream, which has none of those limits, and knows best how many tokens fit.
    pub fn apply_for_chat(
        &self,
        request: &mut Request,
        model: &Model,
        config: &Config,
        dropped: &mut Dropped,
    ) -> Option<Effort> {
        let wanted = self
            .caching
            .is_prewarming
            .then_some(1)
            .or(self.max_tokens)
            .or(model.own_max_tokens)
            .or(config.default_max_tokens);
        let fitted = self.reasoning.fit(model, wanted.unwrap_or(model.default_max_tokens), dropped);
        let stops = self.stops.iter().cloned().chain(self.blank_stops.sequences().map(Text::plain));
        let fields = [
            ("max_tokens", wanted.map(Json::of)),
            ("stream", Some(Json::of(self.is_streamed))),
            ("stop_sequences", Some(Json::of(stops.collect::<Vec<_>>()))),
            ("temperature", self.temperature.map(Json::of)),
            ("top_p", self.top_p.map(Json::of)),
            ("top_k", self.top_k.map(Json::of)),
            ("user", self.user.map(|user| Json::from(user).into_owned())),
            ("thinking", fitted.thinking),
        ];
        fields
            .into_iter()
            .filter_map(|(name, json)| Some((name, json?)))
            .for_each(|(name, json)| request.set(name, json));
        fitted.effort
    }

    /// The upstream takes `temperature` or `top_p`, and while it thinks only values near its own, and no `top_k`.
    fn sample(&self, request: &mut Request, model: &Model, Fitted { is_thinking, .. }: &Fitted, dropped: &mut Dropped) {
        let mut settings = [("temperature", self.temperature, 1.0), ("top_p", self.top_p, 0.95)];
        // Clients send a temperature of 1 to mean none, when it is `top_p` that they tune.
        if self.temperature == Some(1.0) && self.top_p.is_some_and(|top_p| top_p < 1.0) {
            settings.reverse();
        }
        // Only Claude has those limits, and other vendors' models think unasked.
        let is_limited = *is_thinking && !(model.thinking_budget && model.thinking.is_default());
        let mut has_room = model.sampling;
        for (name, value, least_while_thinking) in settings {
            match value {
                Some(value) if has_room && (!is_limited || value >= least_while_thinking) => {
                    request.set(name, Json::of(value.min(1.0)));
                    has_room = false;
                }
                Some(_) => dropped.note(name),
                None => {}
            }
        }
        match self.top_k {
            Some(top_k) if model.sampling && !is_limited => request.set("top_k", Json::of(top_k)),
            Some(_) => dropped.note("top_k"),
            None => {}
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
