//! The fixed limits. `docs/operations.md` says what happens past each.

/// Arrays and objects inside one another, in any JSON document.
pub const NESTING: usize = 200;

/// JSON values in one document. The inputs of Messages tool calls count as one each.
pub const VALUES: usize = 4_000_000;

/// A whole reply, one event of a stream, or what is retained of a stream. Envoy caps a callout's reply at this size.
pub const REPLY_BYTES: usize = 32 << 20;

/// What all replies together may retain in one VM.
pub const ALL_REPLIES_BYTES: usize = 128 << 20;

/// Levels of a schema that are followed, through references too.
pub const SCHEMA_DEPTH: usize = 48;
