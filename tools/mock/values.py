"""Makes a value that fits a JSON Schema. The same schema always gives the same value.

It is the plainest one: only required keys, the fewest items, and the first branch of a union that has a value.
`not`, `if` and dependencies are not read, and `oneOf` is taken as `anyOf`.
"""

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from tools.mock import notes, patterns
from tools.mock.numbers import numbers
from tools.mock.strings import strings
from tools.mock.wire import Json

TYPES = ("string", "integer", "number", "boolean", "object", "array", "null")
# The type that is meant by a schema which names none, but has one of these keywords.
IMPLIED_TYPES = {"properties": "object", "required": "object", "items": "array", "prefixItems": "array"}
# How many values of each member are combined, when `uniqueItems` asks for objects or arrays that differ.
VARIANTS_PER_MEMBER = 100


def example(schema: Any) -> Any:
    """An empty object if no value is found, for toolgate to refuse."""
    return next(Place(schema).values([schema]), {})


@dataclass(frozen=True)
class Place:
    """Where in a value the next one is to stand."""

    root: Any
    # The references that the enclosing values have followed, and those that this one has.
    enclosing: frozenset[str] = frozenset()
    followed: frozenset[str] = frozenset()

    def values(self, unread: list[Any], rules: tuple[Json, ...] = ()) -> Iterator[Any]:
        """The values that fit all of these schemas. In `rules`, references and unions have been dealt with."""
        place, unread = self, list(unread)
        while unread:
            schema = unread.pop(0)
            if schema is False:
                return
            if not isinstance(schema, dict):
                continue
            schema = schema | notes.rules_in(schema)
            rules += (schema,)
            unread += schema.get("allOf") or []
            if (reference := schema.get("$ref")) and reference not in place.followed:
                # Recursion ends here, so the enclosing value takes another branch.
                if reference in place.enclosing:
                    return
                place = replace(place, followed=place.followed | {reference})
                unread.append(self.target(reference))
            if schema.get("anyOf") and schema.get("oneOf"):
                unread.append({"oneOf": schema["oneOf"]})
            if branches := schema.get("anyOf") or schema.get("oneOf"):
                for branch in sorted(branches, key=place.is_recursive):
                    yield from place.values([branch, *unread], rules)
                return
        inside = Place(self.root, enclosing=place.enclosing | place.followed)
        yield from inside.typed_values(list(rules))

    def target(self, reference: str) -> Any:
        """What a JSON pointer leads to. Any other reference allows every value."""
        if not re.match("#(/|$)", reference):
            return True
        found = self.root
        try:
            for step in unquote(reference).split("/")[1:]:
                found = found[int(step) if isinstance(found, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, ValueError, TypeError):
            return True
        return found

    def is_recursive(self, branch: Any) -> bool:
        """Whether it refers back to a schema that led here. Such branches come last, which keeps a tree small."""
        seen: set[str] = set()
        unread = [branch]
        while unread:
            new = set(re.findall(r'"\$ref": "([^"]*)"', json.dumps(unread.pop(), ensure_ascii=False))) - seen
            seen |= new
            unread += map(self.target, new)
        return bool(seen & (self.enclosing | self.followed))

    def typed_values(self, rules: list[Json]) -> Iterator[Any]:
        if lists := [[value] for value in given(rules, "const")] + given(rules, "enum"):
            yield from (value for value in lists[0] if all(value in other for other in lists))
            return
        min_length, max_length = limits(rules, "minLength", "maxLength")
        for kind in allowed_types(rules):
            match kind:
                case "string":
                    yield from strings(given(rules, "format"), given(rules, "pattern"), min_length, max_length)
                case "integer" | "number":
                    yield from numbers(rules, is_integer=kind == "integer")
                case "boolean":
                    yield from (True, False)
                case "object":
                    yield from self.objects(rules)
                case "array":
                    yield from self.arrays(rules)
                case "null":
                    yield None

    def objects(self, rules: list[Json]) -> Iterator[Json]:
        required = [key for keys in given(rules, "required") if isinstance(keys, list) for key in keys]
        declared = [key for properties in given(rules, "properties") for key in properties]
        key_patterns = [{"pattern": pattern} for map_ in given(rules, "patternProperties") for pattern in map_]
        invented = Place(self.root).values([{"type": "string"}, *given(rules, "propertyNames"), *key_patterns[:1]])
        count = max([len(set(required)), *given(rules, "minProperties")])
        keys = list(itertools.islice(distinct(itertools.chain(required, declared, invented)), count))
        for members in combinations([self.values(property_schemas(rules, key)) for key in keys]):
            yield dict(zip(keys, members, strict=True))

    def arrays(self, rules: list[Json]) -> Iterator[list[Any]]:
        fewest, most = limits(rules, "minItems", "maxItems")
        contained = given(rules, "contains")
        # A tuple is filled even without `minItems`, which zod leaves out.
        count = int(min(max(fewest, len(contained), *(len(tuple_of(rule)) for rule in [{}, *rules])), most))
        items = [self.values(item_schemas(rules, at) + contained[at : at + 1]) for at in range(count)]
        if not any(given(rules, "uniqueItems")):
            yield from map(list, combinations(items))
            return
        chosen: list[Any] = []
        for candidates in items:
            chosen += itertools.islice((value for value in candidates if value not in chosen), 1)
        if len(chosen) == count:
            yield chosen


def given(rules: list[Json], keyword: str) -> list[Any]:
    """Each value that the rules give this keyword. Some clients write null for a keyword that they leave out."""
    return [rule[keyword] for rule in rules if keyword in rule and (rule[keyword] is not None or keyword == "const")]


def limits(rules: list[Json], lower: str, upper: str) -> tuple[int, float]:
    return int(max(given(rules, lower), default=0)), min(given(rules, upper), default=math.inf)


def allowed_types(rules: list[Json]) -> list[str]:
    """In the order in which the schema names them."""
    lists = [names if isinstance(names, list) else [names] for names in given(rules, "type")]
    if not lists:
        return [kind for keyword, kind in IMPLIED_TYPES.items() if given(rules, keyword)] or list(TYPES)

    def is_allowed(kind: str) -> bool:
        return all(kind in names or (kind == "integer" and "number" in names) for names in lists)

    return [kind for kind in distinct(itertools.chain(*lists)) if is_allowed(kind)]


def property_schemas(rules: list[Json], key: str) -> list[Any]:
    schemas = []
    for rule in rules:
        own = [schema for name, schema in (rule.get("properties") or {}).items() if name == key]
        for source, schema in (rule.get("patternProperties") or {}).items():
            if (pattern := patterns.compiled(source)) and pattern.search(key):
                own.append(schema)
        schemas += own or [rule.get("additionalProperties")]
    return schemas


def tuple_of(rule: Json) -> list[Any]:
    """The schemas of an array's first items. Drafts before 2020-12 list them under `items`."""
    return rule["items"] if isinstance(rule.get("items"), list) else rule.get("prefixItems") or []


def item_schemas(rules: list[Json], index: int) -> list[Any]:
    schemas = []
    for rule in rules:
        first = tuple_of(rule)
        rest = rule.get("additionalItems" if isinstance(rule.get("items"), list) else "items")
        schemas.append(first[index] if index < len(first) else rest)
    return schemas


def distinct(names: Iterable[str]) -> Iterator[str]:
    seen = set()
    for name in names:
        if name not in seen:
            seen.add(name)
            yield name


def combinations(members: list[Iterator[Any]]) -> Iterator[tuple[Any, ...]]:
    """One value for each member. Most callers want only the first, so no others are made until that has been taken."""
    firsts = []
    for values in members:
        try:
            firsts.append(next(values))
        except StopIteration:
            return
    yield tuple(firsts)
    pools = [[first, *itertools.islice(rest, VARIANTS_PER_MEMBER)] for first, rest in zip(firsts, members, strict=True)]
    yield from itertools.islice(itertools.product(*pools), 1, VARIANTS_PER_MEMBER**2)
