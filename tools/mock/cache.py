"""A simulation of prompt caching, in which a token is four bytes of JSON."""

import hashlib
import json

from tools.mock.wire import Json, blocks, turns, unmarked

LOOK_BACK = 20
SMALLEST_PROMPT = 1024
# A change to one of these voids what is cached of the messages.
SETTINGS = ("tool_choice", "thinking", "output_config")


class Cache:
    def __init__(self) -> None:
        self.entries: set[bytes] = set()

    def bill(self, body: Json) -> Json:
        """The input's usage. Entries are written at the request's marks, and read at or shortly before them."""
        settings = json.dumps([body.get(name) for name in SETTINGS])
        head = [("", block) for block in (*body.get("tools", []), *blocks(body.get("system")))]
        pieces = head + [(role + settings, block) for role, turn in turns(body) for block in turn]
        digest, total = hashlib.sha256(body["model"].encode()), 0
        prefixes: list[tuple[bytes, int]] = []
        for context, block in pieces:
            content = json.dumps(unmarked(block)).encode()
            digest.update(context.encode() + content)
            total += len(content) // 4
            prefixes.append((digest.digest(), total))

        marks = [at for at, (_, block) in enumerate(pieces) if "cache_control" in block]
        if "cache_control" in body:
            marks.append(len(pieces) - 1)
        searched = [prefix for at in marks for prefix in prefixes[max(0, at - LOOK_BACK) : at + 1]]
        read = max((tokens for key, tokens in searched if key in self.entries), default=0)
        written = dict(prefixes[at] for at in marks if prefixes[at][1] >= SMALLEST_PROMPT)
        self.entries.update(written)
        cached = max([read, *written.values()])
        return {
            "input_tokens": total - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
        }


def billed(usage: Json) -> float:
    """Input in units of the base price, at the commonest rates."""
    return float(
        usage["input_tokens"] + 1.25 * usage["cache_creation_input_tokens"] + 0.1 * usage["cache_read_input_tokens"]
    )
