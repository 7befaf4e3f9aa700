//! Tells a completion's calls apart, and gives their pieces one call at a time.
//!
//! Servers leave out the index or the id, give every call the index 0, repeat the id and the name with each piece, and
//! let the pieces of two calls alternate.

use super::{AS_SENT, carried::Carried, reply::write_thinking};
use crate::{
    failure::{Failure, Result},
    json::{Json, Node, Text},
    messages::{Delta, Each, Event, Gathered},
};
use std::collections::{BTreeMap, BTreeSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The calls of one reply.
#[derive(Default)]
pub struct Calls {
    calls: Vec<Call>,
    /// The position of the latest call under each index, and under each id.
    by_index: BTreeMap<u64, usize>,
    by_id: BTreeMap<Text<'static>, usize>,
    /// The ids that the client has been given.
    given: BTreeSet<Text<'static>>,
    /// The position of the call whose pieces go out as they come. Those after it wait.
    current: usize,
    /// A digest of the reply's start, which new ids are made from.
    pub seed: u64,
    /// Whether a call's block holds its vendor's own members.
    pub keeps_members: bool,
}

#[derive(Default)]
struct Call {
    id: Text<'static>,
    name: Text<'static>,
    arguments: Text<'static>,
    /// How much of `arguments` has gone. `None` until its block has opened.
    sent: Option<usize>,
    own_members: BTreeMap<Text<'static>, Json<'static>>,
}

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Takes an entry of `tool_calls`. In a whole reply each is a call of its own.
    pub fn add(&mut self, entry: Node, is_whole: bool, each: Each) -> Result<()> {
        let function = entry.get("function").unwrap_or(entry);
        let (id, name) = (entry.text_at("id").unwrap_or_default(), function.text_at("name").unwrap_or_default());
        let piece = function
            .get("arguments")
            .map(|it| it.as_text().unwrap_or_else(|| Text::plain(it.raw())))
            .unwrap_or_default();
        let index = entry.get("index").and_then(|index| index.integer(0).ok());
        let known = match index {
            Some(index) => self.by_index.get(&index).copied(),
            None => self.by_id.get(&id.clone().into_owned()).copied().or(self.calls.len().checked_sub(1)),
        };
        let goes_on = |position: &usize| {
            !is_whole && self.calls.get(*position).is_some_and(|call| call.goes_on(&id, &name, &piece))
        };
        let position = known.filter(goes_on).unwrap_or_else(|| self.begin(index, &id, each));
        let Some(call) = self.calls.get_mut(position).filter(|_| position >= self.current) else {
            return if piece.is_blank() {
                Ok(())
            } else {
                Err(Failure::new(502, "a call goes on after its arguments were whole."))
            };
        };
        if call.sent.is_none() && call.name != name {
            call.name.push(&name);
        }
        // Some servers begin with an empty object, and then give the arguments.
        if call.sent.is_none() && call.arguments.as_escaped() == "{}" && !piece.is_blank() {
            call.arguments = Text::default();
        }
        call.arguments.push(&piece);
        let own =
            entry.except(&["index", "id", "type", "function", "name", "arguments"]).filter(|member| !member.is_null());
        call.own_members.extend(own.map(|member| (member.key_text().into_owned(), Json::from(member).into_owned())));
        if position == self.current
            && !call.name.is_empty()
            && call.arguments.len() > "{}".len()
            && !call.arguments.is_blank()
        {
            self.send(each);
        }
        Ok(())
    }

    /// Gives all that is left, for a reply that has ended.
    pub fn finish(&mut self, each: Each) -> Result<()> {
        while let Some(call) = self.calls.get(self.current) {
            if call.name.is_empty() {
                return Err(Failure::new(502, "a call has no name."));
            }
            self.close(each);
        }
        Ok(())
    }

    /// A new call shows that the one before it is over only if that one is whole. Otherwise all wait for the end.
    fn begin(&mut self, index: Option<u64>, id: &Text, each: Each) -> usize {
        let position = self.calls.len();
        let is_whole = |call: &Call| {
            !call.name.is_empty()
                && call.arguments.len() > "{}".len()
                && Json::checked_object(call.arguments.decode()).is_ok()
        };
        if self.current + 1 == position && self.calls.last().is_some_and(is_whole) {
            self.close(each);
        }
        self.by_index.extend(index.map(|index| (index, position)));
        self.by_id.extend((!id.is_empty()).then(|| (id.clone().into_owned(), position)));
        self.calls.push(Call { id: id.clone().into_owned(), ..Call::default() });
        position
    }

    fn close(&mut self, each: Each) {
        self.send(each);
        each(Event::Close);
        if let Some(call) = self.calls.get_mut(self.current) {
            call.arguments = Text::escaped("{}");
        }
        self.current += 1;
    }

    /// Sends what has come of the current call.
    fn send(&mut self, each: Each) {
        let Some(call) = self.calls.get_mut(self.current) else { return };
        if call.sent.is_none() {
            let mut id = call.id.clone();
            while id.is_empty() || !self.given.insert(id.clone()) {
                self.seed = xxh3_64_with_seed(call.arguments.as_escaped().as_bytes(), self.seed);
                id = Text::plain(format!("call_{:016x}", self.seed));
            }
            call.open(&id, self.keeps_members, each);
        }
        let unsent = call.arguments.as_escaped().get(call.sent.unwrap_or_default()..).unwrap_or_default();
        if !unsent.is_empty() && !call.arguments.is_blank() {
            each(Event::Delta(None, Delta::Input(Text::escaped(unsent))));
        }
        call.sent = Some(call.arguments.len());
    }
}

impl Call {
    /// Whether an entry under its index belongs to it. Only one with a name can begin another.
    fn goes_on(&self, id: &Text, name: &Text, piece: &Text) -> bool {
        let has_other_id = !id.is_empty() && !self.id.is_empty() && *id != self.id;
        let begins_anew = self.arguments.as_escaped().ends_with('}') && piece.as_escaped().starts_with('{');
        let is_first_piece = self.sent.is_none() && *name == self.name && !id.is_empty();
        name.is_empty() || !(has_other_id || (begins_anew && !is_first_piece))
    }

    fn open(&self, id: &Text, keeps_members: bool, each: Each) {
        if let Some(extra) = self.own_members.get(&Text::escaped("extra_content")) {
            write_thinking(Carried { for_call: Some(extra.clone()), ..Carried::default() }, each);
        }
        let block = Gathered::build(|block| {
            block.field("type", "tool_use");
            block.field("id", id);
            block.field("name", &self.name);
            block.field("input", Json::EMPTY_OBJECT);
            // As text, so that no nesting can keep the block from being read.
            let members =
                Json::object(|members| self.own_members.iter().for_each(|(key, value)| members.entry(key, value)));
            block.optional(AS_SENT, (keeps_members && !self.own_members.is_empty()).then(|| members.as_str()));
        });
        block.into_iter().for_each(|block| each(Event::Open(block.start())));
    }
}
