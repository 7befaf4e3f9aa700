//! Call markup at the end of an argument, where a server's parser has missed that the argument was over.

use super::markup;
use crate::json::Document;

/// The key of a string that ends in the markup of its own call, such as `Oslo</city>\n</invoke>`.
pub fn find(arguments: &str) -> Option<String> {
    // Some servers escape `<` and `/`.
    let may_close_tag = |at| {
        let rest = arguments.get(at..).unwrap_or_default();
        ["</", "<\\/", "\\u003c", "\\u003C"].iter().any(|start| rest.starts_with(start))
    };
    memchr::memchr2_iter(b'<', b'\\', arguments.as_bytes()).any(may_close_tag).then_some(())?;
    let document = Document::parse(arguments).ok()?;
    let mut strings = document.root().except(&[]).filter_map(|member| Some((member.key(), member.string().ok()?)));
    strings.find(|(key, text)| is_leaked(key, text)).map(|(key, _)| key.into())
}

/// A tag that the text itself opens is data.
fn is_leaked(key: &str, text: &str) -> bool {
    let after_stray = |open: &str, close: &str| {
        text.split_once(close).filter(|(before, _)| !before.contains(open)).map(|(_, rest)| rest.trim())
    };
    let is_markup = |rest: &str| markup::argument_tags().any(|(open, _)| rest.starts_with(open)) || only_closes(rest);
    let has_opened_tag = markup::argument_tags().any(|(open, _)| text.contains(open));
    let after_own_tag = after_stray(&format!("<{key}"), &format!("</{key}>")).filter(|rest| !rest.is_empty());
    let after_tags = markup::argument_tags()
        .filter_map(|(open, close)| after_stray(open.split([' ', '=']).next().unwrap_or(open), close));
    after_own_tag.into_iter().chain(after_tags).any(is_markup)
        || (!has_opened_tag && after_stray("<invoke", "</invoke>").is_some_and(only_closes))
}

fn only_closes(mut text: &str) -> bool {
    let closers = || markup::closers().chain(markup::argument_tags().map(|(_, close)| close));
    while let Some(rest) = closers().find_map(|closer| text.strip_prefix(closer)) {
        text = rest.trim_start();
    }
    text.is_empty()
}

/// How many of the first `ready` bytes of some arguments can go out without the beginning of such markup.
pub fn safe_length(arguments: &str, ready: usize) -> usize {
    /// Room for the closing tag of a key, and for the token after it.
    const WINDOW: usize = 96;
    let tokens = || markup::closers().chain(markup::argument_tags().flat_map(|(open, close)| [open, close]));
    let may_begin = |at: &usize| {
        let rest = arguments.get(*at..).unwrap_or_default();
        let has_token = || {
            let tags = rest.bytes().take(WINDOW).enumerate().filter(|(_, byte)| *byte == b'<');
            tags.filter_map(|(at, _)| rest.get(at..))
                .any(|tag| tokens().any(|token| tag.starts_with(token) || token.starts_with(tag)))
        };
        (rest == "<" || rest.starts_with("</")) && (rest.len() < WINDOW || has_token())
    };
    memchr::memchr_iter(b'<', arguments.as_bytes().get(..ready).unwrap_or_default()).find(may_begin).unwrap_or(ready)
}
