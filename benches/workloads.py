"""The benchmark's rows. Most come in two sizes, the second ten times the first."""

import base64
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

from benches.conversations import CHAT, KB, MB, MESSAGES, MODEL, PLAIN, RESPONSES, conversation
from benches.directions import Directions
from tools.mock.wire import Json

NON_ASCII = "Größe und Gewicht. Погода на завтра. 明日の天気は晴れです。🌦 " * 2000
ESCAPED = json.dumps([{"path": f"C:\\src\\{number}.rs", "lines": ["a", "\tb"]} for number in range(3000)], indent=1)

VERTEX: Json = {"upstream": {"vertex": {"project": "bench", "location": "global"}}}
PUBLISHING: Json = {"filter_state": ["model", "outcome", "promise", "input", "output", "total", "first_token_ms"]}
CHAT_UPSTREAM: Json = {"upstream": {"api": "chat"}}
# A model that is not Claude. toolgate checks even a Messages client's unforced calls to it.
OTHER_MODEL = "local-model"
BOTH_SIZES = (100 * KB, MB)
DIALECTS = {"Chat": CHAT, "Responses": RESPONSES, "Messages": MESSAGES}


@dataclass
class Workload:
    name: str
    path: str
    body: Json
    # toolgate's settings, if the defaults do not take this path.
    settings: Json = field(default_factory=dict)
    # Whether the turn after `body` is measured, which sends the reply to it back.
    is_replayed: bool = False
    # Whether it goes to one of several upstreams, as benches/routing.py sets them up.
    is_routed: bool = False
    model: str = MODEL


def all_workloads() -> Iterator[Workload]:
    """Each forces a tool, unless it is unforced, a JSON answer or a search."""
    for name, path in DIALECTS.items():
        for size in (KB, *BOTH_SIZES, *([10 * MB] if path == CHAT else [])):
            yield Workload(name, path, conversation(path, size))
    for size in (KB, *BOTH_SIZES):
        yield Workload("Messages, unforced", MESSAGES, conversation(MESSAGES, size, forced=False))

    yield Workload("Chat, an image", CHAT, with_image(1500 * KB))
    yield Workload("Chat, non-ASCII", CHAT, conversation(CHAT, MB, text=NON_ASCII))
    yield Workload("Chat, many escapes", CHAT, conversation(CHAT, MB, text=ESCAPED))
    yield Workload("Chat, 200 tools", CHAT, conversation(CHAT, 100 * KB, tools=200))
    yield Workload("Chat, 5,000 short messages", CHAT, with_short_messages(5000))

    yield from (Workload("Checking, many tools", CHAT, with_strict_tools(tools=n)) for n in (200, 2000))
    yield from (Workload("Checking, a large schema", CHAT, with_strict_tools(fields=n)) for n in (1000, 10_000))
    for name, answer in [("Checking, a large answer", "call"), ("Mending a large answer", "quoted")]:
        for rows in (2000, 20_000):
            yield Workload(name, CHAT, with_strict_tools(Directions(answer=answer, rows=rows)))
    for rows in (2000, 20_000):
        yield Workload("Checking a JSON answer", CHAT, with_json_schema(Directions(answer="json", rows=rows)))
    for name, first in [("A re-ask after prose", "prose"), ("A re-ask after invalid arguments", "invalid")]:
        yield from (Workload(name, CHAT, conversation(CHAT, size, said=Directions(first=first))) for size in BOTH_SIZES)

    for name, is_replayed in [("Search", False), ("Search, replayed", True)]:
        yield from (Workload(name, RESPONSES, with_search(pages), is_replayed=is_replayed) for pages in (25, 250))
    for name, settings in [("Vertex", VERTEX), ("Published fields", PUBLISHING)]:
        yield from (Workload(name, CHAT, conversation(CHAT, size), settings) for size in (KB, *BOTH_SIZES))

    yield from (Workload("Stream, Chat", CHAT, stream(CHAT, events)) for events in (100, 1000))
    yield Workload("Stream, Responses", RESPONSES, stream(RESPONSES, 1000))
    yield Workload("Stream, Messages, unforced", MESSAGES, stream(MESSAGES, 1000, forced=False))

    yield from before_a_chat_upstream()
    yield from checked_streams()
    yield from unforced_checks()
    for name, path in [("Routing, Chat", CHAT), ("Routing, Messages", MESSAGES)]:
        yield from (Workload(name, path, conversation(path, size), is_routed=True) for size in (KB, *BOTH_SIZES))


def before_a_chat_upstream() -> Iterator[Workload]:
    for dialect, path in DIALECTS.items():
        for size in (KB, *BOTH_SIZES):
            body = conversation(path, size, said=Directions(api="chat"))
            yield Workload(f"Chat upstream, {dialect}", path, body, CHAT_UPSTREAM, model=OTHER_MODEL)
        for events in (100, 1000):
            body = conversation(path, KB, said=Directions(api="chat", events=events), stream=True)
            yield Workload(f"Chat upstream, {dialect}, streamed", path, body, CHAT_UPSTREAM, model=OTHER_MODEL)


def checked_streams() -> Iterator[Workload]:
    """A Chat client's streams under a strict schema, of about 100 and 1,000 events."""
    # A string with a rule on it waits until it is whole, whereas the rows below go out value by value.
    for events in (100, 1000):
        body = with_strict_tools(Directions(events=events))
        yield Workload("Checked stream, a long string", CHAT, body | {"stream": True})
    for suffix, api, settings, model in [("", "", {}, MODEL), (", Chat upstream", "chat", CHAT_UPSTREAM, OTHER_MODEL)]:
        # `events=1` has the upstream write each delta by itself.
        for rows in (16, 160):
            body = with_strict_tools(Directions(api=api, rows=rows, events=1)) | {"stream": True}
            yield Workload(f"Checked stream, a long call{suffix}", CHAT, body, settings, model=model)
        for rows in (16, 160):
            body = with_json_schema(Directions(api=api, answer="json", rows=rows, events=1)) | {"stream": True}
            yield Workload(f"Checked stream, a JSON answer{suffix}", CHAT, body, settings, model=model)


def unforced_checks() -> Iterator[Workload]:
    """The model is free to call a tool or not, and toolgate checks the call that it makes."""
    for dialect, path in DIALECTS.items():
        choice, model = ({"type": "auto"}, OTHER_MODEL) if path == MESSAGES else ("auto", MODEL)
        for size in (KB, *BOTH_SIZES):
            body = conversation(path, size, tool_choice=choice)
            yield Workload(f"Unforced check, {dialect}", path, body, model=model)


def named(texts: list[str]) -> list[Workload]:
    """For each text, the workloads of that name or, if there are none, all that have it in theirs."""
    workloads = list(all_workloads())
    names = {workload.name.lower() for workload in workloads}
    wanted = {text.lower() for text in texts}
    chosen = (names & wanted) | {name for name in names for part in wanted - names if part in name}
    return [workload for workload in workloads if workload.name.lower() in chosen]


def with_image(size: int) -> Json:
    request = conversation(CHAT, KB)
    data = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(size * 3 // 4)).decode()
    request["messages"].append(
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}]}
    )
    return request


def with_short_messages(count: int) -> Json:
    request = conversation(CHAT, KB)
    request["messages"] += [
        {"role": ("assistant", "user")[at % 2], "content": f"Short message {at}."} for at in range(count)
    ]
    return request


def bounded_schema(fields: int = 0) -> Json:
    """What the directions' arguments fit, with more `fields` that they leave out. No upstream enforces its bounds."""

    def closed(required: list[str], **properties: Json) -> Json:
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

    row = closed(
        ["id", "name", "state"],
        id={"type": "integer", "minimum": 0},
        name={"type": "string", "maxLength": 40},
        state={"type": "string", "enum": ["open", "closed"]},
    )
    count = {"type": "integer", "minimum": 0, "description": "How many of these there were in all."}
    unused = {f"field_{number}": count for number in range(fields)}
    return closed(["path"], path={"type": "string", "minLength": 1}, rows={"type": "array", "items": row}, **unused)


def with_strict_tools(said: Directions | str = PLAIN, tools: int = 1, fields: int = 0) -> Json:
    function = {"description": "Records rows.", "parameters": bounded_schema(fields), "strict": True}
    declared = [{"type": "function", "function": {"name": f"tool_{number}", **function}} for number in range(tools)]
    return conversation(CHAT, KB, said=said) | {"tools": declared}


def with_json_schema(said: Directions) -> Json:
    output = {"type": "json_schema", "json_schema": {"name": "rows", "strict": True, "schema": bounded_schema()}}
    return conversation(CHAT, KB, forced=False, said=said, response_format=output)


def with_search(pages: int) -> Json:
    question = {"role": "user", "content": str(Directions(first="search", answer="json", pages=pages))}
    return {"model": MODEL, "input": [question], "tools": [{"type": "web_search"}]}


def stream(path: str, events: int, forced: bool = True) -> Json:
    return conversation(path, KB, forced=forced, said=Directions(events=events), stream=True)
