"""Reads the mesh manifests, and builds from their values an Envoy configuration like the one that each produces."""

import yaml

from tools import rig

ISTIOS_BUFFER_BYTES = 1 << 20


def kustomization(folder):
    return yaml.safe_load((rig.ROOT / "envoy" / folder / "kustomization.yaml").read_text())


def resources(folder, *more):
    """The specs by kind, after `kubectl apply -k folder` and then these files. EnvoyFilters are listed as patches."""
    folder = rig.ROOT / "envoy" / folder
    found = {"patches": []}
    for name in [*kustomization(folder)["resources"], *more]:
        for resource in yaml.safe_load_all((folder / name).read_text()):
            found[resource["kind"]] = spec = resource.get("spec", {})
            found["patches"] += spec.get("configPatches", [])
    return found


def istio(folder):
    found = resources(folder)
    route, tls = found["VirtualService"]["http"][0], found["DestinationRule"]["trafficPolicy"]["tls"]
    patches = {patch["applyTo"]: patch for patch in found["patches"]}
    assert patches["HTTP_ROUTE"]["match"]["routeConfiguration"]["vhost"]["route"]["name"] == route["name"]
    assert patches["HTTP_FILTER"]["patch"]["operation"] == "INSERT_FIRST"
    return {
        "settings": found["WasmPlugin"]["pluginConfig"],
        "ahead": [patches["HTTP_FILTER"]["patch"]["value"]],
        "after": [],
        "route": patches["HTTP_ROUTE"]["patch"]["value"],
        "host": found["VirtualService"]["hosts"][0],
        "cluster": f"outbound|80||{found['ServiceEntry']['hosts'][0]}",
        "rewrite": route.get("rewrite", {}).get("authority"),
        "timeout": route["timeout"],
        "retries": route["retries"]["attempts"],
        "statuses": [int(condition) for condition in route["retries"]["retryOn"].split(",") if condition.isdigit()],
        "buffer": ISTIOS_BUFFER_BYTES,
        "sni": tls["sni"],
    }


def in_bytes(quantity):
    return int(quantity.removesuffix("Mi")) << 20


def envoy_gateway(*more):
    found = resources("envoy-gateway", *more)
    rule, retry = found["HTTPRoute"]["rules"][0], found["BackendTrafficPolicy"]["retry"]
    script = {"inline_string": found["EnvoyExtensionPolicy"]["lua"][0]["inline"]}
    lua = rig.typed("envoy.extensions.filters.http.lua.v3.Lua", default_source_code=script)
    assert found["EnvoyProxy"]["filterOrder"] == [
        {"name": "envoy.filters.http.buffer", "after": "envoy.filters.http.wasm"}
    ]
    limit = in_bytes(found["BackendTrafficPolicy"]["requestBuffer"]["limit"])
    buffer = rig.typed("envoy.extensions.filters.http.buffer.v3.Buffer", max_request_bytes=limit)
    return {
        "settings": found["EnvoyExtensionPolicy"]["wasm"][0]["config"],
        "ahead": [{"name": "lua", "typed_config": lua}],
        "after": [{"name": "buffer", "typed_config": buffer}],
        "route": {},
        "host": found["HTTPRoute"]["hostnames"][0],
        "cluster": "httproute/default/toolgate/rule/0",
        "rewrite": rule["filters"][0]["urlRewrite"]["hostname"],
        "timeout": rule["timeouts"]["request"],
        "retries": retry["numRetries"],
        "statuses": retry["retryOn"]["httpStatusCodes"],
        "buffer": in_bytes(found["ClientTrafficPolicy"]["connection"]["bufferLimit"]),
        "sni": found["BackendTLSPolicy"]["validation"]["hostname"],
    }


MESHES = {
    "istio/sidecar": istio("istio/sidecar"),
    "istio/gateway": istio("istio/gateway"),
    "envoy-gateway": envoy_gateway(),
    "envoy-gateway with teams": envoy_gateway("teams.yaml.example"),
}


def mirror(mesh, upstream):
    """The cluster's one endpoint is the mock on loopback, which has a test certificate for the upstream's name."""
    config = rig.minimal(upstream.port, mesh["settings"])
    toolgate, router = rig.manager(config)["http_filters"]
    rig.manager(config)["http_filters"] = [*mesh["ahead"], toolgate, *mesh["after"], router]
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
    action = {"cluster": mesh["cluster"], "timeout": mesh["timeout"], "retry_policy": retry}
    action |= {"host_rewrite_literal": mesh["rewrite"]} if mesh["rewrite"] else {}
    route = rig.manager(config)["route_config"]["virtual_hosts"][0]["routes"][0]
    route.update(mesh["route"], route=action)
    return config
