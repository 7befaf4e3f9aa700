//! OpenAI's two dialects. Each reads its request into a [`Draft`] and writes its reply from [`output::Part`]s; all
//! else is shared.

mod arguments;
mod caching;
pub mod chat;
mod choice;
mod content;
mod conversation;
mod draft;
mod dropped;
pub mod error;
mod format;
pub mod headers;
mod media;
pub mod model_list;
mod names;
mod output;
mod parameters;
pub mod responses;
mod thinking;
mod tool_schema;
mod tools;

use crate::{forcing::Enforcement, messages::Writer, models::Model};
use draft::Draft;

/// A request turned into Messages, and what is needed to turn its reply back.
pub struct Translation<'c> {
    pub body: String,
    pub enforcement: Option<Enforcement>,
    pub model: &'c Model,
    pub is_streamed: bool,
    /// The value of `x-toolgate-dropped`.
    pub dropped: String,
    pub writer: Box<dyn Writer>,
}
