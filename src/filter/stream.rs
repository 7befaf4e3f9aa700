//! Hands one request's events to its exchange.

use super::{
    BUDGETS,
    envoy::{Envoy, REPLY, REQUEST},
    metrics,
    waiting::{Handle, Waiting},
};
use crate::{
    config::Config,
    exchange::{Exchange, Step},
};
use proxy_wasm::{
    traits::{Context, HttpContext},
    types::Action as Flow,
};
use std::{cell::RefCell, rc::Rc};

/// One request that crosses the filter.
pub struct Stream {
    pub context_id: u32,
    pub config: Rc<Config>,
    pub waiting: Rc<Waiting>,
    /// `None` if the request is left alone. [`Waiting`] refers to it too, but weakly.
    pub exchange: Option<Rc<RefCell<Exchange>>>,
    pub is_upload_watched: bool,
}

impl Stream {
    /// `side` is the message that the event's actions apply to.
    fn handle(&mut self, side: Envoy, event: impl FnOnce(&mut Exchange) -> Step) -> Flow {
        let Some(shared) = &self.exchange else { return Flow::Continue };
        let Ok(mut exchange) = shared.try_borrow_mut() else { return Flow::Continue };
        let step = event(&mut exchange);
        let handle = || Handle { context_id: self.context_id, exchange: Rc::downgrade(shared) };
        if let Some(callout) = side.perform(step.actions) {
            self.waiting.send_soon(handle(), callout);
        }
        if step.hold && exchange.is_receiving() && !std::mem::replace(&mut self.is_upload_watched, true) {
            self.waiting.watch_upload(handle());
        }
        if step.hold { Flow::Pause } else { Flow::Continue }
    }
}

impl Context for Stream {}

impl HttpContext for Stream {
    fn on_http_request_headers(&mut self, _: usize, end_of_stream: bool) -> Flow {
        let begun = BUDGETS.with(|budgets| Exchange::begin(&self.config, budgets, end_of_stream, &REQUEST));
        let Some((exchange, step)) = begun else { return Flow::Continue };
        self.exchange = Some(Rc::new(RefCell::new(exchange)));
        self.handle(REQUEST, |_| step)
    }

    fn on_http_request_body(&mut self, size: usize, end_of_stream: bool) -> Flow {
        self.handle(REQUEST, |exchange| exchange.request_body(size, end_of_stream, &REQUEST))
    }

    fn on_http_request_trailers(&mut self, _: usize) -> Flow {
        self.handle(REQUEST, |exchange| exchange.request_trailers(&REQUEST))
    }

    fn on_http_response_headers(&mut self, _: usize, end_of_stream: bool) -> Flow {
        self.handle(REPLY, |exchange| exchange.reply_headers(end_of_stream, &REPLY))
    }

    fn on_http_response_body(&mut self, size: usize, end_of_stream: bool) -> Flow {
        self.handle(REPLY, |exchange| exchange.reply_body(size, end_of_stream, &REPLY))
    }

    fn on_http_response_trailers(&mut self, _: usize) -> Flow {
        self.handle(REPLY, |exchange| exchange.reply_trailers(&REPLY))
    }

    fn on_log(&mut self) {
        if let Some(exchange) = self.exchange.take().and_then(Rc::into_inner) {
            let (report, published) = exchange.into_inner().close(&REPLY);
            REPLY.perform(published);
            if !self.config.is_behind_toolgate {
                metrics::count(&report);
            }
            self.set_property(vec!["toolgate"], Some(report.line().as_bytes()));
        }
    }
}
