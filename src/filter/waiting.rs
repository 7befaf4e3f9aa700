//! The requests that wait for something other than their own stream: for a callout, or for an upload to move.
//!
//! The plugin's root makes the callouts, on its timer. One that a stream made would return unseen once its client had
//! left, and its share of the budget could never be given back at the right time.

use super::envoy::{self, CALLOUT, Envoy, REPLY, REQUEST};
use crate::{
    exchange::{Callout, Exchange, Step},
    memory::Lease,
};
use proxy_wasm::hostcalls;
use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::{Rc, Weak},
    time::Duration,
};

/// How often uploads are looked at, and counts go over to Envoy.
pub const TICK: Duration = Duration::from_millis(100);
const AT_ONCE: Duration = Duration::from_millis(1);

/// What one plugin's requests are waiting for.
#[derive(Default)]
pub struct Waiting {
    unsent: RefCell<Vec<(Handle, Callout)>>,
    /// By the callout's token.
    in_flight: RefCell<BTreeMap<u32, (Handle, Rc<Lease>)>>,
    uploads: RefCell<Vec<Handle>>,
}

/// The way to a request's exchange, for as long as its client stays.
pub struct Handle {
    pub context_id: u32,
    pub exchange: Weak<RefCell<Exchange>>,
}

impl Waiting {
    pub fn send_soon(&self, handle: Handle, callout: Callout) {
        let mut unsent = self.unsent.borrow_mut();
        if unsent.is_empty() {
            envoy::set_tick(AT_ONCE);
        }
        unsent.push((handle, callout));
    }

    pub fn watch_upload(&self, handle: Handle) {
        self.uploads.borrow_mut().push(handle);
    }

    pub fn tick(&self) {
        let unsent = self.unsent.take();
        if !unsent.is_empty() {
            envoy::set_tick(TICK);
        }
        for (handle, callout) in unsent.into_iter().filter(|(handle, _)| handle.exchange.strong_count() > 0) {
            self.send(handle, callout);
        }
        self.uploads.borrow_mut().retain(|handle| {
            let mut is_receiving = false;
            handle.drive(REQUEST, |exchange| {
                let step = exchange.tick(&REQUEST);
                is_receiving = exchange.is_receiving();
                step
            });
            is_receiving
        });
    }

    pub fn callout_returned(&self, token: u32, has_reply: bool) {
        let Some((handle, _lease)) = self.in_flight.borrow_mut().remove(&token) else { return };
        self.answer(handle, has_reply);
    }

    fn send(&self, handle: Handle, callout: Callout) {
        match envoy::dispatch(&callout) {
            Some(token) => drop(self.in_flight.borrow_mut().insert(token, (handle, callout.lease))),
            None => self.answer(handle, false),
        }
    }

    fn answer(&self, handle: Handle, has_reply: bool) {
        if let Some(callout) = handle.drive(REPLY, |exchange| exchange.callout_reply(has_reply, &CALLOUT)) {
            self.send(handle, callout);
        }
    }
}

impl Handle {
    /// Gives the exchange an event in its own stream's context, and returns the callout that it asks for.
    fn drive(&self, side: Envoy, event: impl FnOnce(&mut Exchange) -> Step) -> Option<Callout> {
        let exchange = self.exchange.upgrade()?;
        hostcalls::set_effective_context(self.context_id).ok()?;
        let step = event(&mut *exchange.try_borrow_mut().ok()?);
        let callout = side.perform(step.actions);
        if !step.hold {
            hostcalls::resume_http_response().ok()?;
        }
        callout
    }
}
