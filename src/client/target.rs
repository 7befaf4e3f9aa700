//! The model that a request is for.

use crate::{config::Config, models::Model};

/// A model, as the upstream that serves it knows it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// Empty if the request names none.
    pub id: &'a str,
    /// The client named it otherwise.
    pub is_renamed: bool,
    pub model: &'a Model,
}

impl<'a> Target<'a> {
    /// For a name in a body, which an alias replaces.
    pub fn new(named: &'a str, config: &'a Config) -> Self {
        let alias = config.alias(named);
        Self { is_renamed: alias.is_some(), ..Self::as_named(alias.unwrap_or(named), config) }
    }

    /// For a name that goes upstream as it is.
    pub fn as_named(id: &'a str, config: &'a Config) -> Self {
        Self { id, is_renamed: false, model: config.models.find(id) }
    }
}
