//! Where a re-ask goes. It skips Envoy's route, so it carries its own path, host and credentials.

use super::{Action, Callout, Host, route::JSON};
use crate::{config::Reask, headers::Headers};
use std::time::Duration;

#[derive(Default)]
pub struct Destination {
    headers: Vec<(String, Vec<u8>)>,
    /// When the time for all of this request's re-asks is up.
    deadline: Option<Duration>,
}

impl Destination {
    /// Request headers cannot be read once the reply has begun, so these are kept, as `changes` leave them.
    pub fn new(Headers(mut headers): Headers, changes: &[Action]) -> Self {
        let is_carried = |name: &str| {
            matches!(name, ":path" | ":authority" | "authorization" | "x-api-key") || name.starts_with("anthropic-")
        };
        headers.retain(|(name, _)| is_carried(name));
        for change in changes {
            if let Action::SetHeader(name, value) = change
                && is_carried(name)
            {
                headers.retain(|(kept, _)| kept != name);
                headers.push(((*name).into(), value.as_bytes().into()));
            }
        }
        Self { headers, deadline: None }
    }

    /// `None` if there is no cluster to ask, or no time left.
    pub fn callout(&mut self, body: String, settings: &Reask, host: &impl Host) -> Option<Callout> {
        let now = host.now();
        // To Envoy, a timeout under a millisecond is no timeout.
        let timeout =
            self.deadline.get_or_insert(now + settings.timeout).checked_sub(now).filter(|it| it.as_millis() > 0)?;
        let mut headers = vec![(":method".into(), "POST".into()), ("content-type".into(), JSON.into())];
        for (name, value) in &self.headers {
            let configured = settings.authority.clone().filter(|_| name == ":authority");
            headers.extend(
                configured.or_else(|| String::from_utf8(value.clone()).ok()).map(|value| (name.clone(), value)),
            );
        }
        Some(Callout { cluster: settings.cluster.clone().or_else(|| host.cluster())?, headers, body, timeout })
    }
}
