"""Judges a reply: whether its calls are allowed, valid, and the right ones."""

import json
from collections import Counter
from typing import Any

import jsonschema
import referencing

from tools.battery.cases import Case, Json
from tools.battery.protocols import INPUT_COUNTS, OUTPUT_COUNTS, Call, Reply

COLUMNS = ("requests", "allowed", "valid", "with truth", "correct", "attempts", "tokens in", "tokens out")


def score(case: Case, reply: Reply) -> tuple[str, Counter[str]]:
    """A verdict in words, and the counts. A reply is allowed if it holds calls, and the choice allows them all."""
    schemas, calls = case.allowed_schemas(), list(reply.calls.values())
    is_allowed = not reply.problem and bool(calls) and all(call.name in schemas for call in calls)
    faults = [fault for call in calls if is_allowed for fault in faults_of(call, schemas[call.name])]
    is_valid = is_allowed and not faults
    is_correct = is_valid and len(calls) == 1 and any(is_expected(calls[0], truth) for truth in case.ground_truth)
    marks = (True, is_allowed, is_valid, bool(case.ground_truth), is_correct)
    costs = (len(reply.attempts) or 1, reply.tokens(INPUT_COUNTS), reply.tokens(OUTPUT_COUNTS))
    counts = Counter(dict(zip(COLUMNS, map(int, marks + costs), strict=True)))
    if not is_allowed:
        return reply.problem or f"no allowed call, with stop reason {reply.stop_reason}", counts
    if faults:
        return f"invalid arguments: {'; '.join(faults)}, with stop reason {reply.stop_reason}", counts
    if case.ground_truth and not is_correct:
        return f"valid, but wrong: {'; '.join(f'{call.name} {arguments_of(call)}' for call in calls)}", counts
    return "correct" if is_correct else "valid", counts


def arguments_of(call: Call) -> Any:
    # A streamed call with no arguments has no pieces.
    return json.loads(call.arguments or "{}")


def faults_of(call: Call, schema: Json) -> list[str]:
    try:
        arguments = arguments_of(call)
    except ValueError:
        return ["they are not JSON"]
    validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
    return [f"{fault.json_path}: {fault.message}" for fault in validator.iter_errors(arguments)]


def is_expected(call: Call, truth: Json) -> bool:
    # BFCL's names have dots, which the APIs refuse in a tool's name.
    names = [name for name in truth if call.name in (name, name.replace(".", "_"))]
    return any(matches(arguments_of(call), truth[name]) for name in names)


def matches(value: Any, expected: Any) -> bool:
    """An expected object lists the accepted values of each key. With `""` among them, or none, it may be left out."""
    if isinstance(expected, dict):
        return isinstance(value, dict) and all(
            any(matches(value[key], accepted) for accepted in expected.get(key, []))
            if key in value
            else "" in expected[key] or not expected[key]
            for key in value.keys() | expected.keys()
        )
    if isinstance(expected, list):
        return isinstance(value, list) and len(value) == len(expected) and all(map(matches, value, expected))
    # In Python, True equals 1.
    return bool(value == expected) and isinstance(value, bool) == isinstance(expected, bool)
