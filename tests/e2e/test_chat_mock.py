"""The mock's Chat endpoint refuses what OpenAI is known to refuse. Otherwise the tests before it could not fail."""

import pytest
from support import CHAT, CITY, post, sample

from tools.mock.model import NOTICE

QUESTION = {"role": "user", "content": "Weather?"}
CALL = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
CALLED = {"role": "assistant", "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "call_1", "content": "4C"}
LOOP = [QUESTION, CALLED, RESULT]
IMAGE = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}


def formatted(schema, **more):
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema, **more}}}


def ask(upstream, **members):
    return post(upstream, CHAT, sample(CHAT, forced=False) | {"model": "gpt-4o"} | members)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"top_k": 5}, "Unknown parameter: 'top_k'"),
        ({"stream_options": {"include_usage": True}}, "'stream_options'"),
        ({"stop": list("abcde")}, "'stop'"),
        ({"model": "gpt-5", "max_tokens": 5}, "max_completion_tokens"),
        ({"model": "o3", "temperature": 0}, "sampling"),
        ({"reasoning_effort": "low"}, "reasoning_effort"),
        ({"tools": []}, "'tools'"),
        ({"tools": None, "tool_choice": "auto"}, "only allowed"),
        ({"tools": [{"type": "function", "function": {"name": "a" * 65}}]}, "pattern"),
        ({"tool_choice": {"type": "function", "function": {"name": "other"}}}, "no such function"),
        ({"response_format": {"type": "json_object"}}, "the word 'json'"),
        (formatted({"anyOf": [CITY]}), "type 'object'"),
        (formatted(CITY, strict=True), "additionalProperties"),
        (formatted({**CITY, "required": [], "additionalProperties": False}, strict=True), "every key"),
        ({"messages": [QUESTION, CALLED, QUESTION]}, "must be followed"),
        ({"messages": [QUESTION, RESULT]}, "must respond"),
        ({"messages": [QUESTION, CALLED, {**RESULT, "content": [IMAGE]}]}, "cannot hold"),
        ({"messages": [QUESTION, {**CALLED, "reasoning_content": "Hm."}, RESULT]}, "reasoning_content"),
        ({"messages": [QUESTION, {"role": "assistant", "tool_calls": [{**CALL, "id": "a" * 41}]}]}, "too long"),
        ({"model": "gemini-3-pro", "messages": LOOP}, "thought_signature"),
        ({"model": "google/gemini-3-pro", "messages": LOOP}, "Reasoning details"),
        ({"model": "deepseek-v4-pro", "messages": LOOP}, "passed back"),
    ],
)
def test_it_refuses(upstream, members, words):
    reply = ask(upstream, **members)
    assert reply.status == 400 and words in reply.json["error"]["message"]


def test_only_openais_models_take_a_forced_choice(upstream):
    assert ask(upstream, model="local-model", tool_choice="required").status == 502
    assert ask(upstream, messages=LOOP).json["choices"][0]["message"]["content"] == NOTICE
    assert ask(upstream, messages=LOOP, tool_choice="required").json["choices"][0]["finish_reason"] == "tool_calls"


def test_a_stream_has_usage_only_if_it_is_asked_to(upstream):
    assert not any(chunk["usage"] for chunk in ask(upstream, stream=True).events)
    assert ask(upstream, stream=True, stream_options={"include_usage": True}).events[-1]["usage"]["total_tokens"]
