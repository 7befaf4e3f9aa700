//! Envoy's counters.

use crate::report::{Report, Series};
use proxy_wasm::{hostcalls, types::MetricType};
use std::{cell::RefCell, collections::BTreeMap};

thread_local! {
    static IDS: RefCell<BTreeMap<Series, Option<u32>>> = const { RefCell::new(BTreeMap::new()) };
}

pub fn define_fixed() {
    for series in Series::fixed() {
        id(series);
    }
}

pub fn count(report: &Report) {
    for (series, amount) in report.counts() {
        if let Some(id) = id(series) {
            // A lost count must not fail the request.
            let _ = hostcalls::increment_metric(id, amount as i64);
        }
    }
}

fn id(series: Series) -> Option<u32> {
    let define = |series: &Series| hostcalls::define_metric(MetricType::Counter, &series.name()).ok();
    IDS.with_borrow_mut(|ids| *ids.entry(series).or_insert_with_key(define))
}
