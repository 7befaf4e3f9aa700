//! HTTP headers as the host hands them over: names in lower case, values not always UTF-8.

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

/// The headers of one request or reply.
pub struct Headers(pub Vec<(String, Vec<u8>)>);

impl Headers {
    /// The first value; empty if it is not UTF-8.
    pub fn get(&self, name: &str) -> Option<&str> {
        Some(str::from_utf8(self.bytes(name)?).unwrap_or_default())
    }

    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_slice())
    }

    /// All the values of a header that may be repeated.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).filter_map(|(_, value)| str::from_utf8(value).ok())
    }

    /// A reply's status. One that has none is a bad gateway's.
    pub fn status(&self) -> u16 {
        self.get(":status").and_then(|status| status.parse().ok()).unwrap_or(502)
    }

    pub fn has_type(&self, media_type: &str) -> bool {
        let declared = self.bytes("content-type").and_then(|value| value.split(|b| *b == b';').next());
        declared.is_some_and(|declared| declared.trim_ascii().eq_ignore_ascii_case(media_type.as_bytes()))
    }

    pub fn is_compressed(&self) -> bool {
        self.get("content-encoding").is_some_and(|name| !name.is_empty() && !name.eq_ignore_ascii_case("identity"))
    }
}
