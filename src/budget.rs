//! Memory: bytes counted against a limit that many requests share, and room in the VM.

use std::{cell::Cell, rc::Rc};

/// A count of bytes that many requests add to.
#[derive(Clone, Default)]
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

/// Whether the VM has room for this many buffers of this size. Running out would stop it, and every request on it.
pub fn has_room(buffers: usize, size: usize) -> bool {
    // The budgets always leave this much.
    const ASSURED: usize = 16 << 20;
    let reserve = |_| {
        let mut probe = Vec::<u8>::new();
        std::hint::black_box(&mut probe).try_reserve_exact(size).ok().map(|()| probe)
    };
    buffers.saturating_mul(size) < ASSURED || (0..buffers).map(reserve).collect::<Option<Vec<_>>>().is_some()
}
