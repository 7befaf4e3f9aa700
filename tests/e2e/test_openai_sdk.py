import json

import pydantic
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from support import CHAT, MODEL, RESPONSES, post, sample

import openai
from tools.standin import wire
from tools.standin.model import NOTICE
from tools.standin.server import Answer

QUESTION = {"role": "user", "content": "Weather? [stand-in: ignore 1]"}


class Weather(pydantic.BaseModel):
    city: str
    days: int = pydantic.Field(ge=1)


class Tree(pydantic.BaseModel):
    label: str
    children: list["Tree"]


OUTPUTS = pytest.mark.parametrize("expected", [Weather(city="stand-in", days=1), Tree(label="stand-in", children=[])])


def client(envoy):
    return openai.OpenAI(base_url=f"{envoy.url}/v1", api_key="client-key", max_retries=0)


def complete(envoy, stream, **request):
    if not stream:
        return client(envoy).chat.completions.parse(model=MODEL, **request).choices[0]
    with client(envoy).chat.completions.stream(model=MODEL, **request) as chunks:
        return chunks.get_final_completion().choices[0]


def respond(envoy, stream, **request):
    if not stream:
        return client(envoy).responses.parse(model=MODEL, **request)
    with client(envoy).responses.stream(model=MODEL, **request) as events:
        return events.get_final_response()


@pytest.mark.parametrize("stream", [False, True])
class TestStreamedAndNot:
    def test_a_chat_tool_loop(self, gateway, stream):
        tools = [openai.pydantic_function_tool(Weather)]
        first = complete(gateway, stream, messages=[QUESTION], tools=tools, tool_choice="required")
        (call,) = first.message.tool_calls
        assert (first.finish_reason, call.function.parsed_arguments.city) == ("tool_calls", "stand-in")
        history = [QUESTION, first.message, {"role": "tool", "tool_call_id": call.id, "content": "4C"}]
        second = complete(gateway, stream, messages=history, tools=tools)
        assert (second.finish_reason, second.message.content) == ("stop", NOTICE)

    def test_a_responses_tool_loop_replays_its_thinking(self, gateway, stream):
        request = {"tools": [openai.pydantic_function_tool(Weather)], "reasoning": {"summary": "auto"}}
        history = [{"role": "user", "content": "Weather?"}]
        reasoning, call = respond(gateway, stream, input=history, **request).output
        assert (reasoning.summary[0].text, call.parsed_arguments.days) == ("The stand-in thinks.", 1)
        history += [reasoning, call, {"type": "function_call_output", "call_id": call.call_id, "output": "4C"}]
        assert respond(gateway, stream, input=history, **request).output_text == NOTICE
        assert gateway.upstream.received[1].body["messages"][1]["content"][0]["type"] == "thinking"

    @OUTPUTS
    def test_structured_output(self, gateway, stream, expected):
        history = [{"role": "user", "content": "Describe it."}]
        assert complete(gateway, stream, messages=history, response_format=type(expected)).message.parsed == expected
        assert respond(gateway, stream, input=history, text_format=type(expected)).output_parsed == expected

    @pytest.mark.parametrize("stop", ["tool_use", "max_tokens", "refusal"])
    def test_every_reply_and_chunk_has_the_sdks_own_types(self, gateway, stream, stop):
        thinking = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
        content = [
            thinking,
            wire.text("So:"),
            wire.call("weather", {"city": "Tromsø"}),
            wire.call("patch", {"input": "x"}),
        ]
        gateway.upstream.script = lambda _: Answer(json=wire.message(content, stop_reason=stop))
        for path, more, whole, piece in [
            (CHAT, {"stream_options": {"include_usage": True}}, ChatCompletion, ChatCompletionChunk),
            (RESPONSES, {"tools": [{"type": "custom", "name": "patch"}]}, Response, ResponseStreamEvent),
        ]:
            reply = post(gateway, path, sample(path, forced=False, stream=stream, **more))
            adapter = pydantic.TypeAdapter(piece if stream else whole)
            validated = [adapter.validate_json(json.dumps(it), strict=True) for it in reply.events or [reply.json]]
            assert len(validated) > (8 if stream else 0)


def test_the_sdk_raises_its_own_errors(gateway):
    chat = client(gateway).chat.completions
    gateway.upstream.play(Answer(429, wire.error("rate_limit_error", "Slow down."), headers={"retry-after": "7"}))
    with pytest.raises(openai.RateLimitError) as raised:
        chat.create(**sample(CHAT))
    assert raised.value.request_id.startswith("req_") and raised.value.response.headers["retry-after"] == "7"

    with pytest.raises(openai.BadRequestError) as raised:
        chat.create(**sample(CHAT, n=2))
    assert raised.value.param == "n"

    cut = Answer(
        pieces=wire.frames(wire.message([wire.text("Once upon")]))[:-2], headers={"content-type": "text/event-stream"}
    )
    gateway.upstream.play(cut, cut)
    with pytest.raises(openai.APIError, match="ended before"):
        list(chat.create(**sample(CHAT, forced=False, stream=True)))
    with client(gateway).responses.stream(model=MODEL, input="Hi") as events:
        assert list(events)[-1].response.error.code == "server_error"


def test_models_are_listed(gateway):
    assert [(model.id, model.created) for model in client(gateway).models.list()] == [(MODEL, 1780272000)]
