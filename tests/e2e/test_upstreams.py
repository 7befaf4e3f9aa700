"""Several upstreams behind one listener: routing by model, credentials and failing over."""

import contextlib
import itertools
import json
import re
import subprocess
from collections import Counter

import anthropic
import openai
import pytest
import yaml
from clouds import Cloud, TokenServer, as_vertex, sign_with_dummy_keys, with_key, with_signature
from support import CHAT, MESSAGES, MODEL, PATHS, Upstream, assert_error, documented, eventually, get, post, sample

from tools import configure, rig
from tools.mock.server import Answer

REASKED = "Weather? [stand-in: ignore 1]"
ON_AWS = f"global.anthropic.{MODEL}"
KEYS = {"ANTHROPIC_API_KEY": "anthropic-key", "AWS_BEARER_TOKEN_BEDROCK": "bedrock-key", "LOCAL_KEY": "local-key"}
# What a client asks for at each upstream, and the id that arrives.
MODELS = {
    "anthropic": (MODEL, MODEL),
    "bedrock": ("sonnet-on-aws", ON_AWS),
    "vertex": ("claude-opus-5-5", "claude-opus-5-5"),
    "local": ("Qwen3:8b", "Qwen3:8b"),
}


def as_chat(request):
    assert request.path == CHAT and request.headers["authorization"] == "Bearer local-key"
    assert "x-api-key" not in request.headers
    return request


def company_script():
    return re.search(r"```sh\n(# company.sh\n.*?)```", (rig.ROOT / "docs/upstreams.md").read_text(), re.S)[1]


@pytest.fixture(scope="module")
def servers():
    checks = {"anthropic": with_key("anthropic-key"), "bedrock": with_key("bedrock-key")}
    with contextlib.ExitStack() as stack:
        checks |= {"vertex": as_vertex, "local": as_chat}
        yield {name: stack.enter_context(Cloud(check)) for name, check in checks.items()}


@pytest.fixture(scope="module")
def company(servers, tmp_path_factory):
    """Makes the configuration of the manual's script, with the mocks' addresses."""
    folder = tmp_path_factory.mktemp("company")
    (folder / "key.yaml").write_text(documented("key.yaml").replace("THE-KEY", "Bearer google-token"))
    (folder / "ca.pem").write_bytes(b"".join(server.ca_file.read() for server in servers.values()))
    script = company_script().replace("/etc/vertex", str(folder)).replace("KEY-1", "client-key")
    addresses = (f"https://localhost:{server.port}" for server in servers.values())
    script = re.sub(r"https?://[\w.:-]+", lambda _: next(addresses), script)
    script = re.sub(r"(UPSTREAM=.*)", r"\1/anthropic", script)
    printed = subprocess.check_output(["sh", "-c", script + "env -0"], env={}, text=True)
    documented_variables = dict(line.split("=", 1) for line in printed.split("\0") if line)

    def company(*overlays, **changes):
        variables = documented_variables | changes
        overlays = (variables.pop("OVERLAYS"), *overlays)
        return rig.shipped(variables.pop("UPSTREAM"), *overlays, ca_file=str(folder / "ca.pem"), **variables)

    with pytest.MonkeyPatch.context() as patch:
        for name, key in KEYS.items():
            patch.setenv(name, key)
        yield company


@pytest.fixture(autouse=True)
def reset(servers):
    for server in servers.values():
        server.reset()


@pytest.fixture(scope="module")
def envoy(version, company):
    with rig.run(company(), version) as envoy:
        yield envoy


def reached(servers):
    """The models that each upstream has been asked for since the last call."""
    found = {name: [sent.body and sent.body["model"] for sent in it.received] for name, it in servers.items()}
    for server in servers.values():
        server.received.clear()
    return {name: models for name, models in found.items() if models}


def test_each_dialect_reaches_each_upstream_with_only_its_credential(envoy, servers):
    assert len(company_script().splitlines()) <= 30
    for (name, (asked, sent)), path, stream in itertools.product(MODELS.items(), PATHS, (False, True)):
        spoofed = {"x-toolgate-upstream": "bedrock", "authorization": "Bearer client-key"}
        reply = post(envoy, path, sample(path, REASKED, model=asked, stream=stream), spoofed)
        assert reply.has_call, reply
        headers = str([request.headers for request in servers[name].received])
        assert len({key for key in (*KEYS.values(), "google-token") if key in headers}) == 1
        assert "x-toolgate" not in headers and ("web-search" in headers) == (name == "vertex")
        assert reached(servers) == {name: [sent] * 2}
    eventually(lambda: f"upstream=bedrock model_id={ON_AWS} error=- tool=weather" in envoy.log())


@pytest.mark.parametrize("content_type", ["application/json; charset=utf-8", "application/x-www-form-urlencoded", ""])
def test_no_spelling_of_a_request_sends_its_prompt_astray(envoy, servers, content_type):
    for path, forced in itertools.product(PATHS, (False, True)):
        request = json.dumps(sample(path, "half an emoji: \ud83d " + "x" * 2_000_000, forced, model="qwen3"))
        for body in (request.encode(), b"\xef\xbb\xbf" + request.replace('"model"', '"\\u006dodel"').encode()):
            assert post(envoy, path, body, {"content-type": content_type}).status in (200, 400)
            assert reached(servers).keys() == {"local"}


def test_a_request_whose_upstream_cannot_be_told_goes_nowhere(envoy, servers):
    for path in PATHS:
        request = sample(path, forced=False, model="qwen3")
        for body in (request | {"model": None}, request | {"model": ["qwen3"]}, request | {"Model": MODEL}):
            assert_error(post(envoy, path, body), path, 400)
        assert_error(post(envoy, path, json.dumps(request).encode()[:-1]), path, 400)
    for path in ("/v1/messages/", "/messages", "/v1/%6dessages", "/v1/embeddings", "/v1/files"):
        assert post(envoy, path, sample(MESSAGES, model="qwen3")).status == 404
    count = f"{MESSAGES}/count_tokens"
    assert_error(post(envoy, count, sample(MESSAGES, model="qwen3")), MESSAGES, 400)
    assert_error(post(envoy, count, sample(MESSAGES, model=ON_AWS)), MESSAGES, 404)
    assert_error(post(envoy, CHAT, sample(CHAT, model="qwen3"), {"x-api-key": "wrong"}), CHAT, 401)
    assert reached(servers) == {}


def test_both_sdks_list_the_models_of_all(version, upstream):
    further = "local: {url: 'http://127.0.0.1:1', api: chat, models: [qwen*, llama3.3]}"
    config = rig.shipped(f"http://127.0.0.1:{upstream.port}", UPSTREAMS=further, SETTINGS="aliases: {fast: qwen3}")
    with rig.run(config, version) as envoy:
        for client in (
            openai.OpenAI(base_url=f"{envoy.url}/v1", api_key="k"),
            anthropic.Anthropic(base_url=envoy.url, api_key="k"),
        ):
            assert [model.id for model in client.models.list()][1:] == ["fast", "llama3.3"]
        assert next(iter(client.models.list())).display_name == "Mock"
        assert get(envoy, "/v1/files", {"x-toolgate-upstream": "local"}).status == 404


@pytest.mark.parametrize("first", ["messages", "chat"])
def test_clients_own_keys_reach_only_the_default_upstream(version, upstream, first):
    with Upstream() as other:
        second = {"messages": "chat", "chat": "messages"}[first]
        further = f"other: {{url: 'http://127.0.0.1:{other.port}', api: {second}, models: qwen*}}"
        config = rig.shipped(
            f"http://127.0.0.1:{upstream.port}", UPSTREAMS=further, SETTINGS=f"upstream: {{api: {first}}}"
        )
        with rig.run(config, version) as envoy:
            for path, model in itertools.product(PATHS, ("llama", "qwen3")):
                assert post(envoy, path, sample(path, REASKED, model=model)).has_call
            post(envoy, "/v1/embeddings", {"model": "qwen3-embedding", "input": "x" * 2_000_000})
    assert [sent.body["model"] for sent in upstream.received if "client-key" in str(sent.headers)] == ["llama"] * 6
    assert len(upstream.received) == 6 and len(other.received) == 7 and other.received[-1].path == "/v1/embeddings"
    assert not re.search("client-key|x-toolgate", str([sent.headers for sent in other.received]))


def test_signatures_and_fetched_tokens_stay_with_their_own_upstreams(company, servers, tmp_path):
    with Cloud(with_signature) as aws, Cloud(as_vertex) as google, TokenServer() as tokens:
        further = {}
        for name, server, overlay, path in (
            ("aws", aws, "bedrock-sigv4", "/anthropic"),
            ("google", google, "vertex-metadata", ""),
        ):
            variables = {"CA_FILE": server.ca_file.name, "AWS_REGION": "us-east-1", "GCE_METADATA_HOST": "127.0.0.1"}
            variables |= {"VERTEX_PROJECT": "my-project", "VERTEX_LOCATION": "global"}
            url = f"https://localhost:{server.port}{path}"
            further[name] = {"url": url, "overlays": overlay, "variables": variables, "models": f"{name}-*"}
        config = company(UPSTREAMS=json.dumps(further))
        clusters = config["static_resources"]["clusters"]
        sign_with_dummy_keys(configure.find(clusters, ("upstream-aws",)))
        configure.find(clusters, ("token-server",)).update(rig.cluster("token-server", tokens.port))
        with rig.run(config) as envoy:
            for model in ("aws-model", "google-model", MODEL) * 2:
                assert post(envoy, CHAT, sample(CHAT, REASKED, model=model)).has_call
    assert len(aws.received) == len(google.received) == len(servers["anthropic"].received) == 4


@pytest.mark.parametrize("is_complete", [True, False])
def test_the_form_for_a_configuration_by_hand(version, upstream, is_complete):
    form = yaml.safe_load(documented("routes-by-model.yaml"))
    with Upstream() as local:
        config = rig.minimal(upstream.port, form["settings"], holder=True)
        config["static_resources"]["clusters"] = [
            rig.cluster("anthropic", upstream.port),
            rig.cluster("local", local.port),
        ]
        del config["static_resources"]["listeners"][0]["per_connection_buffer_limit_bytes"]
        rig.manager(config)["route_config"]["virtual_hosts"][0]["routes"] = form["routes"]
        (path_filter,) = configure.read(rig.ROOT / "envoy/overlays/upstreams.yaml")["clients"]["http_filters"]
        del path_filter["before"]
        buffer = rig.http_filter(configure.read(rig.ROOT / "envoy/envoy.yaml"), "buffer") | {"disabled": False}
        rig.manager(config)["http_filters"][2:2] = [buffer, path_filter] * is_complete
        with rig.run(config, version) as envoy:
            for path, model in itertools.product(PATHS, (MODEL, "qwen3")):
                assert post(envoy, path, sample(path, REASKED + "x" * 2_000_000, model=model)).has_call == is_complete
    assert [sent.body["model"] for sent in upstream.received] == [MODEL] * 6 * is_complete
    assert [(sent.path, sent.headers["host"]) for sent in local.received] == [(CHAT, "vllm.internal")] * 6 * is_complete
    assert "client-key" not in str([sent.headers for sent in local.received])


@pytest.mark.parametrize(
    ("overlays", "variables", "named"),
    [
        ([], {"UPSTREAMS": "a: {url: 'http://a', key_variable: A, models: a}"}, "a: anyone could use"),
        ([], {"UPSTREAMS": "a: {url: 'http://a'}"}, "a: it must look like"),
        ([], {"UPSTREAMS": "a: {url: 'http://a', key_variable: sk-secret, models: a}"}, "and not the key"),
        (
            ["operator-key"],
            {"UPSTREAMS": "a: {url: 'http://a', overlays: bearer-key, models: a}"},
            "default upstream's",
        ),
        (["key-file"], {"UPSTREAMS": "a: {url: 'http://a', overlays: key-file, models: a}"}, "set KEY_FOLDER"),
        ([], {"SETTINGS": "upstreams: {a: {models: a}}"}, "no route leads to the upstream `a`"),
        (["failover"], {"UPSTREAMS": "a: {url: 'http://a', models: a}", "FAILOVER": "b"}, "a name in UPSTREAMS: a"),
        (["operator-key", "by-header.yaml"], {"UPSTREAMS": "a: {url: 'http://a', models: a}"}, "matches `x-region`"),
    ],
)
def test_a_configuration_that_would_leak_or_misroute_is_refused(tmp_path, monkeypatch, overlays, variables, named):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "by-header.yaml").write_text(documented("by-header.yaml"))
    with pytest.raises(configure.ConfigError, match=named) as refusal:
        rig.shipped("http://127.0.0.1", *overlays, KEY_FOLDER="/keys", EU_UPSTREAM="http://eu", **variables)
    assert "sk-secret" not in str(refusal.value)


def test_an_entry_works_as_people_type_it():
    entry = (
        "\ufeffa:\r\n  URL: http://a/v1/\r\n  Models: x*\r\n  API: Chat\r\n  key_variable: A\r\n  overlays: null\r\n"
    )
    clusters = rig.shipped("http://127.0.0.1", "operator-key", UPSTREAMS=entry)["static_resources"]["clusters"]
    assert [cluster["name"] for cluster in clusters if "Bearer" in str(cluster)] == ["upstream-a"]


PRICES = {"prices": {"input": 3, "output": 15}}
SETTINGS = json.dumps({"models": {MODEL: PRICES, ON_AWS: {"prices": {"input": 4, "output": 20}}}})


def billed(answers):
    """What an upstream's usage says, under the counters' names."""
    names = {
        "input_tokens": "input",
        "prompt_tokens": "input",
        "output_tokens": "output",
        "completion_tokens": "output",
    }
    tokens = Counter()
    for answer in answers:
        tokens.update({names[key]: count for key, count in answer.json["usage"].items() if key in names})
    return tokens


def counted(envoy):
    tokens = Counter()
    for series, count in envoy.counters().items():
        if found := re.match(r'toolgate_tokens_total.*kind="(\w+)"|toolgate_(cost|requests)', series):
            tokens[found[1] or found[2]] += count
    return tokens


@pytest.mark.parametrize(
    ("second", "model_id", "prices"),
    [("bedrock", ON_AWS, (4, 20)), ("vertex", MODEL, (3, 15)), ("local", MODEL, (3, 15))],
)
def test_with_the_first_upstream_down_the_second_answers_and_is_counted_once(
    version, company, servers, second, model_id, prices
):
    dead = f"https://localhost:{rig.free_port()}"
    with rig.run(company("failover", FAILOVER=second, UPSTREAM=dead, SETTINGS=SETTINGS), version) as envoy:
        for path, stream in itertools.product(PATHS, (True, False)):
            reply = post(envoy, path, sample(path, REASKED, stream=stream))
            assert reply.has_call and reply.headers["x-toolgate-upstream"] == second, reply
            assert "anthropic-key" not in str([request.headers for request in servers[second].received])
            assert reached(servers) == {second: [model_id] * 2}
        tokens = billed(servers[second].answers)
        cost = tokens["input"] * prices[0] + tokens["output"] * prices[1]
        eventually(lambda: counted(envoy) == tokens + Counter(cost=cost, requests=6))
        eventually(lambda: envoy.log().count(f"upstream={second} model_id={model_id} ") == 6)


def test_each_attempt_is_priced_where_it_was_answered(version, company, servers):
    first, second = servers["anthropic"], servers["bedrock"]
    with rig.run(company("failover", FAILOVER="bedrock", SETTINGS=SETTINGS), version) as envoy:
        first.play(None, Answer(429))
        assert post(envoy, CHAT, sample(CHAT, REASKED, stream=True)).has_call
        assert reached(servers) == {"anthropic": [MODEL] * 2, "bedrock": [ON_AWS]}
        at_first, at_second = billed(first.answers[:1]), billed(second.answers)
        cost = 3 * at_first["input"] + 15 * at_first["output"] + 4 * at_second["input"] + 20 * at_second["output"]
        eventually(lambda: counted(envoy) == at_first + at_second + Counter(cost=cost, requests=1))

        # Other upstreams' models do not fail over, and a client's own mistake is not tried twice.
        servers["local"].script = lambda _: Answer(503)
        assert_error(post(envoy, CHAT, sample(CHAT, model="qwen3")), CHAT, 503)
        first.play(Answer(400))
        assert_error(post(envoy, CHAT, sample(CHAT, "x" * 2_000_000)), CHAT, 400)
        assert reached(servers).keys() == {"local", "anthropic"}
        first.play(Answer(529))
        assert post(envoy, CHAT, sample(CHAT, "x" * 2_000_000)).has_call
        first.script = second.script = lambda _: Answer(529)
        assert_error(post(envoy, MESSAGES, sample(MESSAGES)), MESSAGES, 529)
