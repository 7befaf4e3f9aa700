"""What the real SDKs make of a kept or a broken promise, through what `make run` starts."""

import anthropic
import openai
import pydantic
import pytest
from support import CHAT, MESSAGES, MODEL, PATHS, RESPONSES, sample

pytestmark = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
every_dialect = pytest.mark.parametrize("path", PATHS)
openai_dialects = pytest.mark.parametrize("path", [CHAT, RESPONSES])


class Task(pydantic.BaseModel):
    hours: int = pydantic.Field(ge=1, le=8)
    subtasks: list["Task"]


class Order(pydantic.BaseModel):
    quantity: int = pydantic.Field(ge=1, le=10)


def sdk(envoy, path):
    """With its default of two retries."""
    if path == MESSAGES:
        return anthropic.Anthropic(base_url=envoy.url, api_key="key").messages
    client = openai.OpenAI(base_url=f"{envoy.url}/v1", api_key="key")
    return client.chat.completions if path == CHAT else client.responses


def parse(envoy, path, stream, words, output):
    history = [{"role": "user", "content": words}]
    request = (
        {"messages": history, "response_format": output} if path == CHAT else {"input": history, "text_format": output}
    )
    if stream:
        with sdk(envoy, path).stream(model=MODEL, **request) as events:
            reply = events.get_final_completion() if path == CHAT else events.get_final_response()
    else:
        reply = sdk(envoy, path).parse(model=MODEL, **request)
    return reply.choices[0].message.parsed if path == CHAT else reply.output_parsed


def failure(envoy, path, request):
    """The error that the SDK raises. A Responses stream raises none, and ends in `response.failed`."""
    if path == RESPONSES and request["stream"]:
        *_, last = sdk(envoy, path).create(**request)
        assert last.type == "response.failed"
        return last.response.error
    with pytest.raises((openai.APIError, anthropic.APIError)) as raised:
        list(sdk(envoy, path).create(**request))
    return raised.value


@openai_dialects
def test_parse_returns_a_valid_object_after_an_invalid_answer(running, upstream_requests, path, stream):
    words = 'Plan it. [stand-in: wrong 1 {"hours": 2, "subtasks": [{"hours": 500, "subtasks": []}]}]'
    # A stream has delivered what precedes the fault, so the correction must agree with it.
    words += '[stand-in: right {"hours": 2, "subtasks": [{"hours": 5, "subtasks": []}]}]'
    assert parse(running, path, stream, words, Task) == Task(hours=2, subtasks=[Task(hours=5, subtasks=[])])
    assert upstream_requests() == 2


@openai_dialects
def test_what_has_one_reading_is_mended_with_no_reask(running, upstream_requests, path, stream):
    words = 'Plan it. [stand-in: wrong 3 {"hours": "3", "subtasks": "[]"}]'
    assert parse(running, path, stream, words, Task) == Task(hours=3, subtasks=[])
    assert upstream_requests() == 1


@openai_dialects
def test_a_schema_that_the_upstream_refuses_is_still_kept_to(running, upstream_requests, path, stream):
    fields = {f"field_{number}": int for number in range(150)}
    form = pydantic.create_model("Form", **fields)
    assert parse(running, path, stream, "Fill it in.", form) == form(**dict.fromkeys(fields, 1))
    assert upstream_requests() == 2


@every_dialect
def test_an_unmet_request_names_the_cause_and_is_not_retried(running, upstream_requests, path, stream):
    error = failure(running, path, sample(path, "[stand-in: ignore 3]", stream=stream))
    # It quotes what the model said instead.
    assert "mock upstream" in error.message and "call" in error.message
    if not stream:
        assert error.status_code == 422 and "tool_call_missing" in str(error.body)
    assert upstream_requests() == 3


@openai_dialects
def test_arguments_that_stay_invalid_are_an_error_that_names_their_path(running, path, stream):
    function = openai.pydantic_function_tool(Order)["function"]
    tool = {"type": "function", **({"function": function} if path == CHAT else function)}
    error = failure(running, path, sample(path, '[stand-in: wrong 3 {"quantity": 500}]', tools=[tool], stream=stream))
    assert "quantity" in error.message and "10" in error.message


@every_dialect
def test_a_reasks_429_reaches_the_sdk(running, upstream_requests, path, stream):
    request = sample(path, f"{path} {stream} [stand-in: ignore 1] [stand-in: fail re-ask 429]", stream=stream)
    if stream:
        # The status has gone out by then, and no SDK retries an error event.
        assert "fails this re-ask" in failure(running, path, request).message
        assert upstream_requests() == 2
    else:
        reply = sdk(running, path).with_raw_response.create(**request)
        assert reply.retries_taken == 1 and "toolu_" in reply.parse().to_json()
        assert upstream_requests() == 4
