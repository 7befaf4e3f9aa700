//! OpenAI's two dialects. Each reads its request into a [`Draft`] and writes its reply from [`reply::Part`]s; all
//! else is shared.

pub mod chat;
mod dropped;
pub mod error;
pub mod headers;
pub mod model_list;
mod reply;
mod request;
pub mod responses;
mod thinking;
pub mod tools;

use crate::{forcing::Enforcement, json::Json, messages::EventWriter, models::Model};
use request::Draft;

/// A request turned into Messages, and what is needed to turn its reply back.
pub struct Translation<'c> {
    pub body: Json<'static>,
    pub enforcement: Option<Enforcement>,
    pub model: &'c Model,
    pub is_streamed: bool,
    /// The value of `x-toolgate-dropped`.
    pub dropped: String,
    pub writer: Box<dyn EventWriter>,
}
