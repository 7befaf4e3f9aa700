//! Images and files. Their type is taken from their first bytes, since the upstream refuses a wrong label.

use crate::{
    failure::Result,
    json::{Node, Text},
    limits,
    messages::{Body, Source},
};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use std::borrow::Cow;

const PDF: &str = "application/pdf";
const TYPES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", PDF];

pub fn image(url: Node<'_>) -> Result<Body<'_>> {
    if is_web_address(url) { Ok(Body::Image(Source::Url(url.text()?))) } else { inline(url, None) }
}

/// `file` holds `file_data` or `file_url`.
pub fn file(file: Node<'_>) -> Result<Body<'_>> {
    let title = file.text_at("filename").filter(|name| !name.is_blank());
    match file.get("file_data").or(file.get("file_url")) {
        Some(url) if is_web_address(url) => Ok(Body::Document { source: Source::Url(url.text()?), title }),
        Some(data) => inline(data, title),
        None => refuse_stored(file).and_then(|()| inline(file.need("file_data")?, title)),
    }
}

/// An image or a document in Anthropic's own form.
pub fn sourced(block: Node<'_>) -> Result<Body<'_>> {
    let (source, title) = (block.need("source")?, block.text_at("title").filter(|title| !title.is_blank()));
    refuse_stored(source)?;
    match (&*source.kind(), &*block.kind()) {
        ("url", "image") => image(source.need("url")?),
        ("url", _) => Ok(Body::Document { source: Source::Url(source.need("url")?.text()?), title }),
        ("text", _) => Ok(Body::Document { source: Source::Plain(source.need("data")?.text()?), title }),
        _ => inline(source.need("data")?, title),
    }
}

pub fn refuse_stored(part: Node) -> Result<()> {
    let problem = "files stored with OpenAI cannot be read here. Send the content inline or by URL.";
    part.get("file_id").map_or(Ok(()), |id| Err(id.invalid(problem)))
}

fn is_web_address(url: Node) -> bool {
    let start = url.raw().get(1..7).unwrap_or_default();
    start.eq_ignore_ascii_case("https:") || start.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("http:"))
}

/// A `data:` URL, or bare base64.
fn inline<'a>(node: Node<'a>, title: Option<Text<'a>>) -> Result<Body<'a>> {
    let (label, data) = match node.string()? {
        Cow::Borrowed(url) => split(url).map(|(label, data)| (label, Cow::Borrowed(data))),
        // Escapes come from line breaks in the base64, or from an encoder that escapes `/`.
        Cow::Owned(url) => split(&url).map(|(label, data)| (label, Cow::Owned(without_spaces(data)))),
    }
    .ok_or_else(|| node.expected("an http(s) URL, or a data URL in base64"))?;
    let labelled = || TYPES.into_iter().find(|known| *known == label.replace("/jpg", "/jpeg"));
    let Some(media_type) = sniff(&data).or_else(labelled) else {
        node.at_most(limits::DEFINITION_BYTES)?;
        let bytes = STANDARD.decode(&*data).ok().filter(|_| !label.starts_with("image/"));
        let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).filter(|text| is_readable(text));
        let text = text.ok_or_else(|| node.expected("a PNG, JPEG, GIF or WebP image, a PDF, or UTF-8 text"))?;
        return Ok(Body::Document { source: Source::Plain(Text::plain(text)), title });
    };
    let data = match data {
        Cow::Borrowed(unescaped) => Text::escaped(unescaped),
        Cow::Owned(data) if data.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=".contains(&b)) => {
            Text::escaped(data)
        }
        Cow::Owned(_) => return Err(node.expected("base64")),
    };
    let source = Source::Base64 { media_type, data };
    Ok(if media_type == PDF { Body::Document { source, title } } else { Body::Image(source) })
}

/// UTF-16 and many binary files are valid UTF-8 too, but full of NULs and other control characters. JSON takes six
/// bytes for each of those, so text that would more than double is not taken.
fn is_readable(text: &str) -> bool {
    let growth = |byte| match byte {
        b'\n' | b'\r' | b'\t' | b'"' | b'\\' => 1,
        ..b' ' => 5,
        _ => 0,
    };
    !text.is_empty() && !text.contains('\0') && text.bytes().map(growth).sum::<usize>() <= text.len() + 64
}

/// The media type in lower case, and the base64.
fn split(url: &str) -> Option<(String, &str)> {
    let Some((_, rest)) = url.split_at_checked(5).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("data:")) else {
        return Some((String::new(), url));
    };
    let (header, data) = rest.split_once(',').filter(|(header, _)| header.len() <= limits::NAME_BYTES)?;
    let header = header.to_ascii_lowercase();
    Some((header.strip_suffix("base64")?.split(';').next()?.trim().into(), data.trim_start()))
}

fn without_spaces(base64: &str) -> String {
    let mut joined = String::with_capacity(base64.len());
    joined.extend(base64.split_ascii_whitespace());
    joined
}

fn sniff(base64: &str) -> Option<&'static str> {
    Some(match STANDARD_NO_PAD.decode(base64.get(..16)?).ok()?.as_slice() {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P'] => "image/webp",
        [b'%', b'P', b'D', b'F', ..] => PDF,
        _ => return None,
    })
}
