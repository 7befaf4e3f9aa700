//! The first stage: holds the request's body within the limits, and has its endpoint prepare it.

use super::{
    Action, Chunk, Host, Sent, Shared, Stage, Step, Transition,
    destination::{self, UPSTREAM_HEADER},
};
use crate::{
    client::{ANTHROPIC_ONLY, Context, ModelPlace, Prepared, Target},
    failure::{Failure, Result, excerpt},
    gate::{FirstRequest, Scope},
    json::{self, Document},
    limits,
    memory::Heap,
    platform::Paths,
    report::Outcome,
};
use std::{rc::Rc, time::Duration};

/// A request whose body is not yet whole.
pub(super) struct Receiving {
    /// How much of it the proxy is holding.
    held: usize,
    /// When it was last seen to have grown enough, and its size then.
    progress: Option<(Duration, usize)>,
}

impl Receiving {
    /// Takes the request's headers, which go on before the body is known.
    pub fn begin(end_of_stream: bool, shared: &mut Shared, host: &impl Host) -> Transition {
        let stage = if shared.endpoint.reads_body(&shared.config) {
            admit(end_of_stream, shared).map(|()| Stage::Receiving(Self { held: 0, progress: None }))
        } else {
            prepare("{}", shared, host).map(|prepared| send(prepared, Rc::default(), shared))
        };
        match stage {
            Ok(stage) => (stage, Step::go(header_changes(shared))),
            Err(failure) => refuse(&failure, shared),
        }
    }

    pub fn body(self, chunk: Chunk, shared: &mut Shared, host: &impl Host) -> Transition {
        let taken = check_size(chunk.size as u64, shared).and_then(|()| make_room(chunk.size, shared)).and_then(|()| {
            if chunk.end_of_stream {
                rewrite(chunk.size, shared, host)
            } else {
                Ok((Stage::Receiving(Self { held: chunk.size, ..self }), Step::wait()))
            }
        });
        taken.unwrap_or_else(|failure| refuse(&failure, shared))
    }

    pub fn trailers(self, shared: &mut Shared, host: &impl Host) -> Transition {
        let chunk = Chunk { size: self.held, end_of_stream: true };
        self.body(chunk, shared, host)
    }

    /// Refuses an upload that has stalled, so that it gives its share of the budget back.
    pub fn tick(mut self, shared: &mut Shared, host: &impl Host) -> Transition {
        let now = host.now();
        match self.progress {
            Some((since, size)) if self.held < size + limits::UPLOAD_BYTES => {
                if now.saturating_sub(since).as_secs() >= limits::UPLOAD_SECONDS {
                    let problem = format!("The body's upload stalled for {} seconds.", limits::UPLOAD_SECONDS);
                    return refuse(&Failure::new(408, problem), shared);
                }
            }
            _ => self.progress = Some((now, self.held)),
        }
        (Stage::Receiving(self), Step::wait())
    }
}

/// Refuses what the headers alone rule out.
fn admit(end_of_stream: bool, shared: &Shared) -> Result<()> {
    if !shared.config.before_body.is_routed {
        shared.endpoint.check_served(&shared.config)?;
    }
    if shared.headers.is_compressed() {
        return Err(Failure::new(415, "content-encoding: toolgate reads only uncompressed bodies."));
    }
    if end_of_stream {
        return Err(empty_body());
    }
    let declared = shared.headers.get("content-length").and_then(|length| length.parse().ok());
    let declared = declared.unwrap_or_default();
    check_size(declared, shared)?;
    if shared.budgets.buffered.used() + declared > shared.config.max_buffered_bytes {
        return Err(Failure::out_of_memory());
    }
    Ok(())
}

fn header_changes(shared: &Shared) -> Vec<Action> {
    let Shared { endpoint, headers, config, .. } = shared;
    let mut changes = Vec::with_capacity(8);
    let mut set = |name, value: &str| {
        if headers.bytes(name) != Some(value.as_bytes()) {
            changes.push(Action::SetHeader(name, value.into()));
        }
    };
    endpoint.upstream_headers(headers, config).iter().for_each(|(name, value)| set(name, value));
    shared.key_as_bearer().into_iter().for_each(|bearer| set("authorization", &bearer));
    set(":path", &shared.upstream_path);
    for name in ["x-api-key", UPSTREAM_HEADER].into_iter().chain(ANTHROPIC_ONLY).chain(Scope::HEADERS) {
        if shared.withholds(name) && headers.bytes(name).is_some() {
            changes.push(Action::RemoveHeader(name));
        }
    }
    if endpoint.reads_body(config) {
        changes.push(Action::RemoveHeader("content-length"));
        // This tells a later filter to wait for the body.
        changes.extend(config.before_body.is_routed.then(|| Action::SetState("upstream", "-".into())));
    }
    changes
}

fn check_size(size: u64, shared: &Shared) -> Result<()> {
    let largest = shared.config.max_request_bytes * shared.endpoint.size_factor;
    let (limit, setting) = (largest, "max_request_bytes").min((shared.config.max_buffered_bytes, "max_buffered_bytes"));
    if size > limit {
        return Err(Failure::new(413, format!("The body is larger than {limit} bytes ({setting}).")));
    }
    Ok(())
}

/// Counts the body against the budget for the proxy's buffers.
fn make_room(size: usize, shared: &mut Shared) -> Result<()> {
    let limit = shared.config.max_buffered_bytes;
    match shared.buffered.resize(size, limit) {
        true => Ok(()),
        false if size as u64 > limit => {
            Err(Failure::new(413, format!("The translated body is larger than {limit} bytes (max_buffered_bytes).")))
        }
        false => Err(Failure::out_of_memory()),
    }
}

/// Takes the whole body, and lets it go on as the upstream needs it.
fn rewrite(size: usize, shared: &mut Shared, host: &impl Host) -> Result<Transition> {
    if size == 0 {
        return Err(empty_body());
    }
    let before = shared.heap(host);
    before.make_room(shared.endpoint.copies, size)?;
    let bytes = host.body();
    let text = json::utf8(&bytes)?;
    let mut prepared = prepare(text, shared, host)?;
    let has_byte_order_mark = text.len() < size;
    let is_changed = prepared.body.is_some() || has_byte_order_mark;
    let is_needed = is_changed || prepared.gate.as_ref().is_some_and(|gate| gate.may_reask());
    let body = prepared.body.take().or_else(|| is_needed.then(|| text.into()));
    // Its buffer was sized by the client's body, which may have been far larger.
    let body = body.map(|mut body| {
        body.shrink_to(body.len() + body.len() / 8 + 4096);
        Rc::new(body)
    });
    drop(bytes);
    make_room(body.as_ref().map_or(0, |body| body.len()).max(size), shared)?;
    shared.request_bytes = body.as_ref().map_or(size, |body| body.len());
    let own = host.heap_bytes().saturating_sub(before.used + body.as_ref().map_or(0, |body| body.capacity() as u64));
    leave_room_for_running(before, own, shared)?;
    let Paths { first, reask } = std::mem::take(&mut prepared.paths);
    let announcement = shared.announce(first);
    if let Some(path) = reask {
        shared.upstream_path = path;
    }
    let stage = send(prepared, body.clone().unwrap_or_default(), shared);
    let mut step = body.filter(|_| is_changed).map_or_else(Step::default, |body| Step::replace(size, body));
    step.actions.extend(announcement);
    Ok((stage, step))
}

/// Admits a request that holds `own` bytes of the heap until its reply ends. Apart from what is kept for re-asks, the
/// running requests may take half of the heap that way. The other half is for them to grow into.
fn leave_room_for_running(before: Heap, own: u64, shared: &Shared) -> Result<()> {
    let share = before.limit.saturating_sub(shared.config.reask.memory_bytes) / 2;
    if own > share {
        return Err(before.never_fits());
    }
    let running = before.used.saturating_sub(shared.budgets.kept.used());
    if running + own > share { Err(Failure::out_of_memory()) } else { Ok(()) }
}

fn prepare(text: &str, shared: &mut Shared, host: &impl Host) -> Result<Prepared> {
    let (scope, heap) = (Scope::new(&shared.config, &shared.headers)?, shared.heap(host));
    let document = match shared.endpoint.opaque_key {
        Some(key) => Document::parse_except(text, key)?,
        None => Document::parse(text)?,
    };
    heap.make_room_for(&document)?;
    let named = destination::named_model(document.root(), shared)?;
    shared.choose_upstream(&named)?;
    let Shared { config, headers, endpoint, report, first_model_id, .. } = shared;
    let target = match endpoint.model_place {
        ModelPlace::VertexPath => Target::as_named(&named, config),
        _ => Target::new(&named, config),
    };
    report.aim(&config.upstream.name, target);
    *first_model_id = excerpt(target.id).into();
    let now = &|| host.now().as_secs();
    (endpoint.prepare)(document.root(), &Context { config, target, headers, scope, counts_tokens: false, heap, now })
}

/// `body` is the request as it goes upstream.
fn send(prepared: Prepared, body: Rc<String>, shared: &mut Shared) -> Stage {
    let Prepared { mut gate, stops, dropped, decoding, reply, .. } = prepared;
    if let Some(gate) = gate.as_mut().filter(|gate| gate.may_reask()) {
        gate.first_request = keep(body, gate.has_promise(), shared);
    }
    (shared.is_request_sent, shared.decoding) = (true, decoding);
    Stage::Sent(Box::new(Sent { reply, gate, stops, dropped }))
}

/// Past the budget, a request goes on with its first attempt alone. Those with no promise share half of it, so that
/// they crowd out none that has one.
fn keep(body: Rc<String>, has_promise: bool, shared: &mut Shared) -> FirstRequest {
    let (mut lease, budget) = (shared.budgets.kept.lease(), shared.config.reask.memory_bytes);
    let limit = if has_promise { budget } else { budget / 2 };
    if lease.resize(body.len(), limit) {
        return FirstRequest::Kept(body, lease.into());
    }
    shared.report.reask_skipped = true;
    if body.len() as u64 > limit { FirstRequest::Gone } else { FirstRequest::CrowdedOut }
}

fn refuse(failure: &Failure, shared: &mut Shared) -> Transition {
    shared.buffered.release();
    shared.answer(failure, Outcome::Refused, Vec::new())
}

fn empty_body() -> Failure {
    Failure::new(400, "The body is empty. It should be a JSON object.")
}
