"""Thinking signatures that are bound to their prefix, as on the newest models."""

import hashlib
import json

from tools.mock.refusal import require
from tools.mock.wire import THINKING, Json, blocks, turns, unmarked

FIRST = "first"


class Prefix:
    """A fingerprint of `system`, `tools` and the content so far, and the last thinking block in it."""

    def __init__(self, body: Json) -> None:
        self.digest = hashlib.sha256()
        self.previous = FIRST
        self.add("tools", *sorted(map(unmarked, body.get("tools", [])), key=lambda tool: tool.get("name", "")))
        self.add("system", *blocks(body.get("system")))

    def add(self, role: str, *content: Json) -> None:
        for block in content:
            if block.get("type") in THINKING:
                self.previous = block["signature"].split(".")[0]
                continue
            canonical = block["text"].strip() if block.get("type") == "text" else unmarked(block)
            self.digest.update(json.dumps([role, canonical], sort_keys=True).encode())

    def fingerprint(self, thought: str) -> str:
        return hashlib.sha256(self.digest.digest() + thought.encode()).hexdigest()[:24]

    def sign(self, thought: str) -> Json:
        """A thinking block that may stand next."""
        return {"type": "thinking", "thinking": thought, "signature": f"{self.fingerprint(thought)}.{self.previous}"}


def verify(body: Json) -> Prefix:
    """Returns the prefix of the reply. The oldest or the newest thinking may be missing, but none in between."""
    prefix = Prefix(body)
    for role, turn in turns(body):
        for block in turn:
            if block["type"] in THINKING:
                fingerprint, _, previous = block["signature"].partition(".")
                is_bound = fingerprint == prefix.fingerprint(block["thinking"]) and prefix.previous in (FIRST, previous)
                require(is_bound, "Invalid signature in thinking block. The block is bound to a different conversation")
            prefix.add(role, block)
    return prefix
