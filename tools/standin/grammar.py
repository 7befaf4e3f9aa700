"""The schemas that Anthropic will not compile into a grammar: those of strict tools and of output formats."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tools.standin.refusal import require
from tools.standin.wire import Json

KEYWORDS = {
    *("type", "enum", "const", "anyOf", "allOf", "$ref", "$defs", "definitions", "default", "required", "properties"),
    *("additionalProperties", "items", "minItems", "pattern", "format", "title", "description", "$schema"),
}
# Anthropic publishes no limit on a grammar's size. This is the smallest schema that was reported to be refused.
LARGEST_GRAMMAR_BYTES = 4400
UNSUPPORTED_REGEX = re.compile(
    r"""
    \(\?<?[=!]          # lookaround
    | \\[1-9bBpP]       # a backreference, a word boundary or a Unicode class
    | \)\{\d+,\d*\}     # a range on a group
    | \{(\d+,)?\d{3,}   # a count of 100 or more; the true threshold is not published
    """,
    re.VERBOSE,
)


def check(body: Json, has_counted_limits: bool) -> None:
    """The newest models have no limits on the number of strict tools, optional parameters and unions."""
    enforced = [tool["input_schema"] for tool in body.get("tools", []) if tool.get("strict")]
    require(len(enforced) <= 20 or not has_counted_limits, "Too many strict tools")
    if output_format := body.get("output_config", {}).get("format"):
        enforced.append(output_format["schema"])
    parts = [part for schema in enforced for part in checked_parts(schema)]
    optional = sum(len(part.get("properties", {}).keys() - set(part.get("required", []))) for part in parts)
    unions = sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts)
    require(not has_counted_limits or (optional <= 24 and unions <= 16), "Schema is too complex for compilation.")
    size = len(json.dumps(enforced, separators=(",", ":")))
    require(size <= LARGEST_GRAMMAR_BYTES, "The compiled grammar is too large. Simplify your schemas.")


def checked_parts(schema: Any) -> Iterator[Json]:
    require(isinstance(schema, dict), "schema: must be an object")
    require(schema.keys() <= KEYWORDS, f"schema: {sorted(schema.keys() - KEYWORDS)} is not supported")
    require(schema.keys() & {"type", "enum", "const", "anyOf", "allOf", "$ref"}, "schema: a type is required")
    require(schema.get("$ref") != "#" and schema.get("minItems", 0) <= 1, "schema: not supported")
    require("anyOf" not in schema or not schema.keys() & {"type", "properties"}, "schema: anyOf must stand alone")
    if "enum" in schema:
        require(not isinstance(schema.get("type"), list), "schema: Enum value does not match declared type")
    pattern = schema.get("pattern", "").replace("\\\\", "")
    require(not UNSUPPORTED_REGEX.search(pattern), "Unsupported regex feature in pattern field")
    if "object" in schema.get("type", ""):
        require(schema.get("additionalProperties") is False, "schema: additionalProperties must be false")
    yield schema
    named = [inner for key in ("properties", "$defs", "definitions") for inner in schema.get(key, {}).values()]
    items = [schema["items"]] if "items" in schema else []
    for inner in named + schema.get("anyOf", []) + schema.get("allOf", []) + items:
        yield from checked_parts(inner)
