"""What the stand-in answers. It is no model: it follows toolgate's instruction, and directions in the user's text.

[stand-in: ignore N]         answer in prose on the first N attempts (3 ignores the output format too)
[stand-in: call NAME {...}]  make this call; each further one follows the result of the last
"""

import json
import re
from typing import Any

from tools.standin import rules
from tools.standin.signatures import Prefix
from tools.standin.wire import Json, blocks, call, message, text, turns

NOTICE = "This is toolgate's stand-in upstream, not a model."
INSTRUCTION = re.compile(r"(?:the tool|one of the tools) `([\w-]+)`|one of the available tools")
PLAIN_VALUES = {"string": "stand-in", "integer": 1, "number": 1, "boolean": True, "null": None}


def reply(body: Json, prefix: Prefix) -> Json:
    content = [decide(body)]
    if rules.is_thinking(body):
        shows = body.get("thinking", {}).get("display") == "summarized" or rules.version(body) < (4, 7)
        content.insert(0, prefix.sign("The stand-in thinks." if shows else ""))
    return message(content, model=f"stand-in for {body['model']}")


def decide(body: Json) -> Json:
    history = turns(body)
    said = "\n".join(block.get("text", "") for role, turn in history if role == "user" for block in turn)
    may_call = body.get("tool_choice", {}).get("type") != "none"
    tools = {
        tool["name"]: tool["input_schema"] for tool in body.get("tools", []) if may_call and "input_schema" in tool
    }
    schema = body.get("output_config", {}).get("format", {}).get("schema")

    is_reask = len(history) > 1 and history[-2][1][-1].get("text") == NOTICE and "requires" in str(history[-1][1][-1])
    attempt = 1 if not is_reask else 2 if may_call else 3
    if attempt <= max(map(int, re.findall(r"\[stand-in: ignore (\d)\]", said)), default=0):
        return text(NOTICE)

    results = sum(block["type"] == "tool_result" for _, turn in history for block in turn)
    directed = re.findall(r"\[stand-in: call ([\w-]+) (\{.*?\})\]", said)
    if results < len(directed) and directed[results][0] in tools:
        return call(directed[results][0], json.loads(directed[results][1]))

    latest = [*blocks(body.get("system"))[-1:], history[-1][1][-1]]
    instruction = INSTRUCTION.search("\n".join(block.get("text", "") for block in latest))
    if tools and (instruction or not (results or directed)):
        # With a free choice it goes for the first tool, and after a result for the last, which tends to be the answer.
        name = (instruction and instruction[1]) or list(tools)[-1 if results else 0]
        return call(name, example(tools[name], tools[name]))
    return text(json.dumps(example(schema, schema)) if schema else NOTICE)


def example(schema: Json, root: Json) -> Any:
    """A plain value that fits the schema."""
    if "$ref" in schema:
        target: Any = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return example(target, root)
    if listed := schema.get("enum") or [schema.get("const")] * ("const" in schema):
        return listed[0]
    if "anyOf" in schema:
        return example(schema["anyOf"][0], root)
    kind = schema.get("type", "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return {name: example(schema.get("properties", {}).get(name, {}), root) for name in schema.get("required", [])}
    return [] if kind == "array" else PLAIN_VALUES[kind]
