//! A batch of Messages requests.

use super::request::{Fitting, rewrite};
use crate::{
    client::{Context, Prepared, Target},
    failure::{Failure, Result},
    json::{self, Json, Node},
    messages,
};

/// Rewrites each entry of a batch. Its results come later, by another request, and so are not checked.
pub fn prepare(batch: Node, context: &Context) -> Result<Prepared> {
    let (mut written, mut is_changed) = (String::new(), false);
    written.try_reserve(batch.raw().len() + batch.raw().len() / 8).map_err(|_| Failure::out_of_memory())?;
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
                let changed = rewrite_entry(params.raw(), context).map_err(within_entry)?;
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

/// The new parameters of one entry, if they change.
fn rewrite_entry(params: &str, context: &Context) -> Result<Option<Json<'static>>> {
    let document = messages::parse(params)?;
    context.heap.make_room_for(&document)?;
    let named = document.root().text_at("model").unwrap_or_default().decode();
    // Its results are fetched by an id, which does not tell the upstream.
    if context.config.before_body.is_routed && !context.config.serving(&named)?.upstream.is_default() {
        return Err(Failure::invalid("model", "batches go to the default upstream, which does not serve this model."));
    }
    let context = Context { target: Target::new(&named, context.config), ..*context };
    Ok(rewrite(document.root(), Fitting::AsSent, &context)?.0)
}
