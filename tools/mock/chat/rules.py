"""What OpenAI's Chat Completions API refuses, as far as its documentation and public reports say.

Under the name of another vendor's model, what that vendor wants back of its own turns is demanded too.
"""

import re
from typing import Any

from tools.mock import grammar
from tools.mock.refusal import require
from tools.mock.rules import needs_thinking_back
from tools.mock.wire import Json, blocks

# As OpenAI's SDK lists them, without the legacy functions.
FIELDS = {
    *("messages", "model", "audio", "frequency_penalty", "logit_bias", "logprobs", "max_completion_tokens"),
    *("max_tokens", "metadata", "modalities", "moderation", "n", "parallel_tool_calls", "prediction", "stream"),
    *("presence_penalty", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "reasoning_effort"),
    *("response_format", "safety_identifier", "seed", "service_tier", "stop", "store", "stream_options", "tools"),
    *("temperature", "tool_choice", "top_logprobs", "top_p", "user", "verbosity", "web_search_options"),
}
# By role: the members besides `role`, `content` and `name`, and the types of part.
MEMBERS = {"assistant": {"tool_calls", "refusal", "audio", "annotations"}, "tool": {"tool_call_id"}}
PARTS = {
    **{role: {"text"} for role in ("system", "developer", "tool")},
    "user": {"text", "image_url", "input_audio", "file"},
    "assistant": {"text", "refusal"},
}
NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
UNANSWERED = "An assistant message with 'tool_calls' must be followed by tool messages responding to each of them."
# What Gemini gives with the first call of a turn, and what OpenRouter gives with the turn.
EXTRA_CONTENT = {"google": {"thought_signature": "bW9jaw=="}}
NOT_SIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
REASONING_DETAILS = [{"type": "reasoning.encrypted", "data": "bW9jaw==", "index": 0}]


def is_openai(body: Json) -> bool:
    """Only these models take a forced choice."""
    return bool(re.match(r"gpt-|o\d", body["model"]))


def is_gemini(body: Json) -> bool:
    return bool(re.match("gemini-", body["model"]))


def is_openrouter(body: Json) -> bool:
    return "/" in body["model"]


def is_forced(body: Json) -> bool:
    choice = body.get("tool_choice")
    if isinstance(choice, dict):
        choice = choice["allowed_tools"]["mode"] if choice["type"] == "allowed_tools" else "required"
    return bool(choice == "required")


def check(body: Json) -> None:
    check_members(body, FIELDS | ({"thinking"} if needs_thinking_back(body) else set()))
    require(body.get("stream") or not body.get("stream_options"), "'stream_options' needs 'stream' to be enabled.")
    require(not isinstance(stop := body.get("stop"), list) or len(stop) <= 4, "Invalid 'stop': array too long.")
    for limit in ("max_tokens", "max_completion_tokens"):
        require(body.get(limit) is None or body[limit] >= 1, f"Invalid '{limit}': integer below minimum value.")
    if re.match(r"gpt-[5-9]|o\d", body["model"]):
        require("max_tokens" not in body, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        require(body.get("temperature", 1) == 1 and "top_p" not in body, "This model does not support sampling.")
    elif is_openai(body):
        require("reasoning_effort" not in body, "Unrecognized request argument supplied: reasoning_effort")
    check_tools(body)
    check_format(body)
    check_messages(body)
    check_returned_reasoning(body)


def check_members(holder: Json, allowed: set[str]) -> None:
    for member, value in holder.items():
        require(member in allowed or value is None, f"Unknown parameter: '{member}'.")


def check_tools(body: Json) -> None:
    tools, choice = body.get("tools"), body.get("tool_choice")
    if tools is None:
        for member in ("tool_choice", "parallel_tool_calls"):
            require(body.get(member) is None, f"'{member}' is only allowed when 'tools' are specified.")
        return
    require(1 <= len(tools) <= 128, "Invalid 'tools': expected an array of 1 to 128.")
    for tool in tools:
        check_members(tool, {"type", "function"})
        require(tool["type"] == "function", "Invalid 'tools': the mock has only functions.")
        check_described(tool["function"], "parameters")
    if isinstance(choice, dict) and choice["type"] == "function":
        names = [tool["function"]["name"] for tool in tools]
        require(choice["function"]["name"] in names, "Invalid value for 'tool_choice': no such function.")
    elif not isinstance(choice, dict) or choice["type"] != "allowed_tools":
        require(choice in (None, "none", "auto", "required"), "Invalid value for 'tool_choice'.")


def check_format(body: Json) -> None:
    response_format = body.get("response_format") or {"type": "text"}
    require(response_format["type"] in ("text", "json_object", "json_schema"), "Invalid 'response_format.type'.")
    if response_format["type"] == "json_object":
        has_the_word = "json" in str([message.get("content") for message in body["messages"]]).lower()
        require(has_the_word, "'messages' must contain the word 'json' to use 'response_format' of type 'json_object'.")
    elif response_format["type"] == "json_schema":
        check_described(response_format["json_schema"], "schema")


def check_described(described: Json, schema_key: str) -> None:
    """A function, or the schema of a format."""
    check_members(described, {"name", "description", "strict", schema_key})
    require(NAME.fullmatch(described["name"]), "Invalid 'name': string does not match pattern.")
    if schema := described.get(schema_key):
        is_object = schema.get("type") == "object" and not schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}
        require(is_object, f"Invalid schema for '{described['name']}': it must have type 'object' and no union.")
        if described.get("strict"):
            check_strict(schema)


def check_strict(schema: Any) -> None:
    require(isinstance(schema, dict), "Invalid schema: each schema in it must be an object.")
    require(not schema.keys() & {"oneOf", "allOf", "not", "if"}, "Invalid schema: a keyword is not permitted.")
    if "object" in schema.get("type", ""):
        require(schema.get("additionalProperties") is False, "Invalid schema: 'additionalProperties' must be false.")
        is_all_required = set(schema.get("required", [])) == set(schema.get("properties", {}))
        require(is_all_required, "Invalid schema: 'required' must include every key in properties.")
    for inner in (*grammar.applied_parts(schema), *schema.get("$defs", {}).values()):
        check_strict(inner)


def check_messages(body: Json) -> None:
    require(body["messages"], "Invalid 'messages': empty array.")
    vendors = {"reasoning_content"} if needs_thinking_back(body) else set()
    vendors |= {"reasoning", "reasoning_details"} if is_openrouter(body) else set()
    awaited: set[str] = set()
    for message in body["messages"]:
        role, calls = message["role"], message.get("tool_calls")
        require(role in PARTS, f"Invalid value for 'role': '{role}'.")
        check_members(message, {"role", "content", "name", *MEMBERS.get(role, ()), *vendors})
        require(message.get("content") is not None or calls, "Invalid value for 'content': expected a string.")
        require(calls != [] and message.get("content") != [], "Invalid 'messages': empty array.")
        for part in blocks(message.get("content")):
            require(part["type"] in PARTS[role], f"A message with role '{role}' cannot hold '{part['type']}'.")
            check_members(part, {"type", part["type"]})
        if role == "tool":
            require(message["tool_call_id"] in awaited, "A message with role 'tool' must respond to 'tool_calls'.")
            awaited.remove(message["tool_call_id"])
            continue
        require(not awaited, UNANSWERED)
        for call in calls or []:
            require(len(call["id"]) <= 40 and call["id"] not in awaited, "Invalid 'id': too long, or repeated.")
            require(call["type"] == "function" and NAME.fullmatch(call["function"]["name"]), "Invalid 'tool_calls'.")
            require(isinstance(call["function"]["arguments"], str), "Invalid type for 'arguments': expected a string.")
            require(is_gemini(body) or "extra_content" not in call, "Unknown parameter: 'extra_content'.")
            awaited.add(call["id"])
    require(not awaited, UNANSWERED)


def check_returned_reasoning(body: Json) -> None:
    """Of the calls since the user last spoke."""
    for message in reversed(body["messages"]):
        if message["role"] == "user":
            return
        if not (calls := message.get("tool_calls")):
            continue
        if is_gemini(body):
            is_signed = calls[0].get("extra_content") in (EXTRA_CONTENT, NOT_SIGNED)
            require(is_signed, "Function call is missing a thought_signature.")
        elif is_openrouter(body):
            require(message.get("reasoning_details") == REASONING_DETAILS, "Reasoning details must be preserved.")
        elif needs_thinking_back(body):
            require(message.get("reasoning_content"), "The `reasoning_content` must be passed back to the API.")
