//! A proxy-wasm filter in front of a model's API.
//!
//! ```text
//! request:  client dialect ──▶ Messages request ──▶  gate   ──▶ upstream
//! reply:    client dialect ◀── Messages reply   ◀──  gate   ◀── upstream
//!                                                     └─ re-ask ─▶
//! ```
//!
//! Start at [`exchange::Exchange`].

// The core has none. `filter::header_map` has the one exception.
#![cfg_attr(not(target_arch = "wasm32"), forbid(unsafe_code))]
#![deny(unsafe_code)]
// One panic takes down every request on its worker.
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::string_slice,
    clippy::todo,
    clippy::unimplemented,
    clippy::unreachable,
    clippy::unwrap_used
)]

mod client;
pub mod config;
mod dropped;
pub mod exchange;
mod failure;
#[cfg(target_arch = "wasm32")]
mod filter;
mod gate;
mod headers;
mod json;
pub mod limits;
mod memory;
mod messages;
mod models;
mod names;
mod platform;
pub mod report;
pub mod schema;
mod sets;
mod sse;
mod upstream;
mod url;
