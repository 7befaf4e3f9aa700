//! The first stage: holds the request's body within the limits, and has its endpoint prepare it.

use super::{Action, Chunk, Host, Sent, Shared, Stage, Step, Transition};
use crate::{
    budget::has_room,
    client::{Context, Prepared, ReplyForm},
    failure::{Failure, Result},
    forcing::{Enforcement, Ladder, Rung},
    json, limits,
    report::Outcome,
};
use std::rc::Rc;

/// A request whose body is not yet whole.
pub(super) struct Receiving {
    /// How much of it the proxy is holding.
    held: usize,
}

impl Receiving {
    /// Takes the request's headers, which go on before the body is known.
    pub fn begin(end_of_stream: bool, shared: &mut Shared, host: &impl Host) -> Transition {
        let stage = if shared.endpoint.has_body() {
            admit(end_of_stream, shared).map(|()| Stage::Receiving(Self { held: 0 }))
        } else {
            prepare("", shared, host).and_then(|prepared| send(prepared, None, shared))
        };
        match stage {
            Ok(stage) => (stage, Step::go(header_changes(shared))),
            Err(failure) => refuse(&failure, shared),
        }
    }

    pub fn body(self, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        let taken = make_room(chunk.size, shared).and_then(|()| {
            if chunk.end_of_stream {
                rewrite(chunk.size, shared, host)
            } else {
                Ok((Stage::Receiving(Self { held: chunk.size }), Step::wait()))
            }
        });
        taken.unwrap_or_else(|failure| refuse(&failure, shared))
    }

    pub fn trailers(self, shared: &mut Shared, host: &impl Host) -> Transition {
        let chunk = Chunk { size: self.held, end_of_stream: true };
        self.body(chunk, shared, host)
    }
}

/// Refuses what the headers alone rule out.
fn admit(end_of_stream: bool, shared: &Shared) -> Result<()> {
    if shared.headers.is_compressed() {
        return Err(Failure::new(415, "content-encoding: toolgate reads only uncompressed bodies."));
    }
    if end_of_stream {
        return Err(empty_body());
    }
    let declared = shared.headers.get("content-length").and_then(|length| length.parse().ok());
    check_size(declared.unwrap_or_default(), shared)
}

fn header_changes(shared: &Shared) -> Vec<Action> {
    let wanted = shared.endpoint.upstream_headers().iter().copied().chain([(":path", &*shared.upstream_path)]);
    let differing = wanted.filter(|(name, value)| shared.headers.bytes(name) != Some(value.as_bytes()));
    let set = differing.map(|(name, value)| Action::SetHeader(name, value.into()));
    set.chain(shared.endpoint.has_body().then_some(Action::RemoveHeader("content-length"))).collect()
}

fn check_size(size: u64, shared: &Shared) -> Result<()> {
    let limit = shared.config.max_request_bytes * shared.endpoint.size_factor;
    if size > limit {
        return Err(Failure::new(413, format!("The body is larger than {limit} bytes (max_request_bytes).")));
    }
    Ok(())
}

fn make_room(size: usize, shared: &mut Shared) -> Result<()> {
    check_size(size as u64, shared)?;
    if shared.buffered.resize(size, shared.config.max_buffered_bytes) { Ok(()) } else { Err(Failure::out_of_memory()) }
}

/// Takes the whole body, and lets it go on as the upstream needs it.
fn rewrite(size: usize, shared: &mut Shared, host: &impl Host) -> Result<Transition> {
    if size == 0 {
        return Err(empty_body());
    }
    if !has_room(shared.endpoint.copies, size) {
        return Err(Failure::out_of_memory());
    }
    let bytes = host.body();
    let text = json::utf8(&bytes)?;
    let mut prepared = prepare(text, shared, host)?;
    let has_byte_order_mark = text.len() < size;
    let body = prepared.body.take().or_else(|| has_byte_order_mark.then(|| text.into())).map(Rc::new);
    let stage = send(prepared, body.as_ref(), shared)?;
    Ok((stage, body.map_or_else(Step::default, |body| Step::replace(size, body))))
}

fn prepare(text: &str, shared: &Shared, host: &impl Host) -> Result<Prepared> {
    (shared.endpoint.prepare)(text, &Context { config: &shared.config, now: &|| host.now().as_secs() })
}

fn send(prepared: Prepared, body: Option<&Rc<String>>, shared: &mut Shared) -> Result<Stage> {
    let Prepared { model, enforcement, dropped, reply, .. } = prepared;
    if let Some(model) = model {
        shared.report.model = model;
    }
    let ladder = enforcement.and_then(|enforcement| ladder(enforcement, body, shared));
    let mut retained = shared.budgets.replies.lease();
    if let ReplyForm::Translated { writer, .. } = &reply
        && !retained.resize(writer.retained(), limits::ALL_REPLIES_BYTES)
    {
        return Err(Failure::out_of_memory());
    }
    shared.is_request_sent = true;
    Ok(Stage::Sent(Box::new(Sent { reply, ladder, dropped, retained })))
}

/// Past the budget, a request goes on with the instruction alone.
fn ladder(enforcement: Enforcement, body: Option<&Rc<String>>, shared: &mut Shared) -> Option<Box<Ladder>> {
    let Enforcement::Checked(terms) = enforcement else {
        shared.report.forced = Some(Rung::ByModel);
        return None;
    };
    let mut ladder = Ladder::new(terms);
    shared.report.forced = Some(ladder.met());
    if let Some(body) = body.filter(|_| ladder.may_reask(&shared.config.forcing)) {
        let mut lease = shared.budgets.kept.lease();
        if lease.resize(body.len(), shared.config.reask.memory_bytes) {
            ladder.keep(body.clone(), lease);
        } else {
            shared.report.reask_skipped = true;
        }
    }
    Some(ladder.into())
}

fn refuse(failure: &Failure, shared: &mut Shared) -> Transition {
    let retry_after = (failure.status == 503).then(|| ("retry-after", "1".into()));
    shared.answer(failure, Outcome::Refused, retry_after.into_iter().collect())
}

fn empty_body() -> Failure {
    Failure::new(400, "The body is empty. It should be a JSON object.")
}
