"""scripts/configure: the environment's values, and overlays."""

import json
import os
import subprocess

import pytest
import yaml

from tools import configure, rig

BASE = rig.ROOT / "envoy/envoy.yaml"
LOCAL = {"UPSTREAM": "http://llm.test:8080/a", "PORT": "1", "ADMIN_PORT": "2", "WASM": 'a&b #"c".wasm'}


def written(folder, text, name="file.yaml"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def test_with_nothing_set_nothing_changes():
    assert configure.build(BASE, [], {}) == yaml.safe_load(BASE.read_text())


def test_the_script_prints_what_the_tests_run():
    environment = {**os.environ, **LOCAL}
    printed = subprocess.check_output([rig.ROOT / "scripts/configure", BASE], env=environment)
    assert yaml.safe_load(printed) == configure.build(BASE, [], environment)
    assert b"api.anthropic.com" not in printed and b"transport_socket" not in printed


def test_the_ready_made_operator_key_file_is_up_to_date():
    ready_made = yaml.safe_load((rig.ROOT / "envoy/envoy-operator-key.yaml").read_text())
    assert ready_made == configure.build(BASE, ["operator-key"], {}), "make it again, as its first lines say"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: yaml.safe_dump(yaml.safe_load(text), indent=4),
        lambda text: json.dumps(yaml.safe_load(text)),
    ],
    ids=["CRLF", "CR", "BOM", "UTF-16", "no blank lines", "other indentation", "JSON"],
)
def test_how_the_file_was_saved_makes_no_difference(tmp_path, saved):
    file = written(tmp_path, saved(BASE.read_text()))
    assert configure.build(file, ["operator-key"], LOCAL) == configure.build(BASE, ["operator-key"], LOCAL)


@pytest.mark.parametrize(
    ("url", "host", "port", "prefix", "has_tls"),
    [
        ("https://api.anthropic.com", "api.anthropic.com", 443, "/", True),
        ("HTTPS://llm.example.com:8443/a/b/v1/messages/", "llm.example.com", 8443, "/a/b/", True),
        ("http://mock/V1/ \r", "mock", 80, "/", False),
        ("http://mock/a/v1/chat/completions", "mock", 80, "/a/", False),
    ],
)
def test_any_messages_url_can_be_the_upstream(url, host, port, prefix, has_tls):
    config = rig.shipped(url)
    cluster = configure.find(config, configure.PARTS["upstream"])
    endpoint = cluster["load_assignment"]["endpoints"][0]["lb_endpoints"][0]["endpoint"]["address"]["socket_address"]
    assert (endpoint["address"], endpoint["port_value"]) == (host, port)
    assert json.dumps(cluster.get("transport_socket")).count(f'"{host}"') == 2 * has_tls
    for listener in ("clients", "reask"):
        routes = configure.find(config, (*configure.PARTS[listener], "route_config", "virtual_hosts", 0, "routes"))
        assert {route["route"]["prefix_rewrite"] for route in routes} == {prefix}


def test_values_stay_text(tmp_path):
    overlay = written(tmp_path, 'settings: {aliases: {a: "${NAME}", b: 2023-06-01}}')
    variables = {"NAME": "x: [1], ${NAME}", "CLIENT_KEYS": "{no: 0123, b: 1e3, c: y}", "SETTINGS": "hosts: [h]"}
    config = configure.build(BASE, ["operator-key", str(overlay)], variables)
    assert rig.settings(config)["aliases"] == {"a": variables["NAME"], "b": "2023-06-01"}
    assert rig.settings(config)["hosts"] == ["h"] and rig.settings(config)["reask"] == {"cluster": "reask"}
    assert all(quoted in configure.dump(config) for quoted in ('"0123"', '"1e3"', '"y"', "'no'"))


@pytest.mark.parametrize(
    ("overlay", "variables", "message"),
    [
        ("{}", {"UPSTREAM": "api.anthropic.com"}, "UPSTREAM must look like"),
        ("{}", {"PORT": "10000x"}, "PORT: '10000x' is not a port"),
        ("{}", {"SETTINGS": "attempts=2"}, "SETTINGS must be a YAML mapping"),
        ("{}", {"CLIENT_KEYS": "{a: SECRET}"}, "CLIENT_KEYS needs an overlay"),
        ("include: operator-key", {"CLIENT_KEYS": "{a: SECRET"}, "CLIENT_KEYS is not YAML"),
        ("include: operator-key", {"CLIENT_KEYS": "{a:SECRET}"}, "must give each client one key"),
        ("include: [bedrock]", {"MOCK": "http://mock"}, "bedrock.yaml: set UPSTREAM"),
        ("include: [bedrock-sigv4]", {"UPSTREAM": "http://a"}, "set AWS_REGION"),
        ("include: [bedrok]", {}, "bedrok.yaml: No such file"),
        ("clients: {http_filters: [{name: toolgate, typed_config: null}]}", {}, "removes toolgate's typed_config"),
        ("setings: {}", {}, "no part `setings`. Valid ones"),
        ("clients: {http_filters: [{name: a, before: bufer}]}", {}, "no `bufer` among hold-json, toolgate"),
        ("host: {routes: [{name: eu, route: {cluster: eu}}]}\nhost: {}", {}, "line 2: `host` is given twice"),
    ],
)
def test_a_mistake_is_named(tmp_path, overlay, variables, message):
    with pytest.raises(configure.ConfigError, match=message) as raised:
        configure.build(BASE, [str(written(tmp_path, overlay))], variables)
    assert "SECRET" not in str(raised.value)


@pytest.mark.parametrize(("old", "new"), [("name: upstream", "name: claude"), ("cluster: upstream", "cluster: claude")])
def test_a_value_that_has_no_place_is_an_error(tmp_path, old, new):
    with pytest.raises(configure.ConfigError, match="upstream"):
        configure.build(written(tmp_path, BASE.read_text().replace(old, new)), [], LOCAL)
