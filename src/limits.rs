//! The fixed limits. `docs/operations.md` says what happens past each.

/// Arrays and objects inside one another, in any JSON document.
pub const NESTING: usize = 200;

/// JSON values in one document. The inputs of Messages tool calls count as one each.
pub const VALUES: usize = 2_000_000;

/// The JSON of a name for a model, a tool or a namespace.
pub const NAME_BYTES: usize = 2048;

/// The tools of an OpenAI client's request.
pub const TOOLS: usize = 10_000;

/// All of a request's tools, its output schema, or one text file: four times what the largest context window holds.
pub const DEFINITION_BYTES: usize = 16 << 20;

/// A whole reply, one event of a stream, or what is retained of a stream. Envoy caps a callout's reply at this size.
pub const REPLY_BYTES: usize = 32 << 20;

/// What all replies together may retain in one VM.
pub const ALL_REPLIES_BYTES: u64 = 128 << 20;

/// Levels of a schema that are followed, through references too.
pub const SCHEMA_DEPTH: usize = 48;

/// How many times its own size a schema's references may add to it.
pub const SCHEMA_GROWTH: usize = 32;

/// What they may add at most, and the size of all the schemas in the ladder's output format.
pub const SCHEMA_BYTES: usize = 2 << 20;
