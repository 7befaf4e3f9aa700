//! Thinking that a client keeps and sends back. `docs/formats.md` gives the format, which must stay readable.
//!
//! The upstream refuses a thinking block once anything before it has changed. So each travels with a digest of its
//! prefix, and is replayed only while the digest still matches.

use crate::{
    json::{self, Document, Json, Text},
    messages::{Block, BlockKind, Body, Content, Request, Role},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

const VERSION: &str = "toolgate.v1.";
const VOIDING_SUFFIX: &str = "-edited";

/// A digest of all that precedes a place in an assistant turn.
///
/// Within the turn it covers what was said, not its bytes, since the client writes the turn anew.
#[derive(Clone, Copy)]
pub struct Prefix(pub u64);

impl Prefix {
    /// `call_id` is empty unless `content` is a call's arguments.
    pub fn after(self, call_id: &str, content: &str) -> Self {
        Self(xxh3_64_with_seed(content.as_bytes(), xxh3_64_with_seed(call_id.as_bytes(), self.0)))
    }
}

/// `blocks` is an array of adjacent thinking blocks.
pub fn seal(blocks: &Json, prefix: Prefix) -> String {
    let sealed = Json::object(|sealed| {
        sealed.field("prefix", format!("{:016x}", prefix.0));
        sealed.field("blocks", blocks);
    });
    [VERSION, &URL_SAFE_NO_PAD.encode(sealed.as_str())].concat()
}

/// `None` for what toolgate did not make.
pub fn unseal(sealed: &str) -> Option<(Json<'static>, Prefix)> {
    let text = String::from_utf8(URL_SAFE_NO_PAD.decode(sealed.strip_prefix(VERSION)?).ok()?).ok()?;
    let document = Document::parse(&text).ok()?;
    let prefix = u64::from_str_radix(document.root().text_at("prefix")?.as_escaped(), 16).ok()?;
    let blocks = document.root().get("blocks")?.items().ok()?;
    let blocks = blocks.map(|block| (BlockKind::of(block) == BlockKind::Thinking).then_some(block));
    let blocks = blocks.collect::<Option<Vec<_>>>().filter(|blocks| !blocks.is_empty())?;
    Some((Json::of(blocks), Prefix(prefix)))
}

/// The id of a call whose turn was mended or corrected after its thinking had been streamed, seal and all. A call's id
/// is the one thing that every client sends back, so this is how that thinking is kept from being replayed.
pub fn voiding_id(id: &Text) -> Text<'static> {
    Text::joined(&[id, &Text::escaped(VOIDING_SUFFIX)])
}

/// Removes the thinking whose prefix has changed. Returns the prefix of the reply, and whether any was removed.
pub fn keep_intact(request: &mut Request) -> (Prefix, bool) {
    let (mut digest, mut is_removed) = (Digest::default(), false);
    for tool in &request.tools {
        json::object(digest.input(), |members| tool.write_unmarked(members));
    }
    let system = request.system.iter_mut().map(|content| (Role::System, content));
    for (role, content) in system.chain(request.turns.iter_mut().map(|turn| (turn.role, &mut turn.content))) {
        let Content::Blocks(blocks) = content else { continue };
        // The upstream refuses a turn that has lost part of its thinking, so all of it goes.
        if !is_intact(blocks, &mut digest) {
            blocks.retain(|block| !matches!(block.body, Body::Thinking { .. }));
            is_removed = true;
        }
        digest.input().push_str(role.name());
        for block in blocks {
            block.body.write_unmarked(digest.input());
        }
    }
    (digest.prefix(), is_removed)
}

fn is_intact(turn: &[Block], history: &mut Digest) -> bool {
    let Some(last) = turn.iter().rposition(|block| matches!(block.body, Body::Thinking { .. })) else { return true };
    if turn
        .iter()
        .any(|block| matches!(&block.body, Body::Call { id, .. } if id.as_escaped().ends_with(VOIDING_SUFFIX)))
    {
        return false;
    }
    let mut actual = history.prefix();
    turn.iter().take(last + 1).all(|block| {
        let before = actual;
        actual = match &block.body {
            Body::Thinking { blocks, .. } => before.after("", blocks.inside()),
            Body::Text(text) => before.after("", &text.decode()),
            Body::Call { id, input, .. } => before.after(id.as_escaped(), input.as_str()),
            _ => before,
        };
        !matches!(block.body, Body::Thinking { prefix, .. } if prefix != before.0)
    })
}

/// A running digest of what is written to its input.
#[derive(Default)]
struct Digest {
    state: Xxh3,
    /// Short pieces are gathered first, as each update has a price.
    pending: String,
}

impl Digest {
    fn input(&mut self) -> &mut String {
        if self.pending.len() > 4096 {
            self.flush();
        }
        &mut self.pending
    }

    fn prefix(&mut self) -> Prefix {
        self.flush();
        Prefix(self.state.digest())
    }

    fn flush(&mut self) {
        self.state.update(self.pending.as_bytes());
        self.pending.clear();
    }
}
