"""envoy/envoy.yaml, and the recipe in which Envoy holds the key."""

import json
import subprocess
import threading

import pytest
import yaml
from support import CHAT, MESSAGES, PATHS, Upstream, assert_error, connect, post, receive, sample, stall_until

from tools import rig
from tools.standin.server import Answer

BAD_GATEWAY = Answer(502, pieces=[b"<html>Bad Gateway</html>"], headers={"content-type": "text/html"})


def test_the_stand_in_refuses_what_the_gateway_gets_through(gateway, upstream):
    assert post(upstream, MESSAGES, sample(MESSAGES)).status == 502
    assert post(gateway, MESSAGES, sample(MESSAGES)).json["content"][0]["type"] == "tool_use"


@pytest.mark.parametrize("size", [10, 5_000_000])
@pytest.mark.parametrize("path", [MESSAGES, CHAT])
def test_two_502s_and_a_200_reach_the_client_as_one_200(gateway, path, size):
    gateway.upstream.play(BAD_GATEWAY, BAD_GATEWAY)
    assert post(gateway, path, sample(path, "x" * size)).has_call
    first, *retries = (sent.raw for sent in gateway.upstream.received)
    assert retries == [first, first] and len(first) > size


def test_503_and_529_are_retried_in_a_reask_too(gateway):
    gateway.upstream.play(None, Answer(503), Answer(529))
    assert post(gateway, CHAT, sample(CHAT, "[stand-in: ignore 1]")).has_call
    assert len(gateway.upstream.received) == 4


def test_a_request_and_its_reask_get_the_upstreams_host_and_prefix(gateway):
    assert post(gateway, f"{CHAT}?x=1", sample(CHAT, "[stand-in: ignore 2]")).has_call
    for sent in gateway.upstream.received:
        assert (sent.path, sent.headers["host"]) == ("/anthropic/v1/messages?x=1", f"localhost:{gateway.upstream.port}")
        assert (sent.headers["x-api-key"], sent.headers["content-length"]) == ("client-key", str(len(sent.raw)))
        assert [name for name in sent.headers if name.startswith("x-envoy") or name == "x-forwarded-for"] == []


def test_other_paths_pass_untouched(gateway):
    assert post(gateway, "/v1/files", b"\xff not JSON", {"accept-encoding": "gzip"}).status == 404
    (sent,) = gateway.upstream.received
    assert (sent.path, sent.raw, sent.headers["accept-encoding"]) == ("/anthropic/v1/files", b"\xff not JSON", "gzip")


def test_a_timeout_is_not_retried(version, upstream):
    config, release = rig.shipped(f"http://127.0.0.1:{upstream.port}"), threading.Event()
    rig.manager(config)["route_config"]["virtual_hosts"][0]["routes"][0]["route"]["timeout"] = "0.5s"
    upstream.script = stall_until(release)
    with rig.run(config, version) as envoy:
        for path in PATHS:
            assert_error(post(envoy, path, sample(path)), path, 504)
    release.set()
    assert len(upstream.received) == len(PATHS)


@pytest.mark.parametrize("fault", ["another name", "another authority"])
def test_a_wrong_certificate_is_refused(version, tls_upstream, fault):
    with Upstream("other.example" if fault == "another name" else "localhost") as impostor:
        trusted = impostor if fault == "another name" else tls_upstream
        with rig.run(rig.shipped(f"https://localhost:{impostor.port}", ca_file=trusted.ca_file.name), version) as envoy:
            reply = post(envoy, CHAT, sample(CHAT))
    assert_error(reply, CHAT, 503)
    assert impostor.received == []


@pytest.mark.parametrize(
    ("url", "host", "port", "prefix", "has_tls"),
    [
        ("https://api.anthropic.com", "api.anthropic.com", 443, "/", True),
        ("HTTPS://llm.example.com:8443/a/b/v1/messages/", "llm.example.com", 8443, "/a/b/", True),
        ("http://stand-in/v1", "stand-in", 80, "/", False),
    ],
)
def test_any_messages_url_can_be_the_upstream(url, host, port, prefix, has_tls):
    config = rig.shipped(url)
    cluster = config["static_resources"]["clusters"][1]
    endpoint = cluster["load_assignment"]["endpoints"][0]["lb_endpoints"][0]["endpoint"]["address"]["socket_address"]
    route = rig.manager(config)["route_config"]["virtual_hosts"][0]["routes"][0]["route"]
    assert (endpoint["address"], endpoint["port_value"], route["prefix_rewrite"]) == (host, port, prefix)
    assert json.dumps(cluster.get("transport_socket")).count(f'"{host}"') == 2 * has_tls


def test_a_url_that_is_not_one_is_refused(capfd):
    with pytest.raises(subprocess.CalledProcessError):
        rig.shipped("api.anthropic.com")
    assert "UPSTREAM must look like" in capfd.readouterr().err


def test_a_mistyped_setting_stops_the_load(version, upstream):
    config = rig.shipped(f"http://127.0.0.1:{upstream.port}")
    rig.settings(config)["forcing"]["atempts"] = 2
    named = "forcing.atempts: no such setting. Valid ones: rewrite, attempts"
    with pytest.raises(rig.StartError, match=named), rig.run(config, version):
        pass


def test_envoy_can_hold_the_operators_key(version, tls_upstream, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "operator-key")
    config = tls_upstream.shipped_config("envoy-operator-key.yaml")
    rig.http_filter(config, "client-keys")["typed_config"]["credentials"] = [{"client": "a", "key": "client-key"}]
    tls_upstream.reset()
    with rig.run(config, version) as envoy:
        for path in PATHS:
            for headers in ({}, {"x-api-key": None, "authorization": "Bearer client-key"}):
                assert post(envoy, path, sample(path, "[stand-in: ignore 2]"), headers).has_call
            for key in (None, "operator-key"):
                assert_error(post(envoy, path, sample(path), {"x-api-key": key}), path, 401)
        (connection := connect(envoy)).request("GET", "/v1/models", headers={"authorization": "Bearer client-key"})
        assert b"owned_by" in receive(connection).raw
        assert post(envoy, "/v1/files", b"{}").status == 404
    assert len(tls_upstream.received) == 19
    for sent in tls_upstream.received:
        assert sent.headers["x-api-key"] == "operator-key" and "client-key" not in str(sent.headers)


def test_the_recipe_differs_from_the_plain_file_only_in_keys_and_paths():
    def without_keys_and_paths(name):
        config = yaml.safe_load((rig.ROOT / "envoy" / name).read_text())
        manager = rig.manager(config)
        manager["http_filters"] = [it for it in manager["http_filters"] if it["name"] != "client-keys"]
        for route in manager["route_config"]["virtual_hosts"][0]["routes"]:
            del route["match"], route["name"]
        config["static_resources"]["clusters"][1].pop("typed_extension_protocol_options", None)
        return config

    assert without_keys_and_paths("envoy-operator-key.yaml") == without_keys_and_paths("envoy.yaml")
