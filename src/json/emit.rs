//! Writes JSON from literals, which are copied, and `{values}`, which are encoded. So text stays text.

use super::{Node, Text};

/// Appends to an [`Out`].
macro_rules! emit {
    ($out:expr, $($piece:tt)+) => {{
        let out = &mut *$out;
        $($crate::json::piece!(out, $piece);)+
    }};
}

/// Makes a `String`.
macro_rules! json {
    ($($piece:tt)+) => {{
        let mut text = String::with_capacity(128);
        $crate::json::emit!(&mut text, $($piece)+);
        text
    }};
}

macro_rules! piece {
    ($out:ident, $literal:literal) => {
        $crate::json::Out::put($out, $literal)
    };
    ($out:ident, {$value:expr}) => {
        $crate::json::Encode::encode(&$value, $out)
    };
}

pub(crate) use {emit, json, piece};

pub trait Out {
    fn put(&mut self, json: &str);
}

impl Out for String {
    fn put(&mut self, json: &str) {
        // Doubling for the few bytes that follow a huge piece would be too dear.
        if json.len() > 1 << 20 && json.len() > self.len().max(self.capacity() - self.len()) {
            self.reserve_exact(json.len() + 4096);
        }
        self.push_str(json);
    }
}

/// Encodes into exactly the room needed: a doubling buffer is too dear for a body of 100 MB.
pub fn exact(value: &impl Encode) -> String {
    struct Length(usize);
    impl Out for Length {
        fn put(&mut self, json: &str) {
            self.0 += json.len();
        }
    }
    let mut length = Length(0);
    value.encode(&mut length);
    let mut text = String::with_capacity(length.0);
    value.encode(&mut text);
    text
}

/// `object`, or else an empty one, with these members set to this JSON. There must be at least one.
pub fn amended(object: Option<Node>, members: &[(&str, String)]) -> String {
    let added: usize = members.iter().map(|(key, json)| key.len() + json.len() + 4).sum();
    let mut out = String::with_capacity(object.map_or(2, |object| object.raw().len()) + added);
    out.push('{');
    if let Some(object) = object {
        object.emit_except(&members.iter().map(|(key, _)| *key).collect::<Vec<_>>(), &mut out);
    }
    for (key, json) in members {
        emit!(&mut out, {key} ":" {Raw(json)} ",");
    }
    out.pop();
    out + "}"
}

pub trait Encode {
    fn encode(&self, out: &mut impl Out);
}

/// Text that is JSON already.
pub struct Raw<T>(pub T);

impl<T: AsRef<str>> Encode for Raw<T> {
    fn encode(&self, out: &mut impl Out) {
        out.put(self.0.as_ref());
    }
}

/// `,"key":value`, or nothing.
pub struct Member<T>(pub &'static str, pub Option<T>);

impl<T: Encode> Encode for Member<T> {
    fn encode(&self, out: &mut impl Out) {
        if let Some(value) = &self.1 {
            emit!(out, ",\"" {Raw(self.0)} "\":" {value});
        }
    }
}

impl Encode for Node<'_> {
    fn encode(&self, out: &mut impl Out) {
        out.put(self.raw());
    }
}

impl Node<'_> {
    /// Writes `"key":value,` for each member but those named.
    pub fn emit_except(self, keys: &[&str], out: &mut impl Out) {
        for member in self.except(keys) {
            emit!(out, {member.key_text()} ":" {member} ",");
        }
    }
}

impl Encode for Text<'_> {
    fn encode(&self, out: &mut impl Out) {
        emit!(out, "\"" {Raw(self.as_escaped())} "\"");
    }
}

impl Encode for str {
    fn encode(&self, out: &mut impl Out) {
        Text::plain(self).encode(out);
    }
}

impl Encode for String {
    fn encode(&self, out: &mut impl Out) {
        self.as_str().encode(out);
    }
}

impl Encode for u64 {
    fn encode(&self, out: &mut impl Out) {
        out.put(itoa::Buffer::new().format(*self));
    }
}

impl Encode for usize {
    fn encode(&self, out: &mut impl Out) {
        (*self as u64).encode(out);
    }
}

impl Encode for bool {
    fn encode(&self, out: &mut impl Out) {
        out.put(if *self { "true" } else { "false" });
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut impl Out) {
        (**self).encode(out);
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut impl Out) {
        match self {
            Some(value) => value.encode(out),
            None => out.put("null"),
        }
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, out: &mut impl Out) {
        out.put("[");
        for (index, item) in self.iter().enumerate() {
            if index > 0 {
                out.put(",");
            }
            item.encode(out);
        }
        out.put("]");
    }
}
