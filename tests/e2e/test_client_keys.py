"""Clients' keys reach Envoy by a file of their own, so that no error prints them."""

import os
import subprocess
import sys

import pytest
import yaml
from support import CHAT, eventually, post, sample

from tools import rig

SECRET = "a-clients-secret"
# What is wrong, and a word of the error that shows it to be the cause.
MISTAKES = {
    "a duration": ("clients: {stream_idle_timeout: 10m}", "duration"),
    "a word for a number": ("clients: {xff_num_trusted_hops: several}", "several"),
    "a value out of range": ("clients: {max_request_headers_kb: 100000}", "MaxRequestHeadersKb"),
    "an unknown type": ("clients: {http_filters: [{name: buffer, typed_config: {'@type': a/no.Such}}]}", "no.Such"),
    "the checker's value": (
        "clients: {http_filters: [{name: client-keys, typed_config: {key_sources: 5}}]}",
        "key_sources",
    ),
    "the checker's field": (
        "clients: {http_filters: [{name: client-keys, typed_config: {forward: {}}}]}",
        "forwarding",
    ),
}


@pytest.fixture
def environment(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "operator-key")
    ports = {name: str(rig.free_port()) for name in ("PORT", "ADMIN_PORT")}
    keys = {"CLIENT_KEYS": f"{{a: {SECRET}}}", "CLIENT_KEYS_FILE": str(tmp_path / "keys.json")}
    return {**os.environ, **ports, **keys, "WASM": str(rig.WASM), "UPSTREAM": f"http://127.0.0.1:{upstream.port}"}


def run(command, environment):
    return subprocess.run(command, cwd=rig.ROOT, env=environment, capture_output=True, text=True, timeout=60)


def run_configure(environment, *overlays):
    return run(["scripts/configure", "envoy/envoy.yaml", "operator-key", *overlays], environment)


def assert_refused_without_the_key(result, cause):
    assert result.returncode == 1 and cause in result.stderr
    assert SECRET not in result.stdout + result.stderr


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_in_an_overlay_prints_no_key(version, environment, tmp_path, mistake):
    text, cause = MISTAKES[mistake]
    (overlay := tmp_path / "overlay.yaml").write_text(text)
    served = environment | {"OVERLAYS": f"operator-key {overlay}", "ENVOY": rig.binary(version)}
    assert_refused_without_the_key(run([sys.executable, "-m", "tools.serve"], served), cause)

    result = run_configure(environment, overlay)
    if result.returncode == 0:
        assert SECRET not in result.stdout
        (printed := tmp_path / "envoy.yaml").write_text(result.stdout)
        result = run([rig.binary(version), "-c", printed, "--disable-hot-restart", "-l", "warn"], environment)
    assert_refused_without_the_key(result, cause)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("{a: KEY, a: other}", "entry 2 repeats a name"),
        ("{KEY: a, KEY: b}", "entry 2 repeats a name"),
        ("{a: KEY, b: KEY}", "listed twice"),
        ("{a: [KEY, KEY]}", "listed twice"),
        ("{a: other, KEY}", "one key or a list"),
        ("{a: KEY, b: []}", "one key or a list"),
        ("{a: [[KEY]]}", "one key or a list"),
        ("{'': KEY}", "one key or a list"),
        ("KEY", "one key or a list"),
        ("{a: *KEY}", "not YAML"),
        ('{a: "KEY\\ud83d"}', "printable"),
    ],
)
def test_a_mistake_among_the_keys_prints_none(environment, keys, cause):
    assert_refused_without_the_key(run_configure(environment | {"CLIENT_KEYS": keys.replace("KEY", SECRET)}), cause)


def test_the_script_needs_a_place_for_the_keys(environment, tmp_path):
    assert_refused_without_the_key(run_configure(environment | {"CLIENT_KEYS_FILE": ""}), "set CLIENT_KEYS_FILE")
    (tmp_path / "keys.json").mkdir()
    assert_refused_without_the_key(run_configure(environment), "Is a directory")
    assert [file.name for file in tmp_path.iterdir()] == ["keys.json"]


def test_a_clients_key_rotates_without_a_restart(version, environment, tmp_path):
    def configured(keys):
        return yaml.safe_load(run_configure(environment | {"CLIENT_KEYS": keys}).stdout)

    def statuses():
        return [post(envoy, CHAT, sample(CHAT), {"x-api-key": key}).status for key in ("old", "new", None)]

    with rig.run(configured("{a: old}"), version) as envoy:
        assert (tmp_path / "keys.json").stat().st_mode & 0o077 == 0
        assert statuses() == [200, 401, 401]
        configured("{a: [old, new]}")
        eventually(lambda: statuses() == [200, 200, 401])
        configured("{a: new}")
        eventually(lambda: statuses() == [401, 200, 401])


def test_nobody_gets_in_without_usable_keys(version, environment, tmp_path):
    config = yaml.safe_load(run_configure(environment).stdout)
    # Envoy would wait 15 s for a better file.
    rig.http_filter(config, "client-keys")["config_discovery"]["config_source"]["initial_fetch_timeout"] = "0.1s"
    (tmp_path / "keys.json").write_text("")
    with rig.run(config, version) as envoy:
        assert [post(envoy, CHAT, sample(CHAT), {"x-api-key": key}).status for key in (SECRET, None)] == [401, 401]
    (tmp_path / "keys.json").unlink()
    with pytest.raises(rig.StartError, match=r"keys\.json"), rig.run(config, version):
        pass
