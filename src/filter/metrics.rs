//! Envoy's counters.

use crate::report::{Report, Series};
use proxy_wasm::{hostcalls, types::MetricType};
use std::cell::RefCell;

thread_local! {
    /// The counters that have risen, of which there are few.
    static IDS: RefCell<Vec<(Series<'static>, u32)>> = const { RefCell::new(Vec::new()) };
}

pub fn define_fixed() {
    for series in Series::fixed() {
        define(&series);
    }
}

pub fn count(report: &Report) {
    IDS.with_borrow_mut(|ids| {
        report.count(|series, amount| {
            let known = ids.iter().find(|(known, _)| *known == series).map(|(_, id)| *id);
            if let Some(id) = known.or_else(|| define(&series).inspect(|id| ids.push((series.into_owned(), *id)))) {
                // A lost count must not fail the request.
                let _ = hostcalls::increment_metric(id, amount as i64);
            }
        });
    });
}

fn define(series: &Series) -> Option<u32> {
    hostcalls::define_metric(MetricType::Counter, &series.name()).ok()
}
