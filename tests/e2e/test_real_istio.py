"""istiod, on a real API server, validates the manifests and generates the configuration that stock Envoy then runs."""

import base64
import functools
import http.client
import json
import os
import queue
import ssl
import urllib.request

import grpc
import pytest
import support
import yaml
from cluster import (
    TRUSTED,
    Cluster,
    Local,
    add_host,
    assert_it_does_the_main_job,
    assert_it_routes_by_model,
    assert_no_prompt_goes_anywhere,
    resource,
)
from envoy.service.discovery.v3 import ads_pb2_grpc, discovery_pb2
from support import assert_a_request_can_ask_for_less, documented

from tools import rig

pytestmark = pytest.mark.meshes

# Istio's own extensions, which stock Envoy lacks. docs/kubernetes.md names them.
ISTIOS_OWN = {"istio.metadata_exchange", "istio.alpn", "istio.stats"}
PROXIES = {
    "gateway": {"type": "router", "namespace": "toolgate", "ip": "10.0.0.1", "port": 8443, "host": "llm.example.com"},
    "sidecar": {"type": "sidecar", "namespace": "default", "ip": "10.0.0.2", "port": 80, "host": "api.anthropic.com"},
}


def documents(path):
    return list(yaml.safe_load_all((rig.ROOT / "envoy/istio" / path).read_text()))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("istio")) as cluster:
        cluster.start_api_server()
        cluster.install_crds(f"{os.environ['ISTIO_MODULE']}/manifests/charts/base/files/crd-all.gen.yaml")
        cluster.apply(resource("v1", "Namespace", "istio-system"))
        certificate, key = cluster.certificate("127.0.0.1")
        authority = cluster.write("authority.crt", cluster.authority.cert_pem.bytes())
        command = ["pilot-discovery", "discovery", f"--kubeconfig={cluster.folder}/kubeconfig"]
        command += [f"--tlsCertFile={certificate}", f"--tlsKeyFile={key}", f"--caCertFile={authority}"]
        # As Istio's chart sets it.
        command += ["--meshConfig", cluster.write("mesh/mesh", "defaultProviders: {metrics: [prometheus]}")]
        variables = {"POD_NAMESPACE": "istio-system", "VALIDATION_WEBHOOK_CONFIG_NAME": "", "CLOUD_PLATFORM": "none"}
        cluster.start("istiod", command, 15017, variables)
        cluster.wait(lambda: urllib.request.urlopen("http://127.0.0.1:8080/ready").status == 200)

        # As in Istio's chart, but with a URL for the Service.
        groups = [f"{name}.istio.io" for name in ("security", "networking", "telemetry", "extensions")]
        bundle = base64.b64encode(authority.read_bytes()).decode()
        webhook = {
            "name": "validation.istio.io",
            "clientConfig": {"url": "https://127.0.0.1:15017/validate", "caBundle": bundle},
            "rules": [
                {"operations": ["CREATE", "UPDATE"], "apiGroups": groups, "apiVersions": ["*"], "resources": ["*"]}
            ],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        kind = "ValidatingWebhookConfiguration"
        cluster.apply(resource("admissionregistration.k8s.io/v1", kind, "istiod", webhooks=[webhook]))
        cluster.wait(lambda: "validation.istio.io" in try_an_untyped_any(cluster).stderr)
        yield cluster


def try_an_untyped_any(cluster):
    patched = documents("sidecar/mesh.yaml")[-1]
    untyped = rig.typed("envoy.config.route.v3.FilterConfig", config={})
    patched["spec"]["configPatches"][1]["patch"]["value"]["typed_per_filter_config"]["hold-json"] = untyped
    return cluster.attempt("apply", "--dry-run=server", "-f", "-", given=[patched])


def objects(value):
    """Every object in a JSON value, outermost first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from objects(inner)


def add_pod(cluster, name):
    """The pod as the gateway's Deployment or the docs label it. It never runs, but istiod believes its status."""
    proxy = PROXIES[name]
    if name == "gateway":
        labels = cluster.get("-n", "toolgate", "deployment", "toolgate")["spec"]["template"]["metadata"]["labels"]
    else:
        labels = yaml.safe_load(documented("On the pod"))["labels"]
    pod = resource("v1", "Pod", name, proxy["namespace"], spec={"containers": [{"name": "proxy", "image": "none"}]})
    pod["metadata"]["labels"] = labels
    cluster.apply(pod)
    status = {"phase": "Running", "podIP": proxy["ip"], "conditions": [{"type": "Ready", "status": "True"}]}
    patch = json.dumps({"status": status})
    cluster.kubectl("patch", "-n", proxy["namespace"], "pod", name, "--subresource=status", "-p", patch)
    return labels


def generated(name, labels):
    """Subscribes as the pod's proxy. Gives its listener, routes, filters and clusters, in istiod's own JSON."""
    proxy, requests = PROXIES[name], queue.Queue()
    pod = f"{name}.{proxy['namespace']}"
    metadata = {
        "NAMESPACE": proxy["namespace"],
        "LABELS": labels,
        "ISTIO_VERSION": "1.31.0",
        "CLUSTER_ID": "Kubernetes",
    }
    with grpc.insecure_channel("127.0.0.1:15010") as channel:
        stub = ads_pb2_grpc.AggregatedDiscoveryServiceStub(channel)
        replies = stub.StreamAggregatedResources(iter(requests.get, None), timeout=60)

        def fetch(kind, names=()):
            url = f"type.googleapis.com/envoy.config.{kind}"
            request = discovery_pb2.DiscoveryRequest(type_url=url, resource_names=names)
            request.node.id = f"{proxy['type']}~{proxy['ip']}~{pod}~{proxy['namespace']}.svc.cluster.local"
            request.node.metadata.update(metadata)
            requests.put(request)
            next(reply for reply in replies if reply.type_url == url)
            with urllib.request.urlopen(f"http://127.0.0.1:8080/debug/config_dump?proxyID={pod}&types={url}") as dump:
                return json.load(dump).get("configs", [])

        try:
            clusters = fetch("cluster.v3.Cluster")
            listeners = [it for it in fetch("listener.v3.Listener") if it["name"] == f"0.0.0.0_{proxy['port']}"]
            discovered = [it["name"] for it in objects(listeners) if "configDiscovery" in it]
            if not discovered:
                return None
            (routes,) = fetch(
                "route.v3.RouteConfiguration",
                [it["rds"]["routeConfigName"] for it in objects(listeners) if "rds" in it],
            )
            return listeners[0], routes, fetch("core.v3.TypedExtensionConfig", discovered), clusters
        finally:
            requests.put(None)


def in_stock_envoy(cluster, listener, routes, filters, clusters):
    """Makes it static, and does the work of Istio's agent, which fetches the image and serves certificates.

    Also gives the names of the extensions that it left out.
    """
    left_out = set()
    for it in [listener, routes, *clusters]:
        del it["@type"]
    (wasm,) = filters
    wasm["config"]["vmConfig"]["code"] = {"local": {"filename": str(rig.WASM)}}
    clusters = [it for it in clusters if it["name"].endswith(("api.anthropic.com", "vllm.example.com"))]
    for it in objects([listener, clusters]):
        if it.pop("rds", None):
            it["routeConfig"] = routes | {"validateClusters": False}
        if it.pop("configDiscovery", None):
            it["typedConfig"] = wasm
        if it.pop("tlsCertificateSdsSecretConfigs", None):
            chain, key = ({"filename": str(file)} for file in cluster.certificate("llm.example.com"))
            it["tlsCertificates"] = [{"certificateChain": chain, "privateKey": key}]
        if combined := it.pop("combinedValidationContext", None):
            assert combined["validationContextSdsSecretConfig"]["name"] == "file-root:system"
            it["validationContext"] = combined["defaultValidationContext"] | {"trustedCa": {"filename": str(TRUSTED)}}
        for field in {"filters", "httpFilters"} & set(it):
            left_out |= (own := {entry["name"] for entry in it[field] if entry["name"].startswith("istio.")})
            it[field] = [entry for entry in it[field] if entry["name"] not in own]
    # A sidecar's listener otherwise gets its connections from iptables.
    listener |= {"address": rig.address(rig.free_port()), "bindToPort": True}
    static = {"listeners": [listener], "clusters": clusters}
    return {"admin": {"address": rig.address(rig.free_port())}, "static_resources": static}, left_out


def connect_over_tls(monkeypatch, host):
    add_host(host)
    context = ssl.create_default_context(cafile=TRUSTED)
    over_tls = functools.partial(http.client.HTTPSConnection, host, timeout=60, context=context)
    monkeypatch.setattr(support, "connect", lambda envoy: over_tls(envoy.port))


def test_istiod_refuses_an_any_without_a_type(cluster):
    refusal = try_an_untyped_any(cluster)
    assert refusal.returncode and "denied the request" in refusal.stderr and "@type" in refusal.stderr


@pytest.mark.parametrize("loader", ["wasmplugin.yaml", "trafficextension.yaml.example"])
@pytest.mark.parametrize("name", PROXIES)
def test_what_istiod_generates_does_the_main_job(cluster, monkeypatch, name, loader):
    proxy, upstream = PROXIES[name], cluster.upstream
    cluster.apply_shipped(f"istio/{name}")
    cluster.kubectl("delete", "-n", proxy["namespace"], "wasmplugins,trafficextensions", "--all")
    labels = add_pod(cluster, name)
    cluster.wait(lambda: not generated(name, labels))
    cluster.apply_shipped(f"istio/{name}/{loader}")
    parts = cluster.wait(lambda: generated(name, labels))
    cluster.write(f"{name}.json", json.dumps(parts, indent=1))
    config, left_out = in_stock_envoy(cluster, *parts)
    assert left_out == ISTIOS_OWN

    host = {"host": proxy["host"]}
    with rig.run(config, workers=2) as envoy:
        if name == "gateway":
            connect_over_tls(monkeypatch, proxy["host"])
        assert_it_does_the_main_job(envoy, upstream, host)
        assert_a_request_can_ask_for_less(envoy, upstream, host)


def test_the_gateway_routes_by_model_and_without_its_script_nowhere(cluster, monkeypatch):
    host = {"host": PROXIES["gateway"]["host"]}
    connect_over_tls(monkeypatch, host["host"])
    cluster.apply_shipped("istio/gateway")
    cluster.kubectl("delete", "-n", "toolgate", "trafficextensions", "--all")
    labels = add_pod(cluster, "gateway")
    cluster.apply_shipped("istio/gateway/upstreams.yaml.example")

    def run(has_script):
        def is_current(text):
            return "qwen*" in text and "directResponse" in text and ("choose-upstream" in text) == has_script

        parts = cluster.wait(lambda: is_current(str(found := generated("gateway", labels))) and found)
        cluster.write(f"upstreams-{has_script}.json", json.dumps(parts, indent=1))
        return rig.run(in_stock_envoy(cluster, *parts)[0], workers=2)

    with Local() as local:
        try:
            with run(has_script=True) as envoy:
                assert_it_routes_by_model(envoy, cluster.upstream, local, host)
        finally:
            cluster.kubectl("delete", "-n", "toolgate", "envoyfilter", "toolgate-upstreams")
        with run(has_script=False) as envoy:
            assert_no_prompt_goes_anywhere(envoy, cluster.upstream, local, host)
