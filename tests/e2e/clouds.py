"""Mocks of the clouds, on loopback, that check the path, the body and the credential."""

import hashlib
import json
import re
from dataclasses import replace

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from support import MESSAGES, Upstream

from tools import configure
from tools.mock import wire
from tools.mock.server import Answer, Mock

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
        self.answers.append(answer := Mock.answer(self, as_messages))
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


def sign_with_dummy_keys(cluster):
    """Envoy's default chain of credentials would ask a metadata address."""
    (options,) = cluster["typed_extension_protocol_options"].values()
    provider = {"custom_credential_provider_chain": True, "inline_credential": AWS_KEYS}
    configure.find(options, ("http_filters", "sign", "typed_config"))["credential_provider"] = provider
