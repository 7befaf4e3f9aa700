//! The digests that tell whether anything before a sealed block has changed. They are a stored format.

use crate::{
    json::{self, Document, Node},
    messages::{Block, Role, Tool},
};
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

/// A digest of all that precedes a place in an assistant turn.
///
/// Within the turn it covers what was said, not its bytes, since the client writes the turn anew.
#[derive(Clone, Copy, Default)]
pub struct Prefix(pub u64);

impl Prefix {
    /// `call_id` is empty unless `content` stands for a call's input.
    pub fn after(self, call_id: &str, content: &str) -> Self {
        Self(xxh3_64_with_seed(content.as_bytes(), xxh3_64_with_seed(call_id.as_bytes(), self.0)))
    }

    /// The input counts by its value, as many clients parse it and write it again.
    pub fn after_call(self, id: &str, input: &str) -> Self {
        let input = if input.trim().is_empty() { "{}" } else { input };
        let value = Document::parse(input).map(|input| value_digest(input.root())).unwrap_or_default();
        self.after(id, itoa::Buffer::new().format(value))
    }
}

/// The digest of a text that comes in pieces. It equals [`Prefix::after`] for the whole text, which need not be kept.
pub struct RunningText(Box<Xxh3>);

impl RunningText {
    pub fn after(prefix: Prefix) -> Self {
        Self(Box::new(Xxh3::with_seed(xxh3_64_with_seed(b"", prefix.0))))
    }

    pub fn push(&mut self, piece: &str) {
        self.0.update(piece.as_bytes());
    }

    pub fn prefix(&self) -> Prefix {
        Prefix(self.0.digest())
    }
}

/// The same for any spacing, order of keys, or spelling of a string or a number. The parser has bounded the depth.
fn value_digest(value: Node) -> u64 {
    let chain = |so_far: u64, more: u64| xxh3_64_with_seed(&more.to_le_bytes(), so_far);
    if value.is_object() {
        let members = value.children().map(|member| xxh3_64_with_seed(member.key().as_bytes(), value_digest(member)));
        chain(1, members.fold(0, u64::wrapping_add))
    } else if value.is_array() {
        value.children().map(value_digest).fold(2, chain)
    } else if let Some(text) = value.as_text() {
        xxh3_64_with_seed(text.decode().as_bytes(), 3)
    } else {
        value.as_number().map_or_else(|| xxh3_64_with_seed(value.raw().as_bytes(), 4), |it| chain(5, it.to_bits()))
    }
}

/// A running digest of a request's tools and turns, without their cache marks.
#[derive(Clone, Default)]
pub struct History {
    state: Xxh3,
    /// Short pieces are gathered first, as each update has a price.
    pending: String,
}

impl History {
    pub fn add_tool(&mut self, tool: &Tool) {
        json::object(self.input(), |members| tool.write_unmarked(members));
    }

    pub fn add_turn(&mut self, role: Role, blocks: &[Block]) {
        self.input().push_str(role.name());
        for block in blocks {
            block.body.write_unmarked(self.input());
        }
    }

    pub fn prefix(&mut self) -> Prefix {
        self.flush();
        Prefix(self.state.digest())
    }

    fn input(&mut self) -> &mut String {
        if self.pending.len() > 4096 {
            self.flush();
        }
        &mut self.pending
    }

    pub fn flush(&mut self) {
        self.state.update(self.pending.as_bytes());
        self.pending.clear();
    }
}
