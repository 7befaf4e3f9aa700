//! Where a re-ask goes. It skips Envoy's route, so it carries its own path, host and credentials.

use super::{
    Action, Callout, Host,
    route::{self, JSON},
};
use crate::{config::Config, headers::Headers};
use std::time::Duration;

pub struct Destination {
    /// As the client sent them. They cannot be read once the reply has begun.
    pub headers: Headers,
    /// When the time for all of this request's re-asks is up.
    deadline: Option<Duration>,
}

impl Destination {
    pub fn new(headers: Headers) -> Self {
        Self { headers, deadline: None }
    }

    /// `None` if there is no cluster to ask, or no time left.
    pub fn callout(&mut self, body: String, config: &Config, host: &impl Host) -> Option<Callout> {
        let (now, settings) = (host.now(), &config.reask);
        let left = self.deadline.get_or_insert(now + settings.timeout).checked_sub(now);
        // To Envoy, a timeout under a millisecond is no timeout.
        let timeout = left.filter(|left| left.as_millis() > 0)?;
        let readable = |(name, value): &(String, Vec<u8>)| Some((name.clone(), String::from_utf8(value.clone()).ok()?));
        let mut headers: Vec<_> = self.headers.0.iter().filter_map(readable).collect();
        let mut set = |name: &str, value| {
            headers.retain(|(other, _)| other != name);
            headers.push((name.into(), value));
        };
        for change in route::route(&self.headers, config)?.1 {
            if let Action::SetHeader(name, value) = change {
                set(name, value);
            }
        }
        set("content-type", JSON.into());
        if let Some(authority) = &settings.authority {
            set(":authority", authority.clone());
        }
        headers.retain(|(name, _)| is_carried(name));
        Some(Callout { cluster: settings.cluster.clone().or_else(|| host.cluster())?, headers, body, timeout })
    }
}

fn is_carried(name: &str) -> bool {
    matches!(name, ":method" | ":path" | ":authority" | "content-type" | "authorization" | "x-api-key")
        || name.starts_with("anthropic-")
}
