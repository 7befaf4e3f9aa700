//! What clients speak.

pub mod messages;
pub mod openai;
