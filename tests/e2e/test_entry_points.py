"""What a newcomer runs: `make run`, the image's entry point, and the release archive."""

import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import tarfile
import threading
import tomllib
from types import SimpleNamespace

import pytest
import yaml
from support import CHAT, eventually, get, listens, post, receive, sample, send, stall_until

from tools import rig
from tools.mock.model import NOTICE

VERSION = tomllib.loads((rig.ROOT / "Cargo.toml").read_text())["package"]["version"]
# As on the image's read-only root, Python has no folder for temporary files.
SERVE_WITHOUT_TMP = """
import runpy, sys, tempfile
if sys.platform == "linux":
    tempfile.tempdir = "/no/such/folder"
runpy.run_module("tools.serve", run_name="__main__")
"""


def test_the_readmes_request_works_after_make_run_and_ctrl_c_leaves_nothing(tmp_path):
    ports = {name: rig.free_port() for name in ("PORT", "ADMIN_PORT", "MOCK_PORT")}
    environment = {**os.environ, **{name: str(port) for name, port in ports.items()}, "UPSTREAM": ""}
    environment |= {"WASM": str(rig.WASM), "ENVOY": rig.binary(rig.NEWEST)}
    request = re.search(r"^curl .*?}'$", (rig.ROOT / "README.md").read_text(), re.M | re.S)[0]

    def curl(port):
        return subprocess.check_output(request.replace("10000", str(port)) + " -s", shell=True, text=True)

    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(
            ["scripts/run"], cwd=rig.ROOT, env=environment, stdout=log, stderr=log, start_new_session=True
        ) as running,
    ):
        try:
            eventually(lambda: all(map(listens, ports.values())), 60)
            reply = json.loads(curl(ports["PORT"]))
            assert reply["content"][0]["type"] == "tool_use" and "mock" in reply["model"]
            assert "502" in curl(ports["MOCK_PORT"])
        finally:
            os.killpg(running.pid, signal.SIGINT)
    assert not any(map(listens, ports.values()))
    assert request.replace("10000", str(ports["PORT"])) in (tmp_path / "log").read_text()
    assert f"toolgate {VERSION}" in (tmp_path / "log").read_text()
    assert (reply["content"][0]["input"], reply["toolgate"]["result"]) == ({"qty": 2}, "mended")


def image_environment(upstream, version, **more):
    """The Dockerfile's, on free ports."""
    ports = {name: str(rig.free_port()) for name in ("PORT", "ADMIN_PORT", "METRICS_PORT")}
    program = {"WASM": str(rig.WASM), "ENVOY": rig.binary(version), "ADDRESS": "0.0.0.0"}
    return {**ports, **program, "UPSTREAM": f"http://127.0.0.1:{upstream.port}", **more}


def test_the_images_entry_point_takes_settings_guards_the_admin_port_and_drains(version, upstream):
    given = {"OVERLAYS": "operator-key", "CLIENT_KEYS": "a: client-key", "ANTHROPIC_API_KEY": "operator-key\r\n"}
    environment = image_environment(upstream, version, SETTINGS="aliases: {gpt-4o: claude-sonnet-5-5}", **given)
    envoy, metrics, admin = (SimpleNamespace(port=int(environment[f"{it}PORT"])) for it in ("", "METRICS_", "ADMIN_"))
    command = [sys.executable, "-c", SERVE_WITHOUT_TMP, "--concurrency", "1"]
    with subprocess.Popen(command, cwd=rig.ROOT, env=environment, start_new_session=True) as serving:
        try:
            eventually(lambda: listens(metrics.port) and get(metrics, "/ready").status == 200, 60)
            assert b"toolgate_requests_total" in get(metrics, "/stats/prometheus").raw
            for path in ("/config_dump", "/logging", "/quitquitquit", "/ready/../config_dump", "/stats"):
                assert (get(metrics, path).status, post(metrics, path, b"").status) == (404, 404)
            assert post(envoy, CHAT, sample(CHAT), {"x-api-key": "wrong"}).status == 401
            bootstrap = get(admin, "/config_dump").json["configs"][0]["bootstrap"]
            assert bootstrap["admin"]["address"]["socket_address"]["address"] == "127.0.0.1"

            upstream.play(stall_until(release := threading.Event()))
            running = send(envoy, CHAT, sample(CHAT, "[stand-in: ignore 1]", model="gpt-4o", stream=True))
            eventually(lambda: upstream.received)
            serving.terminate()
            eventually(lambda: not listens(envoy.port))
            assert get(metrics, "/ready").status == 503
            release.set()
            assert receive(running).has_call and serving.wait(30) == 0
        finally:
            if serving.poll() is None:
                os.killpg(serving.pid, signal.SIGKILL)
    sent = [(request.body["model"], request.headers["x-api-key"]) for request in upstream.received]
    assert sent == [("claude-sonnet-5-5", "operator-key")] * 2


def test_the_images_entry_point_refuses_an_empty_key(upstream):
    environment = image_environment(upstream, rig.NEWEST, OVERLAYS="operator-key", ANTHROPIC_API_KEY="")
    command = [sys.executable, "-m", "tools.serve"]
    refusal = subprocess.run(command, cwd=rig.ROOT, env=environment, capture_output=True, text=True, timeout=60)
    assert refusal.returncode == 1 and "set ANTHROPIC_API_KEY" in refusal.stderr


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    environment = {**os.environ, "WASM": str(rig.WASM)}
    subprocess.run([sys.executable, "-m", "tools.dist", folder], cwd=rig.ROOT, env=environment, check=True)
    return folder


def test_the_archive_runs_outside_the_repository(dist, tmp_path, monkeypatch, upstream):
    subprocess.run(["tar", "-xzf", next(dist.glob("*.tar.gz")), "--strip-components=1"], cwd=tmp_path, check=True)
    assert (tmp_path / "toolgate.wasm.sha256").read_text().startswith(hashlib.sha256(rig.WASM.read_bytes()).hexdigest())
    monkeypatch.chdir(tmp_path)
    ports = {name: str(rig.free_port()) for name in ("PORT", "ADMIN_PORT")}
    environment = {**os.environ, **ports, "UPSTREAM": f"http://127.0.0.1:{upstream.port}", "WASM": ""}
    config = yaml.safe_load(subprocess.check_output(["scripts/configure", "envoy/envoy.yaml"], env=environment))
    with rig.run(config) as envoy:
        assert post(envoy, CHAT, sample(CHAT, "[stand-in: ignore 1]")).has_call
        assert NOTICE.encode() in post(envoy, CHAT, sample(CHAT, forced=False, tools=[])).raw


def test_the_files_that_the_operators_pages_name_are_in_the_archive(dist, tmp_path):
    subprocess.run(["tar", "-xzf", next(dist.glob("*.tar.gz")), "--strip-components=1"], cwd=tmp_path, check=True)
    for page in ("envoy", "kubernetes", "recipes", "upstreams", "operations"):
        text = (tmp_path / f"docs/{page}.md").read_text()
        named = re.findall(r"[ `]((?:envoy|scripts)/[\w./-]*)", text)
        named += [f"docs/{link}" for link in re.findall(r"\]\((\w+\.md)", text)]
        assert named and [name for name in named if not (tmp_path / name).exists()] == []


def test_images_and_manifests_name_this_version():
    files = [rig.ROOT / "Dockerfile", rig.ROOT / "docs/kubernetes.md", *rig.ROOT.glob("envoy/**/*.yaml*")]
    named = re.findall(r"(?:toolgate[:-]|VERSION=)(\d+\.\d+\.\d+)", "".join(file.read_text() for file in files))
    assert set(named) == {VERSION}


def test_the_images_last_layer_holds_plugin_wasm(dist):
    with tarfile.open(next(dist.glob("*.oci.tar"))) as layout:

        def blob(descriptor):
            file = layout.extractfile(f"blobs/{descriptor['digest'].replace(':', '/')}")
            assert descriptor["digest"] == f"sha256:{hashlib.sha256(file.read()).hexdigest()}"
            file.seek(0)
            return file

        layer = json.load(blob(json.load(layout.extractfile("index.json"))["manifests"][0]))["layers"][-1]
        assert layer["mediaType"] == "application/vnd.oci.image.layer.v1.tar+gzip"
        with tarfile.open(fileobj=blob(layer), mode="r:gz") as files:
            assert files.extractfile("plugin.wasm").read() == rig.WASM.read_bytes()
