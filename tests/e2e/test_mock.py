"""The mock refuses what Anthropic is known to refuse. Otherwise the tests that it judges could not fail."""

import pytest
from support import MESSAGES, post, sample

from tools.mock import search, wire
from tools.mock.model import NOTICE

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
SOURCE = {"type": "search_result", "source": "a", "title": "A", "content": [wire.text("Rain.")]}
IMAGE = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
CODE = {"type": "server_tool_use", "id": "srvtoolu_code", "name": "code_execution", "input": {}}
CODE_RESULT = {"type": "code_execution_tool_result", "tool_use_id": CODE["id"], "content": {}}
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "unsigned"}
NODE = {"$ref": "#/$defs/node"}
OLD_MODEL = {"model": "claude-haiku-4-5", "max_tokens": 2000}
BETAS = "structured-outputs-2025-11-13, fallback-credit-2026-07-01,resumption-2026-10-08"


def output_format(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    return {"type": "json_schema", "schema": schema}


def formatted(**properties):
    return {"output_config": {"format": output_format(**properties)}}


def after(*content):
    return {"messages": [QUESTION, {"role": "assistant", "content": content}, QUESTION]}


def with_node(node, value=NODE):
    output = output_format(value=value)
    output["schema"]["$defs"] = {"node": node}
    return {"output_config": {"format": output}}


def saying(*content):
    return {"messages": [{"role": "user", "content": content}]}


def marked(*lives):
    return saying(*({**wire.text("Hi"), "cache_control": {"type": "ephemeral", "ttl": ttl}} for ttl in lives))


def answered(**members):
    result = {"role": "user", "content": [{**RESULT["content"][0], **members}]}
    return {"messages": [QUESTION, {"role": "assistant", "content": [CALL]}, result]}


def paused_code(*last_words):
    """Code that the upstream runs has called the client's tool twice, in turns of their own."""
    again = wire.call("weather", {})
    last = [{**RESULT["content"][0], "tool_use_id": again["id"]}, *last_words]
    turns = [("assistant", [CODE, CALL]), ("user", RESULT["content"]), ("assistant", [again]), ("user", last)]
    return {"messages": [QUESTION, *({"role": role, "content": content} for role, content in turns)]}


def ask(upstream, **members):
    return post(upstream, MESSAGES, sample(MESSAGES, forced=False, **members), {"anthropic-beta": BETAS})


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
        ({"model": "deepseek-v4-pro", **after(wire.text("So."))}, "thinking must be sent back"),
        ({"model": "kimi-k3", **answered()}, "thinking must be sent back"),
        (paused_code(wire.text("Call a tool.")), "without its result"),
        (answered(is_error=True, content=""), "cannot be empty"),
        (answered(is_error=True, content=[wire.text("See."), IMAGE]), "must be text"),
        (marked("1h", "5m", "1h"), "ttl"),
        ({**marked("5m"), "cache_control": {"type": "ephemeral", "ttl": "1h"}}, "ttl"),
        (saying({**wire.text("Hi"), "annotations": []}), "text.annotations"),
        (answered(content=[{**IMAGE, "detail": "low"}]), "image.detail"),
        ({"tools": [{"name": "a", "input_schema": {"type": "object"}, "parameters": {}}]}, "custom.parameters"),
        ({"mcp_servers": []}, "mcp_servers: Extra"),
        (with_node({"type": "array", "items": NODE}), "recursion"),
        (formatted(again={"$ref": "#"}), "recursion"),
        (with_node({"type": "string"}, {"allOf": [NODE]}), "allOf"),
        (formatted(secret={"type": "string", "format": "password"}), "this format"),
        (formatted(level={"type": "integer", "enum": [1, True]}), "Enum value"),
        ({**formatted(), **OLD_MODEL, "messages": [QUESTION, {"role": "assistant", "content": "{"}]}, "A prefill"),
        ({**formatted(), **answered(content=[{**SOURCE, "citations": {"enabled": True}}])}, "Citations"),
        ({"thinking": {"type": "between_tools"}, "output_config": {"effort": "max"}}, "high or lower"),
        ({**OLD_MODEL, "thinking": {"type": "disabled", "display": "omitted"}}, "disabled.display"),
        ({**OLD_MODEL, "thinking": {"type": "enabled", "budget_tokens": 1024}, "top_k": 5}, "with thinking"),
        (after(wire.text("So."), THOUGHT), "final block"),
        ({"tools": [{**SEARCH_TOOL, "allowed_domains": ["a.test"], "blocked_domains": ["b.test"]}]}, "both"),
        ({"tools": [{**SEARCH_TOOL, "allowed_domains": ["https://a.test"]}]}, "no scheme"),
        ({"tools": [{**SEARCH_TOOL, "name": "search"}]}, "web_search.name"),
    ],
)
def test_it_refuses(upstream, members, problem):
    reply = ask(upstream, **members)
    assert reply.status == 400 and problem in reply.json["error"]["message"]


@pytest.mark.parametrize(
    "members",
    [
        {"system": ""},
        {"fallback_credit_token": "token", "server_timeout_minutes": 60},
        {"messages": [QUESTION, {"role": "system", "content": [], "output_config": {"effort": "low"}}]},
        formatted(code={"type": "string", "pattern": r"^\d{4}\\b$"}),
        after(SEARCH, search.result(SEARCH["id"]), *search.answer()),
        {"model": "deepseek-v4-pro", **after(THOUGHT, wire.text("So."))},
        {"model": "deepseek-v4-pro", "thinking": {"type": "disabled"}, **answered()},
        paused_code(),
        after(CODE, CODE_RESULT),
        answered(is_error=True),
        marked("1h", "5m"),
        with_node({"type": "number", "enum": [1, 2.5]}, {"anyOf": [NODE, {"type": "array", "items": NODE}]}),
        {**formatted(), **saying(SOURCE)},
        {"thinking": {"type": "between_tools"}, "output_config": {"effort": "high"}},
        {**OLD_MODEL, "top_k": 5},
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
