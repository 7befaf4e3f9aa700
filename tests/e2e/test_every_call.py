"""What real SDKs and frameworks make of checked streams, unforced calls and the report, through `make run`."""

import asyncio
import json

import agents
import anthropic
import instructor
import litellm
import openai
import pydantic
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from pydantic_core import from_json
from support import CHAT, MESSAGES, MODEL, PATHS, RESPONSES, sample

from tools.mock.model import NOTICE

streamed_and_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
every_dialect = pytest.mark.parametrize("path", PATHS)
openai_dialects = pytest.mark.parametrize("path", [CHAT, RESPONSES])
# Directions for a first call that gets a report, with the report's result. Each ends in weather("Oslo").
OSLO = '[stand-in: call weather {"city": "Oslo"}]'
SLIPS = {
    "mended": f'{OSLO} [stand-in: slip functions.Weather {{"city": "Oslo"}}]',
    "corrected": f'{OSLO} [stand-in: slip forecast {{"city": "Oslo"}}]',
}
ATTEMPTS = {"mended": 1, "corrected": 2}
every_slip = pytest.mark.parametrize("result", SLIPS)
# The default leaves Messages requests for Claude's own names unchecked, unless they force a call.
OTHER_MODEL = "house-model"

FIELDS = {f"field_{number}": f"value {number}" for number in range(30)}
Form = pydantic.create_model(
    "Form", **dict.fromkeys(FIELDS, (str | None, None)), code=(str, pydantic.Field(max_length=4))
)


def weather(city: str) -> str:
    """The weather in a city."""
    return f"4C in {city}"


def openai_client(envoy, kind=openai.OpenAI):
    return kind(base_url=f"{envoy.url}/v1", api_key="key", max_retries=0)


def anthropic_client(envoy):
    return anthropic.Anthropic(base_url=envoy.url, api_key="key", max_retries=0)


def langchain_model(envoy, path):
    if path == MESSAGES:
        return ChatAnthropic(model=OTHER_MODEL, base_url=envoy.url, api_key="key", max_tokens=1024)
    return ChatOpenAI(model=MODEL, base_url=f"{envoy.url}/v1", api_key="key", use_responses_api=path == RESPONSES)


def stream_form(envoy, path, model, first, second):
    """Yields the partial object at each delta of `.stream()`, and then the parsed form."""
    words = f"[stand-in: wrong 1 {json.dumps(first)}] [stand-in: right {json.dumps(second)}]"
    history, client = [{"role": "user", "content": words}], openai_client(envoy)
    if path == CHAT:
        with client.chat.completions.stream(model=model, messages=history, response_format=Form) as events:
            yield from (event.parsed for event in events if event.type == "content.delta")
            yield events.get_final_completion().choices[0].message.parsed
    else:
        with client.responses.stream(model=model, input=history, text_format=Form) as events:
            texts = (event.snapshot for event in events if event.type == "response.output_text.delta")
            yield from (from_json(text, allow_partial=True) for text in texts)
            yield events.get_final_response().output_parsed


# The older model takes no output format with so many unions, so its answer travels as a tool's input.
@pytest.mark.parametrize("model", [MODEL, "claude-haiku-4-5"])
@openai_dialects
def test_a_streamed_answer_shows_partial_objects_and_ends_valid_after_a_late_fault(
    running, upstream_requests, path, model
):
    right = FIELDS | {"code": "AB12"}
    *partial, form = stream_form(running, path, model, FIELDS | {"code": "far too long"}, right)
    assert form == Form(**right) and upstream_requests() == 2
    # An answer that had been held would come in one piece, as the re-ask is not streamed.
    assert len({len(shown or {}) for shown in partial}) > 20
    assert all(shown.items() <= right.items() for shown in partial if shown)


def test_a_correction_that_differs_from_what_was_streamed_is_not_joined_on(running):
    other = FIELDS | {"field_0": "another value", "code": "AB12"}
    with pytest.raises(openai.APIError, match="code"):
        list(stream_form(running, CHAT, MODEL, FIELDS | {"code": "far too long"}, other))


@streamed_and_not
@every_slip
@openai_dialects
def test_an_openai_agents_loop_survives_a_misnamed_tool(running, upstream_requests, path, result, stream):
    async def run(headers):
        agent = agents.Agent(name="a", tools=[agents.function_tool(weather)])
        async with openai_client(running, openai.AsyncOpenAI) as client:
            provider = agents.OpenAIProvider(openai_client=client, use_responses=path == RESPONSES)
            settings = agents.ModelSettings(extra_headers=headers)
            config = agents.RunConfig(model=MODEL, model_provider=provider, model_settings=settings)
            if not stream:
                return await agents.Runner.run(agent, SLIPS[result], run_config=config)
            finished = agents.Runner.run_streamed(agent, SLIPS[result], run_config=config)
            async for _ in finished.stream_events():
                pass
            return finished

    finished = asyncio.run(run({}))
    assert [item.output for item in finished.new_items if item.type == "tool_call_output_item"] == ["4C in Oslo"]
    assert finished.final_output == NOTICE and upstream_requests() == ATTEMPTS[result] + 1
    with pytest.raises(agents.ModelBehaviorError, match="not found"):
        asyncio.run(run({"x-toolgate-check": "off"}))


@every_dialect
def test_langchain_does_not_summarise_early_after_a_reask(running, upstream_requests, path):
    def summarises_at(tokens):
        model = langchain_model(running, path)
        middleware = SummarizationMiddleware(model, trigger=("tokens", tokens), keep=("messages", 2))
        # About 10,000 tokens, which the middleware learns of from `usage` alone.
        agent = create_agent(model, [weather], system_prompt="Be brief. " * 4000, middleware=[middleware])
        history = agent.invoke({"messages": [{"role": "user", "content": SLIPS["corrected"]}]})["messages"]
        return history[0].text != SLIPS["corrected"]

    assert not summarises_at(15_000) and upstream_requests() == 3
    assert summarises_at(8_000)


def reply_and_report(envoy, path, request):
    """The SDK's own objects, and the report where it shows one: in a stream, on the event that ends the reply."""
    client = anthropic_client(envoy) if path == MESSAGES else openai_client(envoy)
    api = client.messages if path == MESSAGES else client.chat.completions if path == CHAT else client.responses
    if not request.pop("stream"):
        reply = api.create(**request)
        return reply, reply.toolgate
    with api.stream(**request) as stream:
        events = list(stream)
        if path == MESSAGES:
            return stream.get_final_message(), next(it for it in events if it.type == "message_delta").toolgate
        if path == RESPONSES:
            return stream.get_final_response(), events[-1].response.toolgate
        chunks = [event.chunk for event in events if event.type == "chunk"]
        return stream.get_final_completion(), next(it for it in chunks if it.choices[0].finish_reason).toolgate


@streamed_and_not
@every_slip
@every_dialect
def test_the_vendors_sdks_expose_the_report(running, path, result, stream):
    request = sample(path, SLIPS[result], forced=False, model=OTHER_MODEL, stream=stream)
    reply, report = reply_and_report(running, path, request)
    assert (report["result"], len(report["attempts"])) == (result, ATTEMPTS[result])
    assert report["attempts"][0]["mended" if result == "mended" else "faults"]
    written = reply.choices[0].message.tool_calls[0].function if path == CHAT else None
    assert (written or (reply.content if path == MESSAGES else reply.output)[-1]).name == "weather"
    if not (path == CHAT and stream):
        output = reply.usage.completion_tokens if path == CHAT else reply.usage.output_tokens
        assert output == report["attempts"][-1]["usage"]["output_tokens"]


@every_dialect
def test_the_vendors_sdks_expose_the_report_of_an_error(running, path):
    with pytest.raises((openai.UnprocessableEntityError, anthropic.UnprocessableEntityError)) as raised:
        reply_and_report(running, path, sample(path, "[stand-in: ignore 3]", stream=False))
    report = raised.value.response.json()["toolgate"]
    assert (report["result"], report["attempts"][2]["output"]) == ("unmet", [{"text": NOTICE}])


@streamed_and_not
@every_slip
class TestAReplyWithAReportIsAccepted:
    @every_dialect
    def test_by_langchain(self, running, path, result, stream):
        model = langchain_model(running, path).bind_tools([weather])
        first, *rest = model.stream(SLIPS[result]) if stream else [model.invoke(SLIPS[result])]
        assert [(call["name"], call["args"]) for call in sum(rest, first).tool_calls] == [("weather", {"city": "Oslo"})]

    @pytest.mark.parametrize("prefix", ["openai", "openai-chat"])
    def test_by_pydantic_ai(self, running, monkeypatch, prefix, result, stream):
        monkeypatch.setenv("OPENAI_BASE_URL", f"{running.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "key")
        agent = pydantic_ai.Agent(f"{prefix}:{MODEL}", tools=[weather], retries=0)

        async def run():
            if not stream:
                return (await agent.run(SLIPS[result])).all_messages_json()
            async with agent.run_stream(SLIPS[result]) as streamed:
                await streamed.get_output()
                return streamed.all_messages_json()

        assert b"4C in Oslo" in asyncio.run(run())

    @pytest.mark.parametrize(("provider", "base"), [("anthropic", ""), ("openai", "/v1")])
    def test_by_litellm(self, running, provider, base, result, stream):
        request = sample(CHAT, SLIPS[result], forced=False, model=f"{provider}/{OTHER_MODEL}", stream=stream)
        reply = litellm.completion(**request, api_base=running.url + base, api_key="key", max_tokens=1024)
        (call,) = (litellm.stream_chunk_builder(list(reply)) if stream else reply).choices[0].message.tool_calls
        assert (call.function.name, json.loads(call.function.arguments)) == ("weather", {"city": "Oslo"})

    @pytest.mark.parametrize("path", [MESSAGES, CHAT])
    def test_by_instructor(self, running, upstream_requests, path, result, stream):
        client = (
            instructor.from_anthropic(anthropic_client(running))
            if path == MESSAGES
            else instructor.from_openai(openai_client(running))
        )
        words = f'[stand-in: wrong 1 {{"days": "{1 if result == "mended" else "one"}"}}]'
        request = {"model": OTHER_MODEL, "max_tokens": 1024, "messages": [{"role": "user", "content": words}]}
        request |= {"response_model": pydantic.create_model("Trip", days=int), "max_retries": 0}
        *_, trip = client.create_partial(**request) if stream else [client.create(**request)]
        assert trip.days == 1 and upstream_requests() == ATTEMPTS[result]
