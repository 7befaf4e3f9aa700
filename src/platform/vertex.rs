//! Vertex AI, which names the model in the path and the API's version in the body.

use super::{Operation, Paths};
use crate::{
    json::Json,
    messages::{Framing, Request},
    url,
};

const MODELS: &str = "/publishers/anthropic/models/";
const WHOLE: &str = ":rawPredict";
const STREAMED: &str = ":streamRawPredict";

/// What stands in a model's place in the path of a token count.
pub const COUNT_TOKENS: &str = "count-tokens";

/// Vertex's name for Anthropic's version 2023-06-01.
const FIRST_VERSION: &str = "vertex-2023-10-16";

/// The Google Cloud project and location that the settings name.
#[derive(Clone, Default)]
pub struct Project {
    pub id: String,
    pub location: String,
}

impl Project {
    pub(super) fn address(
        &self,
        request: &mut Request,
        model_id: &str,
        operation: Operation,
        version: Option<&str>,
    ) -> Paths {
        let version = version.filter(|version| *version != "2023-06-01").unwrap_or(FIRST_VERSION);
        request.set("anthropic_version", Json::of(version));
        let (model, method) = match operation {
            Operation::CountTokens => (COUNT_TOKENS, WHOLE),
            Operation::Message(framing) => {
                request.remove("model");
                (model_id, if framing == Framing::Stream { STREAMED } else { WHOLE })
            }
        };
        let [project, location, model] = [&self.id, &self.location, model].map(url::encode_segment);
        let path = |method| Some(format!("/v1/projects/{project}/locations/{location}{MODELS}{model}{method}"));
        Paths { first: path(method), reask: path(WHOLE) }
    }
}

/// The model that a client of Anthropic's Vertex SDK names in its path, still encoded.
pub fn model_in(path: &str) -> Option<&str> {
    let resource = path.strip_suffix(WHOLE).or_else(|| path.strip_suffix(STREAMED))?;
    Some(resource.rsplit_once(MODELS)?.1)
}

/// The path for such a client's re-ask, which is never streamed.
pub fn reask_path(path: &str) -> String {
    path.strip_suffix(STREAMED).map_or_else(|| path.into(), |resource| [resource, WHOLE].concat())
}
