//! OpenAI caches prompts unasked; the upstream only up to a mark.

use crate::{
    json::Json,
    messages::{Block, Content, Request, Role},
};

const MARK: Json = Json::literal(r#"{"type":"ephemeral"}"#);

/// Uses all four marks, unless the client has set one of its own.
///
/// The tools and the system prompt have one each, as other conversations share them. The history has one at its end,
/// and one where the last request ended, which may lie further back than the 20 blocks that the upstream searches.
pub fn mark(request: &mut Request) {
    let is_marked =
        |content: &Content| matches!(content, Content::Blocks(blocks) if blocks.iter().any(Block::is_marked));
    if request.cache.is_some()
        || request.tools.iter().any(|tool| tool.cache.is_some())
        || request.system.iter().chain(request.turns.iter().map(|turn| &turn.content)).any(is_marked)
    {
        return;
    }
    if let Some(tool) = request.tools.last_mut() {
        tool.cache = Some(MARK);
    }
    let last = request.turns.len().checked_sub(1);
    let previous = request.turns.iter().rposition(|turn| turn.role == Role::Assistant).and_then(|at| at.checked_sub(1));
    let turns = request.turns.iter_mut().enumerate().filter(|(at, _)| [last, previous].contains(&Some(*at)));
    for content in request.system.iter_mut().chain(turns.map(|(_, turn)| &mut turn.content)) {
        content.mark_end(&MARK);
    }
}
