"""Runs envoy/recipes/ and the probe in docs/recipes.md. Keys, teams and a shared Envoy have files of their own."""

import itertools
import json
import re
import subprocess
import threading

import pytest
from support import CHAT, MESSAGES, PATHS, Upstream, documented, eventually, post, receive, sample, send, stall_until

from tools import configure, rig
from tools.mock.server import Answer

REASKED = "[stand-in: ignore 2]"


@pytest.fixture
def saved(tmp_path):
    def save(name):
        (tmp_path / name).write_text(documented(name))
        return tmp_path / name

    return save


def url(upstream):
    return f"http://127.0.0.1:{upstream.port}"


def test_the_filter_is_replaced_while_a_request_runs(version, upstream, saved, tmp_path):
    def load(wasm, settings):
        text = documented("filter.yaml").replace("toolgate.wasm", str(wasm))
        (tmp_path / "new").write_text(text.replace("reask: {", f"{settings}\n            reask: {{"))
        (tmp_path / "new").rename(tmp_path / "filter.yaml")

    def model_sent():
        assert post(envoy, CHAT, sample(CHAT, model="alias")).has_call
        return upstream.received[-1].body["model"]

    load(rig.WASM, "aliases: {alias: old}")
    # An empty custom section makes it another build to Envoy.
    (newer := tmp_path / "newer.wasm").write_bytes(rig.WASM.read_bytes() + b"\x00\x02\x01x")
    config = rig.shipped(url(upstream), saved("reloadable.yaml"), FILTER_FOLDER=str(tmp_path))
    with rig.run(config, version) as envoy:
        upstream.play(stall_until(release := threading.Event()))
        running = send(envoy, CHAT, sample(CHAT, REASKED, stream=True))
        eventually(lambda: upstream.received)
        load(newer, "aliases: {alias: new}")
        eventually(lambda: model_sent() == "new", 60)
        release.set()
        assert receive(running).has_call

        load(newer, "mistyped: 1")
        eventually(lambda: "mistyped: no such setting" in envoy.log())
        assert model_sent() == "new"


def test_the_filter_follows_a_config_map(version, upstream, saved, tmp_path):
    def mount(model):
        """As the kubelet does it: the file is a link that stays, into a folder that is swapped."""
        text = documented("filter.yaml").replace("toolgate.wasm", str(rig.WASM))
        (tmp_path / model).mkdir()
        aliased = text.replace("reask: {", f"aliases: {{alias: {model}}}\n            reask: {{")
        (tmp_path / model / "filter.yaml").write_text(aliased)
        (tmp_path / "..data_tmp").symlink_to(model)
        (tmp_path / "..data_tmp").rename(tmp_path / "..data")

    def model_sent():
        assert post(envoy, CHAT, sample(CHAT, model="alias")).has_call
        return upstream.received[-1].body["model"]

    mount("old")
    (tmp_path / "filter.yaml").symlink_to("..data/filter.yaml")
    with rig.run(rig.shipped(url(upstream), saved("reloadable.yaml"), FILTER_FOLDER=str(tmp_path)), version) as envoy:
        assert model_sent() == "old"
        mount("new")
        eventually(lambda: model_sent() == "new")


def test_a_reloaded_file_must_hold_the_settings_that_the_rest_needs(saved, tmp_path):
    def build(*overlays, **variables):
        limits = {"RATE_LIMIT_HOST": "127.0.0.1", "RATE_LIMIT_PORT": "1", "FILTER_FOLDER": str(tmp_path)}
        return rig.shipped("http://127.0.0.1", *overlays, saved("reloadable.yaml"), **limits, **variables)

    with pytest.raises(configure.ConfigError, match=r"filter\.yaml: No such file"):
        build()
    text = documented("filter.yaml").replace("reask: {", "upstream: {api: chat}\n            reask: {")
    (tmp_path / "filter.yaml").write_text(text.replace(" total,", ""))
    with pytest.raises(configure.ConfigError, match=r"lacks .*filter_state.*total"):
        build("teams")
    with pytest.raises(configure.ConfigError, match=r"lacks .*aliases"):
        build(SETTINGS="aliases: {a: b}")
    # The file says that the upstream speaks Chat Completions.
    assert "Bearer %REQ(x-api-key)%" in configure.dump(build("operator-key"))


def test_requests_and_reasks_fail_over_to_the_second_region(version, saved, tmp_path):
    with Upstream("first.test") as first, Upstream("second.test") as second:
        (authorities := tmp_path / "ca.pem").write_bytes(first.ca_file.read() + second.ca_file.read())
        hosts = {"FIRST_HOST": "first.test", "SECOND_HOST": "second.test"}
        config = rig.shipped("https://first.test", saved("two-regions.yaml"), ca_file=str(authorities), **hosts)
        regions = configure.find(config, (*configure.PARTS["upstream"], "load_assignment", "endpoints"))
        # Each keeps its name, but is found on loopback.
        for region, server in zip(regions, (first, second), strict=True):
            endpoint = region["lb_endpoints"][0]["endpoint"]
            endpoint.update(hostname=endpoint["address"]["socket_address"]["address"], address=rig.address(server.port))
        with rig.run(config, version) as envoy:
            assert post(envoy, CHAT, sample(CHAT)).has_call and second.received == []
            first.script = lambda _: Answer(529)
            assert post(envoy, CHAT, sample(CHAT, REASKED)).has_call
        assert [sent.headers["host"] for sent in first.received] == ["first.test"] * 4
        assert [sent.headers["host"] for sent in second.received] == ["second.test"] * 3

        regions[0]["lb_endpoints"][0]["endpoint"]["hostname"] = "another.test"
        with rig.run(config, version) as envoy:
            assert post(envoy, CHAT, sample(CHAT)).has_call
        assert len(first.received) == 4, "a certificate for another name was accepted"


def test_a_header_route_beside_failover_has_only_its_own_host(version, saved):
    with Upstream("localhost") as eu:
        variables = {
            "FIRST_HOST": "127.0.0.1",
            "SECOND_HOST": "127.0.0.1",
            "EU_UPSTREAM": f"https://localhost:{eu.port}",
        }
        recipes = saved("two-regions.yaml"), saved("by-header.yaml")
        with rig.run(
            rig.shipped("https://127.0.0.1", *recipes, ca_file=eu.ca_file.name, **variables), version
        ) as envoy:
            eu.play(Answer(529))
            assert post(envoy, CHAT, sample(CHAT, REASKED), {"x-region": "eu"}).has_call
    assert [sent.headers["host"] for sent in eu.received] == [f"localhost:{eu.port}"] * 4


def test_a_reask_follows_a_header_route_with_its_tenant_in_the_same_trace(version, upstream, saved):
    own = "463ac35c9f6413ad48485a3953bb6124"
    clients_trace = {"x-b3-traceid": own, "x-b3-spanid": own[:16], "x-b3-sampled": "1"}

    def seen(header):
        return {sent.headers[header] for sent in eu.received}

    with Upstream() as eu, Upstream() as collector:
        variables = {"EU_UPSTREAM": f"{url(eu)}/eu", "ZIPKIN_HOST": "127.0.0.1", "ZIPKIN_PORT": str(collector.port)}
        config = rig.shipped(url(upstream), saved("by-header.yaml"), saved("tracing.yaml"), **variables)
        with rig.run(config, version) as envoy:
            for path, trace in itertools.product(PATHS, ({}, clients_trace)):
                eu.reset()
                assert post(envoy, path, sample(path, REASKED), {"x-region": "eu", "x-tenant": "t1", **trace}).has_call
                assert [sent.path for sent in eu.received] == ["/eu/v1/messages"] * 3 and seen("x-tenant") == {"t1"}
                assert len(seen("x-request-id")) == len(seen("x-b3-traceid")) == 1
                assert (seen("x-b3-traceid") == {own}) == bool(trace)
            assert upstream.received == []
            assert post(envoy, CHAT, sample(CHAT, REASKED)).has_call and len(upstream.received) == 3

            def spans():
                reported = [span for sent in collector.received for span in json.loads(sent.raw)]
                return [span for span in reported if span["traceId"] == upstream.received[0].headers["x-b3-traceid"]]

            eventually(lambda: len(spans()) == 3)
            (first,) = (span for span in spans() if "parentId" not in span)
            assert [span["parentId"] for span in spans() if span != first] == [first["id"]] * 2


def test_a_header_route_holds_although_the_operators_key_drops_the_header(version, upstream, saved, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "operator-key")
    with Upstream() as eu:
        variables = {"EU_UPSTREAM": url(eu), "CLIENT_KEYS": "{a: client-key}"}
        with rig.run(
            rig.shipped(url(upstream), "operator-key", saved("by-header.yaml"), **variables), version
        ) as envoy:
            assert all(post(envoy, path, sample(path, REASKED), {"x-region": "eu"}).has_call for path in PATHS)
    assert [sent.headers["x-api-key"] for sent in eu.received] == ["operator-key"] * 9


def test_a_route_can_have_settings_of_its_own(version, upstream, saved):
    with rig.run(rig.shipped(url(upstream), saved("per-route.yaml")), version) as envoy:
        assert post(envoy, CHAT, sample(CHAT), {"x-attempts": "1"}).has_call
        assert not post(envoy, CHAT, sample(CHAT, REASKED), {"x-attempts": "1"}).has_call
        assert len(upstream.received) == 2
        assert post(envoy, CHAT, sample(CHAT, REASKED)).has_call


def test_the_probe_tells_a_working_route_for_reasks_from_a_broken_one(gateway):
    command = re.search(r"^curl .*?}'$", (rig.ROOT / "docs/recipes.md").read_text(), re.M | re.S)[0]

    def probe():
        return subprocess.check_output(command.replace("10000", str(gateway.port)) + " -s", shell=True, text=True)

    assert probe().startswith("HTTP/1.1 422")
    assert len(gateway.upstream.received) == 3
    gateway.upstream.play(None, Answer(404))
    assert probe().startswith("HTTP/1.1 404")


@pytest.mark.parametrize("position", ["before toolgate", "after toolgate"])
def test_authorization_must_cover_every_dialects_path(version, upstream, position):
    """Ahead of toolgate it sees the client's path, and after it /v1/messages. One policy for all holds either way."""
    kind = "envoy.extensions.filters.http.rbac.v3"
    denial = {"rbac": rig.typed(f"{kind}.RBACPerRoute", rbac={"rules": {"action": "ALLOW"}})}
    denied_paths = {"messages-only.test": [MESSAGES], "chat-only.test": [CHAT], "all.test": PATHS}
    config = rig.minimal(upstream.port, {})
    manager = rig.manager(config)
    manager["http_filters"].insert(
        position == "after toolgate", {"name": "rbac", "typed_config": rig.typed(f"{kind}.RBAC")}
    )
    (anything,) = manager["route_config"]["virtual_hosts"][0]["routes"]
    manager["route_config"]["virtual_hosts"] = [
        {
            "name": host,
            "domains": [host],
            "routes": [anything | {"match": {"path": path}, "typed_per_filter_config": denial} for path in paths]
            + [anything],
        }
        for host, paths in denied_paths.items()
    ]
    with rig.run(config, version) as envoy:
        assert [post(envoy, path, sample(path), {"host": "all.test"}).status for path in PATHS] == [403] * 3
        skipped = "messages-only.test" if position == "before toolgate" else "chat-only.test"
        assert post(envoy, CHAT, sample(CHAT), {"host": skipped}).status == 200
