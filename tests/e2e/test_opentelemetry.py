"""The overlay `opentelemetry`, before a small receiver. Under the marker `meshes`, a real Collector stands between."""

import contextlib
import re
import threading
import time

import pytest
import yaml
from otlp import Receiver, attributes_of, real_collector
from rate_limit import RateLimitService
from support import CHAT, MESSAGES, MODEL, PATHS, Upstream, documented, eventually, get, post, sample, send, stall_until

from tools import configure, rig
from tools.mock import wire
from tools.mock.server import Answer

DURATION, FIRST_TOKEN = "gen_ai.server.request.duration", "gen_ai.server.time_to_first_token"
BUCKETS = {
    DURATION: [0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92],
    FIRST_TOKEN: [0.001, 0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 7.5, 10.0],
}
LABELS = {"gen_ai.operation.name": "chat", "gen_ai.request.model": MODEL}
CLIENT_TRACE, CLIENT_SPAN = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
ASKED_TWICE_MORE = "[stand-in: ignore 2]"
STREAM = {"content-type": "text/event-stream"}
GREETING = {
    **{"type": "message", "id": "msg_1", "role": "assistant", "model": MODEL},
    **{"content": [{"type": "text", "text": "Hello"}], "stop_reason": "end_turn", "stop_sequence": None},
    "usage": {"input_tokens": 3, "output_tokens": 5, "cache_read_input_tokens": 700, "cache_creation_input_tokens": 40},
}


@pytest.fixture(params=["direct", pytest.param("collector", marks=pytest.mark.meshes)])
def received(request):
    """What has been received. Envoy sends to its `entrance`."""
    with Receiver() as receiver:
        is_direct = request.param == "direct"
        with contextlib.nullcontext(receiver.port) if is_direct else real_collector(receiver) as receiver.entrance:
            yield receiver


@pytest.fixture
def configured(upstream, received):
    """Gives a configuration that exports at once, rather than every five seconds."""

    def configured(*overlays, url=f"http://127.0.0.1:{upstream.port}", **variables):
        variables |= {"OTEL_HOST": "127.0.0.1", "OTEL_PORT": str(received.entrance)}
        config = rig.shipped(url, *(overlays or ["opentelemetry"]), **variables)
        config["stats_flush_interval"] = "0.2s"
        config["layered_runtime"]["layers"][0]["static_layer"]["tracing.opentelemetry.min_flush_spans"] = 1
        return config

    return configured


@pytest.fixture
def envoy(configured):
    with rig.run(configured()) as envoy:
        yield envoy
        assert not re.findall(r".*\]\[(?:error|critical)\]\[.*", envoy.log())


def take_spans(received, count):
    eventually(lambda: len(received.spans) >= count)
    spans, received.spans = received.spans, []
    assert len(spans) == count
    return spans


def conventional(span):
    return {name: value for name, value in span.attributes.items() if name.startswith(("gen_ai.", "error."))}


def points(received, name, count):
    """The histogram's data points, once they hold this many requests."""
    eventually(lambda: sum(point.count for point in received.histograms.get(name, ())) >= count)
    return received.histograms[name]


def counts(received, name, count):
    """How many requests each set of labels has, most first."""
    found = [(point.count, attributes_of(point)) for point in points(received, name, count)]
    return sorted(found, key=lambda pair: -pair[0])


def assert_reasks_are_children_of_their_request(envoy, upstream, received, key=None):
    for headers in ({}, {"traceparent": f"00-{CLIENT_TRACE}-{CLIENT_SPAN}-01"}):
        upstream.reset()
        assert post(envoy, CHAT, sample(CHAT, ASKED_TWICE_MORE), headers | (key or {})).has_call
        # `teams` adds spans for its calls to the rate limit service.
        eventually(lambda: sum(span.name in ("ingress", "re-ask") for span in received.spans) == 3)
        spans, received.spans = received.spans, []
        (request,) = (span for span in spans if span.name == "ingress")
        reasks = [span for span in spans if span.name == "re-ask"]

        assert request.parent == (CLIENT_SPAN if headers else "")
        assert (request.trace == CLIENT_TRACE) == bool(headers)
        assert [(span.trace, span.parent, conventional(span)) for span in reasks] == [
            (request.trace, request.id, {})
        ] * 2
        billed = sum(answer.json["usage"]["output_tokens"] for answer in upstream.answers)
        assert request.attributes["gen_ai.usage.output_tokens"] == billed
        assert "error.type" not in request.attributes
        sent_upstream = {sent.headers["traceparent"] for sent in upstream.received}
        assert sent_upstream == {f"00-{request.trace}-{span.id}-01" for span in (request, *reasks)}


def test_a_span_has_the_model_and_its_tokens_as_numbers(envoy, upstream, received):
    dated = f"{MODEL}-20260601"
    for path in PATHS:
        for stream in (False, True):
            upstream.play(Answer(json=GREETING))
            assert post(envoy, path, sample(path, forced=False, stream=stream, model=dated)).looks_complete
            (span,) = take_spans(received, 1)
            assert conventional(span) == {
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": dated,
                "gen_ai.usage.input_tokens": 743,
                "gen_ai.usage.output_tokens": 5,
                "gen_ai.usage.cache_read.input_tokens": 700,
                "gen_ai.usage.cache_write.input_tokens": 40,
            }
    assert counts(received, DURATION, 6) == [(6, LABELS)]
    assert received.services == {"toolgate"}


def test_a_failed_request_has_an_error_type(envoy, upstream, received):
    assert post(envoy, CHAT, sample(CHAT, "[stand-in: ignore 1]"), {"x-toolgate-attempts": "1"}).status == 422
    assert take_spans(received, 1)[0].attributes["error.type"] == "tool_call_missing"

    for stream in (False, True):
        upstream.play(Answer(429, wire.error("rate_limit_error", "Slow down")))
        assert post(envoy, MESSAGES, sample(MESSAGES, stream=stream)).status == 429
        assert take_spans(received, 1)[0].attributes["error.type"] == "rate_limit_exceeded"

    # A stream that ends too soon, and one whose connection dies.
    for dies, error in ((False, "api_error"), (True, "upstream_reset_after_response_started")):
        upstream.play(Answer(pieces=wire.frames(GREETING)[:-2], headers=STREAM, dies=dies))
        assert not post(envoy, CHAT, sample(CHAT, forced=False, stream=True)).looks_complete
        assert take_spans(received, 1)[0].attributes["error.type"].startswith(error)

    assert counts(received, DURATION, 5) == [
        (3, LABELS | {"error.type": "broken"}),
        (2, LABELS | {"error.type": "upstream_error"}),
    ]


def test_a_request_whose_client_leaves_has_an_error_type(envoy, upstream, received):
    upstream.play(stall_until(has_left := threading.Event()))
    connection = send(envoy, CHAT, sample(CHAT, stream=True))
    eventually(lambda: upstream.received)
    connection.close()
    (span,) = take_spans(received, 1)
    has_left.set()
    assert conventional(span) == {"gen_ai.request.model": MODEL, "error.type": "downstream_remote_disconnect"}
    assert counts(received, DURATION, 1) == [(1, LABELS | {"error.type": "client_left"})]


@pytest.mark.parametrize(
    ("name", "provider"),
    [
        ("api.anthropic.com", "anthropic"),
        ("api.openai.com", "openai"),
        ("bedrock-runtime.us-east-1.amazonaws.com", "aws.bedrock"),
        ("europe-west1-aiplatform.googleapis.com", "gcp.vertex_ai"),
        ("models.example.com", None),
    ],
)
def test_the_provider_is_told_by_the_upstreams_name(configured, received, name, provider):
    with Upstream(certified_name=name) as upstream:
        config = configured(url=f"https://{name}", ca_file=upstream.ca_file.name)
        # The name is only in the certificate: Envoy connects to the mock.
        configure.find(config, configure.PARTS["upstream"]).update(rig.cluster("upstream", upstream.port))
        with rig.run(config) as envoy:
            assert post(envoy, CHAT, sample(CHAT)).has_call
            assert take_spans(received, 1)[0].attributes.get("gen_ai.provider.name") == provider
            assert attributes_of(points(received, DURATION, 1)[0]).get("gen_ai.provider.name") == provider


def test_the_histograms_are_in_seconds_with_the_conventions_buckets(envoy, upstream, received):
    def slowly():
        *content, last = wire.frames(GREETING)
        time.sleep(0.3)
        yield from content
        time.sleep(1.1)
        yield last

    upstream.play(Answer(pieces=slowly(), headers=STREAM))
    began = time.monotonic()
    reply = send(envoy, CHAT, sample(CHAT, forced=False, stream=True)).getresponse()
    assert any(b"Hello" in line for line in reply)
    first_token = time.monotonic() - began
    assert b"[DONE]" in reply.read()
    duration = time.monotonic() - began
    assert first_token < duration - 0.5, "the stream was held back"

    for name, least, most in ((FIRST_TOKEN, 0.3, first_token), (DURATION, 1.4, duration)):
        (point,) = points(received, name, 1)
        assert list(point.explicit_bounds) == BUCKETS[name]
        # Envoy keeps two digits of a value.
        assert least * 0.9 < point.sum < most * 1.1
        bucket = list(point.bucket_counts).index(1)
        assert least < BUCKETS[name][bucket] and BUCKETS[name][bucket - 1] < most


def test_only_a_good_stream_with_content_has_a_time_to_first_token(envoy, upstream, received):
    streamed = sample(CHAT, forced=False, stream=True)
    assert post(envoy, CHAT, sample(CHAT)).has_call
    assert post(envoy, CHAT, b"not JSON").status == 400
    upstream.play(Answer(json=GREETING | {"content": []}))
    assert post(envoy, CHAT, streamed, {"x-toolgate-check": "off"}).looks_complete
    upstream.play(Answer(pieces=wire.frames(GREETING)[:-2], headers=STREAM))
    assert not post(envoy, CHAT, streamed).looks_complete
    for path in PATHS:
        assert post(envoy, path, sample(path, stream=True)).has_call

    points(received, DURATION, 7)
    assert counts(received, FIRST_TOKEN, 3) == [(3, LABELS)]


def test_requests_that_ask_no_model_for_a_reply_are_not_measured(envoy, upstream, received):
    assert get(envoy, "/v1/models").status == 200
    assert post(envoy, f"{MESSAGES}/count_tokens", sample(MESSAGES)).status == 200
    assert post(envoy, "/v1/files", b"a file").status == 404
    for span in take_spans(received, 3):
        assert not {"gen_ai.operation.name", "error.type"} & span.attributes.keys()

    assert post(envoy, CHAT, sample(CHAT, stream=True)).has_call
    assert counts(received, FIRST_TOKEN, 1) == counts(received, DURATION, 1) == [(1, LABELS)]


def test_a_clients_text_never_becomes_a_label(envoy, upstream, received):
    upstream.play(Answer(json=GREETING), Answer(400, wire.error("made_up_error", "No such model")))
    assert post(envoy, MESSAGES, sample(MESSAGES, forced=False, stream=True, model="made-up-1")).looks_complete
    assert post(envoy, MESSAGES, sample(MESSAGES, forced=False, model="made-up-2")).status == 400

    labels = [
        labels for name, count in ((DURATION, 2), (FIRST_TOKEN, 1)) for _, labels in counts(received, name, count)
    ]
    assert {value for it in labels for value in it.values()} == {"chat", "other", "upstream_error"}


def test_a_reask_is_a_child_of_its_request(envoy, upstream, received):
    assert_reasks_are_children_of_their_request(envoy, upstream, received)
    assert counts(received, DURATION, 2) == [(2, LABELS)]


@pytest.mark.parametrize(("percent", "client_flags"), [(100, "00"), (0, None), (0, "01")])
def test_a_reask_is_not_recorded_if_its_request_is_not(configured, upstream, received, percent, client_flags):
    config = configured()
    rig.manager(config)["tracing"]["random_sampling"] = {"value": percent}
    headers = {"traceparent": f"00-{CLIENT_TRACE}-{CLIENT_SPAN}-{client_flags}"} if client_flags else {}
    request = sample(CHAT, ASKED_TWICE_MORE)
    with rig.run(config) as envoy:
        assert post(envoy, CHAT, request, headers).has_call
        assert [sent.headers["traceparent"][-3:] for sent in upstream.received] == ["-00"] * 3
        # This header makes Envoy record a request. Its three spans are then the first to arrive.
        assert post(envoy, CHAT, request, {"x-client-trace-id": "1"}).has_call
        recorded = upstream.received[-1].headers["traceparent"].split("-")[1]
        assert {span.trace for span in take_spans(received, 3)} == {recorded}


def test_a_malformed_traceparent_fails_no_request(envoy, received):
    assert post(envoy, CHAT, sample(CHAT, ASKED_TWICE_MORE), {"traceparent": "nonsense"}).has_call
    assert counts(received, DURATION, 1) == [(1, LABELS)]


@pytest.mark.parametrize(
    "overlays", [("opentelemetry", "operator-key", "teams"), ("operator-key", "teams", "opentelemetry")], ids="+".join
)
def test_it_works_with_the_operators_key_and_teams(configured, upstream, received, monkeypatch, overlays):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "operator-key")
    key = {"x-api-key": "key-1"}
    with RateLimitService(yaml.safe_load(documented("ratelimit.yaml"))) as service:
        limiter = {"RATE_LIMIT_HOST": "127.0.0.1", "RATE_LIMIT_PORT": str(service.port)}
        with rig.run(configured(*overlays, CLIENT_KEYS="{search: key-1}", **limiter)) as envoy:
            assert_reasks_are_children_of_their_request(envoy, upstream, received, key)
            assert {sent.headers["x-api-key"] for sent in upstream.received} == {"operator-key"}
            assert post(envoy, CHAT, sample(CHAT), key).has_call
            assert post(envoy, CHAT, sample(CHAT, stream=True), key).has_call
            assert post(envoy, CHAT, sample(CHAT), {"x-api-key": "wrong"}).status == 401

            refused = {"gen_ai.operation.name": "chat", "error.type": "refused"}
            assert counts(received, DURATION, 5) == [(4, LABELS), (1, refused)]
            assert counts(received, FIRST_TOKEN, 1) == [(1, LABELS)]
            eventually(lambda: service.spent["search"] > 0)
            assert "][error][" not in envoy.log()
