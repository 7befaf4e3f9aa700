"""All three dialects before an upstream that speaks Chat Completions, with the real SDKs."""

import json
from collections import Counter

import anthropic
import openai
import pydantic
import pytest
import yaml
from rate_limit import RateLimitService
from support import (
    CHAT,
    CITY,
    MESSAGES,
    PATHS,
    assert_error,
    chat_overflow,
    documented,
    eventually,
    get,
    post,
    sample,
)

from tools import rig
from tools.mock import wire
from tools.mock.chat import wire as chat_wire
from tools.mock.model import NOTICE
from tools.mock.server import Answer

MODEL = "local-model"
BASE_PATH = "/v1beta/openai"
UNDER_BASE_PATH = f"upstream: {{api: chat, base_path: {BASE_PATH}}}"
EVENTS = {"content-type": "text/event-stream"}
OSLO = '[stand-in: right {"city": "Oslo"}]'
TOO_MANY = "The input token count (34000) exceeds the maximum number of tokens allowed (32768)."
GEMINIS_OVERFLOW = Answer(400, pieces=[json.dumps([{"error": {"code": 400, "message": TOO_MANY}}]).encode()])


class Place(pydantic.BaseModel):
    city: str


class Trip(pydantic.BaseModel):
    to: Place
    days: int = pydantic.Field(ge=1)


class Sdk:
    """A conversation with one tool. `ask` returns the reply's text, or its call's arguments."""

    def __init__(self, envoy, stream):
        self.stream, self.model, self.history = stream, MODEL, []
        self.anthropic = anthropic.Anthropic(base_url=envoy.url, api_key="client-key", max_retries=0)
        self.openai = openai.OpenAI(base_url=f"{envoy.url}/v1", api_key="client-key", max_retries=0)

    def say(self, words):
        self.history.append({"role": "user", "content": words})
        return self


class Messages(Sdk):
    def send(self, **request):
        request |= {"model": self.model, "max_tokens": 1024, "messages": self.history}
        if not self.stream:
            return self.anthropic.messages.parse(**request)
        with self.anthropic.messages.stream(**request) as events:
            return events.get_final_message()

    def ask(self, forced=False, tools=("weather",)):
        offered = [{"name": name, "input_schema": CITY} for name in tools]
        content = self.send(tools=offered, tool_choice={"type": "any" if forced else "auto"}).content
        if (last := content[-1]).type == "text":
            return last.text
        result = {"type": "tool_result", "tool_use_id": last.id, "content": "4C"}
        self.history += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
        return last.input

    def parse(self, shape):
        return self.send(output_format=shape).parsed_output


class Chat(Sdk):
    def send(self, **request):
        request |= {"model": self.model, "messages": self.history}
        if not self.stream:
            return self.openai.chat.completions.parse(**request).choices[0].message
        with self.openai.chat.completions.stream(**request) as chunks:
            return chunks.get_final_completion().choices[0].message

    def ask(self, forced=False, tools=("weather",)):
        offered = [openai.pydantic_function_tool(Place, name=name) for name in tools]
        message = self.send(tools=offered, tool_choice="required" if forced else "auto")
        if not message.tool_calls:
            return message.content
        (call,) = message.tool_calls
        self.history += [message, {"role": "tool", "tool_call_id": call.id, "content": "4C"}]
        return json.loads(call.function.arguments)

    def parse(self, shape):
        return self.send(response_format=shape).parsed


class Responses(Sdk):
    def send(self, **request):
        request |= {"model": self.model, "input": self.history, "max_output_tokens": 1024}
        if not self.stream:
            return self.openai.responses.parse(**request)
        with self.openai.responses.stream(**request) as events:
            return events.get_final_response()

    def ask(self, forced=False, tools=("weather",)):
        offered = [openai.pydantic_function_tool(Place, name=name) for name in tools]
        response = self.send(tools=offered, tool_choice="required" if forced else "auto")
        if (last := response.output[-1]).type == "message":
            return response.output_text
        self.history += [*response.output, {"type": "function_call_output", "call_id": last.call_id, "output": "4C"}]
        return json.loads(last.arguments)

    def parse(self, shape):
        return self.send(text_format=shape).output_parsed


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture(params=[Messages, Chat, Responses])
def sdk(request, chat_gateway, stream):
    return request.param(chat_gateway, stream)


def assert_sent(upstream, count, key="client-key", path=CHAT):
    assert upstream.refusals() == []
    assert [(sent.path, sent.headers["authorization"]) for sent in upstream.received] == [
        (path, f"Bearer {key}")
    ] * count
    assert not any(name == "x-api-key" or "anthropic" in name for sent in upstream.received for name in sent.headers)


@pytest.mark.parametrize(
    ("direction", "attempts"),
    [("ignore 0", 1), ("ignore 1", 2), ("ignore 2", 3), ('wrong 1 {"town": "Oslo"}', 2)],
)
def test_a_forced_call_and_the_turn_after_it(sdk, upstream, direction, attempts):
    assert sdk.say(f"[stand-in: {direction}] {OSLO}").ask(forced=True) == {"city": "Oslo"}
    assert_sent(upstream, attempts)
    assert all(sent.body["response_format"]["type"] == "json_schema" for sent in upstream.received[1:])
    upstream.play(Answer(json=chat_wire.completion(wire.message([wire.text("It is cold.")]))))
    assert sdk.ask() == "It is cold."


def test_a_reask_for_one_of_several_tools_goes_in_words_once_its_grammar_is_refused(sdk, upstream):
    assert sdk.say(f"[stand-in: ignore 1] {OSLO}").ask(forced=True, tools=("weather", "time")) == {"city": "Oslo"}
    # OpenAI takes no union at a schema's root.
    assert [answer.status for answer in upstream.answers] == [200, 400, 200]
    assert "response_format" not in upstream.received[-1].body


def test_gemini_takes_back_a_call_from_a_reask(chat_gateway):
    sdk = Messages(chat_gateway, stream=False).say("[stand-in: ignore 1]")
    sdk.model = "gemini-3-pro"
    assert [sdk.ask(forced=True), sdk.ask()] == [{"city": "mock"}, NOTICE]


@pytest.mark.parametrize(
    "words",
    [
        "json mode cannot be combined with tool/function calling",
        "Function calling with a response mime type: 'application/json' is unsupported",
    ],
    ids=["Groq", "Gemini"],
)
def test_a_format_that_is_refused_beside_tools_goes_in_the_prompt(chat_gateway, upstream, words):
    upstream.play(Answer(400, chat_wire.error("invalid_request_error", words)))
    answer = {"type": "json_schema", "json_schema": {"name": "place", "schema": CITY}}
    reply = post(chat_gateway, CHAT, sample(CHAT, model=MODEL, tool_choice="none", response_format=answer))
    assert reply.status == 200 and json.loads(reply.json["choices"][0]["message"]["content"]) == {"city": "mock"}
    assert ["response_format" in sent.body for sent in upstream.received] == [True, False]


@pytest.mark.parametrize("model", ["gpt-5", "gemini-3-pro", "google/gemini-3-pro", "deepseek-v4-pro"])
def test_a_tool_loop_brings_back_what_the_vendor_demands(sdk, upstream, model):
    sdk.model = model
    sdk.say('[stand-in: call weather {"city": "Oslo"}] [stand-in: call weather {"city": "Rome"}]')
    assert [sdk.ask(), sdk.ask(), sdk.ask()] == [{"city": "Oslo"}, {"city": "Rome"}, NOTICE]
    assert_sent(upstream, 3)


@pytest.mark.parametrize("wrong_attempts", [0, 1])
def test_parse(sdk, upstream, wrong_attempts):
    sdk.say(f'[stand-in: wrong {wrong_attempts} {{"to": {{}}, "days": 2}}]')
    assert sdk.parse(Trip) == Trip(to=Place(city="mock"), days=1)
    assert_sent(upstream, 1 + wrong_attempts)
    assert "days" in upstream.received[0].body["response_format"]["json_schema"]["schema"]["properties"]


def test_a_rate_limit(sdk, upstream):
    limited = chat_wire.error("tokens", "Rate limit reached.", "rate_limit_exceeded")
    upstream.play(Answer(429, limited, headers={"retry-after": "7"}))
    with pytest.raises((anthropic.RateLimitError, openai.RateLimitError), match="Rate limit reached") as raised:
        sdk.say("Weather?").ask(forced=True)
    assert raised.value.response.headers["retry-after"] == "7"
    if isinstance(sdk, Messages):
        assert raised.value.body["error"]["type"] == "rate_limit_error"


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("overflow", [chat_overflow(), GEMINIS_OVERFLOW], ids=["OpenAI", "Gemini"])
def test_an_overflow_is_told_as_each_client_knows_it(chat_gateway, upstream, path, stream, overflow):
    upstream.play(overflow)
    reply = post(chat_gateway, path, sample(path, model=MODEL, stream=stream))
    assert_error(reply, path, 400)
    if path == MESSAGES:
        assert reply.json["error"]["message"].startswith("prompt is too long")
    else:
        assert reply.json["error"]["code"] == "context_length_exceeded"


@pytest.mark.parametrize("dialect", [Messages, Chat, Responses])
@pytest.mark.parametrize("block", [wire.text(NOTICE), wire.call("weather", {"city": "Oslo"})], ids=["text", "call"])
def test_a_stream_that_ends_early_raises(chat_gateway, upstream, dialect, block):
    *content, _finish, _done = chat_wire.frames(chat_wire.completion(wire.message([block])))
    upstream.play(Answer(pieces=content, headers=EVENTS))
    # OpenAI's SDK has no error of its own for a response that failed.
    with pytest.raises((anthropic.APIError, openai.APIError, RuntimeError), match=r"finish_reason|response\.completed"):
        dialect(chat_gateway, stream=True).say("Weather?").ask()


def test_the_model_list(chat_gateway):
    sdk = Sdk(chat_gateway, stream=False)
    assert [(model.id, model.type) for model in sdk.anthropic.models.list()] == [("mock", "model")]
    assert [(model.id, model.owned_by) for model in sdk.openai.models.list()] == [("mock", "toolgate")]
    assert sdk.anthropic.models.retrieve("other").display_name == sdk.openai.models.retrieve("other").id == "other"
    assert {sent.headers["authorization"] for sent in chat_gateway.upstream.received} == {"Bearer client-key"}


def test_a_token_count_is_refused_by_name(chat_gateway, upstream):
    sdk = Sdk(chat_gateway, stream=False).say("Weather?")
    with pytest.raises(anthropic.BadRequestError, match="has no token counts"):
        sdk.anthropic.messages.count_tokens(model=MODEL, messages=sdk.history)
    assert upstream.received == []


def test_a_chat_request_with_nothing_to_check_passes_as_it_is(chat_gateway, upstream):
    raw = b'{"seed": 7,  "model": "local-model", "messages": [{"role": "user", "content": "Hi."}]}'
    reply = post(chat_gateway, CHAT, raw)
    assert (upstream.received[0].raw, reply.raw) == (raw, json.dumps(upstream.answers[0].json).encode())


def test_the_counters_and_a_base_path(version, upstream):
    with rig.run(rig.shipped(f"http://127.0.0.1:{upstream.port}/prefix", SETTINGS=UNDER_BASE_PATH), version) as envoy:
        for path in PATHS:
            for stream in (False, True):
                assert post(envoy, path, sample(path, "[stand-in: ignore 1]", model=MODEL, stream=stream)).has_call
        assert_sent(upstream, 12, path=f"/prefix{BASE_PATH}/chat/completions")
        billed = sum((Counter(answer.json["usage"]) for answer in upstream.answers), Counter())
        expected = {
            'toolgate_promises_total{result="corrected"}': 6,
            'toolgate_forced_total{step="correct"}': 6,
            'toolgate_reasks_total{result="answered"}': 6,
            'toolgate_tokens_total{model="other",kind="input"}': billed["prompt_tokens"],
            'toolgate_tokens_total{model="other",kind="output"}': billed["completion_tokens"],
        }
        for dialect in ("messages", "chat", "responses"):
            expected[f'toolgate_requests_total{{dialect="{dialect}",outcome="ok"}}'] = 2
        eventually(lambda: sum(count for name, count in envoy.counters().items() if "requests" in name) == 6)
        eventually(lambda: envoy.counters() == expected)


def test_a_server_that_enforces_gets_the_forced_choice_and_is_still_checked(upstream):
    config = rig.shipped(f"http://127.0.0.1:{upstream.port}", SETTINGS="upstream: {api: chat, enforces: true}")
    with rig.run(config) as envoy:
        for dialect in (Messages, Chat, Responses):
            upstream.reset()
            sdk = dialect(envoy, stream=False).say(f'[stand-in: wrong 1 {{"town": "Oslo"}}] {OSLO}')
            sdk.model = "gpt-5"
            assert sdk.ask(forced=True) == {"city": "Oslo"}
            assert_sent(upstream, 2)
            assert upstream.received[0].body["tool_choice"] == "required"


@pytest.mark.parametrize(("named", "key"), [([], "withheld-by-toolgate"), (["x-api-key"], "client-key")])
def test_a_direct_reask_carries_the_key_only_if_it_is_named(upstream, named, key):
    settings = {"upstream": {"api": "chat"}, "reask": {"headers": named}}
    with rig.run(rig.minimal(upstream.port, settings)) as envoy:
        assert post(envoy, MESSAGES, sample(MESSAGES, "[stand-in: ignore 1]", model=MODEL)).has_call
    assert [sent.headers["authorization"] for sent in upstream.received] == ["Bearer client-key", f"Bearer {key}"]


@pytest.mark.parametrize(
    ("overlays", "base_path"),
    [(["operator-key"], "/v1"), (["key-file"], "/openai/v1"), (["operator-key", "teams"], BASE_PATH)],
    ids=["operator-key", "key-file", "teams"],
)
def test_the_operators_key_goes_alone_as_a_bearer_token(version, upstream, tmp_path, monkeypatch, overlays, base_path):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused" if "key-file" in overlays else "operator-key")
    (tmp_path / "key.yaml").write_text(documented("key.yaml").replace("THE-KEY", "operator-key"))
    (older := tmp_path / "older.yaml").write_text(documented("no-team-counters.yaml"))
    with RateLimitService(yaml.safe_load(documented("ratelimit.yaml"))) as service:
        config = rig.shipped(
            f"http://127.0.0.1:{upstream.port}",
            *overlays + [older] * ("teams" in overlays and version == rig.OLDEST),
            SETTINGS=f"upstream: {{api: chat, base_path: {base_path}}}",
            CLIENT_KEYS="{search: client-key}",
            KEY_FOLDER=str(tmp_path),
            RATE_LIMIT_HOST="127.0.0.1",
            RATE_LIMIT_PORT=str(service.port),
        )
        with rig.run(config, version) as envoy:
            # Envoy tries this one again.
            upstream.play(Answer(503))
            for path in PATHS:
                request = sample(path, "[stand-in: ignore 1]", model=MODEL)
                for headers in ({}, {"x-api-key": None, "authorization": "Bearer client-key"}):
                    assert post(envoy, path, request, headers).has_call
                for key in (None, "operator-key"):
                    assert_error(post(envoy, path, request, {"x-api-key": key}), path, 401)
            assert_sent(upstream, 13, "operator-key", f"{base_path}/chat/completions")
            if "teams" in overlays:
                billed = sum(answer.json["usage"]["total_tokens"] for answer in upstream.answers[1:])
                eventually(lambda: service.spent == {"search": billed})
            assert b"mock" in get(envoy, "/v1/models", {"x-api-key": "client-key"}).raw
            assert upstream.received[-1].path == f"{base_path}/models"
            for closed in ("/files", "/embeddings", "/chat/completions/an-id"):
                assert post(envoy, base_path + closed, b"{}").status == 404
    assert len(upstream.received) == 14 and "client-key" not in str([sent.headers for sent in upstream.received])


def test_a_client_that_names_the_base_path_itself_is_checked_too(upstream):
    url = f"http://127.0.0.1:{upstream.port}"
    with rig.run(rig.shipped(url, "client-keys", SETTINGS=UNDER_BASE_PATH, CLIENT_KEYS="a: client-key")) as envoy:
        assert post(envoy, f"{BASE_PATH}/chat/completions", sample(CHAT, "[stand-in: ignore 1]", model=MODEL)).has_call
    assert [sent.path for sent in upstream.received] == [f"{BASE_PATH}/chat/completions"] * 2
    assert "client-key" not in str([sent.headers for sent in upstream.received])


@pytest.mark.parametrize("running", [UNDER_BASE_PATH], indirect=True)
def test_make_run_takes_it_by_its_settings(running, upstream_requests):
    reply = post(running, MESSAGES, sample(MESSAGES, "[stand-in: ignore 1]"))
    assert reply.has_call and upstream_requests() == 2
    assert get(running, "/v1/models", {"anthropic-version": "2023-06-01"}).json["first_id"] == "mock"
