//! What the client and the upstream receive, with a simulated proxy around the core.

mod budget_edges;
mod chat_history;
mod chat_reply;
mod chat_settings;
mod checking;
mod config;
mod envoy_events;
mod errors;
mod gather;
mod json_output;
mod ladder;
mod limits;
mod memory;
mod paths;
mod promises;
mod properties;
mod proxy;
mod reasks;
mod reports;
mod responses;
mod rewrite;
mod samples;
mod schemas;
mod servers;
mod snapshots;
mod third_step;
