//! What a model's tokens cost. The operator gives the prices, as a list in the filter would go stale.

use crate::messages::Tokens;

/// Dollars for a million tokens, which is millionths of a dollar for one.
#[derive(Clone, Copy, Debug)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Prices {
    pub fn microdollars(self, tokens: Tokens) -> f64 {
        self.input * tokens.input as f64
            + self.output * tokens.output as f64
            + self.cache_read * tokens.cache_read as f64
            + self.cache_write * tokens.cache_write as f64
    }
}
