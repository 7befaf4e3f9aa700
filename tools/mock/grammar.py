"""The schemas that Anthropic will not compile into a grammar: those of strict tools and of output formats."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from tools.mock.refusal import require
from tools.mock.wire import Json

KEYWORDS = {
    *("type", "enum", "const", "anyOf", "allOf", "$ref", "$defs", "definitions", "default", "required", "properties"),
    *("additionalProperties", "items", "minItems", "pattern", "format", "title", "description", "$schema"),
}
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}
TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,), "null": (type(None),)}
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
    for schema in enforced:
        check_references(schema, schema, followed=())
    optional = sum(len(part.get("properties", {}).keys() - set(part.get("required", []))) for part in parts)
    unions = sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts)
    require(not has_counted_limits or (optional <= 24 and unions <= 16), "Schema is too complex for compilation.")
    size = len(json.dumps(enforced, separators=(",", ":")))
    require(size <= LARGEST_GRAMMAR_BYTES, "The compiled grammar is too large. Simplify your schemas.")


def checked_parts(schema: Any) -> Iterator[Json]:
    require(isinstance(schema, dict), "schema: must be an object")
    require(schema.keys() <= KEYWORDS, f"schema: {sorted(schema.keys() - KEYWORDS)} is not supported")
    require(schema.keys() & {"type", "enum", "const", "anyOf", "allOf", "$ref"}, "schema: a type is required")
    require(schema.get("minItems", 0) <= 1, "schema: minItems above 1 is not supported")
    require("anyOf" not in schema or not schema.keys() & {"type", "properties"}, "schema: anyOf must stand alone")
    require("format" not in schema or schema["format"] in FORMATS, "schema: this format is not supported")
    require(all("$ref" not in member for member in schema.get("allOf", [])), "schema: allOf cannot hold a $ref")
    if "enum" in schema and "type" in schema:
        fits = all(has_type(value, schema["type"]) for value in schema["enum"])
        require(fits, "schema: Enum value does not match declared type")
    pattern = schema.get("pattern", "").replace("\\\\", "")
    require(not UNSUPPORTED_REGEX.search(pattern), "Unsupported regex feature in pattern field")
    if "object" in schema.get("type", ""):
        require(schema.get("additionalProperties") is False, "schema: additionalProperties must be false")
    yield schema
    defined = [inner for key in ("$defs", "definitions") for inner in schema.get(key, {}).values()]
    for inner in applied_parts(schema) + defined:
        yield from checked_parts(inner)


def has_type(value: Any, declared: str | list[str]) -> bool:
    """A list of types is refused beside any enum."""
    plain = int(value) if isinstance(value, float) and value.is_integer() else value
    return isinstance(declared, str) and type(plain) in TYPES.get(declared, ())


def applied_parts(schema: Json) -> list[Any]:
    items = [schema["items"]] if "items" in schema else []
    return [*schema.get("properties", {}).values(), *schema.get("anyOf", []), *schema.get("allOf", []), *items]


def check_references(schema: Json, root: Json, followed: tuple[str, ...]) -> None:
    """`followed` are the references that led here."""
    if reference := schema.get("$ref"):
        require(reference.startswith("#"), "schema: an external $ref is not supported")
        require(reference not in followed, "schema: recursion is not supported")
        target: Any = root
        for step in unquote(reference).split("/")[1:]:
            target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
        check_references(target, root, (*followed, reference))
    for inner in applied_parts(schema):
        check_references(inner, root, followed)
