"""Clients that know which Claude models refuse a forced choice, and so send one only under another name.

The mock ignores each first attempt, so a client gets its object only if toolgate asked again.
"""

import json

import anthropic
import instructor
import litellm
import pydantic
import pytest
from langchain_anthropic import ChatAnthropic
from support import MODEL

from tools import rig

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ALIAS = "house-model"
QUESTION = [{"role": "user", "content": "Where? [stand-in: ignore 1]"}]


class Place(pydantic.BaseModel):
    city: str


@pytest.fixture(scope="module")
def aliased_envoy(plain_upstream):
    config = rig.shipped(f"http://127.0.0.1:{plain_upstream.port}")
    rig.settings(config)["aliases"] = {ALIAS: MODEL}
    with rig.run(config) as envoy:
        yield envoy


def with_langchain(url, model):
    chat = ChatAnthropic(model=model, base_url=url, api_key="key", max_tokens=4096)
    return chat.with_structured_output(Place).invoke(QUESTION)


def with_instructor(url, model):
    client = instructor.from_anthropic(anthropic.Anthropic(base_url=url, api_key="key"))
    return client.create(model=model, max_tokens=4096, messages=QUESTION, response_model=Place, max_retries=0)


def with_litellm(url, model):
    tools = [{"type": "function", "function": {"name": "Place", "parameters": Place.model_json_schema()}}]
    reply = litellm.completion(
        f"anthropic/{model}", QUESTION, api_base=url, api_key="key", tools=tools, tool_choice="required"
    )
    return Place(**json.loads(reply.choices[0].message.tool_calls[0].function.arguments))


every_client = pytest.mark.parametrize("extract", [with_langchain, with_instructor, with_litellm])


@every_client
def test_under_a_neutral_alias_the_client_gets_its_object(aliased_envoy, upstream, extract):
    assert extract(aliased_envoy.url, ALIAS).city == "mock"
    assert [sent.body["model"] for sent in upstream.received] == [MODEL, MODEL]


@every_client
def test_under_claudes_own_name_it_gives_up(aliased_envoy, upstream, extract):
    """When this fails for a new version of a client, docs/clients.md can stop asking for the alias."""
    with pytest.raises(Exception) as raised:
        extract(aliased_envoy.url, MODEL)
    assert raised.typename in ("OutputParserException", "InstructorRetryException", "UnsupportedParamsError")
    assert len(upstream.received) <= 1
