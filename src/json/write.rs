//! Writes JSON. The writer places every comma, brace and quote, and escapes all text.

use super::{Json, Node, Text};

/// A value that can be written as JSON.
pub trait Encode {
    fn encode(&self, out: &mut String);
}

/// Appends an object, whose members `fill` adds.
#[inline]
pub fn object<T>(out: &mut String, fill: impl FnOnce(&mut Object) -> T) -> T {
    out.push('{');
    let filled = fill(&mut Object(List { out, is_empty: true }));
    out.push('}');
    filled
}

/// Appends an array, whose items `fill` adds.
#[inline]
pub fn array<T>(out: &mut String, fill: impl FnOnce(&mut Array) -> T) -> T {
    out.push('[');
    let filled = fill(&mut Array(List { out, is_empty: true }));
    out.push(']');
    filled
}

/// An object that is being written.
pub struct Object<'o>(List<'o>);

/// An array that is being written.
pub struct Array<'o>(List<'o>);

/// What objects and arrays share: entries with commas between.
struct List<'o> {
    out: &'o mut String,
    is_empty: bool,
}

impl List<'_> {
    /// Where the next entry is to be written.
    fn next(&mut self) -> &mut String {
        if !std::mem::take(&mut self.is_empty) {
            self.out.push(',');
        }
        self.out
    }
}

impl Object<'_> {
    /// Adds a member under one of the program's own keys, which need no escaping.
    pub fn field(&mut self, key: &'static str, value: impl Encode) {
        value.encode(self.key(key));
    }

    /// Adds a member whose value is one of the program's own words. It is inlined, for what a request has many of.
    #[inline(always)]
    pub fn word(&mut self, key: &'static str, word: &'static str) {
        let out = self.0.next();
        out.push('"');
        out.push_str(key);
        out.push_str("\":\"");
        out.push_str(word);
        out.push('"');
    }

    /// Adds a member if there is a value. [`field`](Self::field) would write `null` for none.
    #[inline]
    pub fn optional(&mut self, key: &'static str, value: Option<impl Encode>) {
        if let Some(value) = value {
            self.field(key, value);
        }
    }

    /// Adds a member under a key that a client or the upstream chose.
    pub fn entry(&mut self, key: &Text, value: impl Encode) {
        value.encode(self.key(key.as_escaped()));
    }

    #[inline]
    pub fn object<T>(&mut self, key: &'static str, fill: impl FnOnce(&mut Object) -> T) -> T {
        object(self.key(key), fill)
    }

    pub fn object_entry<T>(&mut self, key: &Text, fill: impl FnOnce(&mut Object) -> T) -> T {
        object(self.key(key.as_escaped()), fill)
    }

    #[inline]
    pub fn array<T>(&mut self, key: &'static str, fill: impl FnOnce(&mut Array) -> T) -> T {
        array(self.key(key), fill)
    }

    /// Copies one member of another object.
    pub fn copy(&mut self, member: Node) {
        self.entry(&member.key_text(), member);
    }

    /// Copies the members of `source`, but for those named.
    pub fn copy_except(&mut self, source: Node, keys: &[&str]) {
        source.except(keys).for_each(|member| self.copy(member));
    }

    /// Adds all the members of an object that was written earlier.
    pub fn merge(&mut self, object: &Json) {
        if !object.inside().is_empty() {
            put(self.0.next(), object.inside());
        }
    }

    /// Inlining this would save 2% of a request's work, and add 160 KB for Envoy to compile.
    #[inline(never)]
    fn key(&mut self, escaped: &str) -> &mut String {
        let List { out, is_empty } = &mut self.0;
        if std::mem::take(is_empty) {
            out.push('"')
        } else {
            out.push_str(",\"")
        }
        out.push_str(escaped);
        out.push_str("\":");
        out
    }
}

impl Array<'_> {
    pub fn item(&mut self, value: impl Encode) {
        value.encode(self.0.next());
    }

    #[inline]
    pub fn object<T>(&mut self, fill: impl FnOnce(&mut Object) -> T) -> T {
        object(self.0.next(), fill)
    }

    /// Adds all the items of an array that was written earlier.
    pub fn merge(&mut self, array: &Json) {
        if !array.inside().is_empty() {
            put(self.0.next(), array.inside());
        }
    }
}

/// Appends a piece that may be huge. A `String` grows by doubling, which is too dear for a body of 100 MB, so this
/// grows a large one by a quarter, and leaves room for the small pieces that follow.
#[inline(never)]
fn put(out: &mut String, json: &str) {
    const LARGE: usize = 1 << 20;
    const SMALL_PIECES: usize = 4096;
    if out.len() + json.len() > LARGE && out.capacity() - out.len() < json.len() + SMALL_PIECES {
        out.reserve_exact(json.len() + out.len() / 4 + 2 * SMALL_PIECES);
    }
    out.push_str(json);
}

impl Encode for Json<'_> {
    fn encode(&self, out: &mut String) {
        put(out, self.as_str());
    }
}

impl Encode for Node<'_> {
    fn encode(&self, out: &mut String) {
        put(out, self.raw());
    }
}

impl Encode for Text<'_> {
    fn encode(&self, out: &mut String) {
        out.push('"');
        put(out, self.as_escaped());
        out.push('"');
    }
}

impl Encode for str {
    fn encode(&self, out: &mut String) {
        Text::plain(self).encode(out);
    }
}

impl Encode for String {
    fn encode(&self, out: &mut String) {
        self.as_str().encode(out);
    }
}

impl Encode for u64 {
    fn encode(&self, out: &mut String) {
        out.push_str(itoa::Buffer::new().format(*self));
    }
}

impl Encode for usize {
    fn encode(&self, out: &mut String) {
        (*self as u64).encode(out);
    }
}

/// The number must be finite.
impl Encode for f64 {
    fn encode(&self, out: &mut String) {
        out.push_str(&self.to_string());
    }
}

impl Encode for bool {
    fn encode(&self, out: &mut String) {
        out.push_str(if *self { "true" } else { "false" });
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut String) {
        (**self).encode(out);
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut String) {
        match self {
            Some(value) => value.encode(out),
            None => out.push_str("null"),
        }
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut String) {
        array(out, |items| self.iter().for_each(|item| items.item(item)));
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, out: &mut String) {
        self.as_slice().encode(out);
    }
}
