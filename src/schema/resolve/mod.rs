//! Reads a schema: its draft, its types, its members and where its references lead, within a bound on the work.

pub mod allowance;
pub mod draft;
pub mod members;
pub mod references;
pub mod types;
pub mod uri;
