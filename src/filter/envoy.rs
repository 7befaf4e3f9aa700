//! Calls to the host. The SDK panics on an unexpected status, so none is made that could meet one.

use super::header_map;
use crate::exchange::{Action, Callout, Host};
use cap::Cap;
use proxy_wasm::{
    hostcalls,
    types::{BufferType, LogLevel, MapType},
};
use std::{
    alloc::System,
    time::{Duration, UNIX_EPOCH},
};

/// Counts all that the VM allocates. The core sets the limit, so that it can refuse a request rather than trap.
#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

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
    fn headers(&self) -> Vec<u8> {
        header_map::serialized(self.headers)
    }

    fn body(&self) -> Vec<u8> {
        hostcalls::get_buffer(self.body, 0, i32::MAX as usize).ok().flatten().unwrap_or_default()
    }

    fn now(&self) -> Duration {
        hostcalls::get_current_time().ok().and_then(|now| now.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
    }

    fn request_time(&self) -> Duration {
        Duration::from_nanos(number(vec!["request", "time"]).unwrap_or_default())
    }

    fn heap_bytes(&self) -> u64 {
        ALLOCATOR.allocated() as u64
    }

    fn cluster(&self) -> Option<String> {
        property(vec!["xds", "cluster_name"])
    }

    fn upstream_name(&self) -> Option<String> {
        property(vec!["upstream", "dns_san_peer_certificate"])
    }

    fn sent_status(&self) -> Option<u64> {
        number(vec!["response", "code"])
    }

    fn reply_details(&self) -> Option<String> {
        property(vec!["response", "code_details"])
    }
}

impl Envoy {
    /// Carries out the actions, but for a callout, which is returned.
    pub fn perform(self, actions: Vec<Action>) -> Option<Callout> {
        let mut callout = None;
        for action in actions {
            // The SDK gives an error for none of these.
            let _ = match action {
                Action::SetHeader(name, value) => hostcalls::set_map_value(self.headers, name, Some(&value)),
                Action::RemoveHeader(name) => hostcalls::remove_map_value(self.headers, name),
                Action::ReplaceBody { size, body } => hostcalls::set_buffer(self.body, 0, size, body.as_bytes()),
                Action::Reply { status, headers, body } => {
                    let headers = headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
                    hostcalls::send_http_response(status.into(), headers, Some(body.as_bytes()))
                }
                Action::Reset => hostcalls::reset_http_response(),
                Action::SetState(name, value) => {
                    hostcalls::set_property(vec![&["toolgate.", name].concat()], Some(value.as_bytes()))
                }
                Action::RouteAgain => hostcalls::call_foreign_function("clear_route_cache", None).map(drop),
                Action::Warn(line) => hostcalls::log(LogLevel::Warn, &format!("toolgate: {line}")),
                Action::Call(call) => {
                    callout = Some(call);
                    Ok(())
                }
            };
        }
        callout
    }
}

/// Sends a callout, and returns its token. `None` if it cannot start, as when there is no such cluster.
pub fn dispatch(callout: &Callout) -> Option<u32> {
    let headers = callout.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    let body = Some(callout.body.as_bytes());
    hostcalls::dispatch_http_call(&callout.cluster, headers, body, Vec::new(), callout.timeout).ok()
}

pub fn set_tick(period: Duration) {
    let _ = hostcalls::set_tick_period(period);
}

fn property(path: Vec<&str>) -> Option<String> {
    String::from_utf8(hostcalls::get_property(path).ok()??).ok()
}

fn number(path: Vec<&str>) -> Option<u64> {
    Some(u64::from_le_bytes(hostcalls::get_property(path).ok()??.try_into().ok()?))
}
