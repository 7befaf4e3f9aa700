//! A batch of Messages requests.

use super::request::{Target, rewrite};
use crate::{
    client::{Context, Prepared},
    failure::{Failure, Result},
    json::{self, Document},
};

/// Rewrites each entry of a batch. Its results come later, by another request, and so are not checked.
pub fn prepare(text: &str, context: &Context) -> Result<Prepared> {
    let document = context.admit(Document::parse_except(text, "params")?)?;
    let batch = document.root();
    let (mut written, mut is_changed) = (String::new(), false);
    written.try_reserve(text.len() + text.len() / 8).map_err(|_| Failure::out_of_memory())?;
    json::object(&mut written, |new_batch| {
        new_batch.copy_except(batch, &["requests"]);
        new_batch.array("requests", |entries| {
            for entry in batch.need("requests")?.items()? {
                let params = entry.need("params")?;
                let within_entry = |failure: Failure| Failure {
                    status: failure.status,
                    kind: failure.kind,
                    ..params.invalid(failure.message)
                };
                let (changed, _) = rewrite(params.raw(), Target::AsSent, context).map_err(within_entry)?;
                is_changed |= changed.is_some();
                entries.object(|new_entry| {
                    new_entry.copy_except(entry, &["params"]);
                    new_entry.field("params", changed.unwrap_or(params.into()));
                });
            }
            Ok(())
        })
    })?;
    Ok(Prepared { body: is_changed.then_some(written), ..Prepared::default() })
}
