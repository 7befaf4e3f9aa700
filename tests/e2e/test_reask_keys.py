"""A re-ask that goes straight to the cluster takes a client's key unasked only to Anthropic's own host."""

import pytest
from support import MESSAGES, Upstream, post, sample

from tools import rig


@pytest.mark.parametrize(("name", "reask_key"), [("api.anthropic.com", "sk-ant-own"), ("llm.example.com", None)])
def test_the_upstreams_certificate_decides(version, name, reask_key):
    # Only the certificate has that name: the host is on loopback.
    with Upstream(certified_name=name) as upstream:
        config = rig.minimal(upstream.port, {}, holder=True)
        tls = rig.typed("envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext")
        config["static_resources"]["clusters"][0]["transport_socket"] = {"name": "tls", "typed_config": tls}
        with rig.run(config, version) as envoy:
            post(envoy, MESSAGES, sample(MESSAGES, "[stand-in: ignore 2]"), {"x-api-key": "sk-ant-own"})
        first, *reasks = [sent.headers.get("x-api-key") for sent in upstream.received]
    assert (first, set(reasks)) == ("sk-ant-own", {reask_key})
