//! Envoy's metrics. Each call to Envoy has a price, so requests add up here, and the sums go over on the timer.

use crate::{
    client::ENDPOINTS,
    report::{Report, Series},
};
use proxy_wasm::{hostcalls, types::MetricType};
use std::cell::RefCell;

thread_local! {
    /// The metrics that have risen, of which there are few.
    static METRICS: RefCell<Vec<Metric>> = const { RefCell::new(Vec::new()) };
}

/// One of Envoy's metrics.
struct Metric {
    series: Series<'static>,
    /// Envoy's name for it.
    id: u32,
    /// What Envoy has yet to be told.
    pending: u64,
}

impl Metric {
    /// A histogram's values cannot be summed, and go over at once.
    fn add(&mut self, amount: u64) {
        if self.series.is_histogram() {
            let _ = hostcalls::record_metric(self.id, amount);
        } else {
            self.pending += amount;
        }
    }
}

pub fn define_fixed() {
    for series in Series::fixed(ENDPOINTS.iter().map(|endpoint| endpoint.label)) {
        define(&series);
    }
}

pub fn count(report: &Report) {
    METRICS.with_borrow_mut(|metrics| {
        report.count(|series, amount| {
            if let Some(metric) = metrics.iter_mut().find(|metric| metric.series == series) {
                metric.add(amount);
            } else if let Some(id) = define(&series) {
                let mut metric = Metric { series: series.into_owned(), id, pending: 0 };
                metric.add(amount);
                metrics.push(metric);
            }
        });
    });
}

pub fn flush() {
    METRICS.with_borrow_mut(|metrics| {
        // Envoy refuses to add nothing.
        for metric in metrics.iter_mut().filter(|metric| metric.pending > 0) {
            // A lost count must not stop the others.
            let _ = hostcalls::increment_metric(metric.id, std::mem::take(&mut metric.pending) as i64);
        }
    });
}

fn define(series: &Series) -> Option<u32> {
    let kind = if series.is_histogram() { MetricType::Histogram } else { MetricType::Counter };
    hostcalls::define_metric(kind, &series.name()).ok()
}
