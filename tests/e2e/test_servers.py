"""The real SDKs, through toolgate, before real model servers: `make test-servers`.

Start llama.cpp's server or Ollama with a model that can call tools, and name them in the environment:

    LLAMA_CPP_URL=http://127.0.0.1:8080 OLLAMA_URL=http://127.0.0.1:11434 OLLAMA_MODEL=NAME make test-servers

Each test runs on both of the server's protocols. `ARGS="-k chat_upstream"` or `messages_upstream` picks one.

The SDKs keep their default retries. llama.cpp closes its connection after each stream without saying so, and a request
that follows at once may meet that as a 503.
"""

import json
import os
from dataclasses import dataclass

import anthropic
import jsonschema
import openai
import pydantic
import pytest
from support import CHAT, MESSAGES, PATHS, RESPONSES

from tools import rig

pytestmark = [
    pytest.mark.servers,
    pytest.mark.parametrize("path", PATHS),
    pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"]),
]


def closed_object(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


TOOLS = {
    "get_weather": ("The current weather in a city.", closed_object(city={"type": "string"})),
    "get_time": ("The current time in a city.", closed_object(city={"type": "string"})),
}
PERSON = closed_object(name={"type": "string"}, age={"type": "integer", "minimum": 0})
FLIGHT = closed_object(flight={"type": "string", "pattern": r"^[A-Z]{2}\d{3}$"})
# Small models ramble, and a temperature of 0 makes a run repeatable.
MAX_TOKENS, TEMPERATURE = 128, 0


class Address(pydantic.BaseModel, extra="forbid"):
    city: str
    country: str


class Resident(pydantic.BaseModel, extra="forbid"):
    name: str
    age: int = pydantic.Field(ge=0)
    address: Address


@dataclass
class Turn:
    text: str
    # The id, the tool's name and the arguments of each.
    calls: list


def described(tools, schema_key, strict):
    return [
        {"name": name, "description": about, schema_key: it, "strict": strict} for name, (about, it) in tools.items()
    ]


class Messages:
    def __init__(self, url, model, stream):
        # Later versions of the API take no temperature.
        headers = {"anthropic-version": "2023-06-01"}
        self.api = anthropic.Anthropic(base_url=url, api_key="none", default_headers=headers).messages
        self.model, self.stream = model, stream

    def ask(self, history, choice=None, schema=None, tools=TOOLS, strict=False):
        request = {"model": self.model, "max_tokens": MAX_TOKENS, "extra_body": {"temperature": TEMPERATURE}}
        request["messages"] = history
        if schema:
            request["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        else:
            request["tools"] = described(tools, "input_schema", strict)
            named = {"type": "tool", "name": choice}
            request["tool_choice"] = named if choice in tools else {"type": "any" if choice else "auto"}
        if self.stream:
            with self.api.stream(**request) as events:
                content = events.get_final_message().content
        else:
            content = self.api.create(**request).content or []
        history.append({"role": "assistant", "content": content})
        calls = [(block.id, block.name, block.input) for block in content if block.type == "tool_use"]
        text = "".join(block.text for block in content if block.type == "text")
        return Turn(text, calls)

    def results(self, calls, words):
        blocks = [{"type": "tool_result", "tool_use_id": call_id, "content": words} for call_id, _, _ in calls]
        return [{"role": "user", "content": blocks}]


class OpenAI:
    def __init__(self, url, model, stream):
        self.api = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
        self.request, self.stream = {"model": model, "temperature": TEMPERATURE}, stream


class Chat(OpenAI):
    def ask(self, history, choice=None, schema=None, tools=TOOLS, strict=False):
        request = {**self.request, "messages": history, "max_completion_tokens": MAX_TOKENS}
        if schema:
            named = {"name": "answer", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": named}
        else:
            request["tools"] = [{"type": "function", "function": it} for it in described(tools, "parameters", strict)]
            named = {"type": "function", "function": {"name": choice}}
            request["tool_choice"] = named if choice in tools else choice or "auto"
        if self.stream:
            with self.api.chat.completions.stream(**request) as chunks:
                message = chunks.get_final_completion().choices[0].message
        else:
            message = self.api.chat.completions.create(**request).choices[0].message
        history.append(message)
        calls = [(it.id, it.function.name, json.loads(it.function.arguments)) for it in message.tool_calls or []]
        return Turn(message.content or "", calls)

    def results(self, calls, words):
        return [{"role": "tool", "tool_call_id": call_id, "content": words} for call_id, _, _ in calls]


class Responses(OpenAI):
    def ask(self, history, choice=None, schema=None, tools=TOOLS, strict=False):
        request = {**self.request, "input": history, "max_output_tokens": MAX_TOKENS}
        if schema:
            request["text"] = {"format": {"type": "json_schema", "name": "answer", "strict": True, "schema": schema}}
        else:
            request["tools"] = [{"type": "function", **it} for it in described(tools, "parameters", strict)]
            request["tool_choice"] = {"type": "function", "name": choice} if choice in tools else choice or "auto"
        if self.stream:
            with self.api.responses.stream(**request) as events:
                # The SDK leaves a failed response to its caller.
                for failed in (event.response.error for event in events if event.type == "response.failed"):
                    raise RuntimeError(failed.message)
                response = events.get_final_response()
        else:
            response = self.api.responses.create(**request)
        history.extend(response.output)
        calls = [
            (it.call_id, it.name, json.loads(it.arguments)) for it in response.output if it.type == "function_call"
        ]
        return Turn(response.output_text, calls)

    def results(self, calls, words):
        return [{"type": "function_call_output", "call_id": call_id, "output": words} for call_id, _, _ in calls]


@pytest.fixture(scope="module", params=["chat", "messages"], ids="{}_upstream".format)
def api(request):
    return request.param


@pytest.fixture(scope="module", params=["LLAMA_CPP", "OLLAMA"])
def server(request, api):
    """An Envoy before the server, and the model's name."""
    if not os.environ.keys() & {"LLAMA_CPP_URL", "OLLAMA_URL"}:
        pytest.exit(__doc__, returncode=2)
    if not (url := os.environ.get(f"{request.param}_URL")):
        pytest.skip(f"{request.param}_URL is not set")
    # llama.cpp answers to any name.
    model = "local" if request.param == "LLAMA_CPP" else os.environ.get("OLLAMA_MODEL")
    assert model, "Set OLLAMA_MODEL to a name that `ollama list` shows."
    with rig.run(rig.shipped(url, SETTINGS=json.dumps({"upstream": {"api": api}}))) as envoy:
        yield envoy, model


@pytest.fixture
def client(server, api, path, stream):
    envoy, model = server
    client = {MESSAGES: Messages, CHAT: Chat, RESPONSES: Responses}[path](envoy.url, model, stream)
    if api == "messages":
        client.ask = excusing_the_model(client.ask)
    before = server_errors(envoy)
    yield client
    assert server_errors(envoy) == before


def excusing_the_model(ask):
    """No grammar holds a model on these servers' Messages endpoints, so toolgate's error can be the right ending."""

    def excused(*arguments, **options):
        try:
            return ask(*arguments, **options)
        except (anthropic.APIError, openai.APIError, RuntimeError) as error:
            if "toolgate made 3 attempts" in str(error):
                pytest.xfail("the model failed three times, and the client was told")
            raise

    return excused


def server_errors(envoy):
    """How often the server has answered 500, as Ollama does when its runner crashes. A re-ask would hide that."""
    return envoy.admin("/stats?filter=^cluster.upstream.upstream_rq_500$")


def asked(words):
    return [{"role": "user", "content": words}]


def assert_valid_calls(turn, tools):
    assert turn.calls
    for _, name, arguments in turn.calls:
        assert name in tools
        jsonschema.validate(arguments, tools[name][1])


def test_a_named_tool_is_called(client):
    turn = client.ask(asked("I am in Oslo. How late is it here?"), "get_time")
    assert_valid_calls(turn, {"get_time": TOOLS["get_time"]})


def test_a_tool_loop(client):
    history = asked("What is the weather in Berlin?")
    first = client.ask(history, "required")
    assert_valid_calls(first, TOOLS)
    history += client.results(first.calls, "It is 17 degrees and raining in Berlin.")
    second = client.ask(history)
    # A small model may call again instead of answering.
    assert "17" in second.text or second.calls


def test_a_strict_schema(client):
    turn = client.ask(asked("Record this person: Ada is 36 years old."), schema=PERSON)
    jsonschema.validate(json.loads(turn.text), PERSON)


def test_a_nested_pydantic_model(client):
    words = "Record this person: Ada is 36 years old, and lives in London, England."
    Resident.model_validate_json(client.ask(asked(words), schema=Resident.model_json_schema()).text)


def test_a_digit_class_in_a_tool(client):
    tools = {"find_flight": ("Finds a flight by its number.", FLIGHT)}
    turn = client.ask(asked("Find flight LH123."), "find_flight", tools=tools, strict=True)
    assert_valid_calls(turn, tools)


def test_a_digit_class_in_an_answer(client):
    turn = client.ask(asked("Record this flight: LH123."), schema=FLIGHT)
    jsonschema.validate(json.loads(turn.text), FLIGHT)
