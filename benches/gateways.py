"""Starts each gateway on loopback, with one worker, before the benchmark's upstream."""

import contextlib
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benches import http1, routing
from benches.conversations import CHAT, MODEL
from tools import rig
from tools.mock.wire import Json

BARE, TOOLGATE, SHIPPED = "Bare Envoy", "toolgate", "envoy.yaml"

# Telemetry is off, and anything but loopback goes to a proxy that is not there.
PEER_ENVIRONMENT = {
    "ANTHROPIC_API_KEY": "none",
    "LITELLM_MASTER_KEY": http1.KEY,
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOG": "ERROR",
    "TENSORZERO_DISABLE_PSEUDONYMOUS_USAGE_ANALYTICS": "1",
    "RUST_LOG": "error",
    "HTTPS_PROXY": "http://127.0.0.1:9",
    "NO_PROXY": "127.0.0.1",
}

TENSORZERO = """
import signal, tensorzero.tensorzero as native
gateway = native._start_http_gateway(
    config_file="config", clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False)
print(gateway.base_url, flush=True)
signal.pause()
"""


@dataclass
class Gateway:
    name: str
    pid: int
    port: int
    model: str = MODEL
    # Its own path for each that it serves, if they differ.
    paths: dict[str, str] = field(default_factory=dict)

    @property
    def is_peer(self) -> bool:
        return self.name not in (BARE, TOOLGATE, SHIPPED)

    @property
    def is_toolgate(self) -> bool:
        return self.name in (TOOLGATE, SHIPPED)

    def request(self, path: str, body: Json) -> bytes:
        """Empty if it has no such endpoint."""
        own = self.paths.get(path) if self.paths else path
        return http1.post(own, {**body, "model": self.model}) if own else b""


Starter = Callable[[int], contextlib.AbstractContextManager[Gateway]]


@contextlib.contextmanager
def bare(upstream_port: int) -> Iterator[Gateway]:
    with rig.run(rig.minimal(upstream_port, None)) as envoy:
        yield Gateway(BARE, envoy.process.pid, envoy.port)


@contextlib.contextmanager
def toolgate(upstream_port: int, settings: Json | None = None) -> Iterator[Gateway]:
    with rig.run(rig.minimal(upstream_port, settings or {})) as envoy:
        yield Gateway(TOOLGATE, envoy.process.pid, envoy.port)


@contextlib.contextmanager
def shipped(upstream_port: int) -> Iterator[Gateway]:
    """toolgate with everything else that envoy/envoy.yaml has: the access log, the other filters and retries."""
    with rig.run(rig.shipped(f"http://127.0.0.1:{upstream_port}")) as envoy:
        yield Gateway(SHIPPED, envoy.process.pid, envoy.port)


@contextlib.contextmanager
def routed(upstream_port: int) -> Iterator[list[Gateway]]:
    """Two gateways with several upstreams: the filter alone, and envoy.yaml with the routes that they add."""
    config = routing.shipped_config(upstream_port)
    with toolgate(upstream_port, rig.settings(config)) as alone, rig.run(config) as envoy:
        yield [alone, Gateway(SHIPPED, envoy.process.pid, envoy.port)]


@contextlib.contextmanager
def peer(config: str, program: str, *arguments: str, stdout: int) -> Iterator[subprocess.Popen[bytes]]:
    programs = subprocess.check_output([rig.ROOT / "scripts/venv", rig.ROOT / "benches/requirements.txt"], text=True)
    command = [f"{programs.strip()}/{program}", *arguments]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config").write_text(config)
        with subprocess.Popen(command, cwd=folder, env=PEER_ENVIRONMENT, stdout=stdout) as process:
            try:
                yield process
            finally:
                process.kill()


@contextlib.contextmanager
def tensorzero(upstream_port: int) -> Iterator[Gateway]:
    config = f"""
        object_storage.type = "disabled"
        gateway.observability.enabled = false
        gateway.disable_pseudonymous_usage_analytics = true
        [models.claude]
        routing = ["upstream"]
        providers.upstream = {{type = "anthropic", model_name = "{MODEL}", api_base = "http://127.0.0.1:{upstream_port}/v1"}}
    """
    with peer(config, "python", "-c", TENSORZERO, stdout=subprocess.PIPE) as process:
        assert process.stdout
        url = next(line for line in process.stdout if line.startswith(b"http://127.0.0.1:"))
        port = int(url.split(b":")[2].split(b"/")[0])
        yield Gateway("TensorZero", process.pid, port, "tensorzero::model_name::claude", {CHAT: f"/openai{CHAT}"})


@contextlib.contextmanager
def litellm(upstream_port: int) -> Iterator[Gateway]:
    port, target = rig.free_port(), {"model": f"anthropic/{MODEL}", "api_base": f"http://127.0.0.1:{upstream_port}"}
    config = {"model_list": [{"model_name": MODEL, "litellm_params": target}], "litellm_settings": {"telemetry": False}}
    arguments = ["--config", "config", "--host", "127.0.0.1", "--port", str(port)]
    with peer(json.dumps(config), "litellm", *arguments, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield Gateway("LiteLLM", process.pid, port)


PEERS: list[Starter] = [tensorzero, litellm]
