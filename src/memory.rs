//! Memory. What Envoy holds for a request is counted against a [`Budget`]. What the VM holds is measured, as a
//! [`Heap`], so that nothing can be forgotten.

use crate::{
    failure::{Failure, Result},
    json::Document,
    limits,
};
use std::{cell::Cell, rc::Rc};

/// A count of bytes that many requests add to.
#[derive(Clone, Debug, Default)]
pub struct Budget(Rc<Cell<u64>>);

impl Budget {
    pub fn lease(&self) -> Lease {
        Lease { budget: self.clone(), bytes: 0 }
    }

    pub fn used(&self) -> u64 {
        self.0.get()
    }
}

/// One request's share, given back when dropped.
#[derive(Debug)]
pub struct Lease {
    budget: Budget,
    bytes: u64,
}

impl Lease {
    /// False, with nothing changed, if growing would take the budget past `limit`.
    pub fn resize(&mut self, bytes: usize, limit: u64) -> bool {
        let bytes = bytes as u64;
        let used = self.budget.used() - self.bytes + bytes;
        if bytes > self.bytes && used > limit {
            return false;
        }
        self.budget.0.set(used);
        self.bytes = bytes;
        true
    }

    pub fn release(&mut self) {
        self.budget.0.set(self.budget.used() - std::mem::take(&mut self.bytes));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release();
    }
}

/// The VM's heap at one moment. Running out would stop the VM, and every request on it.
#[derive(Clone, Copy)]
pub struct Heap {
    pub used: u64,
    pub limit: u64,
}

impl Heap {
    /// The most copies of a request's body that preparing it needs at once.
    pub const COPIES: usize = 5;

    /// The limit that goes with the budgets: room for the requests that are kept for re-asks, for work on the largest
    /// request, and for what running requests hold.
    pub fn limit_for(kept_bytes: u64, largest_request: u64) -> u64 {
        const RUNNING: u64 = 64 << 20;
        const SMALLEST: u64 = 256 << 20;
        (kept_bytes + Self::COPIES as u64 * largest_request + RUNNING).clamp(SMALLEST, limits::HEAP_BYTES)
    }

    /// Whether there is room for this many buffers of this size.
    pub fn has_room(self, buffers: usize, size: usize) -> bool {
        let bytes = buffers as u64 * size as u64;
        self.used + bytes <= self.limit && are_gaps_wide_enough(buffers, size)
    }

    /// The same, as the error of a request that needs them: 413 if it could never fit, and 503 if it may later.
    pub fn make_room(self, buffers: usize, size: usize) -> Result<()> {
        if buffers as u64 * size as u64 > self.limit {
            return Err(self.never_fits());
        }
        if self.has_room(buffers, size) { Ok(()) } else { Err(Failure::out_of_memory()) }
    }

    /// The same, for making a request of this body.
    pub fn make_room_for(self, body: &Document) -> Result<()> {
        const PIECES: usize = 8;
        self.make_room(PIECES, body.working_bytes() / PIECES)
    }

    pub fn never_fits(self) -> Failure {
        Failure::new(413, format!("The request needs more than toolgate's {} bytes of working memory.", self.limit))
    }
}

/// Free memory may lie in pieces that are too small, which only trying shows.
fn are_gaps_wide_enough(buffers: usize, size: usize) -> bool {
    /// The VM always has this much beyond the heap's limit.
    const ASSURED: usize = 16 << 20;
    let reserve = |_| {
        let mut probe = Vec::<u8>::new();
        std::hint::black_box(&mut probe).try_reserve_exact(size).ok().map(|()| probe)
    };
    buffers.saturating_mul(size) < ASSURED || (0..buffers).map(reserve).collect::<Option<Vec<_>>>().is_some()
}
