//! HTTP headers as the host hands them over: names in lower case, values not always UTF-8.

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

/// The headers of one request or reply, which stay [serialized](crate::exchange::Host::headers).
pub struct Headers {
    serialized: Vec<u8>,
    /// A bit for the length of each name. Most look-ups are for a header that is absent, and this shows it.
    lengths: u64,
}

impl Headers {
    pub fn new(serialized: Vec<u8>) -> Self {
        let headers = Self { serialized, lengths: 0 };
        Self { lengths: headers.iter().fold(0, |lengths, (name, _)| lengths | length_bit(name)), ..headers }
    }

    /// Each name, with its value.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let (count, rest) = self.serialized.split_first_chunk().unwrap_or((&[0; 4], &[]));
        let (lengths, mut texts) =
            rest.split_at_checked((u32::from_le_bytes(*count) as usize).saturating_mul(8)).unwrap_or_default();
        lengths.as_chunks::<4>().0.as_chunks().0.iter().map_while(move |[name, value]| {
            let mut next = |length: &[u8; 4]| {
                let (text, rest) = texts.split_at_checked(u32::from_le_bytes(*length) as usize)?;
                texts = rest.get(1..)?;
                Some(text)
            };
            Some((next(name)?, next(value)?))
        })
    }

    /// The first value; empty if it is not UTF-8.
    pub fn get(&self, name: &str) -> Option<&str> {
        Some(str::from_utf8(self.bytes(name)?).unwrap_or_default())
    }

    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        (self.lengths & length_bit(name.as_bytes()) != 0).then_some(())?;
        self.iter().find(|(key, _)| *key == name.as_bytes()).map(|(_, value)| value)
    }

    /// All the values of a header that may be repeated.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.iter().filter(move |(key, _)| *key == name.as_bytes()).filter_map(|(_, value)| str::from_utf8(value).ok())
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

fn length_bit(name: &[u8]) -> u64 {
    1 << (name.len() % 64)
}
