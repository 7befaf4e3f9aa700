//! An upstream that speaks Anthropic's Messages API.

mod force;
mod instruction;
mod order;
mod question;
mod reply;
mod usual_delta;

pub use force::{as_sent, force, is_left_to_model};
pub use question::ask_again;
pub use reply::Message;
