import json

import pytest
from support import MODEL, Upstream, assert_alive

from tools import rig

UPSTREAM_MODELS = {"messages": MODEL, "chat": "local-model"}


@pytest.fixture(scope="session", params=UPSTREAM_MODELS, ids=lambda api: f"to-{api}")
def shipped_envoy(request):
    """With an alias, as docs/clients.md advises."""
    settings = {"upstream": {"api": request.param}, "aliases": {"house-model": UPSTREAM_MODELS[request.param]}}
    # The default differs only in that it passes unforced Messages requests for Claude, output formats among them.
    settings["check"] = "always"
    with (
        Upstream() as upstream,
        rig.run(rig.shipped(f"http://127.0.0.1:{upstream.port}", SETTINGS=json.dumps(settings))) as envoy,
    ):
        envoy.upstream, envoy.upstream_api = upstream, request.param
        yield envoy


@pytest.fixture
def gateway(shipped_envoy):
    """The shipped file, before each kind of upstream."""
    shipped_envoy.upstream.reset()
    yield shipped_envoy
    assert_alive(shipped_envoy)
