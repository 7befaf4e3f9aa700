"""The real SDKs, through toolgate, before real model servers: `make test-servers`.

Start llama.cpp's server or Ollama with a model that can call tools, and name them in the environment:

    LLAMA_CPP_URL=http://127.0.0.1:8080 OLLAMA_URL=http://127.0.0.1:11434 OLLAMA_MODEL=NAME make test-servers

The SDKs keep their default retries. llama.cpp closes its connection after each stream without saying so, and a request
that follows at once may meet that as a 503.
"""

import json
import os
from dataclasses import dataclass

import anthropic
import jsonschema
import openai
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
# Small models ramble, and a temperature of 0 makes a run repeatable.
MAX_TOKENS, TEMPERATURE = 128, 0


@dataclass
class Turn:
    text: str
    # The id, the tool's name and the arguments of each.
    calls: list


class Messages:
    def __init__(self, url, model, stream):
        # Later versions of the API take no temperature.
        headers = {"anthropic-version": "2023-06-01"}
        self.api = anthropic.Anthropic(base_url=url, api_key="none", default_headers=headers).messages
        self.model, self.stream = model, stream

    def ask(self, history, choice=None, schema=None):
        tools = [{"name": name, "description": about, "input_schema": it} for name, (about, it) in TOOLS.items()]
        if schema:
            # toolgate leaves an unforced Messages request alone, so a strict tool holds this dialect to a schema.
            tools, choice = [{"name": "record", "input_schema": schema, "strict": True}], "record"
        forced = {None: {"type": "auto"}, "required": {"type": "any"}}.get(choice, {"type": "tool", "name": choice})
        request = {"model": self.model, "max_tokens": MAX_TOKENS, "extra_body": {"temperature": TEMPERATURE}}
        request |= {"messages": history, "tools": tools, "tool_choice": forced}
        if self.stream:
            with self.api.stream(**request) as events:
                content = events.get_final_message().content
        else:
            content = self.api.create(**request).content or []
        history.append({"role": "assistant", "content": content})
        calls = [(block.id, block.name, block.input) for block in content if block.type == "tool_use"]
        text = "".join(block.text for block in content if block.type == "text")
        return Turn(json.dumps(calls[0][2]), []) if schema else Turn(text, calls)

    def results(self, calls, words):
        blocks = [{"type": "tool_result", "tool_use_id": call_id, "content": words} for call_id, _, _ in calls]
        return [{"role": "user", "content": blocks}]


class OpenAI:
    def __init__(self, url, model, stream):
        self.api = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
        self.request, self.stream = {"model": model, "temperature": TEMPERATURE}, stream
        self.functions = [{"name": name, "description": about, "parameters": it} for name, (about, it) in TOOLS.items()]


class Chat(OpenAI):
    def ask(self, history, choice=None, schema=None):
        request = {**self.request, "messages": history, "max_completion_tokens": MAX_TOKENS}
        if schema:
            named = {"name": "person", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": named}
        else:
            request["tools"] = [{"type": "function", "function": function} for function in self.functions]
            named = {"type": "function", "function": {"name": choice}}
            request["tool_choice"] = named if choice in TOOLS else choice or "auto"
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
    def ask(self, history, choice=None, schema=None):
        request = {**self.request, "input": history, "max_output_tokens": MAX_TOKENS}
        if schema:
            request["text"] = {"format": {"type": "json_schema", "name": "person", "strict": True, "schema": schema}}
        else:
            request["tools"] = [{"type": "function", **function} for function in self.functions]
            request["tool_choice"] = {"type": "function", "name": choice} if choice in TOOLS else choice or "auto"
        if self.stream:
            with self.api.responses.stream(**request) as events:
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


@pytest.fixture(scope="module", params=["LLAMA_CPP", "OLLAMA"])
def server(request):
    """The URL of an Envoy before the server, and the model's name."""
    if not os.environ.keys() & {"LLAMA_CPP_URL", "OLLAMA_URL"}:
        pytest.exit(__doc__, returncode=2)
    if not (url := os.environ.get(f"{request.param}_URL")):
        pytest.skip(f"{request.param}_URL is not set")
    # llama.cpp answers to any name.
    model = "local" if request.param == "LLAMA_CPP" else os.environ.get("OLLAMA_MODEL")
    assert model, "Set OLLAMA_MODEL to a name that `ollama list` shows."
    with rig.run(rig.shipped(url)) as envoy:
        yield envoy.url, model


@pytest.fixture
def client(server, path, stream):
    return {MESSAGES: Messages, CHAT: Chat, RESPONSES: Responses}[path](*server, stream)


def asked(words):
    return [{"role": "user", "content": words}]


def assert_valid_calls(turn, allowed):
    assert turn.calls
    for _, name, arguments in turn.calls:
        assert name in allowed
        jsonschema.validate(arguments, TOOLS[name][1])


def test_a_named_tool_is_called(client):
    assert_valid_calls(client.ask(asked("I am in Oslo. How late is it here?"), "get_time"), ["get_time"])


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
