//! One request's checks: the schemas, patterns and allowances that they share.

use super::{
    Checked, Coverage, Fault, Strictness, checker::Rules, passes::Passes, pattern::Patterns, schemas::Schemas,
};
use crate::{json::Document, schema::Allowance};

/// Checks all the values of one request, within one bound on work.
pub struct Validator {
    schemas: Schemas,
    allowance: Allowance,
    /// What is still checked when `allowance` has run out. Each is tried if the one before it runs out too.
    fallbacks: [(Rules, Allowance); 2],
    pub(super) patterns: Patterns,
    /// For following values as they are written, which must take nothing from their checks.
    pub(super) following: Allowance,
}

impl Validator {
    /// For a request with this many bytes of schemas.
    pub fn for_input(bytes: usize) -> Self {
        Self {
            schemas: Schemas::default(),
            allowance: Allowance::for_input(bytes),
            fallbacks: [Rules::ShapeAndUnions, Rules::Shape].map(|rules| (rules, Allowance::reserve())),
            following: Allowance::for_input(bytes),
            patterns: Patterns::new(Allowance::for_input(bytes)),
        }
    }

    /// Checks the JSON text `value` against the JSON text `schema`.
    pub fn check(&mut self, value: &str, schema: &str, strictness: Strictness) -> Checked {
        let Self { schemas, allowance, fallbacks, patterns, .. } = self;
        let reserves = fallbacks.iter_mut().map(|(_, reserve)| reserve);
        reserves.chain([&mut *allowance, &mut patterns.allowance]).for_each(|each| each.earn_for_value(value.len()));
        let Ok(value) = Document::parse(value) else {
            return Checked {
                faults: vec![Fault::not_json()],
                fault_count: 1,
                ..Checked::faultless(Coverage::Complete)
            };
        };
        // Even finding a schema among those kept is work.
        let mut payers = std::iter::once(&mut *allowance).chain(fallbacks.iter_mut().map(|(_, reserve)| reserve));
        let Some(payer) = payers.find(|payer| !payer.is_spent()) else {
            return Checked::faultless(Coverage::Unfinished);
        };
        let Some(schema) = schemas.read(schema, payer) else { return Checked::faultless(Coverage::UnknownRule) };
        schema.with_dependent_mut(|_, schema| {
            let mut passes = Passes { schema, patterns, strictness };
            let checked = passes.check_and_mend(value.root(), allowance);
            if checked.faults.is_empty() && checked.coverage == Coverage::Unfinished && allowance.is_spent() {
                return passes.fall_back(value.root(), fallbacks);
            }
            checked
        })
    }
}
