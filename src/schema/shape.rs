//! A check that gives only yes or no.

use super::{Allowance, Checked, check};
use crate::json::Node;

pub fn fits(value: Node, schema: &str) -> bool {
    let mut allowance = Allowance::for_input(value.raw().len() + schema.len());
    matches!(check(value.raw(), schema, &mut allowance), Checked::Valid)
}
