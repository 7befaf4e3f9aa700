"""What a newcomer runs: `make run`, and the release archive."""

import hashlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tarfile

import pytest
from support import CHAT, eventually, post, sample

from tools import rig
from tools.standin.model import NOTICE


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_readmes_request_works_after_make_run_and_ctrl_c_leaves_nothing(tmp_path):
    ports = {name: rig.free_port() for name in ("PORT", "ADMIN_PORT", "STAND_IN_PORT")}
    environment = {**os.environ, **{name: str(port) for name, port in ports.items()}, "UPSTREAM": ""}
    environment |= {"WASM": str(rig.WASM), "ENVOY": rig.binary(rig.NEWEST)}
    request = re.search(r"^curl .*?}'$", (rig.ROOT / "README.md").read_text(), re.M | re.S)[0]

    def curl(port):
        return subprocess.check_output(request.replace("10000", str(port)) + " -s", shell=True, text=True)

    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(["scripts/run"], cwd=rig.ROOT, env=environment, stdout=log, start_new_session=True) as running,
    ):
        try:
            eventually(lambda: all(map(listens, ports.values())), 60)
            reply = json.loads(curl(ports["PORT"]))
            assert reply["content"][0]["type"] == "tool_use" and "stand-in" in reply["model"]
            assert "502" in curl(ports["STAND_IN_PORT"])
        finally:
            os.killpg(running.pid, signal.SIGINT)
    assert not any(map(listens, ports.values()))
    assert request.replace("10000", str(ports["PORT"])) in (tmp_path / "log").read_text()


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    environment = {**os.environ, "WASM": str(rig.WASM)}
    subprocess.run([sys.executable, "-m", "tools.dist", folder], cwd=rig.ROOT, env=environment, check=True)
    return folder


def test_the_archive_runs_with_envoy_alone(dist, tmp_path, monkeypatch, upstream):
    subprocess.run(["tar", "-xzf", next(dist.glob("*.tar.gz")), "--strip-components=1"], cwd=tmp_path, check=True)
    assert (tmp_path / "toolgate.wasm.sha256").read_text().startswith(hashlib.sha256(rig.WASM.read_bytes()).hexdigest())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rig, "WASM", "toolgate.wasm")
    with rig.run(rig.shipped(f"http://127.0.0.1:{upstream.port}", tmp_path / "envoy.yaml")) as envoy:
        assert post(envoy, CHAT, sample(CHAT, "[stand-in: ignore 1]")).has_call
        assert NOTICE.encode() in post(envoy, CHAT, sample(CHAT, forced=False, tools=[])).raw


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
