//! Envoy's counters. Each call to Envoy has a price, so requests add up here, and the sums go over on the timer.

use crate::{
    client::ENDPOINTS,
    report::{Report, Series},
};
use proxy_wasm::{hostcalls, types::MetricType};
use std::cell::RefCell;

thread_local! {
    /// The counters that have risen, of which there are few.
    static COUNTERS: RefCell<Vec<Counter>> = const { RefCell::new(Vec::new()) };
}

/// One of Envoy's counters.
struct Counter {
    series: Series<'static>,
    /// Envoy's name for it.
    id: u32,
    /// What Envoy has yet to be told.
    pending: u64,
}

pub fn define_fixed() {
    for series in Series::fixed(ENDPOINTS.iter().map(|endpoint| endpoint.label)) {
        define(&series);
    }
}

pub fn count(report: &Report) {
    COUNTERS.with_borrow_mut(|counters| {
        report.count(|series, amount| {
            if let Some(counter) = counters.iter_mut().find(|counter| counter.series == series) {
                counter.pending += amount;
            } else if let Some(id) = define(&series) {
                counters.push(Counter { series: series.into_owned(), id, pending: amount });
            }
        });
    });
}

pub fn flush() {
    COUNTERS.with_borrow_mut(|counters| {
        // Envoy refuses to add nothing.
        for counter in counters.iter_mut().filter(|counter| counter.pending > 0) {
            // A lost count must not stop the others.
            let _ = hostcalls::increment_metric(counter.id, std::mem::take(&mut counter.pending) as i64);
        }
    });
}

fn define(series: &Series) -> Option<u32> {
    hostcalls::define_metric(MetricType::Counter, &series.name()).ok()
}
