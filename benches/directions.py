"""What a request tells the benchmark's upstream to do. The directions travel in the user's text."""

import re
from dataclasses import dataclass, fields
from typing import Self

from tools.mock.wire import Json

PROSE = "No call this time."


@dataclass(frozen=True)
class Directions:
    # Comes back in the arguments, so that a reply can be told from another client's.
    tag: str = "tag"
    # `call`, `json`, `prose`, `invalid` (a call that breaks its schema), `quoted` (a call with numbers as strings) or
    # `search` (a web search, and then the JSON with a citation).
    answer: str = "call"
    # The answer to the first attempt, if it differs. Then only the later ones wait or have the fault.
    first: str = ""
    # `chat` for a reply in Chat Completions. The path cannot tell, since bare Envoy passes on the client's.
    api: str = ""
    # The number of objects in the arguments' `rows`.
    rows: int = 0
    # The number of pages that a search finds, each of 4 KB.
    pages: int = 0
    # Lengthens the arguments to about this many deltas, which are written one at a time.
    events: int = 0
    # Lengthens the arguments by this many bytes, all in one delta.
    padding: int = 0
    # Seconds before the reply begins.
    wait: float = 0.0
    # Seconds for which a stream stays open just before its end, or a whole reply is kept back.
    hold: float = 0.0
    # `error`, `limit`, `garbage`, `reset`, `cut` (the connection dies half way) or `short` (the body ends half way).
    fault: str = ""

    def __str__(self) -> str:
        given = [f"{name}={value}" for name, value in vars(self).items() if value]
        return f"<<{' '.join(given)}>>"

    @classmethod
    def within(cls, body: bytes) -> Self:
        found = re.search(rb"<<(tag=[\w =.]+)>>", body)
        assert found, "the request has no directions"
        given = dict(pair.split("=") for pair in found[1].decode().split())
        types: Json = {field.name: field.type for field in fields(cls)}
        return cls(**{name: types[name](value) for name, value in given.items()})

    def arguments(self) -> Json:
        """The arguments of the right call, or the right JSON answer."""
        rows = [{"id": number, "name": f"row {number}", "state": "open"} for number in range(self.rows)]
        return {"path": self.tag + " and so." * self.events + "x" * self.padding} | ({"rows": rows} if rows else {})
