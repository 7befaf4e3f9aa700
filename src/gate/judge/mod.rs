//! Judges a reply. Nothing here sends anything, or changes what the client has.
//!
//! 1. An [`Attempt`] gathers the upstream's blocks, and the [`Judge`] checks each as it closes.
//! 2. At its end, the judge finds in its words the calls or the answer that they hold. That gives a [`Reply`].
//! 3. After a re-ask, [`merge`] puts the corrections into the earlier reply.
//! 4. [`Reply::verdict`] says whether the result may end as finished.

mod attempt;
mod fault;
mod join;
mod matching;
mod merge;
mod values;
mod verdict;
mod words;

pub use attempt::Attempt;
pub use fault::Fault;
pub use merge::merge;
pub use verdict::{Reply, Verdict};

use super::asked::{Asked, Setup};
use crate::schema::Validator;

/// What a request asked, and the means to check it.
pub struct Judge {
    pub asked: Asked,
    pub setup: Setup,
    pub validator: Validator,
}

impl Judge {
    pub fn new(asked: Asked, setup: Setup) -> Self {
        let answer_bytes = asked.answer.as_ref().map_or(0, |answer| answer.schema.len());
        Self { validator: Validator::for_input(asked.tools.bytes() + answer_bytes), asked, setup }
    }
}
