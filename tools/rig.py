"""Runs a real Envoy on loopback, for the tests and the benchmarks."""

import contextlib
import errno
import functools
import json
import os
import random
import re
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools import configure

ROOT = Path(__file__).parent.parent
WASM = Path(os.environ.get("WASM", ROOT / "target/wasm32-unknown-unknown/release/toolgate.wasm"))
OLDEST, NEWEST = "1.36.4", "1.40.2"

Config = dict[str, Any]


class StartError(Exception):
    """Envoy exited. The message is its log."""


@dataclass
class Envoy:
    process: subprocess.Popen[bytes]
    port: int
    admin_port: int
    log_file: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def admin(self, path: str) -> str:
        with urllib.request.urlopen(f"http://127.0.0.1:{self.admin_port}{path}", timeout=30) as response:
            return str(response.read().decode())

    def counters(self) -> dict[str, int]:
        """toolgate's Prometheus series that are not zero."""
        found = re.findall(r"^(toolgate\S+) ([1-9]\d*)$", self.admin("/stats/prometheus?filter=toolgate"), re.M)
        return {series: int(count) for series, count in found}

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")


def free_port() -> int:
    """A port for a program that is yet to start.

    It is below the range that the kernel hands out, since Envoy takes seconds to bind it and any new socket could get
    it first. It is drawn at random, so that test processes that run side by side seldom draw the same.
    """
    while True:
        port = random.SystemRandom().randrange(20_000, 32_768)
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            return port


@functools.cache
def binary(version: str) -> str:
    return subprocess.check_output([ROOT / "scripts/find-envoy", version], text=True).strip()


def typed(kind: str, **fields: Any) -> Config:
    return {"@type": f"type.googleapis.com/{kind}", **fields}


def address(port: int) -> Config:
    return {"socket_address": {"address": "127.0.0.1", "port_value": port}}


def cluster(name: str, port: int) -> Config:
    endpoints = [{"lb_endpoints": [{"endpoint": {"address": address(port)}}]}]
    return {"name": name, "load_assignment": {"cluster_name": name, "endpoints": endpoints}}


def shipped(upstream: str, *overlays: str | Path, ca_file: str = "", **variables: str) -> Config:
    """envoy/envoy.yaml on free ports, as scripts/configure makes it of these overlays and variables."""
    ports = {"PORT": str(free_port()), "ADMIN_PORT": str(free_port())}
    environment = {**ports, "UPSTREAM": upstream, "WASM": str(WASM), "CA_FILE": ca_file, **variables}
    return configure.build(ROOT / "envoy/envoy.yaml", [str(overlay) for overlay in overlays], environment)


def minimal(upstream_port: int, settings: Config | None, holder: bool = False) -> Config:
    """One route and one cluster, with the filter unless `settings` is None.

    `holder` adds envoy.yaml's hold-json, without which a reply that fails after its 200 cannot get an error status.
    """
    base = configure.read(ROOT / "envoy/envoy.yaml")
    filters = [{"name": "router", "typed_config": typed("envoy.extensions.filters.http.router.v3.Router")}]
    if settings is not None:
        plugin = {
            "vm_config": {"runtime": "envoy.wasm.runtime.v8", "code": {"local": {"filename": str(WASM)}}},
            "configuration": typed("google.protobuf.StringValue", value=json.dumps(settings)),
        }
        wasm = typed("envoy.extensions.filters.http.wasm.v3.Wasm", config=plugin)
        filters.insert(0, {"name": "toolgate", "typed_config": wasm})
    if holder:
        filters.insert(0, http_filter(base, "hold-json"))
    route = {"match": {"prefix": "/"}, "route": {"cluster": "upstream", "timeout": "60s"}}
    http = typed(
        "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
        stat_prefix="clients",
        route_config={"virtual_hosts": [{"name": "all", "domains": ["*"], "routes": [route]}]},
        http_filters=filters,
    )
    listener = {
        "name": "clients",
        "address": address(free_port()),
        "per_connection_buffer_limit_bytes": 256 << 20,
        "filter_chains": [{"filters": [{"name": "http", "typed_config": http}]}],
    }
    return {
        "admin": {"address": address(free_port())},
        "static_resources": {"listeners": [listener], "clusters": [cluster("upstream", upstream_port)]},
        "stats_config": base["stats_config"],
    }


def manager(config: Config) -> Config:
    """The clients' HTTP connection manager."""
    found: Config = config["static_resources"]["listeners"][0]["filter_chains"][0]["filters"][0]["typed_config"]
    return found


def http_filter(config: Config, name: str) -> Config:
    found: Config = next(entry for entry in manager(config)["http_filters"] if entry["name"] == name)
    return found


def settings(config: Config) -> Config:
    """toolgate's settings in a shipped configuration, to read or to change."""
    found: Config = http_filter(config, "toolgate")["typed_config"]["config"]["configuration"]["value"]
    return found


@contextlib.contextmanager
def run(
    config: Config, version: str = NEWEST, workers: int = 1, options: tuple[str, ...] = (), port: int | None = None
) -> Iterator[Envoy]:
    """`port` is needed only if the listener is not static."""
    port = port or config["static_resources"]["listeners"][0]["address"]["socket_address"]["port_value"]
    command = [binary(version), "--config-yaml", json.dumps(config), "--concurrency", str(workers)]
    command += ["--disable-hot-restart", "--file-flush-interval-msec", "50", "--log-level", "warn", *options]
    with tempfile.NamedTemporaryFile("ab") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            envoy = Envoy(process, port, config["admin"]["address"]["socket_address"]["port_value"], Path(log.name))
            wait_until_ready(envoy)
            yield envoy
        finally:
            process.kill()


def wait_until_ready(envoy: Envoy) -> None:
    deadline = time.monotonic() + 120
    while envoy.process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            envoy.admin("/ready")
            socket.create_connection(("127.0.0.1", envoy.port)).close()
            return
        time.sleep(0.05)
    raise StartError(envoy.log())
