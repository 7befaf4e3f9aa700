"""Agent frameworks, with only the base URL changed."""

import asyncio

import agents
import openai
import pydantic
import pydantic_ai
import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider
from support import MODEL, eventually

from tools.mock.model import NOTICE


class Report(pydantic.BaseModel):
    city: str
    degrees: int


REPORT = Report(city="mock", degrees=1)
TWO_CITIES = '[stand-in: call weather {"city": "Oslo"}] [stand-in: call weather {"city": "Lima"}]'


def weather(city: str) -> str:
    """The weather in a city."""
    return f"4C in {city}"


def results_sent(envoy):
    turns = envoy.upstream.received[-1].body["messages"]
    return str([block for turn in turns for block in turn["content"] if "tool_use_id" in block])


def thinking_sent(envoy):
    return [sent.raw.count(b'"signature"') for sent in envoy.upstream.received]


@pytest.fixture(params=["chat", "responses", "messages"])
def langchain(request, gateway):
    if request.param == "messages":
        return ChatAnthropic(model=MODEL, base_url=gateway.url, api_key="key", max_tokens=1024)
    return ChatOpenAI(
        model=MODEL, base_url=f"{gateway.url}/v1", api_key="key", use_responses_api=request.param != "chat"
    )


def test_langchain_streams_a_forced_tool_loop(langchain, gateway):
    def streamed(model, history):
        first, *rest = model.stream(history)
        return sum(rest, first)

    history = [HumanMessage("Weather? [stand-in: ignore 1]")]
    reply = streamed(langchain.bind_tools([weather], tool_choice="any"), history)
    history += [reply, tool(weather).invoke(reply.tool_calls[0])]
    assert streamed(langchain.bind_tools([weather]), history).text == NOTICE
    assert "4C in mock" in results_sent(gateway)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
def test_langchain_gets_structured_output(langchain, method):
    assert langchain.with_structured_output(Report, method=method).invoke("Report.") == REPORT


@pytest.mark.parametrize(("prefix", "dialect"), [("openai", "responses"), ("openai-chat", "chat")])
def test_pydantic_ai_streams_a_tool_loop_to_a_typed_output(gateway, monkeypatch, prefix, dialect):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{gateway.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    series = f'toolgate_requests_total{{dialect="{dialect}",outcome="ok"}}'
    before = gateway.counters().get(series, 0)

    async def run():
        async with pydantic_ai.Agent(f"{prefix}:{MODEL}", tools=[weather], output_type=Report).run_stream(
            "Hi"
        ) as result:
            return await result.get_output()

    assert asyncio.run(run()) == REPORT
    assert "4C in mock" in results_sent(gateway)
    eventually(lambda: gateway.counters().get(series, 0) > before)


def test_pydantic_ai_replays_thinking(gateway):
    provider = OpenAIProvider(base_url=f"{gateway.url}/v1", api_key="key")
    profile = {"openai_supports_encrypted_reasoning_content": True}
    agent = pydantic_ai.Agent(OpenAIResponsesModel(MODEL, provider=provider, profile=profile), tools=[weather])
    assert asyncio.run(agent.run(TWO_CITIES)).output == NOTICE
    assert thinking_sent(gateway) == [0, 1, 2] and b"<think>" not in gateway.upstream.received[-1].raw


@pytest.fixture(params=["streamed", "whole"])
def run_agent(request, gateway):
    async def run(agent, words):
        async with openai.AsyncOpenAI(base_url=f"{gateway.url}/v1", api_key="key", max_retries=0) as client:
            config = agents.RunConfig(model=MODEL, model_provider=agents.OpenAIProvider(openai_client=client))
            if request.param == "whole":
                return await agents.Runner.run(agent, words, run_config=config)
            result = agents.Runner.run_streamed(agent, words, run_config=config)
            async for _ in result.stream_events():
                pass
            return result

    return lambda agent, words: asyncio.run(run(agent, words))


def test_openai_agents_keep_thinking_through_a_tool_loop(run_agent, gateway):
    agent = agents.Agent(name="a", tools=[agents.function_tool(weather)])
    assert run_agent(agent, TWO_CITIES).final_output == NOTICE
    assert "4C in Lima" in results_sent(gateway) and thinking_sent(gateway) == [0, 1, 2]


def test_openai_agents_force_a_tool_and_get_a_typed_output(run_agent, gateway):
    forced = agents.ModelSettings(tool_choice="weather")
    agent = agents.Agent(name="a", tools=[agents.function_tool(weather)], model_settings=forced, output_type=Report)
    assert run_agent(agent, "Weather?").final_output == REPORT
    assert "4C in mock" in results_sent(gateway)


def test_openai_agents_hand_off_without_voiding_a_signature(run_agent, gateway):
    expert = agents.Agent(name="expert", instructions="You know weather.", tools=[agents.function_tool(weather)])
    triage = agents.Agent(name="triage", instructions="You pass things on.", handoffs=[expert])
    result = run_agent(triage, '[stand-in: call transfer_to_expert {}] [stand-in: call weather {"city": "Oslo"}]')
    assert (result.last_agent.name, result.final_output) == ("expert", NOTICE)
    assert thinking_sent(gateway) == [0, 0, 1]
