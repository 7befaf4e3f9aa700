//! Binds the core to Envoy. It carries out actions and decides nothing.

mod envoy;
mod metrics;
mod stream;

use crate::{config::Config, exchange::Budgets};
use proxy_wasm::{
    traits::{Context, HttpContext, RootContext},
    types::{ContextType, LogLevel},
};
use std::rc::Rc;

proxy_wasm::main! {{
    proxy_wasm::set_log_level(LogLevel::Warn);
    proxy_wasm::set_root_context(|_| Box::<Plugin>::default());
}}

thread_local! {
    /// One VM may serve several configurations, such as the old and the new during a reload.
    static BUDGETS: Budgets = Budgets::default();
}

#[derive(Default)]
struct Plugin {
    config: Rc<Config>,
}

impl Context for Plugin {}

impl RootContext for Plugin {
    fn on_configure(&mut self, _: usize) -> bool {
        match Config::parse(&self.get_plugin_configuration().unwrap_or_default()) {
            Ok(config) => {
                self.config = config.into();
                metrics::define_fixed();
                true
            }
            Err(problem) => {
                log::error!("toolgate: bad setting: {}", problem.replace(['\r', '\n'], " "));
                false
            }
        }
    }

    fn create_http_context(&self, _: u32) -> Option<Box<dyn HttpContext>> {
        Some(Box::new(stream::Stream::Unread(self.config.clone())))
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }
}
