//! Makes sets without `collect`, which sorts first. That is 7 KB of code for each type, which Envoy has to compile.

use std::collections::BTreeSet;

pub fn set_of<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeSet<T> {
    let mut set = BTreeSet::new();
    set.extend(items);
    set
}
