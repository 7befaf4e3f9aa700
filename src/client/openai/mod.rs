//! OpenAI's two dialects. Each reads its request into a [`Draft`] and writes its reply from [`reply::Part`]s; all
//! else is shared.

pub mod chat;
pub mod error;
pub mod headers;
pub mod models;
mod replay;
mod reply;
mod request;
pub mod responses;
pub mod token_count;
pub mod tools;
pub mod unserved;

use request::Draft;
