//! The slips in JSON's syntax that have only one reading. No lenient parser keeps the other bytes as they are.

/// The text with the raw line breaks and tabs inside its strings escaped, and without commas that end a list.
pub fn repair(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    let (mut is_in_string, mut is_escaped) = (false, false);
    for character in json.chars() {
        match character {
            _ if std::mem::take(&mut is_escaped) => out.push(character),
            '\n' if is_in_string => out.push_str("\\n"),
            '\r' if is_in_string => out.push_str("\\r"),
            '\t' if is_in_string => out.push_str("\\t"),
            '}' | ']' if !is_in_string => {
                remove_last_comma(&mut out);
                out.push(character);
            }
            _ => {
                is_escaped = is_in_string && character == '\\';
                is_in_string ^= character == '"';
                out.push(character);
            }
        }
    }
    out
}

/// A comma that follows no value stays, as a value may be missing there.
fn remove_last_comma(json: &mut String) {
    let before = json.trim_ascii_end().strip_suffix(',');
    if let Some(comma) = before.filter(|before| !before.trim_ascii_end().ends_with(['[', '{', ','])).map(str::len) {
        json.remove(comma);
    }
}
