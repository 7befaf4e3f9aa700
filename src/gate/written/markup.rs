//! The markup in which models write calls, which reaches the client when a server's parser misses it.

use super::{Watch, WrittenCall, arguments, bare_calls, json};
use crate::json::{Json, Text};
use std::collections::BTreeSet;

/// How one family of models writes a call.
struct Markup {
    open: &'static str,
    body: Body,
    close: &'static str,
}

enum Body {
    /// JSON that holds the name too.
    Json,
    /// The name, this token, and the arguments as JSON.
    Named(&'static str),
    /// The name, this token, and a tag for each argument.
    Tagged(&'static str, Tag),
}

/// One argument: `open`, its key, `after_key`, its value, `close`.
struct Tag {
    open: &'static str,
    after_key: &'static str,
    close: &'static str,
}

const MARKUPS: [Markup; 8] = [
    // Hermes
    Markup { open: "<tool_call>", body: Body::Json, close: "</tool_call>" },
    // GLM
    Markup {
        open: "<tool_call>",
        body: Body::Tagged("", Tag { open: "<arg_key>", after_key: "<arg_value>", close: "</arg_value>" }),
        close: "</tool_call>",
    },
    // Qwen
    Markup {
        open: "<function=",
        body: Body::Tagged(">", Tag { open: "<parameter=", after_key: ">", close: "</parameter>" }),
        close: "</function>",
    },
    // Llama
    Markup { open: "<function=", body: Body::Named(">"), close: "</function>" },
    // Claude and MiniMax
    Markup {
        open: "<invoke name=",
        body: Body::Tagged(">", Tag { open: "<parameter name=", after_key: ">", close: "</parameter>" }),
        close: "</invoke>",
    },
    // DeepSeek, from V3.2 on and before
    Markup {
        open: "<｜DSML｜invoke name=",
        body: Body::Tagged(
            ">",
            Tag { open: "<｜DSML｜parameter name=", after_key: ">", close: "</｜DSML｜parameter>" },
        ),
        close: "</｜DSML｜invoke>",
    },
    Markup {
        open: "<｜tool▁call▁begin｜>", body: Body::Named("<｜tool▁sep｜>"), close: "<｜tool▁call▁end｜>"
    },
    // Kimi
    Markup {
        open: "<|tool_call_begin|>",
        body: Body::Named("<|tool_call_argument_begin|>"),
        close: "<|tool_call_end|>",
    },
];

/// What stands around calls. Either half may be missing, as a server's parser may have taken it.
const WRAPPERS: [(&str, &str); 7] = [
    ("<tool_call>", "</tool_call>"),
    ("<function_calls>", "</function_calls>"),
    ("<minimax:tool_call>", "</minimax:tool_call>"),
    ("<｜DSML｜tool_calls>", "</｜DSML｜tool_calls>"),
    ("<｜DSML｜function_calls>", "</｜DSML｜function_calls>"),
    ("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"),
    ("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
];

/// The tokens with which markup can begin.
pub(super) fn openers() -> impl Iterator<Item = &'static str> {
    MARKUPS.iter().map(|markup| markup.open).chain(WRAPPERS.iter().map(|(open, _)| *open))
}

/// The tokens with which a call, or a list of them, ends.
pub(super) fn closers() -> impl Iterator<Item = &'static str> {
    MARKUPS.iter().map(|markup| markup.close).chain(WRAPPERS.iter().map(|(_, close)| *close))
}

/// The tokens that open and close an argument.
pub(super) fn argument_tags() -> impl Iterator<Item = (&'static str, &'static str)> {
    MARKUPS.iter().filter_map(|markup| match &markup.body {
        Body::Tagged(_, tag) => Some((tag.open, tag.close)),
        Body::Json | Body::Named(_) => None,
    })
}

/// The words ahead of the markup that they end in, and its calls. `None` unless all of the markup can be read.
pub fn ending_calls(words: &str) -> Option<(&str, Vec<WrittenCall>)> {
    memchr::memchr(b'<', words.as_bytes())?;
    let (before, mut rest) = words.split_at_checked(Watch::default().plain_length(words))?;
    let mut calls = Vec::new();
    // A markup that has failed once is not tried again, which keeps the work linear.
    let mut markups: Vec<&Markup> = MARKUPS.iter().collect();
    while !rest.is_empty() {
        let mut read = None;
        markups.retain(|markup| {
            let Some(opened) = rest.strip_prefix(markup.open).filter(|_| read.is_none()) else { return true };
            read = markup.read(opened);
            read.is_some()
        });
        let (found, after) = read.or_else(|| {
            let mut wrappers = WRAPPERS.iter().flat_map(|(open, close)| [open, close]);
            Some((Vec::new(), wrappers.find_map(|wrapper| rest.strip_prefix(wrapper))?))
        })?;
        calls.extend(found);
        rest = after.trim_start();
    }
    (!calls.is_empty()).then_some((before, calls))
}

impl Markup {
    /// The calls that begin after `open`, and what follows them.
    fn read<'t>(&self, text: &'t str) -> Option<(Vec<WrittenCall>, &'t str)> {
        // JSON that is whole was not cut, although a server may have taken its closing token for a stop.
        let up_to_close = |text: &'t str| text.split_once(self.close).unwrap_or((text, ""));
        match &self.body {
            Body::Json => {
                let (inside, after) = up_to_close(text);
                Some((bare_calls(inside)?, after))
            }
            Body::Named(after_name) => {
                let (inside, after) = up_to_close(text);
                let (name, input) = match inside.split_once(after_name)? {
                    // DeepSeek V3 puts the type first.
                    ("function", rest) if !rest.starts_with('{') => rest.split_once('\n')?,
                    split => split,
                };
                let input = arguments(json(input)?.as_str())?.into_owned();
                Some((vec![WrittenCall { name: tool_name(name)?, input }], after))
            }
            Body::Tagged(after_name, tag) => {
                let (name, rest) = text.split_at_checked(text.find(['<', '>'])?)?;
                let (name, mut rest) = (tool_name(name)?, rest.strip_prefix(after_name)?.trim_start());
                let mut keys = BTreeSet::new();
                let input = Json::try_object(|input| {
                    while let Some(opened) = rest.strip_prefix(tag.open) {
                        let (key, value, after) = tag.read(opened)?;
                        keys.insert(key).then(|| input.entry(&Text::plain(key), value))?;
                        rest = after.trim_start();
                    }
                    Some(())
                })?;
                Some((vec![WrittenCall { name, input }], rest.strip_prefix(self.close)?))
            }
        }
    }
}

impl Tag {
    /// The key and the value that begin after `open`, and what follows them. A value is a string unless the markup says
    /// otherwise: its schema decides later whether that holds JSON.
    fn read<'t>(&self, text: &'t str) -> Option<(&'t str, Json<'t>, &'t str)> {
        let (head, rest) = text.split_once(self.after_key)?;
        let (value, after) = rest.split_once(self.close)?;
        let (key, attributes) = match head.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => (head.trim().trim_end_matches("</arg_key>"), ""),
        };
        // Qwen puts each value on lines of its own.
        let on_lines = value.strip_prefix('\n').and_then(|value| value.strip_suffix('\n'));
        let value = on_lines.filter(|_| !head.starts_with('"')).unwrap_or(value);
        let value = match attributes.trim() {
            r#"string="false""# => Json::repaired(value)?,
            "" if value == "null" => Json::NULL,
            _ => Json::of(value),
        };
        Some((key, value, after))
    }
}

fn tool_name(written: &str) -> Option<String> {
    let name = written.trim().trim_matches('"');
    (!name.is_empty() && !name.contains(|c: char| c.is_whitespace() || "{[\"".contains(c))).then(|| name.into())
}
