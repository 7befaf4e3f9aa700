//! What a client is shown of the upstream's searches.

use super::{Citation, Status};
use crate::{
    json::{Document, Node, Text},
    messages::Gathered,
};
use std::ops::Range;

pub fn query(search: &Gathered) -> Text<'static> {
    let input = search.input();
    let query = Document::parse(&input).ok().and_then(|input| Some(input.root().text_at("query")?.into_owned()));
    query.unwrap_or_default()
}

/// How a search went, and the addresses of the pages that it found. A failure has an object in place of their list.
pub fn outcome(result: Node) -> (Status, Vec<Text<'static>>) {
    match result.get("content").filter(|content| content.is_array()) {
        Some(pages) => {
            (Status::Completed, pages.children().filter_map(|page| page.text_at("url")).map(Text::into_owned).collect())
        }
        None => (Status::Failed, Vec::new()),
    }
}

/// `None` for a citation of anything but a web page. OpenAI's types demand a title, which the upstream's do not.
pub fn citation(cited: Node, span: Range<usize>) -> Option<Citation> {
    let url = cited.text_at("url")?.into_owned();
    Some(Citation { title: cited.text_at("title").map_or_else(|| url.clone(), Text::into_owned), url, span })
}
