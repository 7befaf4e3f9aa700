//! The gate: the one place that decides what the client gets of a reply, and whether it may end as finished. It knows
//! no client's dialect and no upstream's protocol.
//!
//! ```text
//! asked ──▶ upstream ──▶ judge ──▶ stream ──▶ client
//!              ▲           │
//!              └── reask ◀─┘
//! ```
//!
//! - `asked` has what the request asks of its reply.
//! - `judge` checks each [`Part`] of a reply, and gives the verdict. It sends nothing.
//! - `stream` sends the client what the judge has passed. It decides nothing.
//! - `reask` says what the next request is for, and `written` reads what a model wrote in the wrong place.
//!
//! Start at [`Gate`], which takes a request through its steps.

mod asked;
mod judge;
mod part;
mod reask;
mod refusal;
mod report;
mod steps;
mod stream;
pub mod written;

pub use asked::{Answer, Asked, Choice, NO_CALL, ReplyThinking, Scope, Setup, Tools};
pub use judge::{Fault, Reply};
pub use part::{Kind, Part};
pub use reask::{Failed, Question, ReadCall, Reask, Step, answer_prompt};
pub use steps::{FirstRequest, Gate, Next};
