"""A recording mock, sample requests, and a plain HTTP client."""

import contextlib
import http.client
import json
import re
import socket
import ssl
import tempfile
import threading
import time
from dataclasses import dataclass

import trustme

from tools import plain, rig
from tools.mock.chat import wire as chat_wire
from tools.mock.server import Answer, Mock

MESSAGES, CHAT, RESPONSES = PATHS = ("/v1/messages", "/v1/chat/completions", "/v1/responses")
MODEL = "claude-sonnet-5-5"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
HEADERS = {"content-type": "application/json", "anthropic-version": "2023-06-01", "x-api-key": "client-key"}


class Upstream(Mock):
    def __init__(self, certified_name=None):
        super().__init__(("127.0.0.1", 0))
        self.port = self.server_address[1]
        self.reset()
        if certified_name:
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert(certified_name).configure_cert(context)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
            self.ca_file = tempfile.NamedTemporaryFile()  # noqa: SIM115
            authority.cert_pem.write_to_path(self.ca_file.name)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reset(self):
        self.script, self.received, self.answers = None, [], []

    def play(self, *answers):
        """Each is an answer, a function that gives one, or None for the mock's own. After them, its own."""
        queue = iter(answers)
        self.script = lambda request: answer(request) if callable(answer := next(queue, None)) else answer

    def answer(self, request):
        self.received.append(request)
        self.answers.append(answer := super().answer(request))
        return answer

    def refusals(self):
        return [answer.json for answer in self.answers if answer.status in (400, 502)]

    def shipped_config(self, *overlays, **variables):
        url = f"https://localhost:{self.port}/anthropic"
        return rig.shipped(url, *overlays, ca_file=self.ca_file.name, **variables)


def sample(path, words="Weather in Berlin?", forced=True, **more):
    turns = [{"role": "user", "content": words}]
    named = {"name": "weather", "parameters": CITY}
    request = {
        MESSAGES: {"messages": turns, "max_tokens": 1024, "tools": [{"name": "weather", "input_schema": CITY}]},
        CHAT: {"messages": turns, "tools": [{"type": "function", "function": named}]},
        RESPONSES: {"input": turns, "tools": [{"type": "function", **named}]},
    }[path]
    choice = {"tool_choice": {"type": "any"} if path == MESSAGES else "required"} if forced else {}
    return {"model": MODEL, **request, **choice, **more}


def chat_overflow():
    """As OpenAI words it."""
    words = "This model's maximum context length is 128000 tokens. However, your messages resulted in 130000 tokens."
    return Answer(400, chat_wire.error("invalid_request_error", words, "context_length_exceeded", "messages"))


@dataclass
class Reply:
    status: int
    headers: dict
    raw: bytes
    is_cut: bool = False

    @property
    def json(self):
        return json.loads(self.raw)

    @property
    def events(self):
        lines = self.raw.split(b"\n")[:-1]
        return [json.loads(line[6:]) for line in lines if line.startswith(b"data: {")]

    @property
    def looks_complete(self):
        if self.status != 200 or self.is_cut:
            return False
        if "event-stream" in self.headers["content-type"]:
            return any(end in self.raw for end in (b"message_stop", b"[DONE]", b"response.completed"))
        return self.json.get("status", "completed") == "completed"

    @property
    def has_call(self):
        return self.looks_complete and bool(re.search(rb"toolu_|call_[0-9a-f]{24}", self.raw))


def connect(envoy):
    return http.client.HTTPConnection("127.0.0.1", envoy.port, timeout=60)


def send(envoy, path, body, headers=None):
    connection = connect(envoy)
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    sent_headers = {name: value for name, value in (HEADERS | (headers or {})).items() if value}
    # Envoy may refuse a request, and close the connection, before the upload ends. Its reply can still be read.
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
        connection.request("POST", path, raw, sent_headers)
    return connection


def receive(connection):
    try:
        response = connection.getresponse()
        return Reply(response.status, {name.lower(): value for name, value in response.getheaders()}, response.read())
    except http.client.IncompleteRead as cut:
        return Reply(response.status, dict(response.getheaders()), cut.partial, is_cut=True)
    except ConnectionError:
        return Reply(0, {}, b"", is_cut=True)
    finally:
        connection.close()


def post(envoy, path, body, headers=None):
    return receive(send(envoy, path, body, headers))


def get(envoy, path, headers=None):
    connection = connect(envoy)
    connection.request("GET", path, headers=headers or {})
    return receive(connection)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def documented(file_name):
    """The recipe of this name, or the YAML block of the docs whose first line is a comment with it."""
    return plain.documented_files()[file_name]


def assert_error(reply, path, status):
    """An error in the path's own dialect."""
    assert (reply.status, reply.headers["content-type"]) == (status, "application/json"), reply
    assert reply.json["error"]["message"]
    assert reply.json.get("type") == ("error" if path == MESSAGES else None)


def assert_alive(envoy):
    assert post(envoy, CHAT, sample(CHAT)).has_call
    assert "panicked" not in envoy.log() and "Function: proxy_" not in envoy.log()


def assert_a_request_can_ask_for_less(envoy, upstream, headers=None):
    """x-toolgate-check and x-toolgate-attempts reach the filter, whatever else removes headers."""

    def attempts_and_result(request, own):
        upstream.reset()
        reply = post(envoy, CHAT, request, (headers or {}) | own)
        return len(upstream.received), reply.status, reply.json.get("toolgate", {}).get("result")

    unforced = sample(CHAT, '[stand-in: wrong 1 {"town": "Oslo"}]', forced=False)
    forced = sample(CHAT, "[stand-in: ignore 2]")
    assert attempts_and_result(unforced, {}) == (2, 200, "corrected")
    assert attempts_and_result(unforced, {"x-toolgate-check": "promises"}) == (1, 200, None)
    assert attempts_and_result(unforced, {"x-toolgate-attempts": "1"}) == (1, 200, "invalid")
    assert attempts_and_result(forced, {"x-toolgate-check": "promises"}) == (3, 200, "corrected")
    assert attempts_and_result(forced, {"x-toolgate-check": "off"}) == (1, 200, None)
    assert attempts_and_result(forced, {"x-toolgate-attempts": "2"}) == (2, 422, "unmet")


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


def stall_until(event):
    """A script that leaves the answer to the mock, but not yet."""

    def stall(_):
        event.wait(30)

    return stall
