//! Joins a corrected value on to the beginning that the client already has.

use crate::{
    json::{Document, Node, Text},
    schema::same_value,
    sets::set_of,
};

/// A text that begins with `sent` and is the same value as `whole`, which may be spaced and ordered otherwise. `None`
/// if the two disagree: two answers are never joined.
///
/// `sent` is JSON that ends after a value, or inside a string that is a value.
pub fn join(sent: &str, whole: &str) -> Option<String> {
    if whole.starts_with(sent) {
        return Some(whole.into());
    }
    let closers = closers(sent);
    let closed = [sent, &closers.iter().rev().collect::<String>()].concat();
    let (beginning, whole) = (Document::parse(&closed).ok()?, Document::parse(whole).ok()?);
    // Each value that is still open, from the outermost, beside its counterpart.
    let mut open = vec![(beginning.root(), whole.root())];
    while open.len() < closers.len() {
        let &(outer, counterpart) = open.last()?;
        let (index, inner) = outer.children().enumerate().last()?;
        let found = if outer.is_array() { counterpart.children().nth(index) } else { counterpart.member(&inner.key()) };
        open.push((inner, found?));
    }
    let mut joined = String::from(sent);
    for (&(begun, counterpart), closer) in open.iter().zip(closers).rev() {
        write_rest(begun, counterpart, &mut joined)?;
        joined.push(closer);
    }
    let agrees = same_value(Document::parse(&joined).ok()?.root(), whole.root());
    agrees.then_some(joined)
}

/// What would close each string, array and object that is open at the end of the text, from the outermost.
fn closers(json: &str) -> Vec<char> {
    let (mut closers, mut bytes) = (Vec::new(), json.bytes());
    while let Some(byte) = bytes.next() {
        match (closers.last() == Some(&'"'), byte) {
            (true, b'\\') => drop(bytes.next()),
            (true, b'"') | (false, b'}' | b']') => drop(closers.pop()),
            (false, b'"') => closers.push('"'),
            (false, b'{') => closers.push('}'),
            (false, b'[') => closers.push(']'),
            _ => {}
        }
    }
    closers
}

/// Appends what `whole` has beyond `begun`.
fn write_rest(begun: Node, whole: Node, out: &mut String) -> Option<()> {
    if let Some(begun) = begun.as_text() {
        let whole = whole.as_text()?.decode();
        out.push_str(Text::plain(whole.strip_prefix(&*begun.decode())?).as_escaped());
        return Some(());
    }
    let count = begun.children().count();
    let keys = set_of(begun.except(&[]).map(Node::key));
    let is_new =
        |(index, child): &(usize, Node)| if whole.is_array() { *index >= count } else { !keys.contains(&child.key()) };
    for (added, (_, child)) in whole.children().enumerate().filter(is_new).enumerate() {
        out.push_str(if count + added > 0 { "," } else { "" });
        if whole.is_object() {
            out.extend(["\"", child.key_text().as_escaped(), "\":"]);
        }
        out.push_str(child.raw());
    }
    Some(())
}
