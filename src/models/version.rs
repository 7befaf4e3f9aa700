//! The family and version in the id of another vendor's model.

/// What stands before the version in each family's ids.
const FAMILIES: [&str; 7] = ["deepseek-v", "gemini", "gpt", "kimi-k", "glm", "minimax-m", "qwen"];

/// A place in a family's line of releases: `Kimi-K3.1-Pro` is 3.1 of `kimi-k`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    family: &'static str,
    major: u32,
    minor: u32,
}

impl Version {
    /// The first version that an id names, and the rest of the id. The id must be in lower case.
    pub fn in_id(id: &str) -> Option<(Self, &str)> {
        let separators = id.match_indices(|c: char| !c.is_ascii_alphanumeric());
        let word_starts = std::iter::once(0).chain(separators.map(|(at, separator)| at + separator.len()));
        word_starts.filter_map(|start| id.get(start..)).find_map(Self::at_start)
    }

    /// Whether this is `other`, or a later release of the same family.
    pub fn is_at_least(self, other: Self) -> bool {
        self.family == other.family && self >= other
    }

    fn at_start(text: &str) -> Option<(Self, &str)> {
        let (family, rest) = FAMILIES.into_iter().find_map(|family| Some((family, text.strip_prefix(family)?)))?;
        let rest = rest.strip_prefix('-').unwrap_or(rest);
        // One digit only, as `qwen25` means 2.5.
        let (major, rest) = leading_number(rest, 1)?;
        // Hosts that allow no dot in a name write `5-1`, `5_1` or `5p1`.
        let minor = rest.strip_prefix(['.', '-', '_', 'p']).and_then(|rest| leading_number(rest, 2));
        let (minor, rest) = minor.unwrap_or((0, rest));
        Some((Self { family, major, minor }, rest))
    }
}

/// The number that `text` begins with, and what follows it. `None` for a longer one, such as a date, and for a size.
fn leading_number(text: &str, most_digits: usize) -> Option<(u32, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = text.strip_suffix(rest).filter(|digits| digits.len() <= most_digits)?;
    // Such as `7b`, `0.8b`, `1t` or `4bit`.
    let is_size = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.').starts_with(['b', 'm', 't', 'k']);
    if is_size { None } else { Some((digits.parse().ok()?, rest)) }
}
