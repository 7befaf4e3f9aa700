//! Puts one assistant turn back as the upstream wrote it.

use super::{Prefix, VOIDING_SUFFIX, holds_search};
use crate::{
    json::{Document, Json, Node, Text},
    messages::{Block, Body, Sealed},
};

/// The turn as it was written. `None` if the turn, or the `history` before it, has changed since it was sealed.
///
/// The upstream refuses a turn that has lost part of its thinking, so all of its seals must hold.
pub fn restore<'a>(turn: &[Block<'a>], history: Prefix) -> Option<Vec<Block<'a>>> {
    let is_voiding =
        |block: &Block| matches!(&block.body, Body::Call { id, .. } if id.as_escaped().ends_with(VOIDING_SUFFIX));
    if turn.iter().any(is_voiding) {
        None
    } else if seals(turn).all(|sealed| sealed.lead.is_none()) {
        is_intact_as_it_stands(turn, history).then(|| turn.to_vec())
    } else {
        lay_out(turn, history)
    }
}

/// The turn as the client shows it.
pub fn without_seals<'a>(turn: &[Block<'a>]) -> Vec<Block<'a>> {
    let mut plain: Vec<_> = turn.iter().filter(|block| !block.is_sealed()).cloned().collect();
    put_calls_last(&mut plain);
    plain
}

/// The upstream takes text after a call for a prefill, and refuses it.
pub fn put_calls_last(turn: &mut Vec<Block>) {
    let calls: Vec<_> = turn.extract_if(.., |block| block.is_call()).collect();
    turn.extend(calls);
}

pub fn seals<'t>(turn: &'t [Block]) -> impl Iterator<Item = &'t Sealed> {
    turn.iter().filter_map(|block| if let Body::Sealed(sealed) = &block.body { Some(sealed) } else { None })
}

/// Version 1 relies on the client to keep the turn's order, and the bytes of its calls' arguments.
fn is_intact_as_it_stands(turn: &[Block], history: Prefix) -> bool {
    let mut actual = history;
    turn.iter().all(|block| {
        let before = actual;
        actual = match &block.body {
            Body::Sealed(sealed) => before.after("", sealed.blocks.inside()),
            Body::Text(text) => before.after("", &text.decode()),
            Body::Call { id, input, .. } => before.after(id.as_escaped(), input.as_str()),
            _ => before,
        };
        !matches!(&block.body, Body::Sealed(sealed) if sealed.prefix != before.0)
    })
}

/// Deals the turn's text and calls out between its seals, as each seal's `lead` says.
fn lay_out<'a>(turn: &[Block<'a>], mut prefix: Prefix) -> Option<Vec<Block<'a>>> {
    let texts = turn.iter().filter_map(|block| if let Body::Text(text) = &block.body { Some(text) } else { None });
    let words: String = texts.map(Text::decode).collect();
    let (mut rest, mut calls) = (words.as_str(), turn.iter().filter(|block| block.is_call()).map(|call| &call.body));
    let mut restored = Vec::<Block>::new();
    for sealed in seals(turn) {
        let lead = Document::parse(sealed.lead.as_ref()?.as_str()).ok()?;
        for entry in lead.root().children() {
            if entry.kind() == "text" {
                let text;
                (text, rest) = rest.split_at_checked(entry.get("bytes")?.integer(0).ok()?.try_into().ok()?)?;
                prefix = prefix.after("", text);
                restored.push(text_block(text, entry.get("citations"))?);
            } else if let call @ Body::Call { id, input, .. } = calls.next()? {
                prefix = prefix.after_call(id.as_escaped(), input.as_str());
                restored.push(call.clone().into());
            }
        }
        (prefix.0 == sealed.prefix).then_some(())?;
        prefix = prefix.after("", sealed.blocks.inside());
        restored.push(Body::Sealed(sealed.clone()).into());
    }
    restored.extend(text_block(rest, None).into_iter().chain(calls.map(|call| call.clone().into())));
    // The upstream refuses a turn that ends in thinking.
    restored.pop_if(|last| last.is_sealed() && !holds_search(last));
    if let Some(last) = restored.iter_mut().rfind(|block| block.is_cacheable()) {
        last.cache = turn.iter().rev().find_map(|block| block.cache.clone());
        last.is_breakpoint = turn.iter().any(|block| block.is_breakpoint);
    }
    Some(restored).filter(|restored| !restored.is_empty())
}

/// `None` for blank text, which the upstream refuses.
fn text_block(text: &str, citations: Option<Node>) -> Option<Block<'static>> {
    let text = Some(Text::plain(text.to_owned())).filter(|text| !text.is_blank())?;
    let Some(citations) = citations else { return Some(Body::Text(text).into()) };
    let cited = Json::object(|block| {
        block.field("type", "text");
        block.field("text", text);
        block.field("citations", citations);
    });
    Some(Body::Written(cited).into())
}
