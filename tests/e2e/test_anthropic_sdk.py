import anthropic
import pytest
from support import CITY, MODEL

from tools.mock.model import NOTICE

TOOLS = [{"name": "weather", "input_schema": CITY}]
FORCED = {"type": "tool", "name": "weather"}

streamed_and_not = pytest.mark.parametrize("stream", [False, True])


def client(envoy):
    return anthropic.Anthropic(base_url=envoy.url, api_key="client-key", max_retries=0)


def turn(envoy, history, stream, **more):
    """Asks, and adds the reply and the results of its calls to the history."""
    request = {"model": MODEL, "max_tokens": 1024, "tools": TOOLS, "messages": history, **more}
    if stream:
        with client(envoy).messages.stream(**request) as events:
            reply = events.get_final_message()
    else:
        reply = client(envoy).messages.create(**request)
    calls = [block for block in reply.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": "4C"} for call in calls]
    history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results or "Go on."}]
    return reply


def kinds(reply):
    return [block.type for block in reply.content]


@streamed_and_not
@pytest.mark.parametrize("ignored", [0, 1, 2])
def test_a_forced_tool_loop_finishes_at_each_step_of_the_ladder(either, stream, ignored):
    history = [{"role": "user", "content": f"Weather? [stand-in: ignore {ignored}]"}]
    first = turn(either, history, stream, tool_choice=FORCED)
    assert (kinds(first), first.content[0].input, first.stop_reason) == (["tool_use"], {"city": "mock"}, "tool_use")
    assert len(either.upstream.received) == ignored + 1
    assert first.usage.output_tokens == either.upstream.answers[-1].json["usage"]["output_tokens"]
    assert turn(either, history, stream).content[-1].text == NOTICE


@streamed_and_not
@pytest.mark.parametrize("model", ["claude-opus-5-6", "claude-sonnet-5-5"])
@pytest.mark.parametrize("ignored", [0, 1, 2])
def test_a_conversation_thinks_is_forced_and_thinks_again(gateway, stream, model, ignored):
    history = [{"role": "user", "content": f"Weather? [stand-in: ignore {ignored}]"}]
    same = {"model": model, "system": "Be brief.", "cache_control": {"type": "ephemeral"}}
    assert kinds(turn(gateway, history, stream, **same))[0] == "thinking"
    assert kinds(turn(gateway, history, stream, **same, tool_choice=FORCED)) == ["tool_use"]
    assert kinds(turn(gateway, history, stream, **same))[0] == "thinking"
    assert kinds(turn(gateway, history, stream, **same))[0] == "thinking"
    # The mock does check.
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        turn(gateway, history, stream, model=model, system="Be verbose.")


@streamed_and_not
def test_the_tool_runner_works_with_a_forced_choice(gateway, stream):
    asked = []

    @anthropic.beta_tool
    def weather(city: str) -> str:
        """The weather in a city."""
        asked.append(city)
        return "4C"

    client(gateway).beta.messages.tool_runner(
        model=MODEL,
        max_tokens=1024,
        tools=[weather],
        tool_choice={"type": "any"},
        messages=[{"role": "user", "content": "Weather?"}],
        max_iterations=4,
        stream=stream,
    ).until_done()
    assert len(asked) >= 3 and len(gateway.upstream.received) == 4
    assert not gateway.upstream.refusals() and not any("thread" in sent.body for sent in gateway.upstream.received)


def test_token_counts_and_batches_take_a_forced_choice(gateway):
    request = {"model": MODEL, "tools": TOOLS, "tool_choice": FORCED, "messages": [{"role": "user", "content": "Hi"}]}
    assert client(gateway).messages.count_tokens(**request).input_tokens > 0
    batch = client(gateway).messages.batches.create(
        requests=[{"custom_id": "a", "params": {**request, "max_tokens": 9}}]
    )
    assert batch.processing_status == "in_progress"
