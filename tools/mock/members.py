"""The members that a request, its blocks and its tools may have, as Anthropic's SDK lists them."""

from collections.abc import Mapping

from tools.mock.refusal import require
from tools.mock.wire import Json

FIELDS = {
    *("model", "messages", "max_tokens", "system", "tools", "tool_choice", "thinking", "output_config", "stream"),
    *("stop_sequences", "metadata", "temperature", "top_p", "top_k", "cache_control", "service_tier", "speed"),
    *("inference_geo", "container", "diagnostics"),
}
# How the names of the betas that allow each further field begin. The SDK does not pair them, so this goes by the names.
BETA_FIELDS = {
    "billing_policy": ("user-profiles-billing-",),
    "compaction": ("compact-",),
    "context_management": ("context-management-", "compact-"),
    "fallback_credit_token": ("fallback-credit-", "server-side-fallback-"),
    "fallbacks": ("server-side-fallback-",),
    "mcp_servers": ("mcp-client-",),
    "output_format": ("structured-outputs-",),
    "resumption": ("resumption-",),
    "server_timeout_minutes": ("resumption-",),
    "thread": ("message-threads-",),
}
# By type. Blocks and tools of other types are not looked into.
BLOCKS = {
    "text": {"text", "citations", "cache_control"},
    "image": {"source", "transformations", "cache_control"},
    "document": {"source", "title", "context", "citations", "cache_control"},
    "search_result": {"source", "title", "content", "citations", "cache_control"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
    "tool_use": {"id", "name", "input", "caller", "toolset_name", "cache_control"},
    "tool_result": {"tool_use_id", "content", "is_error", "status", "toolset_name", "cache_control"},
    "server_tool_use": {"id", "name", "input", "caller", "cache_control"},
    "web_search_tool_result": {"tool_use_id", "content", "caller", "cache_control"},
}
ANY_TOOL = {"name", "allowed_callers", "defer_loading", "strict", "cache_control"}
TOOLS = {
    "custom": ANY_TOOL | {"description", "input_schema", "input_examples", "eager_input_streaming"},
    "web_search_20250305": ANY_TOOL | {"allowed_domains", "blocked_domains", "max_uses", "user_location"},
}
THINKING_TYPES = {
    "enabled": {"budget_tokens", "display", "block_binding"},
    "adaptive": {"display", "block_binding"},
    "disabled": set(),
    "between_tools": set(),
}


def check_request(body: Json, headers: Mapping[str, str]) -> None:
    betas = [beta.strip() for beta in headers.get("anthropic-beta", "").split(",")]
    for field, value in body.items():
        is_known = field in FIELDS or any(beta.startswith(BETA_FIELDS.get(field, ())) for beta in betas)
        require(is_known and value is not None, f"{field}: Extra inputs are not permitted")
    for tool in body.get("tools", []):
        check_typed({**tool, "type": tool.get("type") or "custom"}, TOOLS)
    if "thinking" in body:
        check_typed(body["thinking"], THINKING_TYPES)


def check_typed(holder: Json, allowed: Mapping[str, set[str]]) -> None:
    kind = holder["type"]
    for member in holder.keys() - {"type"} if kind in allowed else ():
        require(member in allowed[kind], f"{kind}.{member}: Extra inputs are not permitted")
