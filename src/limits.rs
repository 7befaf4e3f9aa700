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

/// A whole reply, or one event of a stream. Envoy caps a callout's reply at this size.
pub const REPLY_BYTES: usize = 32 << 20;

/// The VM's heap, however large the budgets are. The rest of its 1 GiB is for its stack, and for gaps.
pub const HEAP_BYTES: u64 = 960 << 20;

/// How often one request's paused turns are resumed.
pub const PAUSES: usize = 8;

/// An upload must bring this many bytes in each [`UPLOAD_SECONDS`], or give up its share of the budget.
pub const UPLOAD_BYTES: usize = 16 << 10;
pub const UPLOAD_SECONDS: u64 = 30;

/// Levels of a schema that are followed, through references too.
pub const SCHEMA_DEPTH: usize = 48;

/// How many times its own size a schema's references may add to it.
pub const SCHEMA_GROWTH: usize = 32;

/// What they may add at most, and the size of all the schemas in the ladder's output format.
pub const SCHEMA_BYTES: usize = 2 << 20;

/// The steps of work that the schemas of any request, or the checks of any reply, may take.
pub const SCHEMA_STEPS_FLOOR: usize = 5_000_000;

/// The further steps that each byte of schemas and answers earns.
pub const SCHEMA_STEPS_PER_BYTE: usize = 16;

/// The steps that they may take however large they are.
pub const SCHEMA_STEPS_CEILING: usize = 30_000_000;

/// Schemas that a check applies inside one another, through references too. It keeps the VM's stack from overflowing.
pub const CHECK_DEPTH: usize = 400;

/// The results of references that one check remembers.
pub const CHECK_MEMOS: usize = 20_000;

/// The faults that are reported for one value.
pub const FAULTS: usize = 5;

/// How often a value is mended and checked again. Each round takes off one layer of quotes.
pub const MENDING_ROUNDS: usize = 4;

/// The text of a pattern that is checked.
pub const PATTERN_BYTES: usize = 8192;

/// Groups, repeats and classes inside one another in such a pattern.
pub const PATTERN_DEPTH: u32 = 50;

/// A compiled pattern, and all those that one check keeps beside it.
pub const AUTOMATON_BYTES: usize = 4 << 20;
