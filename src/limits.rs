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

/// The model's output that an error quotes.
pub const OUTPUT_BYTES: usize = 64 << 10;

/// How often one request's paused turns are resumed.
pub const PAUSES: usize = 8;

/// An upload must bring this many bytes in each [`UPLOAD_SECONDS`], or give up its share of the budget.
pub const UPLOAD_BYTES: usize = 16 << 10;
pub const UPLOAD_SECONDS: u64 = 30;

/// Levels of a schema that are followed, through references too.
pub const SCHEMA_DEPTH: usize = 48;

/// How many times its own size a schema's references may add to it.
pub const SCHEMA_GROWTH: usize = 32;

/// What they may add at most, and the size of all the schemas in the gate's output format.
pub const SCHEMA_BYTES: usize = 2 << 20;

/// The steps of work that any request has for rewriting its schemas, again for its checks, and again for its patterns.
pub const SCHEMA_STEPS_FLOOR: usize = 5_000_000;

/// The further steps that each byte of schemas earns.
pub const SCHEMA_STEPS_PER_BYTE: usize = 16;

/// The steps that rewriting, or one check, may take however large the input is.
pub const SCHEMA_STEPS_CEILING: usize = 30_000_000;

/// The further steps that each check earns, and each byte of the value that it checks.
pub const STEPS_PER_CHECK: usize = 2000;
pub const STEPS_PER_VALUE_BYTE: usize = 32;

/// The steps that are kept back for types, required keys and listed values.
pub const RESERVE_STEPS: usize = 1_000_000;

/// The text of the schemas that a request keeps parsed between its checks. A larger one is kept alone.
pub const KEPT_SCHEMA_BYTES: usize = 1 << 20;

/// Schemas that a check applies inside one another, through references too. It keeps the VM's stack from overflowing.
pub const CHECK_DEPTH: usize = 400;

/// The results of references that one check remembers.
pub const CHECK_MEMOS: usize = 20_000;

/// The faults, or the mended places, that are listed for one value.
pub const FAULTS: usize = 20;

/// How often a value is mended and checked again. Each round takes off one layer of quotes, or adds one.
pub const MENDING_ROUNDS: usize = 6;

/// The text of a pattern that is checked.
pub const PATTERN_BYTES: usize = 8192;

/// Groups inside one another in such a pattern.
pub const PATTERN_DEPTH: usize = 50;

/// Such a pattern once it is compiled.
pub const AUTOMATON_BYTES: usize = 1 << 20;

/// The compiled patterns that a request keeps.
pub const KEPT_PATTERN_BYTES: usize = 4 << 20;
