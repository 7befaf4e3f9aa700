"""The strings that fit a format, patterns and lengths."""

import base64
import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from tools.mock import patterns

WORD = "mock"
# How many different strings there are of each format, and of none.
VARIANTS = 250
NEW_YEAR = datetime(2026, 1, 1)


def uuid(version: int) -> Callable[[int], str]:
    return lambda number: f"00000000-0000-{version}000-8000-{number + 1:012}"


# Formats whose strings are made of a number.
NUMBERED: dict[str, Callable[[int], str]] = {
    "date": lambda number: f"{NEW_YEAR + timedelta(days=number):%Y-%m-%d}",
    "date-time": lambda number: f"{NEW_YEAR + timedelta(days=number):%Y-%m-%d}T12:00:00Z",
    "time": lambda number: f"{NEW_YEAR + timedelta(hours=12, minutes=number):%H:%M:%S}Z",
    "duration": lambda number: f"P{number + 1}D",
    "ipv4": lambda number: f"192.0.2.{number + 1}",
    "ipv6": lambda number: f"2001:db8::{number + 1}",
    "ipvanyaddress": lambda number: f"192.0.2.{number + 1}",
    "uuid": uuid(4),
    **{f"uuid{version}": uuid(version) for version in (1, 3, 4, 5, 6, 7, 8)},
    **dict.fromkeys(("base64", "base64url", "byte"), lambda it: base64.b64encode(f"mock{it:05}".encode()).decode()),
}
# Formats whose strings are made around a word, which can be cut or lengthened.
WORDED = {
    **dict.fromkeys(("email", "idn-email", "name-email"), "{}@example.com"),
    **dict.fromkeys(("hostname", "idn-hostname"), "{}.example"),
    **dict.fromkeys(("uri", "url", "iri", "uri-reference"), "https://example.com/{}"),
    "json-pointer": "/{}",
}


def strings(formats: list[str], sources: list[str], min_length: int, max_length: float) -> Iterator[str]:
    """The plainest comes first. `sources` are the patterns, of which one that cannot be read is passed over."""
    readable = [pattern for source in sources if (pattern := patterns.compiled(source))]
    known = next((name for name in formats if name in NUMBERED or name in WORDED), "")
    for candidate in candidates(known, readable, min_length, max_length):
        if min_length <= len(candidate) <= max_length and all(pattern.search(candidate) for pattern in readable):
            yield candidate


def candidates(format_name: str, readable: list[re.Pattern[str]], min_length: int, max_length: float) -> Iterator[str]:
    for number in range(VARIANTS):
        if format_name in NUMBERED:
            yield NUMBERED[format_name](number)
        else:
            template = WORDED.get(format_name, "{}")
            around = len(template.format(""))
            yield template.format(word(number, min_length - around, max_length - around))
    for pattern in readable:
        for written in patterns.attempts(pattern, min_length):
            # A pattern such as `^https://` or `@example\.org$` describes only one end of the string.
            rest = word(0, min_length - len(written), max_length - len(written))
            yield from (written + rest, rest + written, written)


def word(number: int, min_length: int, max_length: float) -> str:
    """`mock`, `mock1`, `mock2` and so on, cut or filled to a length that is allowed."""
    suffix = str(number or "")
    length = int(min(max(len(WORD + suffix), min_length), max_length))
    room = max(0, length - len(suffix))
    return WORD.ljust(room, "x")[:room] + suffix
