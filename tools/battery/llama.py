"""Makes llama.cpp's server the kind of upstream that toolgate is for, so that the battery can run on a local model.

It answers 502 to a forced choice, sets temperature 0, and enforces `output_config.format`, which the server's own
Messages endpoint ignores. Usage: python -m tools.battery.llama PORT LLAMA_PORT
"""

import functools
import json
import sys
import urllib.request
from typing import Any

from tools.standin.server import Answer, Request, StandIn
from tools.standin.wire import Json, blocks, message


def post(path: str, body: Json) -> Any:
    request = urllib.request.Request(f"http://127.0.0.1:{sys.argv[2]}{path}", json.dumps(body).encode())
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def as_chat(turn: Json) -> Json:
    """A turn as plain text: with `tool_choice: none`, earlier calls are only context."""

    def words(block: Json) -> str:
        if block["type"] == "tool_use":
            return f"Called {block['name']} with {json.dumps(block['input'])}"
        if block["type"] == "tool_result":
            return "Tool result: " + " ".join(map(words, blocks(block.get("content"))))
        return str(block["text"])

    return {"role": turn["role"], "content": "\n".join(map(words, blocks(turn["content"])))}


def constrained(body: Json) -> Json:
    system = [{"type": "text", "text": "Tools: " + json.dumps(body["tools"])}, *blocks(body.get("system"))]
    chat = {
        "messages": [as_chat(turn) for turn in [{"role": "system", "content": system}, *body["messages"]]],
        "max_tokens": body["max_tokens"],
        "temperature": 0,
        "response_format": {"type": "json_schema", "json_schema": body["output_config"]["format"]},
    }
    reply = post("/v1/chat/completions", chat)
    choice, usage = reply["choices"][0], reply["usage"]
    return message(
        [{"type": "text", "text": choice["message"]["content"]}],
        stop_reason="max_tokens" if choice["finish_reason"] == "length" else "end_turn",
        usage={"input_tokens": usage["prompt_tokens"], "output_tokens": usage["completion_tokens"]},
    )


@functools.cache
def answer(raw: bytes) -> Json:
    """Remembered, so that runs with different `attempts` share the attempts that they have in common."""
    body = json.loads(raw)
    return constrained(body) if "output_config" in body else post("/v1/messages", {**body, "temperature": 0})


def script(request: Request) -> Answer:
    return Answer(json=answer(request.raw))


if __name__ == "__main__":
    StandIn(("127.0.0.1", int(sys.argv[1])), script=script).serve_forever()
