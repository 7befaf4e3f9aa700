//! What a string or a number spells in another way: JSON in a string, a listed value, or an integer.

use super::{decimal::Decimal, equality::equal, mend::Edit, scalars::paid_text};
use crate::{
    json::{self, Document, Node},
    schema::{
        Allowance,
        resolve::types::{Type, Types},
    },
};

/// The JSON that a string holds, if it is of one of the wanted types.
pub fn as_type(text: &str, wanted: Types) -> Option<Edit> {
    let json = json::repair(text);
    let document = Document::parse(&json).ok()?;
    let held = document.root();
    let is_sure = match wanted.iter().find(|kind| kind.includes(held))? {
        Type::Number => !is_doubtful_number(held.raw()),
        Type::Integer => !is_doubtful_number(held.raw()) && !held.raw().contains(['e', 'E']),
        _ => true,
    };
    Some(if is_sure { Edit::Replace(held.raw().into()) } else { Edit::Disputed })
}

/// A whole number without its fraction or exponent.
pub fn as_integer(number: Node) -> Option<Edit> {
    Some(Edit::Replace(Decimal::of(number)?.as_plain_integer()?.into()))
}

/// The listed value that a string spells in another letter case or holds as JSON, or that is a number's text.
pub fn as_listed<'s>(value: Node, listed: impl Iterator<Item = Node<'s>>, allowance: &mut Allowance) -> Option<Edit> {
    match Type::of(value) {
        Type::String => string_as_listed(value, listed, allowance),
        Type::Number => {
            let mut strings = listed.map(|candidate| (candidate, paid_text(candidate, allowance)));
            strings.find(|(_, text)| text == value.raw()).map(|(found, _)| Edit::Convert(found.raw().into()))
        }
        _ => None,
    }
}

fn string_as_listed<'s>(
    string: Node,
    listed: impl Iterator<Item = Node<'s>>,
    allowance: &mut Allowance,
) -> Option<Edit> {
    allowance.spend(32 + string.raw().len());
    let text = paid_text(string, allowance);
    let held = Document::parse(&text).ok();
    let mut found: Option<Node> = None;
    for candidate in listed {
        let is_meant = if candidate.is_string() {
            let spelling = paid_text(candidate, allowance);
            let lowered = text.chars().flat_map(char::to_lowercase).inspect(|_| allowance.spend(1));
            lowered.eq(spelling.chars().flat_map(char::to_lowercase))
        } else {
            held.as_ref().is_some_and(|held| equal(held.root(), candidate, allowance))
        };
        allowance.spend(1);
        if allowance.is_spent() || (is_meant && found.is_some_and(|found| !equal(found, candidate, allowance))) {
            return Some(Edit::Disputed);
        }
        if is_meant {
            found = Some(candidate);
        }
    }
    let found = found?;
    // A short string may stand for a long number.
    allowance.spend(found.raw().len());
    let is_sure = match Type::of(found) {
        Type::String => is_only_style(&text, &paid_text(found, allowance)),
        Type::Number => !is_doubtful_number(text.trim_ascii()),
        _ => true,
    };
    Some(if is_sure { Edit::Replace(found.raw().into()) } else { Edit::Disputed })
}

/// Whether a JSON number in quotes may be something else: `12.000` is twelve thousand in German, and `12E4` looks like
/// a code.
fn is_doubtful_number(number: &str) -> bool {
    let unsigned = number.trim_start_matches('-');
    match unsigned.split_once('.') {
        Some((whole, fraction)) => {
            whole != "0" && whole.len() <= 3 && fraction.len() == 3 && fraction.bytes().all(|b| b.is_ascii_digit())
        }
        None => unsigned.contains(['e', 'E']) && !unsigned.contains(['+', '-']),
    }
}

/// Whether the difference in case between two spellings carries no meaning. In units and codes it does: `1M` and `1m`,
/// `MW` and `mW`, `MBps` and `Mbps`. So all words must be plain, and one that differs must have three letters or more.
fn is_only_style(written: &str, listed: &str) -> bool {
    const SEPARATORS: [char; 3] = [' ', '_', '-'];
    let mut pairs = written.split(SEPARATORS).zip(listed.split(SEPARATORS));
    pairs.clone().all(|(written, listed)| is_plain_word(written) && is_plain_word(listed))
        && pairs.any(|(written, listed)| written != listed && listed.chars().count() >= 3)
}

/// Only letters, as in `high`, `High` or `HIGH`.
fn is_plain_word(word: &str) -> bool {
    word.chars().all(char::is_alphabetic)
        && (!word.chars().skip(1).any(char::is_uppercase) || !word.chars().any(char::is_lowercase))
}
