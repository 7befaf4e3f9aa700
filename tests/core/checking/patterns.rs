//! Patterns and formats.

use super::*;

#[test]
fn patterns_mean_what_they_do_in_javascript() {
    for (pattern, taken, refused) in [
        ("b+", &["abba"][..], &["", "a"][..]),
        (r"^\d\w\s$", &["1_ ", "1a\u{a0}", "1Z\r"], &["١a ", "1é ", "1a \n", "1aa"]),
        (r"^\D\W\S$", &["a-b", "١éé"], &["1-b", "aab", "a- "]),
        ("^.$", &["é", "😀", "a"], &["\n", "\r", "\u{2028}"]),
        ("^[^]$", &["\n", "é"], &["ab"]),
        (r"^[\w-.]+$", &["a-b.c"], &["a,b"]),
        (r"^[+-\d]+$", &["+-1"], &["."]),
        ("^[a-c[&&~-]+$", &["b[&~-"], &["d"]),
        ("^[^a-c]$", &["d", "é"], &["b"]),
        (r"^[\b][:x]$", &["\u{8}:"], &["b:"]),
        (r"^\p{L}\P{L}\p{Script=Greek}$", &["é1λ"], &["11λ", "ééλ", "a1a"]),
        (r"^\u00e9\u{1F600}\uD83D\uDE00\x41\cJ\0\/$", &["é😀😀A\n\0/"], &["e"]),
        (r"^\t\n\v\f\r$", &["\t\n\u{b}\u{c}\r"], &["tnvfr"]),
        ("^{a}x{2,3}y{}$", &["{a}xxy{}"], &["{a}xy{}", "{a}xxxxy{}"]),
        (r"\bcat\B", &["a cats"], &["a cat", "bobcats"]),
        (r"^(?<the_year>\d{4})(?:-(?P<m>a|b|c))?$", &["2025", "2025-c"], &["25"]),
        (r"(?i)\Ayes\Z", &["YES"], &["yes!", "eyes"]),
        (r"\Ano\z", &["no"], &["not"]),
        (r"^(?!\.)(?=.*[0-9)])(?!.*(\.\.|\)))([a-z.]|\d)+$", &["a.b1"], &[".a1", "ab", "a..1", "a1!"]),
        ("^[a-z0-9-]+(?<!-)$", &["a-b"], &["A B", "a-"]),
        (r"(?=.*[A-Z])(?=.*\d).{8,}", &["abcdefG1"], &["a", "abcdefgh1", "aB1"]),
        (r"^(?!^[-+.]*$)[+-]?0*(?:\d{0,4}|(?=[\d.]{1,7}0*$)\d{0,4}\.\d{0,2}0*$)", &["12.50"], &["", "+."]),
        ("(?i)^[a-zéσ]+$", &["ÉaΣς"], &["é 1", "è"]),
        (r"^\p{Emoji}+$", &["😀☕🫶"], &["abc", "😀é"]),
        (r"^[^\p{Zl}\p{Cc}]$", &["a"], &["\u{2028}", "\n"]),
        (r"^.{1,1000000}$", &["café"], &["", "a\n"]),
        (r"^[\s\S]{1,300}$", &["é"], &["", &"é".repeat(301)]),
    ] {
        let rule = (json!({"pattern": pattern}).to_string(), json!(taken).to_string(), json!(refused).to_string());
        assert_rules(&[(&rule.0, &rule.1, &rule.2)]);
    }
}

#[test]
fn formats_are_checked() {
    let long_label = "a".repeat(64);
    let long_name = ["a"; 128].join(".");
    for (format, taken, refused) in [
        ("date", &["2024-02-29"][..], &["2025-02-29", "2025-13-01", "2025-1-01", "2025-01-01-01", "+025-01-01"][..]),
        (
            "time",
            &["09:30:00Z", "23:59:59.5+05:30", "23:59:60z", "15:59:60-08:00", "05:29:60+05:30"],
            &[
                "09:30:00",
                "24:00:00Z",
                "09:60:00Z",
                "12:00:60Z",
                "23:59:61Z",
                "09:30:00.Z",
                "09:30:00+24:00",
                "09:30:00+01:60",
            ],
        ),
        (
            "date-time",
            &["2025-01-31T09:30:00Z", "2025-01-31t09:30:00-01:00"],
            &["2025-01-31", "2025-01-32T09:30:00Z", "2025-01-31T09:30"],
        ),
        (
            "duration",
            &["P1Y2M3DT4H5M6S", "-P1D", "PT0.5S", "P2W", "P1D"],
            &["P", "P1DT", "PT1D", "P1H", "P1HT1S", "P1D2Y", "1D", "P1W1D"],
        ),
        (
            "email",
            &["a.b+c@example.com", "\"a b\"@example.com", "a@[10.0.0.1]", "a@[IPv6:::1]", "zoë@bücher.example"],
            &["a", "@example.com", "a..b@example.com", "a b@example.com", "a@", "a@exa mple.com", "a@[10.0.0]"],
        ),
        (
            "hostname",
            &["a-1.example.com", "example.com."],
            &["", "-a.com", "a_b.com", "a..com", "é.com", &long_label, &long_name],
        ),
        ("ipv4", &["10.0.0.1"], &["10.0.0.256", "10.0.0"]),
        ("ipvanyaddress", &["::1", "10.0.0.1"], &["localhost"]),
        ("uuid4", &["123e4567-e89b-42d3-a456-426614174000"], &["123e4567-e89b-12d3-a456-426614174000", "4"]),
        ("base64", &["", "aGk=", "a+/b"], &["a b", "a", "a=b", "a-_b"]),
        ("ipv6", &["::1"], &["::g", "10.0.0.1"]),
        (
            "uuid",
            &["123e4567-E89B-12d3-a456-426614174000"],
            &["123e4567e89b12d3a456426614174000", "z23e4567-e89b-12d3-a456-426614174000"],
        ),
        ("uri", &["https://example.com/a?b", "git+ssh:a"], &["example.com", "/a:b", "1a:b", "https://example.com/a b"]),
    ] {
        let rule = (json!({"format": format}).to_string(), json!(taken).to_string(), json!(refused).to_string());
        assert_rules(&[(&rule.0, &rule.1, &rule.2)]);
    }
}

#[test]
fn without_strict_they_are_hints_that_decide_nothing() {
    for rule in
        [json!({"format": "date"}), json!({"format": "isbn"}), json!({"pattern": "^b"}), json!({"pattern": "("})]
    {
        for schema in [rule.clone(), json!({"not": rule}), json!({"oneOf": [rule, rule]})] {
            let checked = check(r#""a""#, &schema.to_string(), Strictness::Loose);
            assert_eq!((outcome(&checked), checked.coverage), (Valid, Coverage::Complete), "{schema}");
        }
    }
    assert_eq!(check(r#""a""#, r#"{"pattern":"^b","minLength":2}"#, Strictness::Loose).fault_count, 1);
}

#[test]
fn an_upper_count_holds_whichever_text_comes_first() {
    let schema = json!({"pattern": r"^[\p{L} ]{2,250}$"}).to_string();
    for lengths in [[2, 250, 251, 1, 3], [251, 250, 2, 1, 900]] {
        let mut validator = Validator::for_input(0);
        for length in lengths {
            let checked = validator.check(&json!("é".repeat(length)).to_string(), &schema, Strictness::Strict);
            assert_eq!(checked.faults.is_empty(), (2..=250).contains(&length), "{length}");
        }
    }
}

#[test]
fn a_backreference_refuses_only_what_no_text_in_its_place_would_match() {
    let schema = json!({"pattern": r"^(\w)\1$"}).to_string();
    assert_eq!(check(r#""ab""#, &schema, Strictness::Strict).coverage, Coverage::UnknownRule);
    assert_eq!(check(r#""--""#, &schema, Strictness::Strict).fault_count, 1);
}

fn random_pattern(random: &mut fastrand::Rng, depth: u32) -> String {
    const CLASSES: [&str; 14] =
        ["a", "b", "é", "É", "😀", ".", r"\d", r"\W", r"\s", "[^a]", "[a-é]", r"\p{L}", r"\P{Ll}", r"[^\p{Lu}\d]"];
    const COUNTS: [&str; 10] = ["", "", "", "", "*", "+", "?", "{2}", "{1,2}?", "{0,40}"];
    let mut pattern = String::new();
    for _ in 0..random.usize(1..4) {
        let count = random.choice(COUNTS).unwrap();
        pattern += &match random.u8(..if depth == 0 { 5 } else { 8 }) {
            0..4 => format!("{}{count}", random.choice(CLASSES).unwrap()),
            4 => random.choice(["^", "$", r"\b", r"\B"]).unwrap().into(),
            5 => {
                format!("({}{})", random.choice(["?=", "?!", "?<=", "?<!"]).unwrap(), random_pattern(random, depth - 1))
            }
            _ => {
                // A backtracking engine takes too long over a repeat of repeats.
                let count = if depth == 1 && count != "{0,40}" { count } else { "" };
                format!("(?:{}|{}){count}", random_pattern(random, depth - 1), random_pattern(random, depth - 1))
            }
        };
    }
    pattern
}

#[test]
fn random_patterns_match_what_a_javascript_engine_does() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut counts = [0, 0];
    for _ in 0..1000 {
        let pattern = random_pattern(&mut random, 2);
        // Engines differ on whether `\P{Ll}` ignores case before or after it is negated.
        let ignores_case = random.bool() && !pattern.contains(r"\P");
        let engine = regress::Regex::with_flags(&pattern, if ignores_case { "iu" } else { "u" }).unwrap();
        let schema = json!({"pattern": if ignores_case { format!("(?i){pattern}") } else { pattern }}).to_string();
        let mut validator = Validator::for_input(0);
        for _ in 0..12 {
            let characters = ['a', 'a', 'b', 'A', 'é', 'É', '😀', '1', ' ', '\n'];
            let text: String = (0..random.usize(..6)).map(|_| random.choice(characters).unwrap()).collect();
            let checked = validator.check(&json!(text).to_string(), &schema, Strictness::Strict);
            let is_match = engine.find(&text).is_some();
            assert_eq!(
                (checked.faults.is_empty(), checked.coverage),
                (is_match, Coverage::Complete),
                "{text:?} {schema}"
            );
            counts[usize::from(is_match)] += 1;
        }
    }
    assert!(counts.iter().all(|count| *count > 3000), "{counts:?}");
}
