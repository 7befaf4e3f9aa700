//! Puts the instruction where it voids no replayed thinking and wastes no cache mark.

use crate::{
    json::{Node, Text},
    messages::{BlockKind, Body, Content, Request, Role, Turn},
    models::Model,
    sets::set_of,
};

pub fn place(request: &mut Request, instruction: Text<'static>, model: &Model) {
    let last_user_turn = request.turns.iter().rposition(|turn| turn.role == Role::User);
    let spares_system = (model.system_messages || model.binds_thinking) && request.holds_thinking();
    let Some(last) = last_user_turn.filter(|_| spares_system) else { return append_to_system(request, instruction) };
    if awaits_server_result(request) {
        return;
    }
    move_cache_mark(request);
    let instruction = Body::Text(instruction).into();
    if model.system_messages && !model.weak_system_messages {
        // After the client's own system messages, but ahead of a prefill.
        let notes = request.turns.iter().skip(last + 1).take_while(|turn| turn.role == Role::System).count();
        request.turns.insert(last + 1 + notes, Turn::new(Role::System, vec![instruction]));
    } else if let Some(turn) = request.turns.get_mut(last) {
        turn.content.edit(|blocks| blocks.push(instruction));
    }
}

/// Some servers join the blocks of `system` with nothing between, so this one begins with a blank line.
pub fn append_to_system(request: &mut Request, instruction: Text<'static>) {
    request.system.get_or_insert(Content::Blocks(Vec::new())).edit(|blocks| {
        let gap = Text::escaped(if blocks.is_empty() { "" } else { "\\n\\n" });
        blocks.push(Body::Text(Text::joined(&[&gap, &instruction])).into());
    });
}

/// A top-level mark would land on what is appended, and write an entry that no later turn matches.
pub fn move_cache_mark(request: &mut Request) {
    if let Some(cache) = request.cache.take() {
        let turns = request.turns.iter_mut().rev().filter(|turn| !turn.is_temporary());
        turns.map(|turn| &mut turn.content).chain(&mut request.system).any(|content| content.mark_end(&cache));
    }
}

pub fn resumes_server_tool(request: &Request) -> bool {
    let spoken = request.turns.iter().rev().skip_while(|turn| turn.role == Role::System);
    let paused = spoken.take_while(|turn| turn.role == Role::Assistant);
    paused.flat_map(Turn::sent_blocks).any(|block| BlockKind::of(block) == BlockKind::ServerCall)
}

/// While a server tool's call is open, the user turn after it may hold only results.
fn awaits_server_result(request: &Request) -> bool {
    // Code that calls the client's tools may wait through several turns.
    let blocks = request.turns.iter().filter(|turn| turn.role == Role::Assistant).flat_map(Turn::sent_blocks);
    let (calls, others): (Vec<Node>, _) = blocks.partition(|block| BlockKind::of(*block) == BlockKind::ServerCall);
    let answered = set_of(others.iter().filter_map(|block| block.text_at("tool_use_id")));
    calls.iter().filter_map(|call| call.text_at("id")).any(|id| !answered.contains(&id))
}
