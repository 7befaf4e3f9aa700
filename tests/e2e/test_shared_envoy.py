"""The README's YAML, in an Envoy that serves two other APIs as well."""

import base64
import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from support import (
    CHAT,
    MESSAGES,
    PATHS,
    RESPONSES,
    Upstream,
    assert_error,
    connect,
    documented,
    eventually,
    get,
    post,
    sample,
)

from tools import configure, rig
from tools.mock import wire
from tools.mock.server import Answer

SNIPPET = re.search(r"```yaml\n(.*?)```", (rig.ROOT / "README.md").read_text(), re.S)[1]
KEY = "sk-ant-client-key"
LLM = {"host": "llm.example.com", "x-api-key": KEY}
SHOP = {"host": "shop.example.com", "x-api-key": None, "anthropic-version": None}


class OtherApi(Upstream):
    """Gives every request the answer in `reply`."""

    def answer(self, request):
        self.received.append(request)
        return self.reply


def as_printed(anthropic, others):
    """Envoy's defaults, a host for each of the other APIs, and then the README's lines."""
    config, snippet = rig.minimal(0, None), yaml.safe_load(SNIPPET.replace("toolgate.wasm", str(rig.WASM)))
    del config["static_resources"]["listeners"][0]["per_connection_buffer_limit_bytes"]
    shipped = rig.shipped("https://api.anthropic.com", ca_file=anthropic.ca_file.name)
    tls = configure.find(shipped, (*configure.PARTS["upstream"], "transport_socket"))
    clusters = [rig.cluster(name, api.port) for name, api in others.items()]
    config["static_resources"]["clusters"] = [
        *clusters,
        rig.cluster("anthropic", anthropic.port) | {"transport_socket": tls},
    ]

    def host(name):
        route = {"match": {"prefix": "/"}, "route": {"cluster": name}}
        return {"name": name, "domains": [f"{name}.example.com"], "routes": [route]}

    manager = rig.manager(config)
    manager["http_filters"][:0] = snippet["http_filters"]
    manager["route_config"]["virtual_hosts"] = [*map(host, others), *snippet["route_config"]["virtual_hosts"]]
    return config


@pytest.fixture(scope="module")
def servers():
    with Upstream("api.anthropic.com") as anthropic, OtherApi() as shop, OtherApi() as vendor:
        yield anthropic, {"shop": shop, "vendor": vendor}


@pytest.fixture(scope="module")
def shared_envoy(version, servers):
    with rig.run(as_printed(*servers), version) as envoy:
        yield envoy


@pytest.fixture
def envoy(shared_envoy, servers):
    anthropic, others = servers
    for name, server in {"anthropic": anthropic, **others}.items():
        server.reset()
        setattr(shared_envoy, name, server)
    return shared_envoy


def test_the_recipe_with_the_reasons_is_the_same():
    assert yaml.safe_load(documented("own-configuration.yaml")) == yaml.safe_load(SNIPPET)


@pytest.mark.parametrize("path", ["/api/cars/models", "/models", "/v1/models"])
def test_another_apis_large_reply_passes(envoy, path):
    cars = json.dumps({"data": ["Beetle"] * 200_000}, indent=1).encode()
    envoy.shop.reply = Answer(pieces=[cars])
    reply = get(envoy, path, {"host": SHOP["host"]})
    assert len(cars) > 2_000_000 and reply.status == 200 and reply.raw == cars
    assert [sent.path for sent in envoy.shop.received] == [path]


@pytest.mark.parametrize("path", ["/api/surveys/7/responses", "/responses"])
def test_another_apis_request_passes(envoy, path):
    envoy.shop.reply = Answer(201, pieces=[b'{ "id":7 }'])
    reply = post(envoy, path, b'{ "stars":5 }', SHOP)
    assert (reply.status, reply.raw) == (201, b'{ "id":7 }')
    assert [(sent.path, sent.raw) for sent in envoy.shop.received] == [(path, b'{ "stars":5 }')]


def test_another_apis_streamed_json_is_not_held(envoy):
    has_arrived, waits = threading.Event(), []

    def pieces():
        yield b"[1,"
        waits.append(has_arrived.wait(10))
        yield b"2]"

    envoy.shop.reply = Answer(pieces=pieces())
    connection = connect(envoy)
    connection.request("GET", "/api/prices", headers={"host": SHOP["host"]})
    with connection.getresponse() as response:
        assert response.read(3) == b"[1,"
        has_arrived.set()
        assert response.read() == b"2]" and waits == [True]
    connection.close()


def test_another_vendors_route_keeps_its_key_and_prompt(envoy):
    request = json.dumps(sample(CHAT, model="gpt-5"), indent=3).encode()
    envoy.vendor.reply = Answer(pieces=[b'{"choices": []}'])
    reply = post(envoy, CHAT, request, SHOP | {"host": "vendor.example.com", "authorization": "Bearer sk-other"})
    assert (reply.status, reply.raw) == (200, b'{"choices": []}') and envoy.anthropic.received == []
    (sent,) = envoy.vendor.received
    assert (sent.path, sent.raw, sent.headers["authorization"]) == (CHAT, request, "Bearer sk-other")


@pytest.mark.parametrize("path", PATHS)
def test_a_forced_request_is_asked_again_with_its_key_or_gets_a_422(envoy, path):
    name, key = ("x-api-key", KEY) if path == MESSAGES else ("authorization", f"Bearer {KEY}")
    headers = (LLM if path == MESSAGES else SHOP) | {"host": LLM["host"], name: key}
    for stream in (False, True):
        assert post(envoy, path, sample(path, "[stand-in: ignore 2]", stream=stream), headers).has_call
    assert_error(post(envoy, path, sample(path, "[stand-in: ignore 3]"), headers), path, 422)
    sent = [(it.path, it.headers["host"], it.headers.get(name)) for it in envoy.anthropic.received]
    assert sent == [(MESSAGES, "api.anthropic.com", key)] * 9


@pytest.mark.parametrize("path", PATHS)
def test_a_large_image_and_a_large_reply_pass(envoy, path):
    data, words = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(1_500_000)).decode(), "[stand-in: ignore 1]"
    image = {
        MESSAGES: {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}},
        CHAT: {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}},
        RESPONSES: {"type": "input_image", "image_url": f"data:image/png;base64,{data}"},
    }[path]
    text = {"type": "input_text" if path == RESPONSES else "text", "text": words}
    assert post(envoy, path, sample(path, [image, text]), LLM).has_call
    assert [data.encode() in sent.raw for sent in envoy.anthropic.received] == [True, True]

    envoy.anthropic.play(Answer(json=wire.message([wire.text("x" * 2_000_000)])))
    reply = post(envoy, path, sample(path, forced=False), LLM)
    assert reply.looks_complete and len(reply.raw) > 2_000_000


def test_a_reply_may_take_longer_than_envoys_default_of_15_seconds(servers):
    anthropic, _ = servers
    anthropic.script = lambda _: time.sleep(16)
    with rig.run(as_printed(*servers)) as envoy, ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda path: post(envoy, path, sample(path), LLM).has_call, PATHS))


def test_the_log_names_hold_json_only_if_it_is_missing(version, envoy, servers):
    unmet = sample(CHAT, "[stand-in: ignore 3]")
    config = as_printed(*servers)
    del rig.manager(config)["route_config"]["virtual_hosts"][-1]["routes"][0]["typed_per_filter_config"]["hold-json"]
    with rig.run(config, version) as without:
        for path in PATHS:
            for stream in (False, True):
                assert not post(envoy, path, sample(path, "[stand-in: ignore 3]", stream=stream), LLM).has_call
        assert post(without, CHAT, unmet, LLM).is_cut
        eventually(lambda: "hold-json" in without.log())
    assert "hold-json" not in envoy.log()
