//! What an exchange may ask of the proxy, and what it tells the proxy to do.

use crate::memory::Lease;
use std::{rc::Rc, time::Duration};

/// Questions only. Headers and body are those of the event being handled.
pub trait Host {
    /// As proxy-wasm serializes them: their number, the lengths of each name and value, and then those, each ending in
    /// a zero. The numbers have four bytes, from the lowest.
    fn headers(&self) -> Vec<u8>;
    fn body(&self) -> Vec<u8>;
    /// Since 1970.
    fn now(&self) -> Duration;
    /// When the request began.
    fn request_time(&self) -> Duration;
    /// All the bytes that the VM has allocated.
    fn heap_bytes(&self) -> u64;
    /// The cluster that the request was routed to.
    fn cluster(&self) -> Option<String>;
    /// The first DNS name in the certificate of the host that answered, if it spoke TLS.
    fn upstream_name(&self) -> Option<String>;
    /// The status that the client has been sent.
    fn sent_status(&self) -> Option<u64>;
    /// Envoy's `response.code_details`: who made the reply, and why it ended.
    fn reply_details(&self) -> Option<String>;
}

/// The part of a body that the proxy has in hand: what has just come, and what was held before.
#[derive(Clone, Copy)]
pub(super) struct Chunk {
    pub size: usize,
    pub end_of_stream: bool,
}

impl Chunk {
    pub fn read(self, host: &impl Host) -> Vec<u8> {
        if self.size == 0 { Vec::new() } else { host.body() }
    }
}

/// The answer to an event.
#[derive(Debug, Default)]
pub struct Step {
    pub actions: Vec<Action>,
    /// Keep the data back. The next event's body then includes it.
    pub hold: bool,
}

/// One thing for the proxy to do.
#[derive(Debug)]
pub enum Action {
    SetHeader(&'static str, String),
    RemoveHeader(&'static str),
    /// Replace the `size` bytes of the body that the proxy has in hand.
    ReplaceBody {
        size: usize,
        body: Rc<String>,
    },
    /// Answer the client in place of the upstream. Once the reply's headers have gone on, this works only if a filter
    /// ahead of this one holds them; otherwise the client's stream is reset.
    Reply {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: String,
    },
    /// Its reply, or its failure to start, goes to `callout_reply`.
    Call(Callout),
    /// Break off the reply.
    Reset,
    /// Set the filter state `wasm.toolgate.NAME`.
    SetState(&'static str, String),
    /// Have the request's route chosen anew, by the filter state.
    RouteAgain,
    /// Log a warning, which holds none of the client's text.
    Warn(String),
}

/// A request of the filter's own.
#[derive(Debug)]
pub struct Callout {
    pub cluster: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub timeout: Duration,
    /// Its share of the budget. The proxy must keep this until the callout returns, even if the client leaves.
    pub lease: Rc<Lease>,
}

impl Step {
    pub(super) fn go(actions: Vec<Action>) -> Self {
        Self { actions, hold: false }
    }

    pub(super) fn wait() -> Self {
        Self::hold(Vec::new())
    }

    pub(super) fn hold(actions: Vec<Action>) -> Self {
        Self { actions, hold: true }
    }

    pub(super) fn replace(size: usize, body: impl Into<Rc<String>>) -> Self {
        Self::go(vec![Action::ReplaceBody { size, body: body.into() }])
    }
}
