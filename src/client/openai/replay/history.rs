//! Decides which turns of a history keep their seals.

use super::{
    Prefix, Replay,
    prefix::History,
    seal::{self, SEARCH_CALL, SEARCH_RESULT},
    turn,
};
use crate::{
    json::{Document, Text},
    messages::{Block, Body, Content, Request, Role, Turn},
};
use std::collections::BTreeSet;

/// What becomes of a search that the last turn made beside a client's call, and that has therefore not run.
#[derive(Clone, Copy, PartialEq)]
pub enum WaitingSearch {
    Runs,
    /// An instruction is to follow the results, which the upstream refuses while a search waits.
    IsLeftOut,
}

/// What is known of a history after its seals have been checked.
pub struct Replayable {
    /// The prefix of the reply.
    pub prefix: Prefix,
    pub has_lost_seals: bool,
}

/// A place in the history to come back to.
struct Checkpoint {
    turn: usize,
    history: History,
    edits: usize,
}

/// Restores the turns whose seals hold, and takes the seals out of the others.
///
/// A search that waits must get its result at the start of the next assistant turn, with only tools' results between.
/// Where it does not, this goes back to the turn that began it, and takes that turn's seals out too.
pub fn keep_intact(request: &mut Request, replay: Replay, last_search: WaitingSearch) -> Replayable {
    let mut history = History::default();
    request.tools.iter().for_each(|tool| history.add_tool(tool));
    request.system.iter().for_each(|system| history.add_turn(Role::System, system.built()));
    let (mut edits, mut has_lost_seals) = (Vec::new(), false);
    let (mut waiting, mut checkpoint) = (BTreeSet::new(), None::<Checkpoint>);
    let (mut at, mut plain_until) = (0, 0);
    while let Some(Turn { role, content, .. }) = request.turns.get(at) {
        let (sent, was_waiting) = (content.built(), !waiting.is_empty());
        let has_seals = sent.iter().any(Block::is_sealed);
        let restored = match replay {
            _ if !has_seals || at < plain_until => None,
            Replay::IfIntact => turn::restore(sent, history.prefix()),
            Replay::Always => Some(sent.to_vec()),
        };
        let fits = match role {
            Role::Assistant => follow_searches(restored.as_deref().unwrap_or_default(), &mut waiting),
            _ if !was_waiting => true,
            _ if at + 1 == request.turns.len() && last_search == WaitingSearch::IsLeftOut => false,
            _ => sent.iter().all(|block| matches!(block.body, Body::Result { .. })),
        };
        if !fits {
            waiting.clear();
            plain_until = if checkpoint.is_some() { at } else { at + 1 };
            if let Some(earlier) = checkpoint.take() {
                (at, history) = (earlier.turn, earlier.history);
                edits.truncate(earlier.edits);
            }
            continue;
        }
        if waiting.is_empty() {
            checkpoint = None;
        } else if checkpoint.is_none() {
            history.flush();
            checkpoint = Some(Checkpoint { turn: at, history: history.clone(), edits: edits.len() });
        }
        has_lost_seals |= has_seals && restored.is_none();
        let edited = restored.or_else(|| has_seals.then(|| turn::without_seals(sent)));
        history.add_turn(*role, edited.as_deref().unwrap_or(sent));
        edits.extend(edited.map(|blocks| (at, blocks)));
        at += 1;
    }
    for (at, blocks) in edits {
        if let Some(turn) = request.turns.get_mut(at) {
            turn.content = Content::Blocks(blocks);
        }
    }
    Replayable { prefix: history.prefix(), has_lost_seals }
}

/// Gives a blank thinking block to each turn of a tool loop that has come back without any, for a model that would
/// refuse the request otherwise.
pub fn supply_thinking(request: &mut Request) {
    let offers_tools = !request.tools.is_empty();
    for turn in request.turns.iter_mut().filter(|turn| turn.role == Role::Assistant) {
        turn.content.edit(|blocks| {
            if (offers_tools || blocks.iter().any(Block::is_call)) && !blocks.iter().any(Block::is_sealed) {
                blocks.insert(0, Body::Sealed(seal::unsigned(&Text::escaped(" "))).into());
            }
        });
    }
}

/// Keeps the ids of the searches that are `waiting` up to date. False if the turn leaves an earlier turn's search
/// unanswered, or holds a result that answers none.
fn follow_searches(turn: &[Block], waiting: &mut BTreeSet<String>) -> bool {
    let mut due = std::mem::take(waiting);
    for blocks in turn::seals(turn).filter_map(|sealed| Document::parse(sealed.blocks.as_str()).ok()) {
        for block in blocks.root().children() {
            let id = |key| block.text_at(key).unwrap_or_default().into_escaped().into_owned();
            match &*block.kind() {
                SEARCH_CALL => drop(waiting.insert(id("id"))),
                SEARCH_RESULT if !due.remove(&id("tool_use_id")) && !waiting.remove(&id("tool_use_id")) => {
                    return false;
                }
                _ => {}
            }
        }
    }
    due.is_empty()
}
