"""What Anthropic's Messages API refuses, as far as its documentation and public reports say.

Under the name of a recent DeepSeek or Kimi model, those vendors' rules for thinking apply instead.
"""

import base64
import re
from collections.abc import Mapping
from itertools import pairwise

from tools.mock import grammar, members, search
from tools.mock.refusal import require
from tools.mock.wire import THINKING, Json, blocks, turns

SAMPLING = {"temperature", "top_p", "top_k"}
NO_PREFILL = "This model does not support assistant message prefill."
IMAGE_STARTS = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff", "image/gif": b"GIF8", "image/webp": b"RIFF"}


def version(body: Json) -> tuple[int, int]:
    """An id that names no version is taken for the oldest."""
    found = re.search(r"claude-[a-z]+-(\d)(?:-(\d)\b)?", body["model"])
    return (int(found[1]), int(found[2] or 0)) if found else (4, 5)


def needs_thinking_back(body: Json) -> bool:
    """Such a model thinks unasked, and checks no signature."""
    return bool(re.search(r"deepseek-(v[4-9]|flash)|kimi-k(2\.[5-9]|[3-9])", body["model"].lower()))


def is_thinking(body: Json) -> bool:
    unasked = "adaptive" if version(body) >= (5, 0) or needs_thinking_back(body) else "disabled"
    return body.get("thinking", {}).get("type", unasked) in ("adaptive", "enabled")


def is_prefilled(body: Json) -> bool:
    """A last turn of the assistant's that was paused is no prefill."""
    role, turn = turns(body)[-1]
    return role == "assistant" and all(block["type"] != "server_tool_use" for block in turn)


def check(body: Json, headers: Mapping[str, str], counts_only: bool) -> None:
    require(headers.get("anthropic-version") in ("2023-06-01", "2026-10-21"), "anthropic-version: header is required")
    members.check_request(body, headers)
    if not counts_only:
        limit = 64_000 if version(body) <= (4, 5) else 128_000
        require(type(body["max_tokens"]) is int and 0 <= body["max_tokens"] <= limit, "max_tokens: out of range")
    require(all(stop.strip() for stop in body.get("stop_sequences", [])), "stop_sequences: must not be whitespace")
    require("@" not in body.get("metadata", {}).get("user_id", ""), "metadata.user_id: looks like an e-mail address")
    check_sampling(body, headers)
    check_thinking(body)
    check_tools(body)
    check_roles(body)
    check_results(body)
    check_server_calls(body)
    search.check(body)
    if needs_thinking_back(body):
        check_returned_thinking(body)
    outermost = [*blocks(body.get("system")), *(block for _, turn in turns(body) for block in turn)]
    everything = [block for outer in outermost for block in (*inner_blocks(outer), outer)]
    for block in everything:
        check_block(block)
    if "format" in body.get("output_config", {}) or "output_format" in body:
        check_beside_format(body, everything)
    check_marks([*body.get("tools", []), *everything, body])


def inner_blocks(block: Json) -> list[Json]:
    return blocks(block.get("content")) if block["type"] == "tool_result" else []


def check_beside_format(body: Json, everything: list[Json]) -> None:
    sources = [block for block in everything if block["type"] in ("document", "search_result")]
    is_cited = any((source.get("citations") or {}).get("enabled") for source in sources)
    require(not is_cited, "Citations cannot be used with an output format.")
    require(not is_prefilled(body), "A prefill cannot be used with an output format.")


def check_marks(holders: list[Json]) -> None:
    """`holders` are in the order of the prompt."""
    lives = [holder["cache_control"].get("ttl", "5m") for holder in holders if holder.get("cache_control")]
    require(len(lives) <= 4, "A maximum of 4 blocks with cache_control may be provided.")
    require(("5m", "1h") not in pairwise(lives), "cache_control: a ttl of 1h must not come after one of 5m")


def check_sampling(body: Json, headers: Mapping[str, str]) -> None:
    if body.keys() & SAMPLING:
        require(headers["anthropic-version"] == "2023-06-01" and version(body) < (4, 7), "sampling is not supported")
    require(not body.keys() >= {"temperature", "top_p"}, "temperature and top_p cannot both be specified")
    require(0 <= body.get("temperature", 1) <= 1, "temperature: range is 0 to 1")
    if is_thinking(body) and not needs_thinking_back(body):
        is_near_default = body.get("temperature", 1) == 1 and body.get("top_p", 1) >= 0.95 and "top_k" not in body
        require(is_near_default, "sampling may not be set with thinking")


def check_thinking(body: Json) -> None:
    model, thinking = version(body), body.get("thinking", {})
    is_supported = {
        None: True,
        "enabled": model < (4, 7),
        "adaptive": model >= (4, 6),
        "disabled": not re.search(r"fable|mythos|(opus|sonnet)-5-\d\b", body["model"]),
        "between_tools": "sonnet-5-5" in body["model"],
    }
    require(is_supported[thinking.get("type")], "thinking.type: not supported for this model")
    if thinking.get("type") == "enabled":
        require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "thinking.budget_tokens: out of range")
    if effort := body.get("output_config", {}).get("effort"):
        since = {"low": (4, 5), "medium": (4, 5), "high": (4, 5), "max": (4, 6), "xhigh": (4, 7)}[effort]
        has_effort = (model >= since and (model > (4, 5) or "opus" in body["model"])) or "deepseek" in body["model"]
        require(has_effort, "effort: not supported for this model")
        is_turned_off = model >= (5, 0) and not is_thinking(body) and not re.search(r"sonnet-5(?!-\d\b)", body["model"])
        require(not is_turned_off or effort not in ("xhigh", "max"), "thinking can be off only at effort high or lower")


def check_returned_thinking(body: Json) -> None:
    if is_thinking(body) and body.get("tools"):
        for turn in (turn for role, turn in turns(body) if role == "assistant"):
            require(
                any(block["type"] == "thinking" for block in turn), "An assistant turn's thinking must be sent back"
            )


def check_tools(body: Json) -> None:
    tools, choice = body.get("tools", []), body.get("tool_choice", {})
    names = [tool["name"] for tool in tools if "name" in tool]
    require(len(names) == len(set(names)), "tools: Tool names must be unique.")
    require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", name) for name in names), "tools: a name has the wrong pattern")
    require(tools or not choice or "mcp_servers" in body, "tool_choice may only be specified while providing tools")
    require(choice.get("type") != "none" or len(choice) == 1, "tool_choice.none: Extra inputs are not permitted")
    for schema in (tool["input_schema"] for tool in tools if tool.get("type", "custom") == "custom"):
        require(schema.get("type") == "object", "input_schema.type: Input should be 'object'")
        require(
            not schema.keys() & {"oneOf", "allOf", "anyOf"}, "input_schema does not support unions at the top level"
        )
        for key in schema.get("properties", {}):
            require(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key), "Property keys should match pattern")
    grammar.check(body, has_counted_limits=version(body) < (5, 6))


def check_roles(body: Json) -> None:
    roles = [role for role, _ in turns(body)]
    require("user" in roles and set(roles) <= {"user", "assistant", "system"}, "messages: a user message is required")
    for turn in body["messages"]:
        sets_effort = turn["role"] == "system" and "output_config" in turn
        require(turn["content"] or sets_effort, "messages: content must not be empty")
    require(version(body) < (4, 6) or not is_prefilled(body), NO_PREFILL)
    for turn in (turn for role, turn in turns(body) if role == "assistant" and not needs_thinking_back(body)):
        require(turn[-1]["type"] not in THINKING, "The final block in an assistant message cannot be thinking")
    if is_thinking(body):
        for kinds in ([block["type"] for block in turn] for role, turn in turns(body) if role == "assistant"):
            # The message misleads, but it is the one that was reported. Signed thinking fixes its turn's order.
            has_text_after_a_call = "tool_use" in kinds and "text" in kinds[kinds.index("tool_use") :]
            require(not has_text_after_a_call or set(kinds) & set(THINKING), NO_PREFILL)
    for before, role, after in zip(["", *roles], roles, [*roles[1:], "assistant"], strict=False):
        if role == "system":
            require(version(body) >= (4, 8), "role 'system' is not supported on this model")
            require((before, after) == ("user", "assistant"), "a system message must stand between user and assistant")


def check_results(body: Json) -> None:
    seen: set[str] = set()
    awaited: list[str] = []
    for _, turn in (turn for turn in turns(body) if turn[0] != "system"):
        leading = [block.get("tool_use_id") for block in turn[: len(awaited)] if block["type"] == "tool_result"]
        require(set(leading) == set(awaited), "tool_use ids were found without tool_result blocks immediately after")
        require(all(block["type"] != "tool_result" for block in turn[len(awaited) :]), "unexpected tool_use_id")
        awaited = [block["id"] for block in turn if block["type"] == "tool_use"]
        for call_id in awaited:
            require(re.fullmatch(r"[a-zA-Z0-9_-]+", call_id) and call_id not in seen, "tool_use ids must be unique")
            seen.add(call_id)
    require(not awaited, "tool_use ids were found without tool_result blocks")


def check_server_calls(body: Json) -> None:
    """While the upstream has yet to finish a call of its own, the user's turns may hold only results."""
    waiting: set[str] = set()
    for role, turn in turns(body):
        for block in turn:
            if role != "assistant":
                require(not waiting or block["type"] == "tool_result", "server_tool_use was found without its result")
            elif block["type"].endswith("_tool_use"):
                waiting.add(block["id"])
            elif block["type"].endswith("_tool_result"):
                waiting.discard(block["tool_use_id"])


def check_block(block: Json) -> None:
    members.check_typed(block, members.BLOCKS)
    if block["type"] == "text":
        require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        require(not re.search("[\ud800-\udfff]", block["text"]), "no low surrogate in string")
    elif block["type"] == "tool_use":
        require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary")
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", block["name"]), "tool_use.name: wrong pattern")
    elif block["type"] == "tool_result" and block.get("is_error"):
        kinds = {inner["type"] for inner in inner_blocks(block)}
        require(kinds, "tool_result: content cannot be empty if is_error is true")
        require(kinds == {"text"}, "tool_result: all content must be text if is_error is true")
    elif block["type"] == "image" and block["source"]["type"] == "base64":
        start = base64.b64decode(block["source"]["data"][:16])
        require(start.startswith(IMAGE_STARTS[block["source"]["media_type"]]), "Image does not match the media type")
