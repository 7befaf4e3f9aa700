"""The stand-in refuses what Anthropic is known to refuse. Otherwise the tests that it judges could not fail."""

import pytest
from support import MESSAGES, post, sample

from tools.standin import search, wire
from tools.standin.model import NOTICE

QUESTION = {"role": "user", "content": "Weather?"}
SEARCH_TOOL = {"type": "web_search_20250305", "name": "web_search"}
SEARCH = search.start("weather")
CALL = wire.call("weather", {})
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": CALL["id"], "content": "4C"}]}
CITED = {
    "type": "document",
    "source": {"type": "text", "media_type": "text/plain", "data": "Rain."},
    "citations": {"enabled": True},
}


def output_format(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    return {"type": "json_schema", "schema": schema}


def formatted(**properties):
    return {"output_config": {"format": output_format(**properties)}}


def after(*content):
    return {"messages": [QUESTION, {"role": "assistant", "content": content}, QUESTION]}


def ask(upstream, **members):
    return post(upstream, MESSAGES, sample(MESSAGES, forced=False, **members), {"anthropic-beta": "any"})


@pytest.mark.parametrize(
    ("members", "problem"),
    [
        (formatted(unit={"type": ["string", "null"], "enum": ["C", None]}), "Enum value"),
        (formatted(**{f"field_{number}": {"type": "string"} for number in range(200)}), "grammar is too large"),
        (formatted(words={"type": "string", "pattern": r"^[\s\S]{1,5000}$"}), "Unsupported regex"),
        (formatted(words={"type": "string", "pattern": "^[^ ]+( [^ ]+){0,7}$"}), "Unsupported regex"),
        (formatted(words={"type": "string", "pattern": r"^\P{L}$"}), "Unsupported regex"),
        ({**formatted(), "messages": [{"role": "user", "content": [CITED]}]}, "Citations"),
        ({"messages": [QUESTION, {"role": "assistant", "content": [CALL, wire.text("So.")]}, RESULT]}, "prefill"),
        (after(SEARCH), "without its result"),
        (after(SEARCH, {**search.result("another"), "tool_use_id": SEARCH["id"]}), "encrypted_content"),
    ],
)
def test_it_refuses(upstream, members, problem):
    reply = ask(upstream, **members)
    assert reply.status == 400 and problem in reply.json["error"]["message"]


@pytest.mark.parametrize(
    "members",
    [
        {"system": ""},
        {"billing_policy": {}, "fallback_credit_token": "token", "server_timeout_minutes": 60},
        {"messages": [QUESTION, {"role": "system", "content": [], "output_config": {"effort": "low"}}]},
        formatted(code={"type": "string", "pattern": r"^\d{4}\\b$"}),
        after(SEARCH, search.result(SEARCH["id"]), *search.answer()),
    ],
)
def test_it_takes(upstream, members):
    assert ask(upstream, **members).looks_complete


def test_it_follows_the_beta_output_format(upstream):
    assert ask(upstream, tools=[]).json["content"][-1] == wire.text(NOTICE)
    reply = ask(upstream, tools=[], output_format=output_format(days={"type": "integer"}))
    assert reply.json["content"][-1] == wire.text('{"days": 1}')


def test_a_paused_search_goes_on_and_its_thinking_replays(upstream):
    history = [{"role": "user", "content": "[stand-in: search weather] [stand-in: pause]"}]
    stops = []
    for follow_up in ([], [QUESTION], []):
        reply = ask(upstream, tools=[SEARCH_TOOL], messages=history).json
        stops.append((reply["content"][0]["type"], reply["stop_reason"]))
        history += [{"role": "assistant", "content": reply["content"]}, *follow_up]
    assert stops == [("thinking", "pause_turn"), ("web_search_tool_result", "end_turn"), ("thinking", "end_turn")]
