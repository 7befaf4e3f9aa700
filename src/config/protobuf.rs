//! Istio and Envoy Gateway hand the settings over as JSON. Envoy hands over plain YAML as a `google.protobuf.Struct`,
//! in binary although its documentation says JSON.

use prost::Message;
use prost_types::{Struct, value::Kind};
use serde_json::Value;

/// `None` if the bytes are no `Struct`, as JSON never is.
pub fn struct_as_json(bytes: &[u8]) -> Option<String> {
    let settings = Struct::decode(bytes).ok().filter(|settings| !settings.fields.is_empty())?;
    Some(convert(Some(Kind::StructValue(settings))).to_string())
}

/// The decoder has limited the depth.
fn convert(kind: Option<Kind>) -> Value {
    match kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(flag)) => flag.into(),
        Some(Kind::NumberValue(number)) => number.into(),
        Some(Kind::StringValue(text)) => text.into(),
        Some(Kind::ListValue(list)) => list.values.into_iter().map(|item| convert(item.kind)).collect(),
        Some(Kind::StructValue(map)) => map.fields.into_iter().map(|(key, value)| (key, convert(value.kind))).collect(),
    }
}
