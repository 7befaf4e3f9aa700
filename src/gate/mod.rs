//! The gate: the one place that decides what the client gets of a reply, and whether it may end as finished. It knows
//! Messages and no other dialect.
//!
//! ```text
//! asked ──▶ upstream ──▶ judge ──▶ stream ──▶ client
//!              ▲           │
//!              └── reask ◀─┘
//! ```
//!
//! - `asked` has what the request asks of its reply, and rewrites a forced choice.
//! - `judge` checks each [`Part`](part::Part) of a reply, and gives the verdict. It sends nothing.
//! - `stream` sends the client what the judge has passed. It decides nothing.
//! - `reask` words the next request, and `written` reads what a model wrote in the wrong place.
//!
//! Start at [`Gate`], which takes a request through its steps.

mod asked;
mod judge;
mod part;
mod reask;
mod report;
mod steps;
mod stream;
mod written;

pub use asked::{Answer, Asked, Choice, Scope, Setup, Tools, is_left_to_model};
pub use steps::{FirstRequest, Gate, Next};
