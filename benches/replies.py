"""Reads a reply as its client would, in any dialect, streamed or not."""

import contextlib
import json
from dataclasses import dataclass
from typing import Any

from benches import http1
from tools.mock.wire import Json


@dataclass
class Reading:
    # Whether the reply says that the model finished its turn.
    is_finished: bool = False
    # The message of an error, in the body or in an event.
    error: str = ""
    arguments: str = ""
    text: str = ""

    def value(self) -> Any:
        """The call's arguments or else the text, parsed. None if that is not JSON."""
        with contextlib.suppress(ValueError):
            return json.loads(self.arguments or self.text)
        return None


def read(reply: http1.Message) -> Reading:
    documents = [reply.body]
    if b"text/event-stream" in reply.head:
        documents = [line[5:] for line in reply.body.splitlines() if line.startswith(b"data:")]
    reading = Reading()
    for document in documents:
        if document.strip() == b"[DONE]":
            reading.is_finished = True
        with contextlib.suppress(ValueError):
            add(reading, json.loads(document))
    return reading


def add(reading: Reading, document: Json) -> None:
    """`document` is a whole reply or one event."""
    if error := document.get("error") or document.get("response", {}).get("error"):
        reading.error = error["message"]
    elif "choices" in document:
        add_chat(reading, document)
    elif document.get("object") == "response" or document.get("type", "").startswith("response."):
        add_responses(reading, document.get("response", document))
    else:
        add_messages(reading, document)


def add_chat(reading: Reading, document: Json) -> None:
    for choice in document["choices"]:
        message = choice.get("message") or choice.get("delta") or {}
        reading.text += message.get("content") or ""
        reading.arguments += "".join(
            call["function"].get("arguments") or "" for call in message.get("tool_calls") or []
        )
        reading.is_finished |= choice.get("finish_reason") in ("stop", "tool_calls")


def add_responses(reading: Reading, response: Json) -> None:
    """A stream's last event repeats the whole response, so the others are passed over."""
    if response.get("status") == "completed":
        reading.is_finished = True
        for item in response["output"]:
            reading.arguments += item.get("arguments", "")
            reading.text += "".join(part["text"] for part in item.get("content") or [])


def add_messages(reading: Reading, document: Json) -> None:
    delta = document.get("delta", {})
    reading.arguments += delta.get("partial_json", "")
    reading.text += delta.get("text", "")
    for block in document.get("content", []):
        reading.arguments += json.dumps(block["input"]) if block["type"] == "tool_use" else ""
        reading.text += block.get("text", "")
    reading.is_finished |= document.get("type") == "message_stop" or bool(document.get("stop_reason"))
