"""Puts a Chat request to the mock's model, which reads Messages."""

import json

from tools.mock import model
from tools.mock.chat import rules, wire
from tools.mock.directions import Directions
from tools.mock.rules import needs_thinking_back
from tools.mock.wire import Json, blocks, message, text

# The name of the format under which toolgate asks for a call, and the words that its third attempt adds.
CALL_FORMAT = "tool_call"
CALL_PROMPT = "Write the call as JSON"


class Question:
    """A Chat request as the model sees it, and which of toolgate's attempts it is."""

    def __init__(self, body: Json) -> None:
        self.body, self.asked = body, as_messages(body)
        self.directions = Directions.of(self.asked)
        self.attempt = model.attempt(self.asked, self.directions)
        is_prompted = CALL_PROMPT in self.directions.latest
        self.wants_written_call = is_prompted or described_format(body).get("name") == CALL_FORMAT
        if self.wants_written_call:
            # Under a grammar a re-ask quotes no failed reply, but the model expects one.
            if self.attempt == 1:
                self.asked["messages"].append({"role": "assistant", "content": model.NOTICE})
            self.demand_call(names_in_grammar(described_format(body).get("schema", {})))
            self.attempt = 3 if is_prompted else 2
        elif rules.is_forced(body):
            choice = body["tool_choice"]
            named = [choice["function"]["name"]] if isinstance(choice, dict) and "function" in choice else []
            self.asked["system"].append(self.offer_only(named))

    def demand_call(self, names: list[str]) -> None:
        self.asked["messages"].append({"role": "user", "content": [self.offer_only(names)]})

    def offer_only(self, names: list[str]) -> Json:
        """No names stand for all. Returns the instruction that makes the model call one of them."""
        tools = [tool for tool in self.asked["tools"] if not names or tool["name"] in names]
        self.asked |= {"tools": tools, "tool_choice": {}, "output_config": {}}
        return text("Call one of the available tools.")

    def answer(self) -> Json:
        block = model.decide(self.asked, self.directions, self.attempt)
        if self.wants_written_call and block["type"] == "tool_use":
            block = text(json.dumps({"name": block["name"], "arguments": block["input"]}))
        usage = {"input_tokens": len(json.dumps(self.body)) // 4, "output_tokens": len(json.dumps(block)) // 4}
        reply = wire.completion(message([block], model=f"mock for {self.body['model']}", usage=usage))
        said = reply["choices"][0]["message"]
        if rules.is_openrouter(self.body):
            said |= {"reasoning": model.THOUGHT, "reasoning_details": rules.REASONING_DETAILS}
        elif needs_thinking_back(self.body):
            said["reasoning_content"] = model.THOUGHT
        elif rules.is_gemini(self.body) and "tool_calls" in said:
            said["tool_calls"][0]["extra_content"] = rules.EXTRA_CONTENT
        return reply


def described_format(body: Json) -> Json:
    response_format = body.get("response_format") or {}
    any_object = {"schema": {"type": "object"}} if response_format.get("type") == "json_object" else {}
    described: Json = response_format.get("json_schema", any_object)
    return described


def names_in_grammar(schema: Json) -> list[str]:
    if "anyOf" in schema:
        return [name for branch in schema["anyOf"] for name in names_in_grammar(branch)]
    return list(schema.get("properties", {}).get("name", {}).get("enum", []))


def as_messages(body: Json) -> Json:
    """As much of the request as the model reads."""
    system: list[Json] = []
    turns: list[Json] = []
    for turn in body["messages"]:
        content = [part for part in blocks(turn.get("content")) if part["type"] == "text"]
        if turn["role"] in ("system", "developer"):
            system += content
        elif turn["role"] == "tool":
            turns.append({"role": "user", "content": [{"type": "tool_result", "content": content}]})
        else:
            content += [as_tool_use(call["function"]) for call in turn.get("tool_calls") or []]
            turns.append({"role": turn["role"], "content": content or [text("")]})
    functions = [tool["function"] for tool in body.get("tools") or []]
    described = described_format(body)
    return {
        "system": system,
        "messages": turns,
        "tools": [{"name": it["name"], "input_schema": it.get("parameters") or {"type": "object"}} for it in functions],
        "tool_choice": {"type": "none"} if body.get("tool_choice") == "none" else {},
        "output_config": {"format": described} if "schema" in described else {},
    }


def as_tool_use(function: Json) -> Json:
    try:
        arguments = json.loads(function["arguments"])
    except ValueError:
        arguments = function["arguments"]
    return {"type": "tool_use", "name": function["name"], "input": arguments}
