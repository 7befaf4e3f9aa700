"""A strict Messages and Chat Completions upstream that answers 502 to a forced tool choice."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tools.mock import model, rules, signatures
from tools.mock.cache import Cache
from tools.mock.chat import rules as chat_rules
from tools.mock.chat import wire as chat_wire
from tools.mock.chat.model import Question
from tools.mock.directions import Directions
from tools.mock.refusal import RefusedError
from tools.mock.wire import Json, error, frames

MODELS = [{"type": "model", "id": "claude-sonnet-5-5", "display_name": "Mock", "created_at": "2026-06-01T00:00:00Z"}]
CHAT_MODELS = [{"id": "mock", "object": "model", "created": chat_wire.CREATED, "owned_by": "toolgate"}]
# Writes an error's body from its type and its message.
ErrorShape = Callable[[str, str], Json]


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    raw: bytes
    body: Any = None


@dataclass
class Answer:
    """`json` goes out as events if it is a reply and a stream was asked for. Otherwise `pieces` are the body."""

    status: int = 200
    json: Json | None = None
    pieces: Iterable[bytes] = ()
    headers: dict[str, str] = field(default_factory=dict)
    trailers: dict[str, str] = field(default_factory=dict)
    # The body has no proper end: the connection just closes.
    dies: bool = False


def forcing_refused() -> Answer:
    page = b"<html>502 Bad Gateway: the mock refuses a forced tool_choice</html>\n"
    return Answer(502, pieces=[page], headers={"content-type": "text/html"})


def read_and_answer(request: Request, answer: Callable[[], Answer], shape: ErrorShape) -> Answer:
    try:
        request.body = json.loads(request.raw)
        return answer()
    except RefusedError as refusal:
        return Answer(400, shape("invalid_request_error", str(refusal)))
    except (ValueError, LookupError, TypeError, AttributeError) as malformed:
        return Answer(400, shape("invalid_request_error", f"Malformed request: {malformed!r}"))


def stream_of(reply: Json, body: Any) -> list[bytes] | None:
    if reply.get("type") == "message" and body.get("stream"):
        return frames(reply)
    if reply.get("object") == "chat.completion" and body.get("stream"):
        return chat_wire.frames(reply, (body.get("stream_options") or {}).get("include_usage", False))
    return None


# A script may decline, which leaves the answer to the mock's own model.
Script = Callable[[Request], Answer | None]


class Mock(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, address: tuple[str, int], script: Script | None = None) -> None:
        super().__init__(address, Handler)
        self.script = script
        self.cache = Cache()
        self.threads: dict[str, Json] = {}
        # What users said in the requests whose re-ask has just been failed.
        self.failed_reasks: set[str] = set()

    def answer(self, request: Request) -> Answer:
        path = request.path.partition("?")[0]
        # Chat servers have their API under all sorts of paths.
        if request.method == "POST" and path.endswith("/chat/completions"):
            return read_and_answer(request, lambda: self.answer_chat(request), chat_wire.error)
        asks_for_models = re.search(r"/models(?:/(.+))?$", path)
        if request.method == "GET" and asks_for_models and "anthropic-version" not in request.headers:
            named = asks_for_models[1]
            return Answer(json={**CHAT_MODELS[0], "id": named} if named else {"object": "list", "data": CHAT_MODELS})
        endpoint = path.rpartition("/v1/")[2]
        if (request.method, endpoint) == ("GET", "models"):
            return Answer(json={"data": MODELS, "has_more": False})
        if request.method == "GET" and endpoint.startswith("models/"):
            return Answer(json={**MODELS[0], "id": endpoint.removeprefix("models/")})
        if request.method != "POST" or endpoint not in ("messages", "messages/count_tokens", "messages/batches"):
            return Answer(404, error("not_found_error", f"The mock has no {request.path}"))
        return read_and_answer(request, lambda: self.answer_post(request, endpoint), error)

    def answer_chat(self, request: Request) -> Answer:
        body = request.body
        if chat_rules.is_forced(body) and not chat_rules.is_openai(body):
            return forcing_refused()
        chat_rules.check(body)
        if self.script and (scripted := self.script(request)):
            return scripted
        question = Question(body)
        failure = self.directed_failure(question.directions, question.attempt, chat_wire.error)
        return failure or Answer(json=question.answer())

    def answer_post(self, request: Request, endpoint: str) -> Answer:
        body = request.body
        entries = [entry["params"] for entry in body["requests"]] if endpoint == "messages/batches" else [body]
        if any(entry.get("tool_choice", {}).get("type") in ("any", "tool") for entry in entries):
            return forcing_refused()
        if previous := body.get("thread", {}).get("previous_message_id"):
            if not (held := self.threads.pop(previous, None)):
                return Answer(404, error("not_found_error", "No such thread.", "thread_not_found"))
            entries = [body := {**held, **body, "messages": held["messages"] + body["messages"]}]
        for entry in entries:
            rules.check(entry, request.headers, counts_only=endpoint == "messages/count_tokens")
        if endpoint == "messages/batches":
            return Answer(json={"id": "msgbatch_mock", "type": "message_batch", "processing_status": "in_progress"})
        if endpoint == "messages/count_tokens":
            return Answer(json={"input_tokens": len(request.raw) // 4})

        prefix = signatures.Prefix(body) if rules.needs_thinking_back(body) else signatures.verify(body)
        if self.script and (scripted := self.script(request)):
            return scripted
        directions = Directions.of(body)
        if failure := self.directed_failure(directions, model.attempt(body, directions), error):
            return failure
        reply = model.reply(body, prefix)
        reply["usage"] = {**self.cache.bill(body), "output_tokens": len(json.dumps(reply["content"])) // 4}
        if searches := sum(block["type"] == "web_search_tool_result" for block in reply["content"]):
            reply["usage"]["server_tool_use"] = {"web_search_requests": searches, "web_fetch_requests": 0}
        if "thread" in body:
            turn = {"role": "assistant", "content": reply["content"]}
            self.threads[reply["id"]] = {**body, "messages": [*body["messages"], turn]}
        return Answer(json=reply)

    def directed_failure(self, directions: Directions, attempt: int, shape: ErrorShape) -> Answer | None:
        """Fails every other re-ask of a request that asks for that, so that the client's next try succeeds."""
        if not (status := directions.reask_status()) or attempt == 1:
            return None
        self.failed_reasks ^= {directions.said}
        if directions.said not in self.failed_reasks:
            return None
        kind = "rate_limit_error" if status == 429 else "api_error"
        return Answer(status, shape(kind, "The mock fails this re-ask, as directed."), headers={"retry-after": "1"})

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Envoy drops the connection when a client leaves, or when the filter refuses a half-sent request.
        if not isinstance(sys.exc_info()[1], (OSError, EOFError)):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    server: Mock
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.read_body())
        answer = self.server.answer(request)
        pieces, content_type = answer.pieces, "application/json"
        if answer.json and (stream := stream_of(answer.json, request.body)):
            pieces, content_type = stream, "text/event-stream"
        elif answer.json:
            pieces = [json.dumps(answer.json).encode()]
        self.send_response(answer.status)
        defaults = {"content-type": content_type, "request-id": f"req_{time.monotonic_ns()}"}
        if pieces == () and not (answer.dies or answer.trailers):
            defaults["content-length"] = "0"
        else:
            defaults["transfer-encoding"] = "chunked"
        for name, value in (defaults | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in filter(None, pieces):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        if answer.dies:
            self.close_connection = True
        elif "transfer-encoding" in defaults:
            trailers = "".join(f"{name}: {value}\r\n" for name, value in answer.trailers.items())
            self.wfile.write(f"0\r\n{trailers}\r\n".encode())

    def do_GET(self) -> None:
        self.do_POST()

    def read_body(self) -> bytes:
        if "transfer-encoding" not in self.headers:
            return self.read_exactly(int(self.headers.get("content-length", 0)))
        chunks = []
        while True:
            if not (line := self.rfile.readline()):
                raise EOFError
            chunks.append(self.read_exactly(int(line, 16) + 2)[:-2])
            if not chunks[-1]:
                return b"".join(chunks)

    def read_exactly(self, size: int) -> bytes:
        if len(data := self.rfile.read(size)) < size:
            raise EOFError
        return data

    def log_message(self, format: str, *args: Any) -> None:
        """Envoy's access log says the same."""
