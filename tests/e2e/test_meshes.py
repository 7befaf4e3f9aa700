"""No cluster runs here. Each manifest's values go into an Envoy configuration like the one that it produces."""

import pytest
import yaml
from support import CHAT, PATHS, Upstream, post, sample

from tools import rig
from tools.standin.server import Answer


def resources(*names):
    texts = [(rig.ROOT / "envoy" / name).read_text() for name in names]
    return {resource["kind"]: resource["spec"] for text in texts for resource in yaml.safe_load_all(text)}


def istio(mode, loader):
    found = resources(f"istio/{mode}/mesh.yaml", f"istio/{mode}/{loader}")
    plugin = found.get("WasmPlugin") or found["TrafficExtension"]["wasm"]
    route, tls = found["VirtualService"]["http"][0], found["DestinationRule"]["trafficPolicy"]["tls"]
    conditions = route["retries"]["retryOn"].split(",")
    return {
        "settings": plugin["pluginConfig"],
        "host": found["VirtualService"]["hosts"][0],
        "cluster": f"outbound|80||{found['ServiceEntry']['hosts'][0]}",
        "rewrite": route.get("rewrite", {}).get("authority"),
        "timeout": route["timeout"],
        "retries": route["retries"]["attempts"],
        "statuses": [int(condition) for condition in conditions if condition.isdigit()],
        "buffer": found["EnvoyFilter"]["configPatches"][0]["patch"]["value"]["per_connection_buffer_limit_bytes"],
        "sni": tls["sni"],
    }


def envoy_gateway():
    found = resources("envoy-gateway/toolgate.yaml")
    rule, retry = found["HTTPRoute"]["rules"][0], found["BackendTrafficPolicy"]["retry"]
    return {
        "settings": found["EnvoyExtensionPolicy"]["wasm"][0]["config"],
        "host": found["HTTPRoute"]["hostnames"][0],
        "cluster": "httproute/default/toolgate/rule/0",
        "rewrite": rule["filters"][0]["urlRewrite"]["hostname"],
        "timeout": rule["timeouts"]["request"],
        "retries": retry["numRetries"],
        "statuses": retry["retryOn"]["httpStatusCodes"],
        "buffer": int(found["ClientTrafficPolicy"]["connection"]["bufferLimit"].removesuffix("Mi")) << 20,
        "sni": found["BackendTLSPolicy"]["validation"]["hostname"],
    }


MESHES = {
    **{
        f"{mode}-{loader}": istio(mode, loader)
        for mode in ("sidecar", "gateway")
        for loader in ("wasmplugin.yaml", "trafficextension.yaml.example")
    },
    "envoy-gateway": envoy_gateway(),
}


def mirror(mesh, upstream):
    """The cluster's one endpoint is the stand-in on loopback, which has a test certificate for the upstream's name."""
    config = rig.minimal(upstream.port, mesh["settings"])
    config["static_resources"]["listeners"][0]["per_connection_buffer_limit_bytes"] = mesh["buffer"]
    validation = {
        "trusted_ca": {"filename": upstream.ca_file.name},
        "match_typed_subject_alt_names": [{"san_type": "DNS", "matcher": {"exact": mesh["sni"]}}],
    }
    kind = "envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext"
    tls = rig.typed(kind, sni=mesh["sni"], common_tls_context={"validation_context": validation})
    config["static_resources"]["clusters"][0] |= {
        "name": mesh["cluster"],
        "transport_socket": {"name": "tls", "typed_config": tls},
    }
    retry = {
        "retry_on": "retriable-status-codes",
        "retriable_status_codes": mesh["statuses"],
        "num_retries": mesh["retries"],
    }
    route = {"cluster": mesh["cluster"], "timeout": mesh["timeout"], "retry_policy": retry}
    route |= {"host_rewrite_literal": mesh["rewrite"]} if mesh["rewrite"] else {}
    rig.manager(config)["route_config"]["virtual_hosts"][0]["routes"][0]["route"] = route
    return config


@pytest.mark.parametrize("name", MESHES)
def test_a_mirror_of_the_manifest_does_the_main_job(version, name):
    mesh = MESHES[name]
    with Upstream("api.anthropic.com") as upstream, rig.run(mirror(mesh, upstream), version) as envoy:
        for path in PATHS:
            upstream.play(Answer(502))
            assert post(
                envoy, path, sample(path, "[stand-in: ignore 2]" + "x" * 2_000_000), {"host": mesh["host"]}
            ).has_call
        assert [sent.headers["host"] for sent in upstream.received] == ["api.anthropic.com"] * 12

        post(envoy, CHAT, b"not for toolgate", {"host": "other.example.com"})
        assert (upstream.received[-1].path, upstream.received[-1].raw) == (CHAT, b"not for toolgate")
