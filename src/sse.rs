//! Server-sent events: reading them from chunks cut anywhere, and writing them.

use crate::json::{self, BYTE_ORDER_MARK, Encode, Object};

/// A buffer that has grown past this for one large event is freed afterwards, as its stream may stay open for long.
const KEPT_CAPACITY: usize = 16 << 10;

/// Splits a stream into its events.
pub struct Splitter {
    /// The size past which an event is thrown away as it comes.
    limit: usize,
    /// The start of a line that the last chunk cut.
    line: Vec<u8>,
    after_carriage_return: bool,
    name: Vec<u8>,
    data: Vec<u8>,
    is_oversized: bool,
}

/// The name and the data of an event. It has no data if it was past the limit.
pub type EachEvent<'a> = &'a mut dyn FnMut(&[u8], Option<&[u8]>);

impl Splitter {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            line: Vec::new(),
            after_carriage_return: false,
            name: Vec::new(),
            data: Vec::new(),
            is_oversized: false,
        }
    }

    /// Calls `each` for every event that `chunk` completes, or takes past the limit.
    pub fn push(&mut self, mut chunk: &[u8], each: EachEvent) {
        while !chunk.is_empty() {
            if std::mem::take(&mut self.after_carriage_return) {
                chunk = chunk.strip_prefix(b"\n").unwrap_or(chunk);
            }
            let end = memchr::memchr2(b'\n', b'\r', chunk).unwrap_or(chunk.len());
            let (mut line, rest) = chunk.split_at_checked(end).unwrap_or((chunk, &[]));
            if !self.is_oversized && self.pending() + line.len() > self.limit {
                self.is_oversized = true;
                self.data = Vec::new();
                each(&self.name, None);
            }
            if self.is_oversized {
                // All that matters now is whether a line is empty.
                self.line = self.line.first().into_iter().copied().collect();
                line = line.get(..1).unwrap_or_default();
            }
            let Some((ending, rest)) = rest.split_first() else { return self.line.extend_from_slice(line) };
            if self.line.is_empty() {
                self.take_line(line, each);
            } else {
                let mut whole = std::mem::take(&mut self.line);
                whole.extend_from_slice(line);
                self.take_line(&whole, each);
            }
            self.after_carriage_return = *ending == b'\r';
            chunk = rest;
        }
    }

    /// How much of the next event has come.
    pub fn pending(&self) -> usize {
        self.line.len() + self.name.len() + self.data.len()
    }

    fn take_line(&mut self, line: &[u8], each: EachEvent) {
        let line = line.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(line);
        if let Some(data) = line.strip_prefix(b"data:") {
            if !self.data.is_empty() {
                self.data.push(b'\n');
            }
            self.data.extend_from_slice(data.trim_ascii_start());
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.name.clear();
            self.name.extend_from_slice(name.trim_ascii());
        } else if line.is_empty() {
            if !self.data.is_empty() {
                each(&self.name, Some(&self.data));
            }
            self.is_oversized = false;
            for buffer in [&mut self.name, &mut self.data] {
                buffer.clear();
                buffer.shrink_to(KEPT_CAPACITY);
            }
        }
    }
}

/// Appends an event whose data is an object. `name` is its `type`, as in Messages and Responses.
pub fn typed_event(out: &mut String, name: &'static str, fill: impl FnOnce(&mut Object)) {
    frame(out, name, |out| {
        json::object(out, |event| {
            event.field("type", json::Text::escaped(name));
            fill(event);
        });
    });
}

/// Appends an event with no `event:` line, as in Chat Completions.
pub fn unnamed_event(out: &mut String, fill: impl FnOnce(&mut Object)) {
    frame(out, "", |out| json::object(out, fill));
}

/// Appends an event whose data is at hand. An empty `name` gives no `event:` line.
pub fn event(out: &mut String, name: &str, data: impl Encode) {
    frame(out, name, |out| data.encode(out));
}

fn frame(out: &mut String, name: &str, data: impl FnOnce(&mut String)) {
    out.reserve(256);
    if !name.is_empty() {
        out.extend(["event: ", name, "\n"]);
    }
    out.push_str("data: ");
    let start = out.len();
    data(out);
    // Copied JSON may be indented, and a line break would end the data. None can stand inside a JSON string.
    if let Some(written) = out.get(start..).filter(|json| memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some()) {
        let one_line = written.replace(['\n', '\r'], " ");
        out.replace_range(start.., &one_line);
    }
    out.push_str("\n\n");
}
