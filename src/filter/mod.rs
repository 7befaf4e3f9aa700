//! Binds the core to Envoy. It carries out actions and decides nothing.

mod envoy;
mod header_map;
mod metrics;
mod stream;
mod waiting;

use crate::{config::Config, exchange::Budgets};
use proxy_wasm::{
    traits::{Context, HttpContext, RootContext},
    types::{ContextType, LogLevel},
};
use std::rc::Rc;

proxy_wasm::main! {{
    proxy_wasm::set_log_level(LogLevel::Info);
    proxy_wasm::set_root_context(|_| Box::<Plugin>::default());
}}

thread_local! {
    /// One VM may serve several configurations, such as the old and the new during a reload.
    static BUDGETS: Budgets = Budgets::default();
}

/// One configuration of the filter, on one worker.
#[derive(Default)]
struct Plugin {
    config: Rc<Config>,
    waiting: Rc<waiting::Waiting>,
}

impl Context for Plugin {
    fn on_http_call_response(&mut self, token: u32, header_count: usize, _: usize, _: usize) {
        self.waiting.callout_returned(token, header_count > 0);
    }

    /// A configuration that is replaced gets no further tick.
    fn on_done(&mut self) -> bool {
        metrics::flush();
        true
    }
}

impl RootContext for Plugin {
    fn on_configure(&mut self, _: usize) -> bool {
        match Config::parse(&self.get_plugin_configuration().unwrap_or_default()) {
            Ok(config) => {
                self.config = config.into();
                metrics::define_fixed();
                envoy::set_tick(waiting::TICK);
                log::info!("toolgate {} is loaded", env!("CARGO_PKG_VERSION"));
                true
            }
            Err(problem) => {
                log::error!("toolgate: bad setting: {}", problem.replace(['\r', '\n'], " "));
                false
            }
        }
    }

    fn on_tick(&mut self) {
        metrics::flush();
        self.waiting.tick();
    }

    fn create_http_context(&self, context_id: u32) -> Option<Box<dyn HttpContext>> {
        let (config, waiting) = (self.config.clone(), self.waiting.clone());
        Some(Box::new(stream::Stream { context_id, config, waiting, exchange: None, is_upload_watched: false }))
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }
}
