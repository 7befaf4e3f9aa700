//! What clients speak. Each endpoint turns its request into a Messages request, and says how the reply gets back.

mod api;
mod endpoint;
pub mod messages;
pub mod openai;
mod target;

pub use api::Api;
#[cfg(target_arch = "wasm32")]
pub use endpoint::ENDPOINTS;
pub use endpoint::{ANTHROPIC_ONLY, Endpoint, ModelPlace};
pub use target::Target;

use crate::{
    config::Config,
    gate::{Gate, Scope},
    headers::Headers,
    json::{Json, Node},
    memory::Heap,
    messages::{EventWriter, Framing, Stops},
    platform::{Operation, Paths},
    upstream::Decoding,
};
use std::rc::Rc;

/// What an endpoint may know, besides the body, while it prepares a request.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The settings for the upstream that serves the model.
    pub config: &'a Rc<Config>,
    pub target: Target<'a>,
    pub headers: &'a Headers,
    pub scope: Scope,
    /// The request asks only how many tokens it has.
    pub counts_tokens: bool,
    /// The VM's heap, with the body in it.
    pub heap: Heap,
    /// Seconds since 1970. Asking costs a call to the proxy, so only those that need it do.
    pub now: &'a dyn Fn() -> u64,
}

impl Context<'_> {
    pub fn operation(&self, framing: Framing) -> Operation {
        if self.counts_tokens { Operation::CountTokens } else { Operation::Message(framing) }
    }
}

/// A request that is ready for the upstream, and what is needed to handle its reply.
#[derive(Default)]
pub struct Prepared {
    /// `None` if the body goes as it came.
    pub body: Option<String>,
    /// `None` if the reply is not checked.
    pub gate: Option<Box<Gate>>,
    pub stops: Stops,
    /// The value of `x-toolgate-dropped`.
    pub dropped: String,
    pub paths: Paths,
    pub decoding: Decoding,
    pub reply: ReplyForm,
}

/// What the client is to get of a successful reply.
#[derive(Default)]
pub enum ReplyForm {
    /// All of it, as it comes.
    #[default]
    Unread,
    /// The same, but it is a message, and is read for its usage.
    Watched,
    /// A message that is checked or translated, and so written anew.
    Written { writer: Box<dyn EventWriter>, framing: Framing },
    /// What this makes of the whole body, which is no message.
    Mapped(Mapping),
    /// All of it. If it is a 404, that may be because a Messages upstream got the request, and the client is told so.
    Unserved,
}

/// Turns the upstream's whole body into the client's. `None` if it is not what was expected, and so is another API's.
pub type Mapping = fn(Node, &Config) -> Option<Json<'static>>;
