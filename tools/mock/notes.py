"""Reads the rules that travel in a schema's description, as a model would.

A rule that the upstream cannot enforce is moved there, in one of these ways:

    Hours. (minimum: 1, pattern: "^a")       by toolgate, for a Messages upstream
    Hours. (pattern: ^a)                     by toolgate, for a Chat upstream
    Hours. {minimum: 1, pattern: ^a}         by Anthropic's SDKs, after an empty line
    The arguments must match one of: [...]   by toolgate, for a union at the top of a tool's schema
"""

import ast
import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from tools.mock.wire import Json

NUMBER = (int, float)
# The keywords that are read, with the types of their values. Anything else in brackets is the author's own prose.
KEYWORDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), NUMBER),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems", "minProperties"), (int,)),
    **dict.fromkeys(("pattern", "format"), (str,)),
    **dict.fromkeys(("prefixItems", "enum"), (list,)),
    "uniqueItems": (bool,),
    "contains": (dict,),
    "const": (object,),
}
OPENING = re.compile(r"(?:^|\s)[({](?=[\w-]+: )")
SEPARATOR = re.compile(r", (?=[\w-]+: )|\Z")
UNION = re.compile(r"The arguments must match one of: (?=\[)")


def rules_in(schema: Json) -> Json:
    """The keywords that the schema's description adds to its own."""
    if not isinstance(description := schema.get("description"), str):
        return {}
    rules: Json = {}
    if description.endswith((")", "}")):
        for opening in OPENING.finditer(description):
            rules.update(entries(description[opening.end() : -1], is_string=schema.get("type") == "string"))
    if union := UNION.search(description):
        with contextlib.suppress(ValueError):
            rules["anyOf"] = json.JSONDecoder().raw_decode(description, union.end())[0]
    return {keyword: value for keyword, value in rules.items() if keyword not in schema}


def entries(note: str, is_string: bool) -> Iterator[tuple[str, Any]]:
    """The rules in `keyword: value, keyword: value`. `is_string` tells `const: 1` from the number."""
    while note:
        keyword, _, rest = note.partition(": ")
        types = (str,) if keyword == "const" and is_string else KEYWORDS.get(keyword, (object,))
        value, note = first_value(rest, types)
        if keyword in KEYWORDS and isinstance(value, types):
            yield keyword, value


def first_value(text: str, types: tuple[type, ...]) -> tuple[Any, str]:
    """The value with which the text begins, and the entries after it. It is JSON, Python, or else a bare string."""
    separators = list(SEPARATOR.finditer(text))
    # What looks like a separator may be inside the value.
    for separator in separators:
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError):
                if isinstance(value := parse(text[: separator.start()]), types):
                    return value, text[separator.end() :]
    return text[: separators[0].start()], text[separators[0].end() :]
