"""What Anthropic's Messages API refuses, as far as its documentation and public reports say."""

import base64
import re
from collections.abc import Mapping

from tools.standin import grammar, search
from tools.standin.refusal import require
from tools.standin.wire import THINKING, Json, blocks, turns

FIELDS = {
    *("model", "messages", "max_tokens", "system", "tools", "tool_choice", "thinking", "output_config", "stream"),
    *("stop_sequences", "metadata", "temperature", "top_p", "top_k", "cache_control", "service_tier", "speed"),
    *("inference_geo", "container", "diagnostics"),
}
BETA_FIELDS = {
    *("context_management", "compaction", "mcp_servers", "fallbacks", "resumption", "thread", "output_format"),
    *("billing_policy", "fallback_credit_token", "server_timeout_minutes"),
}
SAMPLING = {"temperature", "top_p", "top_k"}
NO_PREFILL = "This model does not support assistant message prefill."
IMAGE_STARTS = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff", "image/gif": b"GIF8", "image/webp": b"RIFF"}


def version(body: Json) -> tuple[int, int]:
    """An id that names no version is taken for the oldest."""
    found = re.search(r"claude-[a-z]+-(\d)(?:-(\d)\b)?", body["model"])
    return (int(found[1]), int(found[2] or 0)) if found else (4, 5)


def is_thinking(body: Json) -> bool:
    return body.get("thinking", {}).get("type", "adaptive" if version(body) >= (5, 0) else "") in (
        "adaptive",
        "enabled",
    )


def check(body: Json, headers: Mapping[str, str], counts_only: bool) -> None:
    require(headers.get("anthropic-version") in ("2023-06-01", "2026-10-21"), "anthropic-version: header is required")
    for field, value in body.items():
        is_known = field in FIELDS or (field in BETA_FIELDS and "anthropic-beta" in headers)
        require(is_known and value is not None, f"{field}: Extra inputs are not permitted")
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
    search.check(body)
    everything = [*blocks(body.get("system")), *(block for _, turn in turns(body) for block in turn)]
    for block in everything:
        check_block(block)
    if any(block["type"] == "document" and block.get("citations", {}).get("enabled") for block in everything):
        require("format" not in body.get("output_config", {}), "Citations cannot be used with an output format.")
    marks = sum("cache_control" in holder for holder in (body, *body.get("tools", []), *everything))
    require(marks <= 4, "A maximum of 4 blocks with cache_control may be provided.")


def check_sampling(body: Json, headers: Mapping[str, str]) -> None:
    if body.keys() & SAMPLING:
        require(headers["anthropic-version"] == "2023-06-01" and version(body) < (4, 7), "sampling is not supported")
    require(not body.keys() >= {"temperature", "top_p"}, "temperature and top_p cannot both be specified")
    require(0 <= body.get("temperature", 1) <= 1, "temperature: range is 0 to 1")
    if is_thinking(body):
        require(
            body.get("temperature", 1) == 1 and body.get("top_p", 1) >= 0.95, "sampling may not be set with thinking"
        )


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
        require(model >= since and (model > (4, 5) or "opus" in body["model"]), "effort: not supported for this model")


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
    if version(body) >= (4, 6):
        is_paused = any(block["type"] == "server_tool_use" for block in turns(body)[-1][1])
        require(roles[-1] != "assistant" or is_paused, NO_PREFILL)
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


def check_block(block: Json) -> None:
    if block["type"] == "text":
        require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        require(not re.search("[\ud800-\udfff]", block["text"]), "no low surrogate in string")
    elif block["type"] == "tool_use":
        require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary")
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", block["name"]), "tool_use.name: wrong pattern")
    elif block["type"] == "tool_result" and isinstance(block.get("content"), list):
        for inner in block["content"]:
            check_block(inner)
    elif block["type"] == "image" and block["source"]["type"] == "base64":
        start = base64.b64decode(block["source"]["data"][:16])
        require(start.startswith(IMAGE_STARTS[block["source"]["media_type"]]), "Image does not match the media type")
    elif block["type"] in THINKING:
        require("cache_control" not in block, "thinking.cache_control: Extra inputs are not permitted")
