"""Anthropic's web search tool, which always finds the same page, and the rules for sending its blocks back."""

import hashlib

from tools.mock.refusal import require
from tools.mock.wire import Json, fresh_id, text, turns

URL, TITLE, FINDING = "https://example.com/mock", "The mock's page", "nothing is new"


def is_offered(body: Json) -> bool:
    return bool(offered(body))


def offered(body: Json) -> list[Json]:
    return [tool for tool in body.get("tools", []) if tool.get("type", "").startswith("web_search_")]


def start(query: str) -> Json:
    return {"type": "server_tool_use", "id": fresh_id("srvtoolu"), "name": "web_search", "input": {"query": query}}


def result(search_id: str) -> Json:
    page = {"type": "web_search_result", "url": URL, "title": TITLE, "page_age": None}
    content = [{**page, "encrypted_content": sealed(search_id)}]
    return {"type": "web_search_tool_result", "tool_use_id": search_id, "content": content}


def answer() -> list[Json]:
    """One sentence, cut into blocks at its citation."""
    source = {"type": "web_search_result_location", "url": URL, "title": TITLE, "cited_text": FINDING}
    cited = {**text(FINDING), "citations": [{**source, "encrypted_index": sealed(URL)}]}
    return [text("The mock found that "), cited, text(".")]


def sealed(subject: str) -> str:
    return hashlib.sha256(subject.encode()).hexdigest()


def check_tool(tool: Json) -> None:
    allowed, blocked = tool.get("allowed_domains") or [], tool.get("blocked_domains") or []
    require(tool["name"] == "web_search", "web_search.name: Input should be 'web_search'")
    require(not (allowed and blocked), "web_search: allowed_domains and blocked_domains cannot both be given")
    require(all("://" not in domain for domain in allowed + blocked), "web_search: a domain must have no scheme")


def check(body: Json) -> str | None:
    """Returns the id of a search that has yet to run: its turn was paused, or also called a client's tool."""
    for tool in offered(body):
        check_tool(tool)
    waiting = None
    for _, turn in turns(body):
        for block in turn:
            if block["type"] == "web_search_tool_result":
                require(block["tool_use_id"] == waiting, "web_search_tool_result: no server_tool_use comes before it")
                pages = block["content"] if isinstance(block["content"], list) else []
                is_intact = all(page.get("encrypted_content") == sealed(block["tool_use_id"]) for page in pages)
                require(is_intact, "Invalid encrypted_content in web_search_result block")
                waiting = None
            elif block["type"] == "server_tool_use" and block["name"] == "web_search":
                waiting = block["id"]
            for citation in block.get("citations") or [] if block["type"] == "text" else []:
                if citation["type"] == "web_search_result_location":
                    require(citation.get("encrypted_index") == sealed(citation["url"]), "Invalid encrypted_index")
    require(not waiting or is_offered(body), "server_tool_use: the web_search tool is no longer offered")
    return waiting
