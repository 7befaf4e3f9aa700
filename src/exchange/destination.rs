//! Where a request goes: the model that it names, and the upstream that serves that.

use super::{Action, Shared};
use crate::{
    client::{Endpoint, ModelPlace, Target},
    config::Config,
    failure::{Failure, Result},
    headers::Headers,
    json::Node,
    models::Prices,
    platform::vertex,
    url,
};
use std::{borrow::Cow, rc::Rc};

/// Names an upstream: on a re-ask, the one that it is for, and on a reply, the one that Envoy failed over to.
pub const UPSTREAM_HEADER: &str = "x-toolgate-upstream";

/// The model's name as the client gave it. Where much depends on it, it must be beyond doubt.
pub(super) fn named_model<'a>(body: Node<'a>, shared: &Shared) -> Result<Cow<'a, str>> {
    let is_relied_on = shared.config.before_body.is_routed || shared.config.publishes("model_id");
    match shared.endpoint.model_place {
        ModelPlace::Nowhere => Ok("".into()),
        ModelPlace::VertexPath => {
            let (path, _) = url::split(shared.headers.get(":path").unwrap_or_default());
            Ok(url::decode_segment(vertex::model_in(path).unwrap_or_default()).into_owned().into())
        }
        ModelPlace::Body | ModelPlace::VertexBody if is_relied_on => {
            // Parsers differ on which of two counts, and Go's ignores their case.
            if body.children().filter(|member| member.key().eq_ignore_ascii_case("model")).count() > 1 {
                return Err(Failure::invalid("model", "this field is given twice."));
            }
            if shared.config.before_body.is_routed { body.need("model")?.name() } else { Ok(if_any(body)) }
        }
        ModelPlace::Body | ModelPlace::VertexBody => Ok(if_any(body)),
    }
}

fn if_any(body: Node<'_>) -> Cow<'_, str> {
    body.text_at("model").unwrap_or_default().decode()
}

impl Shared {
    /// Takes on the settings and the path of the upstream that serves the model.
    pub(super) fn choose_upstream(&mut self, named: &str) -> Result<()> {
        if !self.config.before_body.is_routed || self.endpoint.model_place == ModelPlace::Nowhere {
            return self.endpoint.check_served(&self.config);
        }
        let chosen = Rc::clone(self.config.serving(named)?);
        self.endpoint.check_served(&chosen)?;
        if chosen.upstream.is_default() {
            return Ok(());
        }
        let path = Endpoint::path_at(&chosen, &self.headers, &self.config);
        self.upstream_path = path.filter(|_| self.endpoint.model_place == ModelPlace::Body).ok_or_else(|| {
            Failure::invalid(
                "model",
                "Vertex AI's paths lead to the default upstream. Ask for this model at /v1/messages.",
            )
        })?;
        self.config = chosen;
        Ok(())
    }

    /// Tells Envoy's routes and later filters where the request goes, before it does. `path` is the platform's own.
    pub(super) fn announce(&self, path: Option<String>) -> Vec<Action> {
        let (upstream, is_routed) = (&self.config.upstream, self.config.before_body.is_routed);
        let path = path.or_else(|| (!upstream.is_default()).then(|| self.upstream_path.clone()));
        let mut actions: Vec<_> = path.map(|path| Action::SetState("path", path)).into_iter().collect();
        if self.config.publishes("model_id") {
            actions.extend(self.report.model_id.clone().map(|id| Action::SetState("model_id", id)));
        }
        if is_routed {
            actions.extend([Action::SetState("upstream", upstream.name.clone()), Action::RouteAgain]);
        }
        actions
    }

    /// Notes which upstream gave the first reply, if Envoy has failed over.
    pub(super) fn note_failover(&mut self, reply: &Headers) {
        let Self { config, report, first_model_id, .. } = self;
        if let Some((second, target)) = failed_over(config, reply, first_model_id) {
            report.aim(&second.upstream.name, target);
        }
    }

    /// The prices at the upstream that gave this reply to a re-ask.
    pub(super) fn prices_of(&self, reply: &Headers) -> Option<Prices> {
        let first = || Target::as_named(&self.first_model_id, &self.config);
        let target = failed_over(&self.config, reply, &self.first_model_id).map_or_else(first, |(_, target)| target);
        target.model.prices_for(target.id)
    }
}

/// The upstream that answered in the place of the default one, and the model as it is known there.
fn failed_over<'a>(config: &'a Config, reply: &Headers, first_id: &'a str) -> Option<(&'a Config, Target<'a>)> {
    let second = config.further_named(reply.get(UPSTREAM_HEADER)?)?;
    Some((second, Target::as_named(second.own_id(first_id), second)))
}
