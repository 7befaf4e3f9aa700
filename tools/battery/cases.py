"""Reads a file of forced Messages requests."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class BadFileError(Exception):
    """The message says where the file is wrong, and how."""


@dataclass
class Case:
    name: str
    # Results are added up by kind.
    kind: str
    request: Json
    # The right answer, if it is known: one call at most, as `{tool: {argument: [accepted values]}}`.
    ground_truth: list[Json]

    def allowed_schemas(self) -> dict[str, Json]:
        """The input schema of each tool that the request's choice allows."""
        named = self.request["tool_choice"].get("name")
        allowed = [tool for tool in self.request["tools"] if named in (None, tool.get("name"))]
        return {tool.get("name"): tool.get("input_schema", {}) for tool in allowed}


def read(path: Path) -> list[Case]:
    """Each line is a request, or an object with the `request` and perhaps an `id`, a `kind` and a `ground_truth`."""
    try:
        with path.open(encoding="utf-8-sig") as lines:
            cases = [parse(line, f"{path}:{number}") for number, line in enumerate(lines, 1) if line.strip()]
    except OSError as error:
        raise BadFileError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadFileError(f"{path}: save it as UTF-8") from error
    if not cases:
        raise BadFileError(f"{path}: it holds no requests")
    return cases


def parse(line: str, place: str) -> Case:
    try:
        entry = json.loads(line)
    except ValueError as error:
        raise BadFileError(f"{place}: each line must be one JSON object ({error})") from error
    request: Any = entry.get("request", entry) if isinstance(entry, dict) else None
    match request:
        case {"messages": [_, *_], "tools": [{}, *_], "tool_choice": {"type": "any" | "tool"}}:
            truth = entry.get("ground_truth") or []
            if not is_ground_truth(truth):
                raise BadFileError(f"{place}: ground_truth must be [{{tool: {{argument: [accepted values]}}}}]")
            return Case(str(entry.get("id") or place), str(entry.get("kind") or "other"), request, truth)
        case _:
            raise BadFileError(f"{place}: a request needs messages, tools, and a tool_choice of type any or tool")


def is_ground_truth(truth: Any) -> bool:
    match truth:
        case []:
            return True
        case [dict(call)]:
            return all(isinstance(arguments, dict) and lists_values(arguments) for arguments in call.values())
        case _:
            return False


def lists_values(expected: Any) -> bool:
    """Whether each key of each object, at any depth, has a list."""
    if isinstance(expected, dict):
        return all(isinstance(accepted, list) and lists_values(accepted) for accepted in expected.values())
    return not isinstance(expected, list) or all(map(lists_values, expected))
