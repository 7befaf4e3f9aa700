//! Which upstream serves a model. Each further upstream has a whole [`Config`] of its own, so that what prepares a
//! request knows of one upstream only.

use super::Config;
use crate::failure::{Failure, Result, excerpt};
use std::rc::Rc;

/// A model's name in lower case, in which `*` stands for any text.
#[derive(Clone, PartialEq)]
pub(crate) struct Pattern(pub String);

impl Pattern {
    fn matches(&self, name: &str) -> bool {
        let Some((first, others)) = self.0.split_once('*') else { return self.0 == name };
        let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
        let inside = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        inside
            .and_then(|inside| middle.split('*').try_fold(inside, |rest, piece| Some(rest.split_once(piece)?.1)))
            .is_some()
    }

    /// Of the patterns that match, the highest counts: a whole name, and else the one that spells out most.
    fn rank(&self) -> (bool, usize) {
        (self.as_name().is_some(), self.0.bytes().filter(|b| *b != b'*').count())
    }

    fn as_name(&self) -> Option<&str> {
        (!self.0.contains('*')).then_some(&self.0)
    }
}

impl Config {
    /// The settings for the upstream that serves the model which a client names so.
    pub(crate) fn serving<'a>(self: &'a Rc<Self>, named: &str) -> Result<&'a Rc<Self>> {
        let id = self.alias(named.trim()).unwrap_or(named).trim().to_lowercase();
        let rank = |config: &Self| {
            config.upstream.models.iter().flatten().filter(|pattern| pattern.matches(&id)).map(Pattern::rank).max()
        };
        let all = || self.further.iter().chain([self]);
        let best = all().filter_map(|config| rank(config)).max();
        let mut claimants = all().filter(|config| best.is_some() && rank(config) == best);
        let id = excerpt(&id);
        match (claimants.next(), claimants.next()) {
            (Some(only), None) => Ok(only),
            (Some(one), Some(other)) => {
                let (one, other) = (&one.upstream.name, &other.upstream.name);
                Err(Failure::invalid("model", format_args!("the upstreams `{one}` and `{other}` both claim `{id}`.")))
            }
            (None, _) if self.upstream.models.is_none() && !id.is_empty() => Ok(self),
            (None, _) => Err(Failure::new(404, format!("model: no upstream serves `{id}`."))),
        }
    }

    /// The settings for the further upstream of this name.
    pub(crate) fn further_named(&self, name: &str) -> Option<&Self> {
        self.further.iter().map(|config| &**config).find(|config| config.upstream.name == name)
    }

    /// The models that further upstreams claim by their whole names.
    pub(crate) fn further_models(&self) -> impl Iterator<Item = &str> {
        self.further.iter().flat_map(|config| config.upstream.models.iter().flatten()).filter_map(Pattern::as_name)
    }
}
