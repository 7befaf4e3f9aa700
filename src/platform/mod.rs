//! Where requests go. What differs between models is data in the model table; what differs between platforms is here.
//!
//! Most platforms take an ordinary Messages request, so that Envoy's route and credentials are all they need.

pub mod vertex;

use crate::messages::{Framing, Request};

/// The platform that serves the models.
#[derive(Clone, Default)]
pub enum Platform {
    /// Anthropic's API, or any that speaks it: Bedrock, Foundry, Ollama and others.
    #[default]
    Messages,
    Vertex(vertex::Project),
}

/// What a request asks the upstream to do.
#[derive(Clone, Copy)]
pub enum Operation {
    Message(Framing),
    CountTokens,
}

/// The paths of a request, where they depend on its body.
#[derive(Default)]
pub struct Paths {
    /// The first attempt's. A filter cannot change a header once it has read the body, so this goes into the filter
    /// state `wasm.toolgate.path`, from which Envoy's configuration sets it.
    pub first: Option<String>,
    pub reask: Option<String>,
}

impl Platform {
    /// Whether every request's body changes on its way.
    pub fn edits_bodies(&self) -> bool {
        matches!(self, Self::Vertex(_))
    }

    /// The beta that a request must name here in order to search the web.
    pub fn search_beta(&self) -> Option<&'static str> {
        matches!(self, Self::Vertex(_)).then_some("web-search-2025-03-05")
    }

    /// Fits a request for this model to the platform. `version` is the client's `anthropic-version`, if it counts.
    pub fn address(&self, request: &mut Request, model_id: &str, operation: Operation, version: Option<&str>) -> Paths {
        match self {
            Self::Messages => Paths::default(),
            Self::Vertex(project) => project.address(request, model_id, operation, version),
        }
    }
}
