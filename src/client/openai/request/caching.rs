//! OpenAI caches prompts unasked; the upstream only up to a mark.

use crate::{
    dropped::Dropped,
    failure::Result,
    json::{Json, Node},
    messages::{Block, Content, Request, Role},
};

const MARK: Json = Json::literal(r#"{"type":"ephemeral"}"#);
const MOST_MARKS: usize = 4;

/// What a request says about caching, apart from the marks and breakpoints on its parts.
#[derive(Default)]
pub struct Caching {
    /// It names a `prompt_cache_key`, so other requests share its start. The upstream needs no key to find that.
    pub has_key: bool,
    /// It is sent only to fill the cache.
    pub is_prewarming: bool,
    /// It wants nothing cached but up to its own breakpoints.
    is_explicit: bool,
}

/// Whether a request is likely to come again, with more turns.
#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    Continues,
    OneOff,
}

impl Caching {
    /// Reads `prompt_cache_options`.
    pub fn read_options(&mut self, options: Node, dropped: &mut Dropped) -> Result<()> {
        for member in options.members()? {
            match &*member.key() {
                "mode" => self.is_explicit = member.choice(&[("implicit", false), ("explicit", true)])?,
                "prewarm" => self.is_prewarming = member.flag()?,
                other => dropped.note(&format!("prompt_cache_options.{other}")),
            }
        }
        Ok(())
    }

    /// Places the marks, unless the client has set one of Anthropic's own. Writing the cache costs extra, so what will
    /// not come again gets none.
    pub fn mark(&self, request: &mut Request, outlook: Outlook) {
        let (mut is_marked, mut has_breakpoints) = (request.cache.is_some(), false);
        for block in
            request.system.iter().chain(request.turns.iter().map(|turn| &turn.content)).flat_map(Content::built)
        {
            is_marked |= block.is_marked();
            has_breakpoints |= block.is_breakpoint;
        }
        if is_marked || request.tools.iter().any(|tool| tool.cache.is_some()) {
            return;
        }
        let marks_history = (outlook == Outlook::Continues || self.is_prewarming) && !self.is_explicit;
        if has_breakpoints {
            mark_breakpoints(request, MOST_MARKS - usize::from(marks_history));
            if let Some(last) = request.turns.last_mut().filter(|_| marks_history) {
                last.content.mark_end(&MARK);
            }
        } else if marks_history {
            mark_start(request);
            mark_history(request);
        } else if self.has_key && !self.is_explicit {
            mark_start(request);
        }
    }
}

/// The tools and the system prompt have a mark each, as other conversations share them.
fn mark_start(request: &mut Request) {
    if let Some(tool) = request.tools.last_mut() {
        tool.cache = Some(MARK);
    }
    if let Some(system) = &mut request.system {
        system.mark_end(&MARK);
    }
}

/// The history has a mark at its end, and one where the last request ended, which may lie further back than the 20
/// blocks that the upstream searches.
fn mark_history(request: &mut Request) {
    let last = request.turns.len().checked_sub(1);
    let previous = request.turns.iter().rposition(|turn| turn.role == Role::Assistant).and_then(|at| at.checked_sub(1));
    for at in last.into_iter().chain(previous) {
        if let Some(turn) = request.turns.get_mut(at) {
            turn.content.mark_end(&MARK);
        }
    }
}

/// Marks the latest breakpoints, as OpenAI does.
fn mark_breakpoints(request: &mut Request, mut marks: usize) {
    for content in request.turns.iter_mut().rev().map(|turn| &mut turn.content).chain(&mut request.system) {
        content.edit(|blocks: &mut Vec<Block>| {
            for block in blocks.iter_mut().rev().filter(|block| block.is_breakpoint).take(marks) {
                block.cache = Some(MARK);
                marks -= 1;
            }
        });
    }
}
