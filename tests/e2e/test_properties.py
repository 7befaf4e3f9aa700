"""Seeded properties of translation, with the strict mock as the judge."""

import itertools
import json
import random

import pytest
from support import CHAT, CITY, RESPONSES, post, sample

from tools.mock import wire
from tools.mock.cache import billed

MODELS = ["claude-opus-5-6", "claude-sonnet-5-5", "claude-sonnet-5", "claude-sonnet-4-6", "claude-haiku-4-5", "house"]
NAMES = ["weather", "met.forecast", "met/forecast", "天気", "n" * 150]
IDS = ["call_1", "call_2", "fn.a:1", "fn:a.1", "", "x" * 200]
BOUNDED = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]}
SCHEMAS = [None, {}, CITY, BOUNDED, {"anyOf": [CITY, BOUNDED]}, {"properties": {"a b": {}, "next": {"$ref": "#"}}}]
IMAGE = "data:image/jpeg;base64,iVBORw0KGgoAAAANSUhEUgAAAAE="

both_dialects = pytest.mark.parametrize("path", [CHAT, RESPONSES])


class Generator:
    """Conversations with every fault that the filter repairs. `said` is the text that must arrive."""

    def __init__(self, path, seed):
        self.is_chat, self.random, self.said = path == CHAT, random.Random(seed), []

    def words(self):
        if self.random.random() < 0.15:
            return self.random.choice(["", " ", "\n\t", "\u00a0"])
        self.said.append(f"w{len(self.said)}." + "".join(self.random.choices(' \n"\\é🌦{', k=3)))
        return self.said[-1]

    def content(self, may_show=False):
        def part():
            if may_show and self.random.random() < 0.2:
                return (
                    {"type": "image_url", "image_url": {"url": IMAGE}}
                    if self.is_chat
                    else {"type": "input_image", "image_url": IMAGE}
                )
            return {"type": "text" if self.is_chat else "input_text", "text": self.words()}

        return self.words() if self.random.random() < 0.6 else [part() for _ in range(self.random.randrange(3))]

    def call(self):
        words = self.words()
        arguments = self.random.choice([json.dumps({"city": words}), '{"city": ' + words])
        call_id, fields = self.random.choice(IDS), {"name": self.random.choice(NAMES), "arguments": arguments}
        if self.is_chat:
            return {"id": call_id, "type": "function", "function": fields}
        return {"type": "function_call", "call_id": call_id, **fields}

    def items(self):
        role = self.random.choice(["system", "developer", "user", "user", "assistant", "assistant", "tool", "tool"])
        content, call_id = self.content(may_show=role in ("user", "tool")), self.random.choice(IDS)
        if role == "tool" and not self.is_chat:
            return [{"type": "function_call_output", "call_id": call_id, "output": content}]
        message = {"role": role, "content": content, **({"tool_call_id": call_id} if role == "tool" else {})}
        calls = [self.call() for _ in range(self.random.randrange(3) if role == "assistant" else 0)]
        return [{**message, "tool_calls": calls}] if self.is_chat else [message, *calls]

    def history(self):
        return [item for _ in range(self.random.randrange(1, 12)) for item in self.items()]

    def request(self, may_force):
        def nested(kind, **fields):
            return {"type": kind, kind: fields} if self.is_chat else {"type": kind, **fields}

        pick = self.random.choice
        names = self.random.choices(NAMES, k=self.random.randrange(4))
        effort = pick([None, "none", "minimal", "medium", "xhigh", "max"])
        output = pick([None, None, {"type": "json_object"}, nested("json_schema", name="x", schema=pick(SCHEMAS[2:]))])
        output = output if may_force else None
        forcing = ["required", nested("function", name=names[0])] if names and may_force else []
        return {
            "model": pick(MODELS),
            "tools": [
                nested("function", name=name, parameters=pick(SCHEMAS), strict=pick([True, None])) for name in names
            ],
            "tool_choice": pick([None, "auto", "none", *forcing]),
            "parallel_tool_calls": pick([None, False]),
            "temperature": pick([None, 0, 1, 2]),
            "top_p": pick([None, 0.5, 1]),
            "stream": pick([False, True]),
            **({"reasoning_effort": effort, "response_format": output} if self.is_chat else {}),
            **({} if self.is_chat else {"reasoning": {"effort": effort}, "text": {"format": output}}),
        }


def strings(value):
    if isinstance(value, dict | list):
        return "".join(map(strings, value.values() if isinstance(value, dict) else value))
    return str(value)


def translated(envoy, path, request, history):
    envoy.upstream.reset()
    reply = post(envoy, path, {**request, "messages" if path == CHAT else "input": history})
    assert not envoy.upstream.refusals(), (envoy.upstream.refusals(), request, history)
    # The mock sees only the flattened form of a union at a schema's top, so all three attempts may break it.
    has_union = '"anyOf"' in json.dumps(request)
    assert reply.looks_complete or (has_union and len(envoy.upstream.received) == 3), (reply, request, history)
    return envoy.upstream.received[0]


@both_dialects
def test_any_conversation_is_accepted_with_no_text_lost(bare, path):
    for seed in range(500):
        generator = Generator(path, seed)
        arrived = strings(translated(bare, path, generator.request(may_force=True), generator.history()).body)
        assert [words for words in generator.said if words not in arrived] == [], seed


@both_dialects
def test_adding_turns_leaves_the_earlier_bytes_unchanged(bare, path):
    def unmarked(sent):
        return sent.raw.replace(b',"cache_control":{"type":"ephemeral"}', b"")

    for seed in range(250):
        generator = Generator(path, seed)
        request = generator.request(may_force=False)
        history = [*generator.history(), {"role": "user", "content": "And?"}]
        longer = [*history, {"role": "assistant", "content": "So."}, *generator.history()]
        before, after = (unmarked(translated(bare, path, request, turns)) for turns in (history, longer))
        assert after.startswith(before.removesuffix(b"]}")), seed


def test_thinking_never_causes_a_400_however_the_history_is_edited(bare):
    steps = "".join(f'[stand-in: call weather {{"city": "{step}"}}]' for step in range(6))
    replayed = 0
    for seed in range(40):
        rng, request = random.Random(seed), sample(RESPONSES, steps, forced=False)
        for _ in range(6):
            bare.upstream.reset()
            output = post(bare, RESPONSES, request).json.get("output")
            assert not bare.upstream.refusals(), seed
            replayed += bare.upstream.received[0].raw.count(b'"signature"')
            calls = [item["call_id"] for item in output if "call_id" in item]
            request["input"] += output + [
                {"type": "function_call_output", "call_id": it, "output": "4C"} for it in calls
            ]
            request["tool_choice"] = rng.choice(["auto", "auto", "required"])
            if rng.random() < 0.3:
                del request["input"][rng.randrange(1, len(request["input"]))]
            if rng.random() < 0.2:
                request["instructions"] = rng.choice([None, "You are another agent."])
    assert replayed > 100


def test_cache_marks_cut_a_tool_loops_billed_input_to_a_third(bare, capsys):
    """Ten steps with twenty tools. docs/measurements.md quotes the figures that this prints."""
    described = {"description": "What the tool does. " * 30, "parameters": CITY}
    tools = [{"type": "function", "function": {"name": f"tool_{number}", **described}} for number in range(20)]
    history = [{"role": "system", "content": "House rules. " * 300}, {"role": "user", "content": "Fix the test."}]
    bare.upstream.cache.entries.clear()
    for step in range(10):
        assert post(bare, CHAT, sample(CHAT, forced=False, tools=tools, messages=history)).looks_complete
        call = {"id": f"call_{step}", "type": "function", "function": {"name": "tool_0", "arguments": "{}"}}
        result = {"role": "tool", "tool_call_id": call["id"], "content": f"Line of output {step}. " * 100}
        history += [{"role": "assistant", "tool_calls": [call]}, result]

    def without_marks(body):
        turns = [{**turn, "content": list(map(wire.unmarked, turn["content"]))} for turn in body["messages"]]
        lists = {key: list(map(wire.unmarked, body[key])) for key in ("tools", "system")}
        return bare.upstream.cache.bill({**body, **lists, "messages": turns})

    marked = sum(billed(answer.json["usage"]) for answer in bare.upstream.answers)
    unmarked = sum(billed(without_marks(sent.body)) for sent in bare.upstream.received)
    with capsys.disabled():
        print(f"\nbilled input: {marked:.0f} with cache marks, {unmarked:.0f} without")
    assert marked <= unmarked / 3
    reads = [answer.json["usage"]["cache_read_input_tokens"] for answer in bare.upstream.answers]
    assert all(earlier < later for earlier, later in itertools.pairwise(reads))
