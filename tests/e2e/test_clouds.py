"""The clouds' overlays, before their mocks."""

import contextlib
from urllib.parse import unquote

import anthropic
import openai
import pytest
import yaml
from clouds import (
    VERTEX_MODELS,
    Cloud,
    TokenServer,
    as_vertex,
    sign_with_dummy_keys,
    with_key,
    with_signature,
)
from rate_limit import RateLimitService
from support import (
    CHAT,
    MESSAGES,
    MODEL,
    RESPONSES,
    assert_a_request_can_ask_for_less,
    documented,
    eventually,
    get,
    post,
    sample,
)

from tools import configure, rig
from tools.mock import wire
from tools.mock.server import Answer

REASKED = "Weather? [stand-in: ignore 1]"
CHECKS = {
    "bedrock": with_key("bedrock-key"),
    "bedrock-sigv4": with_signature,
    "foundry": with_key("foundry-key"),
    "vertex": as_vertex,
    "vertex-metadata": as_vertex,
}


@contextlib.contextmanager
def gateway_to(name, version, folder, *overlays, **more):
    (folder / "key.yaml").write_text(documented("key.yaml").replace("THE-KEY", "Bearer google-token"))
    variables = {"CLIENT_KEYS": "{a: client-key}", "AWS_REGION": "us-east-1", "KEY_FOLDER": str(folder)}
    variables |= {"VERTEX_PROJECT": "my-project", "VERTEX_LOCATION": "global", "GCE_METADATA_HOST": "127.0.0.1"}
    with Cloud(CHECKS[name]) as cloud, TokenServer() as tokens:
        url = f"https://localhost:{cloud.port}" + ("" if "vertex" in name else "/anthropic")
        config = rig.shipped(url, name, *overlays, ca_file=cloud.ca_file.name, **variables, **more)
        if name == "bedrock-sigv4":
            sign_with_dummy_keys(configure.find(config, configure.PARTS["upstream"]))
        if name == "vertex-metadata":
            configure.find(config, ("static_resources", "clusters", "token-server")).update(
                rig.cluster("token-server", tokens.port)
            )
        with rig.run(config, version) as envoy:
            yield envoy, cloud


def anthropic_clients(name, url):
    options = {"max_retries": 0, "timeout": 60}
    yield anthropic.Anthropic(base_url=url, api_key="client-key", **options)
    if "bedrock" in name:
        yield anthropic.AnthropicBedrockMantle(base_url=url, api_key="client-key", aws_region="us-east-1", **options)
    if name == "foundry":
        yield anthropic.AnthropicFoundry(base_url=url, api_key="client-key", **options)
    if "vertex" in name:
        place = {"project_id": "my-project", "region": "global"}
        yield anthropic.AnthropicVertex(base_url=f"{url}/v1", access_token="client-key", **place, **options)


@pytest.mark.parametrize("name", CHECKS)
def test_the_sdks_finish_a_forced_request_with_a_retry_and_a_reask(version, name, tmp_path, monkeypatch):
    if (name, version) == ("vertex-metadata", rig.OLDEST):
        pytest.skip("Envoy fetches access tokens from 1.39 on")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "bedrock-key")
    monkeypatch.setenv("ANTHROPIC_FOUNDRY_API_KEY", "foundry-key")
    with gateway_to(name, version, tmp_path) as (envoy, cloud):
        for client in anthropic_clients(name, envoy.url):
            cloud.reset()
            cloud.play(Answer(503), None, Answer(503))
            assert client.messages.create(**sample(MESSAGES, REASKED)).content[-1].name == "weather"
            with client.messages.stream(**sample(MESSAGES, REASKED)) as stream:
                assert stream.get_final_message().content[-1].name == "weather"
            assert len(cloud.received) == 6
            if "vertex" in name:
                assert client.messages.count_tokens(model=MODEL, messages=sample(MESSAGES)["messages"]).input_tokens

        cloud.reset()
        client = openai.OpenAI(base_url=f"{envoy.url}/v1", api_key="client-key", max_retries=0)
        assert client.chat.completions.create(**sample(CHAT, REASKED)).choices[0].message.tool_calls
        with client.responses.stream(**sample(RESPONSES, REASKED)) as stream:
            assert stream.get_final_response().output[-1].name == "weather"
        assert [sent.body["model"] for sent in cloud.received] == [MODEL] * 4

        elsewhere = VERTEX_MODELS.replace("my-project", "other") + f"{MODEL}:rawPredict"
        for closed in ("/v1/files", f"/model/{MODEL}/invoke", elsewhere):
            assert post(envoy, closed, sample(MESSAGES)).status == 404
        if name != "foundry":
            assert get(envoy, "/v1/models", {"x-api-key": "client-key"}).status == 404
        assert len(cloud.received) == 4

        assert_a_request_can_ask_for_less(envoy, cloud)


def test_a_team_is_charged_although_vertexs_path_is_routed_late(tmp_path):
    with RateLimitService(yaml.safe_load(documented("ratelimit.yaml"))) as service:
        limits = {"RATE_LIMIT_HOST": "127.0.0.1", "RATE_LIMIT_PORT": str(service.port)}
        with gateway_to("vertex", rig.NEWEST, tmp_path, "teams", **limits) as (envoy, cloud):
            cloud.play(Answer(json=(answer := wire.message([wire.text("Hi.")]))))
            assert post(envoy, CHAT, sample(CHAT, forced=False)).looks_complete
            billed = sum(count for name, count in answer["usage"].items() if name.endswith("_tokens"))
            eventually(lambda: 0 < service.spent["a"] == billed)


def test_a_models_name_stays_within_its_place_in_vertexs_path(tmp_path):
    with gateway_to("vertex", rig.NEWEST, tmp_path) as (envoy, cloud):
        assert post(envoy, CHAT, sample(CHAT, REASKED, model="claude-haiku-4-5@20251001")).has_call
        assert [unquote(sent.path) for sent in cloud.received] == [
            f"{VERTEX_MODELS}claude-haiku-4-5@20251001:rawPredict"
        ] * 2
        for model in ("../../google/models/gemini", "a?b", "a:predict#"):
            assert post(envoy, CHAT, sample(CHAT, model=model)).status in (400, 404)
        assert len(cloud.received) == 2
