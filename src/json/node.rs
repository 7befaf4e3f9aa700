//! A value in a document. Reading it as the wrong type gives a failure that names the field.

use super::{
    Document, Text,
    index::{Entry, Span, key_bit},
    text::unescape,
};
use crate::{
    failure::{Failure, Result, excerpt},
    limits,
};
use std::{borrow::Cow, fmt::Display};

/// One value of a [`Document`], and the values inside it.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    entry: &'a Entry,
}

impl<'a> Node<'a> {
    pub(super) fn root_of(document: &'a Document<'a>) -> Self {
        Self { document, entry: document.entries.first().unwrap_or(&Entry::NONE) }
    }

    /// The value's JSON, as it was written.
    pub fn raw(self) -> &'a str {
        self.slice(self.entry.value)
    }

    /// A copy of the value that outlives its document, made without parsing it again.
    pub fn to_document(self) -> Document<'static> {
        let origin = self.entry.value.start;
        let moved =
            |span: Span| Span { start: span.start.saturating_sub(origin), end: span.end.saturating_sub(origin) };
        let entries = self.document.entries.iter().skip(self.position()).take(1 + self.entry.descendants as usize);
        let entries =
            entries.map(|entry| Entry { key: moved(entry.key), value: moved(entry.value), ..*entry }).collect();
        Document { text: self.raw().to_owned().into(), entries, has_escaped_keys: self.document.has_escaped_keys }
    }

    /// Its place among the document's values, in the order of the text.
    #[inline]
    pub fn position(self) -> usize {
        std::ptr::from_ref(self.entry).addr().wrapping_sub(self.document.entries.as_ptr().addr()) / size_of::<Entry>()
    }

    /// The number of its children.
    pub fn width(self) -> usize {
        self.entry.width as usize
    }

    /// Whether keys may have to be decoded, which takes time.
    pub fn may_have_escaped_keys(self) -> bool {
        self.document.has_escaped_keys
    }

    pub fn is_root(self) -> bool {
        self.document.entries.first().is_some_and(|root| std::ptr::eq(root, self.entry))
    }

    /// The key that the value stands under.
    #[inline]
    pub fn key(self) -> Cow<'a, str> {
        if self.document.has_escaped_keys { self.decoded_key() } else { self.slice(self.entry.key).into() }
    }

    pub fn key_text(self) -> Text<'a> {
        Text::escaped(self.slice(self.entry.key))
    }

    /// An array's items or an object's members, nulls included. A scalar has none.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let mut rest = self.below();
        std::iter::from_fn(move || {
            let (entry, tail) = rest.split_first()?;
            rest = tail.get(entry.descendants as usize..)?;
            Some(Self { document: self.document, entry })
        })
    }

    /// Whether `test` holds for the key and the JSON of any value inside this one, at any depth. Both are as written.
    /// This is several times faster than recursing through [`Self::children`].
    pub fn any_inside(self, test: impl Fn(&[u8], &[u8]) -> bool) -> bool {
        let text = self.document.text.as_bytes();
        self.below().iter().any(|entry| test(entry.key.of(text), entry.value.of(text)))
    }

    /// An object's members, but for those named.
    pub fn except(self, keys: &[&str]) -> impl Iterator<Item = Self> + Clone {
        let is_object = self.is_object();
        self.children().filter(move |member| is_object && !member.has_key_among(keys))
    }

    /// A member, with null taken as absent. Of repeated keys the last counts, as it does upstream.
    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        self.member(key).filter(|member| !member.is_null())
    }

    /// A member, which may be null.
    #[inline]
    pub fn member(self, key: &str) -> Option<Self> {
        let bit = key_bit(key.len(), key.bytes().next().unwrap_or(b'"'));
        let may_have_it = self.entry.key_bits & bit != 0 || self.document.has_escaped_keys;
        Some(Self { entry: may_have_it.then(|| self.find(key))??, ..self })
    }

    #[inline(never)]
    fn find(self, key: &str) -> Option<&'a Entry> {
        if self.document.has_escaped_keys {
            return self.find_decoded(key);
        }
        let (text, mut rest, mut found) = (self.document.text.as_bytes(), self.below(), None);
        while let Some((entry, tail)) = rest.split_first() {
            if entry.key.holds(text, key.as_bytes()) {
                found = Some(entry);
            }
            rest = tail.get(entry.descendants as usize..)?;
        }
        found
    }

    #[cold]
    #[inline(never)]
    fn find_decoded(self, key: &str) -> Option<&'a Entry> {
        self.children().filter(|member| member.decoded_key() == key).last().map(|member| member.entry)
    }

    #[cold]
    #[inline(never)]
    fn decoded_key(self) -> Cow<'a, str> {
        self.key_text().decode()
    }

    #[inline(never)]
    fn has_key_among(self, keys: &[&str]) -> bool {
        if self.document.has_escaped_keys {
            return keys.contains(&&*self.decoded_key());
        }
        keys.iter().any(|key| self.entry.key.holds(self.document.text.as_bytes(), key.as_bytes()))
    }

    /// Whether both keys are written alike.
    #[inline]
    pub fn has_same_key(self, other: Node) -> bool {
        self.entry.key.holds(self.document.text.as_bytes(), other.entry.key.of(other.document.text.as_bytes()))
    }

    pub fn need(self, key: &str) -> Result<Self> {
        self.object()?.get(key).ok_or_else(|| Failure::invalid(self.path_to(key), "this field is required."))
    }

    /// The items of the array under `key`, if there is one.
    pub fn list(self, key: &str) -> Result<impl Iterator<Item = Self> + Clone + use<'a>> {
        Ok(self.get(key).map(Self::items).transpose()?.into_iter().flatten())
    }

    /// The string under `key`, if it is one.
    pub fn text_at(self, key: &str) -> Option<Text<'a>> {
        self.get(key)?.as_text()
    }

    /// Whether the member under `key` is `true`.
    pub fn is_true(self, key: &str) -> bool {
        self.get(key).is_some_and(|flag| flag.raw() == "true")
    }

    /// The `type` member in lower case; empty if there is none.
    pub fn kind(self) -> Cow<'a, str> {
        self.get("type").and_then(Self::as_keyword).unwrap_or_default()
    }

    pub fn is_null(self) -> bool {
        self.first_byte() == b'n'
    }

    pub fn is_string(self) -> bool {
        self.first_byte() == b'"'
    }

    pub fn is_array(self) -> bool {
        self.first_byte() == b'['
    }

    pub fn is_object(self) -> bool {
        self.first_byte() == b'{'
    }

    pub fn as_text(self) -> Option<Text<'a>> {
        self.inside_quotes().map(Text::escaped)
    }

    pub fn as_number(self) -> Option<f64> {
        self.raw().parse::<u32>().map(f64::from).or_else(|_| self.raw().parse()).ok()
    }

    pub fn object(self) -> Result<Self> {
        if self.is_object() { Ok(self) } else { Err(self.expected("an object")) }
    }

    pub fn items(self) -> Result<impl Iterator<Item = Self> + Clone> {
        if self.is_array() { Ok(self.children()) } else { Err(self.expected("an array")) }
    }

    /// The members that are not null.
    pub fn members(self) -> Result<impl Iterator<Item = Self>> {
        Ok(self.object()?.children().filter(|member| !member.is_null()))
    }

    /// An array's items, or else the value itself.
    pub fn one_or_many(self) -> impl Iterator<Item = Self> {
        let is_array = self.is_array();
        self.children().filter(move |_| is_array).chain((!is_array).then_some(self))
    }

    pub fn text(self) -> Result<Text<'a>> {
        self.as_text().ok_or_else(|| self.expected("a string"))
    }

    pub fn string(self) -> Result<Cow<'a, str>> {
        self.as_string().ok_or_else(|| self.expected("a string"))
    }

    /// What a string says.
    pub fn as_string(self) -> Option<Cow<'a, str>> {
        let inside = self.inside_quotes()?;
        Some(if self.entry.has_escapes { unescape(inside).into() } else { inside.into() })
    }

    /// The name of a model, a tool or a namespace. Its length is limited, as it gets repeated.
    pub fn name(self) -> Result<Cow<'a, str>> {
        self.at_most(limits::NAME_BYTES)?.string()
    }

    /// One of a fixed set of words, trimmed and in lower case.
    pub fn keyword(self) -> Result<Cow<'a, str>> {
        self.as_keyword().ok_or_else(|| self.expected("a string"))
    }

    #[inline]
    fn as_keyword(self) -> Option<Cow<'a, str>> {
        let word = self.inside_quotes()?;
        let is_plain = word.bytes().all(|b| b == b'_' || b.is_ascii_lowercase());
        Some(if is_plain { word.into() } else { self.as_string()?.trim().to_ascii_lowercase().into() })
    }

    pub fn choice<T: Copy>(self, options: &[(&str, T)]) -> Result<T> {
        let word = self.keyword()?;
        let found = options.iter().find(|(name, _)| *name == word).map(|(_, value)| *value);
        found.ok_or_else(|| self.unknown(&options.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")))
    }

    pub fn flag(self) -> Result<bool> {
        self.raw().parse().map_err(|_| self.expected("true or false"))
    }

    pub fn number(self, least: f64, most: f64) -> Result<f64> {
        let number = self.as_number().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| self.expected(format_args!("a number from {least} to {most}")))
    }

    /// A whole number, which may be spelt as a float.
    pub fn integer(self, least: u64) -> Result<u64> {
        let number = self.as_number().filter(|number| number.fract() == 0.0 && *number >= least as f64);
        number.map(|number| number as u64).ok_or_else(|| self.expected(format_args!("a whole number from {least} up")))
    }

    /// The value, if its JSON is no longer than this.
    pub fn at_most(self, bytes: usize) -> Result<Self> {
        if self.raw().len() <= bytes { Ok(self) } else { Err(self.expected(format_args!("at most {bytes} bytes"))) }
    }

    pub fn invalid(self, problem: impl Display) -> Failure {
        match self.path() {
            path if path.is_empty() => Failure::new(400, format!("The body: {problem}")),
            path => Failure::invalid(path, problem),
        }
    }

    pub fn expected(self, wanted: impl Display) -> Failure {
        self.invalid(format_args!("expected {wanted}."))
    }

    pub fn unknown(self, valid: &str) -> Failure {
        self.invalid(format_args!("{} is not supported. Valid values: {valid}.", excerpt(self.raw())))
    }

    /// Such as `messages[2].content`. It is worked out from the root, as only a failure needs it.
    pub fn path(self) -> String {
        let (mut path, mut outer, start) = (String::new(), self.document.root(), self.entry.value.start);
        let holds_it = |child: &Self| (child.entry.value.start..child.entry.value.end).contains(&start);
        while let Some((index, inner)) = outer.children().enumerate().find(|(_, child)| holds_it(child)) {
            path = if outer.is_array() { format!("{path}[{index}]") } else { join(&path, &inner.key()) };
            outer = inner;
        }
        path
    }

    /// The path of a member that this object may lack.
    pub fn path_to(self, key: &str) -> String {
        join(&self.path(), key)
    }

    /// The first byte of its JSON, which tells its type.
    pub fn first_byte(self) -> u8 {
        self.entry.first_byte
    }

    #[inline]
    fn below(self) -> &'a [Entry] {
        let first = self.position().wrapping_add(1);
        self.document.entries.get(first..first.wrapping_add(self.entry.descendants as usize)).unwrap_or_default()
    }

    #[inline]
    fn inside_quotes(self) -> Option<&'a str> {
        let Span { start, end } = self.entry.value;
        self.is_string().then(|| self.slice(Span { start: start + 1, end: end - 1 }))
    }

    fn slice(self, span: Span) -> &'a str {
        self.document.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }
}

/// A key that could be misread as several steps goes in brackets.
fn join(path: &str, key: &str) -> String {
    let key: String = key.chars().take(64).collect();
    if key.is_empty() || !key.chars().all(|c| c.is_alphanumeric() || "_-$@".contains(c)) {
        return format!("{path}[{key:?}]");
    }
    if path.is_empty() { key } else { format!("{path}.{key}") }
}
