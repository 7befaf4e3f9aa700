//! Calls to the host. The SDK panics on an unexpected status, so none is made that could meet one.

use crate::exchange::{Action, Host};
use proxy_wasm::{
    hostcalls,
    types::{BufferType, MapType, Status},
};
use std::time::{Duration, UNIX_EPOCH};

/// The headers and body of one message.
#[derive(Clone, Copy)]
pub struct Envoy {
    headers: MapType,
    body: BufferType,
}

pub const REQUEST: Envoy = Envoy { headers: MapType::HttpRequestHeaders, body: BufferType::HttpRequestBody };
pub const REPLY: Envoy = Envoy { headers: MapType::HttpResponseHeaders, body: BufferType::HttpResponseBody };
pub const CALLOUT: Envoy = Envoy { headers: MapType::HttpCallResponseHeaders, body: BufferType::HttpCallResponseBody };

impl Host for Envoy {
    fn headers(&self) -> Vec<(String, Vec<u8>)> {
        hostcalls::get_map_bytes(self.headers).unwrap_or_default()
    }

    fn body(&self) -> Vec<u8> {
        hostcalls::get_buffer(self.body, 0, i32::MAX as usize).ok().flatten().unwrap_or_default()
    }

    fn now(&self) -> Duration {
        hostcalls::get_current_time().ok().and_then(|now| now.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
    }

    fn cluster(&self) -> Option<String> {
        property(vec!["xds", "cluster_name"])
    }

    fn reply_details(&self) -> Option<String> {
        property(vec!["response", "code_details"])
    }
}

impl Envoy {
    /// Only a callout can fail.
    pub fn perform(self, action: Action) -> Result<(), Status> {
        match action {
            Action::SetHeader(name, value) => hostcalls::set_map_value(self.headers, name, Some(&value)),
            Action::RemoveHeader(name) => hostcalls::remove_map_value(self.headers, name),
            Action::ReplaceBody { size, body } => hostcalls::set_buffer(self.body, 0, size, body.as_bytes()),
            Action::Reply { status, headers, body } => {
                let headers = headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
                hostcalls::send_http_response(status.into(), headers, Some(body.as_bytes()))
            }
            Action::Call(callout) => {
                let headers = callout.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
                let body = Some(callout.body.as_bytes());
                hostcalls::dispatch_http_call(&callout.cluster, headers, body, Vec::new(), callout.timeout)
                    .map(drop)
                    .inspect_err(|_| log::warn!("toolgate: cannot ask again through cluster {:?}", callout.cluster))
            }
            Action::Reset => hostcalls::reset_http_response(),
        }
    }
}

fn property(path: Vec<&str>) -> Option<String> {
    String::from_utf8(hostcalls::get_property(path).ok()??).ok()
}
