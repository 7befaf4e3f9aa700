//! Finds the tool that a model means by a name that is nearly its own.

use std::collections::BTreeMap;

/// What stands between a prefix and a name, as in `functions.read` or `mcp__files__read`. One underscore does not, since
/// `delete_file` is not `file`.
const SEPARATORS: [&str; 4] = [".", ":", "/", "__"];

/// The offered names by their spelling in lower case. `None` stands for several.
#[derive(Default)]
pub struct NearNames {
    whole: BTreeMap<String, Option<String>>,
    without_prefix: BTreeMap<String, Option<String>>,
}

impl NearNames {
    pub fn new<'a>(offered: impl Iterator<Item = &'a str>) -> Self {
        let mut names = Self::default();
        for name in offered {
            let lowered = name.to_ascii_lowercase();
            let add = |index: &mut BTreeMap<String, Option<String>>, key: &str| {
                index.entry(key.into()).and_modify(|other| *other = None).or_insert_with(|| Some(name.into()));
            };
            add(&mut names.whole, &lowered);
            if let Some((_, own)) = lowered.rsplit_once("__") {
                add(&mut names.without_prefix, own);
            }
        }
        names
    }

    /// The one offered name that differs from this in case, a prefix or a trailing token.
    pub fn find(&self, written: &str) -> Option<&str> {
        let lowered = crate::failure::excerpt(written).trim().to_ascii_lowercase();
        let name = lowered.split(['<', '(', '"', '\n']).next()?.trim_end();
        // Kimi numbers its calls, as in `functions.read:0`.
        let name =
            name.rsplit_once(':').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |(name, _)| name);
        if let Some(exact) = self.whole.get(name) {
            return exact.as_deref();
        }
        let ends = SEPARATORS.iter().flat_map(|separator| name.match_indices(separator).map(|(at, it)| at + it.len()));
        let mut found = ends.filter_map(|end| self.whole.get(name.get(end..)?)).chain(self.without_prefix.get(name));
        match (found.next(), found.next()) {
            (Some(only), None) => only.as_deref(),
            _ => None,
        }
    }
}
