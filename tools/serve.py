"""Runs Envoy on envoy/envoy.yaml, as the environment configures it: `make run`, and the image's entry point.

Arguments go to Envoy. SIGTERM lets running requests finish first, and SIGINT does not.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from tools import configure

# toolgate logs its version at the level `info`.
DEFAULT_OPTIONS = {"--log-level": "warn", "--component-log-level": "wasm:info", "--file-flush-interval-msec": "200"}
# Both are zero once every reply has ended and has been sent.
UNFINISHED = r"^http\.clients\.downstream_(rq_active|cx_tx_bytes_buffered)$"
EXAMPLE = r"""
curl URL/v1/messages -H "x-api-key: KEY" -H 'anthropic-version: 2023-06-01' -H 'content-type: application/json' -d '{
  "model": "claude-sonnet-5-5", "max_tokens": 1024, "tool_choice": {"type": "any"},
  "messages": [{"role": "user", "content": "Order two. [stand-in: wrong 1 {\"qty\": \"2\"}]"}],
  "tools": [{"name": "order", "input_schema": {"type": "object", "properties": {"qty": {"type": "integer"}}}}]}'
"""


def greet(url: str) -> None:
    upstream = os.environ.get("UPSTREAM", "").strip()
    if os.environ.get("MOCK") and not upstream:
        print(f"toolgate listens on {url}, in front of a mock upstream: it is no model, and needs no key.")
        print("Set UPSTREAM=https://api.anthropic.com for a real one. Try:")
        key = "none"
    else:
        print(f"toolgate listens on {url}, in front of {upstream or 'https://api.anthropic.com'}. Try:")
        key = "$YOUR_KEY"
    print(EXAMPLE.replace("URL", url).replace("KEY", key), flush=True)


def operators_keys(config: configure.Config) -> dict[str, str]:
    """The variables that Envoy will read keys from, without the line end that a file of secrets often leaves."""
    secrets = config["static_resources"].get("secrets", [])
    names = [secret.get("generic_secret", {}).get("secret", {}).get("environment_variable") for secret in secrets]
    keys = {name: os.environ.get(name, "").strip() for name in names if name}
    for name, key in keys.items():
        if not key:
            raise configure.ConfigError(f"set {name} to the upstream's key.")
    return keys


def drain(admin_port: int) -> None:
    """Turns new connections away, and waits for running requests. Whoever sent SIGTERM sets the time limit."""
    # The environment's proxy must not get requests for loopback.
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def admin(method: str, path: str) -> bytes:
        request = urllib.request.Request(f"http://127.0.0.1:{admin_port}{path}", method=method)
        with opener.open(request) as response:
            return bytes(response.read())

    # This fails /ready, and closes each open connection after its next reply.
    admin("POST", "/healthcheck/fail")
    admin("POST", "/drain_listeners?inboundonly")
    while any(gauge["value"] for gauge in json.loads(admin("GET", f"/stats?format=json&filter={UNFINISHED}"))["stats"]):
        time.sleep(0.1)


@contextlib.contextmanager
def private_file() -> Iterator[Path]:
    """A file for Envoy that other users cannot read. On Linux it is in memory, so no folder need be writable."""
    if hasattr(os, "memfd_create"):
        with open(os.memfd_create("toolgate", flags=0), "rb") as in_memory:
            os.fchmod(in_memory.fileno(), 0o600)
            yield Path(f"/dev/fd/{in_memory.fileno()}")
    else:
        with tempfile.NamedTemporaryFile(suffix=".json") as on_disk:
            yield Path(on_disk.name)


def main() -> int:
    overlays = os.environ.get("OVERLAYS", "").replace(",", " ").split()
    if os.environ.get("METRICS_PORT"):
        overlays.insert(0, "metrics-port")
    config = configure.build(configure.ENVOY_FOLDER / "envoy.yaml", overlays, os.environ)
    keys = operators_keys(config)
    greet(f"http://127.0.0.1:{os.environ.get('PORT', '').strip() or 10000}")

    options = [word for option in DEFAULT_OPTIONS.items() if option[0] not in sys.argv for word in option]
    with private_file() as config_file, private_file() as keys_file:
        if configure.client_keys.are_listed(config):
            keys_file.write_text(configure.client_keys.move_out(config, keys_file), encoding="utf-8")
        config_file.write_text(json.dumps(config))
        command = [os.environ.get("ENVOY", "envoy"), "-c", str(config_file), "--disable-hot-restart", *options]
        # Envoy inherits the files that are in memory.
        envoy = subprocess.Popen([*command, *sys.argv[1:]], env={**os.environ, **keys}, close_fds=False)

        def stop_when_drained(*_: object) -> None:
            # If Envoy does not answer, it has not started or has already stopped.
            with contextlib.suppress(OSError):
                drain(config["admin"]["address"]["socket_address"]["port_value"])
            envoy.terminate()

        signal.signal(signal.SIGTERM, stop_when_drained)
        signal.signal(signal.SIGINT, lambda *_: envoy.terminate())
        return envoy.wait()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except configure.ConfigError as error:
        sys.exit(f"toolgate: {error}")
