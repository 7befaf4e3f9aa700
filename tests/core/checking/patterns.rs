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
            &["P1Y2M3DT4H5M6S", "PT0.5S", "P2W", "P1D"],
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
