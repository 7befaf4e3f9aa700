import json

import openai
import pydantic
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from support import CHAT, MODEL, RESPONSES, post, sample

from tools.mock import search, wire
from tools.mock.model import NOTICE
from tools.mock.server import Answer

QUESTION = {"role": "user", "content": "Weather? [stand-in: ignore 1]"}


class Weather(pydantic.BaseModel):
    city: str
    days: int = pydantic.Field(ge=1)


class Tree(pydantic.BaseModel):
    label: str
    children: list["Tree"]


OUTPUTS = pytest.mark.parametrize("expected", [Weather(city="mock", days=1), Tree(label="mock", children=[])])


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


def validated(reply, path):
    """The reply, or each of its events, as the SDK's type. The SDK itself does not check them."""
    whole, piece = (ChatCompletion, ChatCompletionChunk) if path == CHAT else (Response, ResponseStreamEvent)
    adapter = pydantic.TypeAdapter(piece if reply.events else whole)
    return [adapter.validate_json(json.dumps(it), strict=True) for it in reply.events or [reply.json]]


@pytest.mark.parametrize("stream", [False, True])
class TestStreamedAndNot:
    def test_a_chat_tool_loop(self, gateway, stream):
        tools = [openai.pydantic_function_tool(Weather)]
        first = complete(gateway, stream, messages=[QUESTION], tools=tools, tool_choice="required")
        (call,) = first.message.tool_calls
        assert (first.finish_reason, call.function.parsed_arguments.city) == ("tool_calls", "mock")
        history = [QUESTION, first.message, {"role": "tool", "tool_call_id": call.id, "content": "4C"}]
        second = complete(gateway, stream, messages=history, tools=tools)
        assert (second.finish_reason, second.message.content) == ("stop", NOTICE)

    def test_a_responses_tool_loop_replays_its_thinking(self, gateway, stream):
        request = {"tools": [openai.pydantic_function_tool(Weather)], "reasoning": {"summary": "auto"}}
        history = [{"role": "user", "content": "Weather?"}]
        reasoning, call = respond(gateway, stream, input=history, **request).output
        assert (reasoning.summary[0].text, call.parsed_arguments.days) == ("The mock thinks.", 1)
        history += [reasoning, call, {"type": "function_call_output", "call_id": call.call_id, "output": "4C"}]
        assert respond(gateway, stream, input=history, **request).output_text == NOTICE
        assert gateway.upstream.received[1].body["messages"][1]["content"][0]["type"] == "thinking"

    def test_a_chat_tool_loop_replays_its_thinking(self, gateway, stream):
        steps = "".join(f'[stand-in: call Weather {{"city": "{city}", "days": 1}}]' for city in ("Oslo", "Lima"))
        history, tools = [{"role": "user", "content": steps}], [openai.pydantic_function_tool(Weather)]
        while (message := complete(gateway, stream, messages=history, tools=tools).message).tool_calls:
            assert message.reasoning_details[0]["type"] == "reasoning.encrypted"
            history += [message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "4C"}]
        assert message.content == NOTICE
        assert [sent.raw.count(b'"signature"') for sent in gateway.upstream.received] == [0, 1, 2]
        # Under another system prompt the signatures would be refused, so the thinking stays out.
        complete(gateway, stream, messages=[{"role": "system", "content": "Be brief."}, *history], tools=tools)
        assert b'"signature"' not in gateway.upstream.received[-1].raw

    @pytest.mark.parametrize("pause", ["", "[stand-in: pause]"], ids=["at once", "paused"])
    def test_a_web_search_is_cited_and_replayed(self, gateway, stream, pause):
        history, tools = [{"role": "user", "content": f"[stand-in: search news] {pause}"}], [{"type": "web_search"}]
        response = respond(gateway, stream, input=history, tools=tools)
        (searched,) = (item for item in response.output if item.type == "web_search_call")
        assert (response.status, searched.status, searched.action.query) == ("completed", "completed", "news")
        (cited,) = next(item for item in response.output if item.type == "message").content[0].annotations
        assert (cited.url, response.output_text[cited.start_index : cited.end_index]) == (search.URL, search.FINDING)

        later = [*history, *response.output, {"role": "user", "content": "Thanks."}]
        assert respond(gateway, stream, input=later, tools=tools).output_text == NOTICE
        assert b"web_search_tool_result" in gateway.upstream.received[-1].raw

        choice = complete(gateway, stream, messages=history, web_search_options={})
        assert choice.finish_reason == "stop" and search.FINDING in choice.message.content
        assert choice.message.annotations[0].url_citation.url == search.URL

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
        for path, more in [
            (CHAT, {"stream_options": {"include_usage": True}}),
            (RESPONSES, {"tools": [{"type": "custom", "name": "patch"}]}),
        ]:
            reply = post(gateway, path, sample(path, forced=False, stream=stream, **more))
            assert len(validated(reply, path)) > (8 if stream else 0)

    def test_a_search_has_the_sdks_own_types(self, gateway, stream):
        included = ["web_search_call.action.sources", "web_search_call.results"]
        for path, more in [
            (CHAT, {"web_search_options": {}}),
            (RESPONSES, {"tools": [{"type": "web_search"}], "include": included}),
        ]:
            reply = post(gateway, path, sample(path, "[stand-in: search news]", forced=False, stream=stream, **more))
            assert search.URL in str(validated(reply, path))


def test_heartbeats_and_failures_in_a_response_stream_have_the_sdks_own_types(gateway):
    start, ping, *_ = wire.frames(wire.message([]))
    overload = f"event: error\ndata: {json.dumps(wire.error('overloaded_error', 'Overloaded'))}\n\n".encode()
    gateway.upstream.play(Answer(pieces=[start, ping, ping, overload], headers={"content-type": "text/event-stream"}))
    for words, code in [("Hello", "server_error"), ("[stand-in: ignore 3]", None)]:
        *_, last = validated(post(gateway, RESPONSES, sample(RESPONSES, words, stream=True)), RESPONSES)
        assert last.type == "response.failed" and code in (None, last.response.error.code)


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


@pytest.mark.parametrize("base", ["/v1", ""])
def test_models_are_listed_and_tokens_counted_with_or_without_v1(gateway, base):
    sdk = openai.OpenAI(base_url=gateway.url + base, api_key="client-key", max_retries=0)
    assert sdk.models.retrieve(MODEL).to_dict() == sdk.models.list().data[0].to_dict()
    assert sdk.responses.input_tokens.count(model=MODEL, input="Hello").input_tokens > 0
    assert [(model.id, model.created) for model in sdk.models.list()] == [(MODEL, 1780272000)]
