"""Directions for the mock, which a user writes anywhere in a message.

[stand-in: ignore N]         answer in prose on the first N attempts (3 ignores the output format too)
[stand-in: wrong N {...}]    give these arguments, or this JSON answer, on the first N attempts
[stand-in: right {...}]      give these after the wrong ones, instead of the plainest value that fits
[stand-in: fail re-ask 429]  answer a re-ask with this status, but not when the client tries the request again
[stand-in: call NAME {...}]  make this call; each further one follows the result of the last
[stand-in: slip NAME {...}]  make this call in place of the conversation's first, until asked again
[stand-in: search WORDS]     search the web, if that tool is offered
[stand-in: pause]            end the turn with `pause_turn` before that search has run

They begin with `stand-in`, not `mock`, because the manual of version 0.2.0 gives that spelling.
"""

import json
import re
from dataclasses import dataclass

from tools.mock.wire import Json, turns


@dataclass
class Directions:
    """Everything that the user has said, with the directions in it."""

    said: str
    # What the user has said since the assistant's last turn.
    latest: str

    @classmethod
    def of(cls, body: Json) -> "Directions":
        said = ["\n".join(block.get("text", "") for block in turn) for role, turn in turns(body) if role == "user"]
        return cls("\n".join(said), said[-1])

    def ignored_attempts(self) -> int:
        return max(map(int, re.findall(r"\[stand-in: ignore (\d)\]", self.said)), default=0)

    def wrong_answer(self) -> tuple[int, Json | None]:
        """For how many attempts, and what it is."""
        return next(((int(count), value) for count, value in self.with_json("wrong")), (0, None))

    def right_answer(self) -> Json | None:
        return next((value for _, value in self.with_json("right")), None)

    def slip(self) -> tuple[str, Json] | None:
        return next(iter(self.with_json("slip")), None)

    def reask_status(self) -> int | None:
        found = re.search(r"\[stand-in: fail re-ask (\d{3})\]", self.said)
        return int(found[1]) if found else None

    def calls(self) -> list[tuple[str, Json]]:
        return self.with_json("call")

    def query(self) -> str | None:
        found = re.search(r"\[stand-in: search ([^\]]+)\]", self.latest)
        return found[1] if found else None

    def pauses(self) -> bool:
        return "[stand-in: pause]" in self.latest

    def with_json(self, verb: str) -> list[tuple[str, Json]]:
        """The word, if any, and the object that follow each use of the verb."""
        found = re.finditer(rf"\[stand-in: {verb} ([\w.-]*) ?(?=\{{)", self.said)
        return [(match[1], json.JSONDecoder().raw_decode(self.said, match.end())[0]) for match in found]
