//! What a re-ask carries. A callout skips the route of its request, and so brings its own path, host and credentials.

use super::{Host, Shared, destination::UPSTREAM_HEADER};
use crate::{
    config::{Config, Protocol},
    headers::JSON,
};

/// Stands for a key that stays behind. A Chat server that takes any token, as local ones do, may still demand one.
const WITHHELD_BEARER: &str = "Bearer withheld-by-toolgate";

/// What a re-ask that goes straight to the cluster takes from the client, besides `anthropic-*`. Most of these
/// are trace contexts.
const HARMLESS: [&str; 11] = [
    "user-agent",
    "x-request-id",
    "traceparent",
    "tracestate",
    "b3",
    "x-b3-traceid",
    "x-b3-spanid",
    "x-b3-parentspanid",
    "x-b3-sampled",
    "uber-trace-id",
    "x-amzn-trace-id",
];

/// Headers that belong to one connection or one body.
const HOP_BY_HOP: [&str; 11] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "expect",
    "content-length",
    "content-encoding",
];

/// The headers of a re-ask.
pub(super) fn headers(shared: &Shared, host: &impl Host) -> Vec<(String, String)> {
    let sent =
        shared.headers.iter().filter_map(|(name, value)| str::from_utf8(name).ok().zip(str::from_utf8(value).ok()));
    let mut headers: Vec<_> =
        sent.filter(|(name, value)| !shared.withholds(name) && is_carried(name, value, shared, host)).collect();
    let bearer = shared.key_as_bearer();
    let is_named =
        |bearer: &&str| ["x-api-key", "authorization"].iter().any(|name| is_carried(name, bearer, shared, host));
    headers.extend(bearer.as_deref().filter(is_named).map(|bearer| ("authorization", bearer)));
    let had_bearer = shared.config.upstream.api == Protocol::Chat
        && (bearer.is_some() || shared.headers.bytes("authorization").is_some());
    if had_bearer && headers.iter().all(|(name, _)| *name != "authorization") {
        headers.push(("authorization", WITHHELD_BEARER));
    }
    let own = [(":path", &*shared.upstream_path), ("content-type", JSON)];
    let upstream = &shared.config.upstream;
    let authority = upstream.reask_authority.as_deref().map(|authority| (":authority", authority));
    // Filter state does not reach a callout, so the routes behind `reask.cluster` go by a header.
    let is_rerouted = shared.config.before_body.is_routed && shared.config.reask.cluster.is_some();
    headers.extend(is_rerouted.then_some((UPSTREAM_HEADER, &*upstream.name)));
    let needed = shared.endpoint.upstream_headers(&shared.headers, &shared.config);
    for (name, value) in needed.iter().map(|(name, value)| (*name, &**value)).chain(own).chain(authority) {
        headers.retain(|(other, _)| *other != name);
        headers.push((name, value));
    }
    headers.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

/// Through `reask.cluster` a re-ask meets the operator's route again, and so must look like the first attempt.
/// Otherwise it must hold nothing that the route may have removed, such as a key. So only Anthropic's own key
/// goes, and only to the host whose certificate is Anthropic's. The route's headers cannot be read by then.
fn is_carried(name: &str, value: &str, shared: &Shared, host: &impl Host) -> bool {
    let Config { reask, upstream, .. } = &*shared.config;
    match name {
        ":method" | ":authority" => true,
        _ if name.starts_with(':') || name.starts_with("x-envoy-") || HOP_BY_HOP.contains(&name) => false,
        _ if reask.cluster.is_some() || upstream.reask_headers.iter().any(|named| named == name) => true,
        "authorization" | "x-api-key" => {
            let is_anthropics = value.split_ascii_whitespace().last().is_some_and(|key| key.starts_with("sk-ant-"));
            is_anthropics && host.upstream_name().is_some_and(|name| format!(".{name}").ends_with(".anthropic.com"))
        }
        _ => name.starts_with("anthropic-") || HARMLESS.contains(&name),
    }
}
