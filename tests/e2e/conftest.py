import os
import signal
import subprocess

import pytest
from support import Upstream, assert_alive

from tools import rig

# The frameworks would otherwise report to their makers.
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", NO_PROXY="127.0.0.1,localhost")
# LiteLLM would otherwise fetch its tables when it is imported.
os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True")

# `make test` runs these files on the newest Envoy. They share a few Envoys, and so are quick.
MAIN = {"anthropic_sdk", "openai_sdk", "frameworks", "neutral_alias", "promises", "every_call", "chat_upstream"}
MAIN |= {"properties", "metrics", "configure", "entry_points", "links", "mock", "chat_mock", "mock_values"}


def pytest_itemcollected(item):
    version = item.callspec.params.get("version") if hasattr(item, "callspec") else None
    if item.path.stem.removeprefix("test_") in MAIN and version != rig.OLDEST:
        item.add_marker("main")


@pytest.fixture(scope="session", params=[rig.OLDEST, rig.NEWEST])
def version(request):
    return request.param


@pytest.fixture(scope="session")
def plain_upstream():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture(scope="session")
def tls_upstream():
    with Upstream(certified_name="localhost") as upstream:
        yield upstream


@pytest.fixture(scope="session")
def shipped_envoy(version, tls_upstream):
    """The shipped file, before an upstream that has TLS, another host name and a path prefix."""
    with rig.run(tls_upstream.shipped_config(), version) as envoy:
        yield envoy


@pytest.fixture(scope="session")
def minimal_envoy(version, plain_upstream):
    with rig.run(rig.minimal(plain_upstream.port, {}), version) as envoy:
        yield envoy


@pytest.fixture(scope="session")
def chat_envoy(version, plain_upstream):
    config = rig.shipped(f"http://127.0.0.1:{plain_upstream.port}", SETTINGS="upstream: {api: chat}")
    with rig.run(config, version) as envoy:
        yield envoy


def in_use(envoy, upstream):
    upstream.reset()
    envoy.upstream = upstream
    yield envoy
    upstream.reset()
    assert_alive(envoy)


@pytest.fixture
def gateway(shipped_envoy, tls_upstream):
    yield from in_use(shipped_envoy, tls_upstream)


@pytest.fixture
def chat_gateway(chat_envoy, plain_upstream):
    """The shipped file, before an upstream that speaks Chat Completions."""
    yield from in_use(chat_envoy, plain_upstream)


@pytest.fixture
def bare(minimal_envoy, plain_upstream):
    """The filter with no settings, no buffer filter and no retries."""
    yield from in_use(minimal_envoy, plain_upstream)


@pytest.fixture(params=["shipped", "bare"])
def either(request, shipped_envoy, minimal_envoy):
    return request.getfixturevalue("gateway" if request.param == "shipped" else "bare")


@pytest.fixture
def upstream(plain_upstream):
    """For a test that starts its own Envoy."""
    plain_upstream.reset()
    return plain_upstream


@pytest.fixture(scope="module")
def running(request, tmp_path_factory):
    """What `make run` starts. Its parameter, if it has one, is SETTINGS."""
    ports = {name: rig.free_port() for name in ("PORT", "ADMIN_PORT", "MOCK_PORT")}
    environment = {**os.environ, **{name: str(port) for name, port in ports.items()}, "UPSTREAM": ""}
    environment |= {"WASM": str(rig.WASM), "ENVOY": rig.binary(rig.NEWEST), "SETTINGS": getattr(request, "param", "")}
    log_file = tmp_path_factory.mktemp("run") / "log"
    with (
        log_file.open("w") as log,
        subprocess.Popen(
            ["scripts/run"], cwd=rig.ROOT, env=environment, stdout=log, stderr=log, start_new_session=True
        ) as process,
    ):
        try:
            envoy = rig.Envoy(process, ports["PORT"], ports["ADMIN_PORT"], log_file)
            rig.wait_until_ready(envoy)
            yield envoy
        finally:
            os.killpg(process.pid, signal.SIGINT)


@pytest.fixture
def upstream_requests(running):
    """Tells how many requests the upstream has had in this test."""

    def total():
        return int(running.admin("/stats?filter=^cluster.upstream.upstream_rq_total$").split()[1])

    before = total()
    return lambda: total() - before
