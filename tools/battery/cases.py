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

    def allowed_schemas(self) -> dict[str, Json]:
        """The input schema of each tool that the request's choice allows."""
        named = self.request["tool_choice"].get("name")
        allowed = [tool for tool in self.request["tools"] if named in (None, tool.get("name"))]
        return {tool.get("name"): tool.get("input_schema", {}) for tool in allowed}


def read(path: Path) -> list[Case]:
    """Each line is a request, or an object with the `request` and perhaps an `id` and a `kind`."""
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
            return Case(str(entry.get("id") or place), str(entry.get("kind") or "other"), request)
        case _:
            raise BadFileError(f"{place}: a request needs messages, tools, and a tool_choice of type any or tool")
