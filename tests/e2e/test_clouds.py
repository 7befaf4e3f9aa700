"""The clouds' overlays, before mocks on loopback that check the path, the body and the credential."""

import contextlib
import hashlib
import json
import re
from dataclasses import replace
from urllib.parse import unquote

import anthropic
import openai
import pytest
import yaml
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from rate_limit import RateLimitService
from support import (
    CHAT,
    MESSAGES,
    MODEL,
    RESPONSES,
    Upstream,
    assert_a_request_can_ask_for_less,
    documented,
    eventually,
    get,
    post,
    sample,
)

from tools import configure, rig
from tools.standin import wire
from tools.standin.server import Answer, StandIn

REASKED = "Weather? [stand-in: ignore 1]"
AWS_KEYS = {"access_key_id": "AKIDDUMMY", "secret_access_key": "dummy"}
VERTEX_MODELS = "/v1/projects/my-project/locations/global/publishers/anthropic/models/"


class Cloud(Upstream):
    """Answers 403, with the reason, to a request that `check` finds fault with."""

    def __init__(self, check):
        super().__init__("localhost")
        self.check = check

    def answer(self, request):
        self.received.append(request)
        try:
            assert "client-key" not in str(request.headers)
            as_messages = self.check(request)
        except AssertionError as fault:
            return Answer(403, wire.error("permission_error", f"{fault} in {request.path} {request.headers}"))
        answer = StandIn.answer(self, as_messages)
        request.body = as_messages.body
        return answer


def with_key(key):
    def check(request):
        assert request.path == "/anthropic/v1/messages" and json.loads(request.raw)["model"]
        assert request.headers["x-api-key"] == key and "authorization" not in request.headers
        return request

    return check


def with_signature(request):
    assert request.path == "/anthropic/v1/messages" and "x-api-key" not in request.headers
    scope = r"AKIDDUMMY/\d{8}/us-east-1/bedrock/aws4_request"
    form = f"AWS4-HMAC-SHA256 Credential={scope}, ?SignedHeaders=(.+), ?Signature=(.+)"
    names, signature = re.fullmatch(form, request.headers["authorization"]).groups()
    assert request.headers["x-amz-content-sha256"] == hashlib.sha256(request.raw).hexdigest()
    signed = {name: request.headers[name] for name in names.split(";")}
    rebuilt = AWSRequest("POST", f"https://{signed['host']}{request.path}", signed, request.raw)
    rebuilt.context["timestamp"] = signed["x-amz-date"]
    signer = SigV4Auth(Credentials(*AWS_KEYS.values()), "bedrock", "us-east-1")
    assert signature == signer.signature(signer.string_to_sign(rebuilt, signer.canonical_request(rebuilt)), rebuilt)
    return request


def as_vertex(request):
    assert request.path.startswith(VERTEX_MODELS)
    assert request.headers["authorization"] == "Bearer google-token" and "x-api-key" not in request.headers
    model, method = request.path.removeprefix(VERTEX_MODELS).split(":")
    body = json.loads(request.raw)
    assert body.pop("anthropic_version") in ("vertex-2023-10-16", "2026-10-21")
    assert method == ("streamRawPredict" if body.get("stream") else "rawPredict")
    assert ("model" in body) == (model == "count-tokens")
    path = f"{MESSAGES}/count_tokens" if model == "count-tokens" else MESSAGES
    headers = {"anthropic-version": "2023-06-01", **request.headers}
    return replace(request, path=path, headers=headers, raw=json.dumps({"model": model, **body}).encode())


class TokenServer(Upstream):
    def answer(self, request):
        assert request.headers["metadata-flavor"] == "Google" and "/service-accounts/default/token" in request.path
        token = {"access_token": "google-token", "expires_in": 3600, "token_type": "Bearer"}
        return Answer(pieces=[json.dumps(token).encode()])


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
            # Envoy's default chain of credentials would ask a metadata address.
            cluster = configure.find(config, configure.PARTS["upstream"])
            (options,) = cluster["typed_extension_protocol_options"].values()
            provider = {"custom_credential_provider_chain": True, "inline_credential": AWS_KEYS}
            configure.find(options, ("http_filters", "sign", "typed_config"))["credential_provider"] = provider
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
