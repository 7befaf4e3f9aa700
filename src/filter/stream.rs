//! Hands one request's events to its exchange.

use super::{
    BUDGETS,
    envoy::{CALLOUT, Envoy, REPLY, REQUEST},
    metrics,
};
use crate::{
    config::Config,
    exchange::{Exchange, Step},
};
use proxy_wasm::{
    traits::{Context, HttpContext},
    types::Action as Flow,
};
use std::rc::Rc;

pub enum Stream {
    Unread(Rc<Config>),
    Handled(Box<Exchange>),
    Untouched,
}

impl Stream {
    /// `side` is the message that the event's actions apply to.
    fn handle(&mut self, side: Envoy, event: impl FnOnce(&mut Exchange) -> Step) -> Flow {
        let Self::Handled(exchange) = self else { return Flow::Continue };
        let mut step = event(exchange);
        while step.actions.into_iter().try_for_each(|action| side.perform(action)).is_err() {
            step = exchange.callout_reply(false, &CALLOUT);
        }
        if step.hold { Flow::Pause } else { Flow::Continue }
    }
}

impl Context for Stream {
    fn on_http_call_response(&mut self, _: u32, header_count: usize, _: usize, _: usize) {
        let is_handled = matches!(self, Self::Handled(_));
        let flow = self.handle(REPLY, |exchange| exchange.callout_reply(header_count > 0, &CALLOUT));
        if is_handled && flow == Flow::Continue {
            self.resume_http_response();
        }
    }
}

impl HttpContext for Stream {
    fn on_http_request_headers(&mut self, _: usize, end_of_stream: bool) -> Flow {
        let Self::Unread(config) = std::mem::replace(self, Self::Untouched) else { return Flow::Continue };
        let Some((exchange, step)) = BUDGETS.with(|budgets| Exchange::begin(&config, budgets, end_of_stream, &REQUEST))
        else {
            return Flow::Continue;
        };
        *self = Self::Handled(Box::new(exchange));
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
        if let Self::Handled(exchange) = std::mem::replace(self, Self::Untouched) {
            let report = exchange.close(&REPLY);
            metrics::count(&report);
            self.set_property(vec!["toolgate"], Some(report.line().as_bytes()));
        }
    }
}
