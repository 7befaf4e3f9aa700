"""Writes strings for a regular expression, by a walk over the tree that Python's own parser makes of it."""

import random
import re
import string
from collections.abc import Iterator
from re import _parser  # type: ignore[attr-defined]
from typing import Any

# How many strings are written for a pattern. Lookaround is met by trial, so some patterns need many.
ATTEMPTS = 500
READABLE = string.ascii_letters + string.digits
OTHER_CHARACTERS = string.punctuation + " \t\né"
CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "WORD": r"\w", "NOT_WORD": r"\W", "SPACE": r"\s", "NOT_SPACE": r"\S"}
# Some characters of each Unicode class, for Python has no `\p{…}`.
UNICODE_CLASSES = {"L": "a-zA-Z", "Letter": "a-zA-Z", "Lu": "A-Z", "Ll": "a-z", "N": "0-9", "Nd": "0-9", "M": "\u0301"}
UNICODE_CLASS = re.compile(rf"\\p\{{({'|'.join(UNICODE_CLASSES)})\}}")
BRACKETS = re.compile(r"(?<!\\)\[(?:\\.|[^\]\\])*\]")


def compiled(pattern: str) -> re.Pattern[str] | None:
    """A schema's pattern, which is in JavaScript's syntax. None if Python cannot read it."""
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", pattern)
    pattern = re.sub(r"\\k<(\w+)>", r"(?P=\1)", pattern)
    pattern = BRACKETS.sub(lambda inside: UNICODE_CLASS.sub(lambda it: UNICODE_CLASSES[it[1]], inside[0]), pattern)
    pattern = UNICODE_CLASS.sub(lambda it: f"[{UNICODE_CLASSES[it[1]]}]", pattern)
    try:
        return re.compile(pattern, re.ASCII)
    except re.error:
        return None


def attempts(pattern: re.Pattern[str], min_length: int) -> Iterator[str]:
    """Strings that are likely to match and to be long enough. The caller must check them."""
    tree = _parser.parse(pattern.pattern, pattern.flags)
    for seed in range(ATTEMPTS):
        missing = max(0, min_length - len(Writer(seed, spare=0).write(tree)))
        # A lookahead may ask for more length than the rest of the pattern does.
        yield Writer(seed, spare=missing + seed % 20).write(tree)


class Writer:
    """Writes one string. The seed settles its choices, and repeats add about `spare` characters to their fewest."""

    def __init__(self, seed: int, spare: int) -> None:
        self.random, self.spare = random.Random(seed), spare
        # Every other string has only letters and digits where it can, since those read best.
        self.is_plain = seed % 2 == 0
        self.groups: dict[int, str] = {}

    def write(self, tree: Any) -> str:
        return "".join(self.node(kind.name, argument) for kind, argument in tree)

    def node(self, kind: str, argument: Any) -> str:
        match kind:
            case "LITERAL":
                return chr(argument)
            case "ANY":
                return self.pick(READABLE + string.punctuation)
            case "NOT_LITERAL":
                return self.pick((READABLE + string.punctuation).replace(chr(argument), ""))
            case "IN":
                return self.pick(members(argument))
            case "BRANCH":
                return self.write(self.random.choice(argument[1]))
            case "SUBPATTERN":
                number, *_, inner = argument
                self.groups[number] = self.write(inner)
                return self.groups[number]
            case "GROUPREF":
                return self.groups.get(argument, "")
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self.repeat(*argument)
            case _:
                # Anchors and lookaround take up no characters.
                return ""

    def pick(self, characters: str) -> str:
        readable = [character for character in characters if self.is_plain and character in READABLE]
        return self.random.choice(readable or list(characters) or [""])

    def repeat(self, fewest: int, most: int, inner: Any) -> str:
        pieces = [self.write(inner) for _ in range(fewest)]
        while self.spare > 0 and len(pieces) < most:
            before = self.spare
            pieces.append(self.write(inner))
            self.spare = before - max(1, len(pieces[-1]))
        return "".join(pieces)


def members(items: Any) -> str:
    """Some of the characters in a class such as `[^a-z\\d]`."""
    named, common = "", READABLE + OTHER_CHARACTERS
    for kind, argument in items:
        if kind.name == "LITERAL":
            named += chr(argument)
        elif kind.name == "RANGE":
            first, last = argument
            # The first 256 are enough, and cover all of the common characters.
            named += "".join(map(chr, range(first, min(last, first + 255) + 1)))
        elif kind.name == "CATEGORY":
            named += "".join(re.findall(CATEGORIES[argument.name.removeprefix("CATEGORY_")], common, re.ASCII))
    is_negated = items[0][0].name == "NEGATE"
    return "".join(character for character in common if character not in named) if is_negated else named
