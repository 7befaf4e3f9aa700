"""Envoy Gateway's controller, on a real API server, serves stock Envoy and the real rate limit service over xDS.

Both run with the arguments, variables and volumes of the Deployments that the controller writes.
"""

import base64
import http.server
import io
import json
import os
import re
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest
import yaml
from cluster import (
    REDIS_PORT,
    Cluster,
    Local,
    add_host,
    assert_it_does_the_main_job,
    assert_it_routes_by_model,
    assert_no_prompt_goes_anywhere,
    billed,
    resource,
)
from support import (
    CHAT,
    MESSAGES,
    PATHS,
    assert_a_request_can_ask_for_less,
    assert_error,
    documented,
    post,
    sample,
    send,
)

from tools import dist, rig
from tools.mock import wire
from tools.mock.server import Answer

pytestmark = pytest.mark.meshes

SYSTEM = "envoy-gateway-system"
HOST = {"host": "llm.example.com"}
TEAMS = ("main", "charged", "unpatched", "spender", "other")


class Registry(http.server.BaseHTTPRequestHandler):
    """Serves the image of `make dist`, under any name."""

    def do_GET(self):
        with tarfile.open(fileobj=io.BytesIO(dist.image(rig.WASM.read_bytes(), "any"))) as layout:
            (manifest,) = json.load(layout.extractfile("index.json"))["manifests"]
            digest = re.search(r"sha256:(\w+)", self.path if "/blobs/" in self.path else manifest["digest"])[1]
            content = layout.extractfile(f"blobs/sha256/{digest}").read()
        self.send_response(200)
        self.send_header("content-type", manifest["mediaType"])
        self.send_header("docker-content-digest", f"sha256:{digest}")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET


def start_registry(cluster):
    add_host("registry.example.com", "127.0.0.3")
    server = cluster.enter_context(http.server.ThreadingHTTPServer(("127.0.0.3", 443), Registry))
    server.socket = cluster.tls_server("registry.example.com").wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cluster.callback(server.shutdown)


def mounted(cluster, volume, path):
    """Options that put a Secret's or a ConfigMap's files at a path."""
    if "secret" in volume:
        name = volume["secret"]["secretName"]
        files = {file: base64.b64decode(it) for file, it in cluster.get("-n", SYSTEM, "secret", name)["data"].items()}
    else:
        name = volume["configMap"]["name"]
        files = cluster.get("-n", SYSTEM, "configmap", name)["data"]
    for file, content in files.items():
        cluster.write(f"volumes/{name}/{file}", content)
    return ["--ro-bind", cluster.folder / "volumes" / name, path]


def run_deployment(cluster, component, program, port, **changes):
    selector = f"app.kubernetes.io/component={component}"
    (deployment,) = cluster.wait(lambda: cluster.get("-n", SYSTEM, "deployments", "-l", selector)["items"])
    pod = deployment["spec"]["template"]["spec"]
    container, volumes = pod["containers"][0], {volume["name"]: volume for volume in pod["volumes"]}
    mounts = [
        word for it in container["volumeMounts"] for word in mounted(cluster, volumes[it["name"]], it["mountPath"])
    ]
    # The others come from the pod's name and place.
    variables = {it["name"]: it.get("value", component) for it in container["env"]} | changes
    arguments = [re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], word) for word in container.get("args", [])]
    return cluster.start(component, [*program, *arguments], port, variables, mounts)


def start_controller(cluster):
    crds = Path(os.environ["GATEWAY_MODULE"], "charts/gateway-helm/charts/crds/crds")
    cluster.install_crds(*crds.rglob("*.yaml"))
    # The chart's resources that own what the controller makes.
    labels = {"app": "envoy-gateway"}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "controller", "image": "none"}]}}
    cluster.apply(
        resource("v1", "Namespace", SYSTEM),
        resource("v1", "ServiceAccount", "envoy-gateway", SYSTEM),
        resource("v1", "Service", "envoy-gateway", SYSTEM, spec={"ports": [{"port": 18000}]}),
        resource(
            "apps/v1",
            "Deployment",
            "envoy-gateway",
            SYSTEM,
            spec={"selector": {"matchLabels": labels}, "template": pod},
        ),
    )
    add_host(f"envoy-gateway envoy-gateway.{SYSTEM}.svc.cluster.local envoy-gateway.{SYSTEM}.svc.cluster.local.")
    assert cluster.start("certgen", ["envoy-gateway", "certgen", "--disable-topology-injector"]).wait() == 0
    cluster.stop("certgen")

    config = yaml.safe_load(documented("In Envoy Gateway's configuration"))
    config["rateLimit"]["backend"]["redis"]["url"] = f"localhost:{REDIS_PORT}"
    kubernetes = {"leaderElection": {"disable": True}, "proxyTopologyInjector": {"disabled": True}}
    config |= {"apiVersion": "gateway.envoyproxy.io/v1alpha1", "kind": "EnvoyGateway"}
    config["provider"] = {"type": "Kubernetes", "kubernetes": kubernetes}
    # These ports are also Envoy's, which here shares the controller's address.
    config |= {"admin": {"address": {"port": 19100}}, "telemetry": {"metrics": {"prometheus": {"disable": True}}}}
    command = ["envoy-gateway", "server", "-c", cluster.write("config/envoy-gateway.yaml", yaml.safe_dump(config))]
    certificates = mounted(cluster, {"secret": {"secretName": "envoy-gateway"}}, "/certs")
    cluster.start("controller", command, 18000, mounts=certificates)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("envoy-gateway")) as cluster:
        cluster.start_api_server()
        start_registry(cluster)
        start_controller(cluster)
        yield cluster


@pytest.fixture(scope="module")
def envoy(cluster):
    cluster.apply_shipped("envoy-gateway")
    gateway = {
        "gatewayClassName": "eg",
        "listeners": [{"name": "http", "protocol": "HTTP", "port": 10080}],
        "infrastructure": {
            "parametersRef": {"group": "gateway.envoyproxy.io", "kind": "EnvoyProxy", "name": "toolgate"}
        },
    }
    api, controller = "gateway.networking.k8s.io/v1", "gateway.envoyproxy.io/gatewayclass-controller"
    cluster.apply(
        resource(api, "GatewayClass", "eg", spec={"controllerName": controller}),
        resource(api, "Gateway", "eg", "default", spec=gateway),
    )
    process = run_deployment(
        cluster, "proxy", [rig.binary(rig.NEWEST), "--disable-hot-restart", "--file-flush-interval-msec", "50"], 10080
    )
    envoy = rig.Envoy(process, 10080, 19000, cluster.folder / "proxy.log")
    cluster.wait(lambda: post(envoy, CHAT, sample(CHAT), HOST).has_call)
    return envoy


def refusals(cluster):
    """What the controller says against any of the manifests."""
    kinds = "backends,backendtlspolicies,httproutes,envoyextensionpolicies,backendtrafficpolicies"
    found = []
    for it in cluster.get(f"{kinds},clienttrafficpolicies,securitypolicies,envoypatchpolicies")["items"]:
        status = it.get("status", {})
        conditions = [
            c for part in status.get("ancestors", status.get("parents", [status])) for c in part.get("conditions", [])
        ]
        is_judged = conditions and all(c["observedGeneration"] == it["metadata"]["generation"] for c in conditions)
        found += (
            [c for c in conditions if c["status"] != "True" or c["type"] == "Warning"] if is_judged else [it["kind"]]
        )
    return found


def test_the_manifest_does_the_main_job(cluster, envoy):
    cluster.wait(lambda: refusals(cluster) == [])
    assert_it_does_the_main_job(envoy, cluster.upstream, HOST)
    assert_a_request_can_ask_for_less(envoy, cluster.upstream, HOST)
    assert any('dialect="chat"' in series for series in envoy.counters())
    cluster.wait(lambda: re.search(r'"toolgate":"[^"]*dialect=chat', envoy.log()))


def wait_until_warm(cluster, envoy):
    """Until no listener is still being replaced."""
    cluster.wait(lambda: not re.search(r": [1-9]", envoy.admin("/stats?filter=(listeners|clusters)_warming")))


def wait_for_upstreams(cluster, envoy, is_routed, has_script):
    """Until Envoy's listener and routes have these parts of upstreams.yaml.example, or lack them."""

    def found():
        routes = envoy.admin("/config_dump?resource=dynamic_route_configs")
        listeners = envoy.admin("/config_dump?resource=dynamic_listeners&mask=active_state")
        return "qwen*" in listeners, "vllm" in routes, "choose-upstream" in listeners, "choose-upstream" in routes

    cluster.wait(lambda: found() == (is_routed, is_routed, has_script, has_script))
    wait_until_warm(cluster, envoy)


@pytest.fixture
def local(cluster, envoy):
    """The further upstream, with upstreams.yaml.example applied."""
    with Local() as local:
        cluster.apply_shipped("envoy-gateway/upstreams.yaml.example")
        wait_for_upstreams(cluster, envoy, is_routed=True, has_script=True)
        yield local
    cluster.kubectl("delete", "envoypatchpolicy/toolgate-upstreams", "backend/local", "httproutefilter/nowhere")
    cluster.apply_shipped("envoy-gateway")
    wait_for_upstreams(cluster, envoy, is_routed=False, has_script=False)


def test_it_routes_by_model(cluster, envoy, local):
    cluster.wait(lambda: refusals(cluster) == [])
    assert_it_routes_by_model(envoy, cluster.upstream, local, HOST)


def test_if_the_script_for_routing_names_no_listener_no_prompt_goes_anywhere(cluster, envoy, local):
    rename = [{"op": "replace", "path": f"/spec/jsonPatches/{n}/name", "value": "default/eg/misspelt"} for n in (0, 1)]
    cluster.kubectl("patch", "envoypatchpolicy", "toolgate-upstreams", "--type=json", "-p", json.dumps(rename))
    wait_for_upstreams(cluster, envoy, is_routed=True, has_script=False)
    assert_no_prompt_goes_anywhere(envoy, cluster.upstream, local, HOST)


def key(team):
    return HOST | {"x-api-key": f"key-of-{team}"}


def wait_for_cost(cluster, envoy, source):
    """Until Envoy's route takes a reply's cost from there, and no listener is still being replaced."""
    cluster.wait(lambda: f'"format": "%{source}(' in envoy.admin("/config_dump?resource=dynamic_route_configs"))
    wait_until_warm(cluster, envoy)


@pytest.fixture(scope="module")
def teams(cluster, envoy):
    cluster.start_redis()
    # Its usual ports are also the controller's and Envoy's.
    run_deployment(cluster, "ratelimit", ["service_cmd"], 8082, GRPC_PORT="8082", PORT="8083", PROMETHEUS_ADDR=":19101")
    # The API server refuses an endpoint in 127.0.0.0/8.
    subprocess.run(["ip", "address", "add", "10.0.0.3/32", "dev", "lo"], check=True)
    where = {
        "addressType": "IPv4",
        "endpoints": [{"addresses": ["10.0.0.3"]}],
        "ports": [{"name": "http", "port": 8082}],
    }
    endpoints = resource("discovery.k8s.io/v1", "EndpointSlice", "envoy-ratelimit", SYSTEM, **where)
    endpoints["metadata"]["labels"] = {"kubernetes.io/service-name": "envoy-ratelimit"}
    cluster.apply(
        endpoints,
        resource("v1", "Secret", "team-keys", stringData={team: key(team)["x-api-key"] for team in TEAMS}),
        resource("v1", "Secret", "operator-key", stringData={"credential": "operator-key"}),
    )
    cluster.apply_shipped("envoy-gateway/teams.yaml.example")
    wait_for_cost(cluster, envoy, "FILTER_STATE")
    cluster.wait(lambda: post(envoy, CHAT, sample(CHAT), key("other")).has_call and cluster.spent("other"))
    return envoy


def leave_in_mid_stream(cluster, envoy, team):
    """Gives the tokens that the access log has for it."""
    left = threading.Event()

    def all_but_the_end():
        yield from wire.frames(wire.message([wire.text("word " * 400 + "END")]), piece=100)[:-3]
        left.wait(30)

    cluster.upstream.play(Answer(pieces=all_but_the_end(), headers={"content-type": "text/event-stream"}))
    connection = send(envoy, MESSAGES, sample(MESSAGES, forced=False, stream=True), key(team))
    with connection.getresponse() as response:
        assert any(b"END" in line for line in response)
    connection.close()
    line = cluster.wait(lambda: re.search(rf'"team":"{team}".*client_left.*', envoy.log()))[0]
    left.set()
    cluster.upstream.reset()
    return sum(int(count) for count in re.findall(r"\b(?:input|output|cache_read|cache_write)=(\d+)", line))


def test_teams_do_the_main_job_with_the_operators_key(cluster, teams):
    cluster.wait(lambda: refusals(cluster) == [])
    assert_it_does_the_main_job(teams, cluster.upstream, key("main"), "operator-key")
    assert_a_request_can_ask_for_less(teams, cluster.upstream, key("main"))
    assert post(teams, CHAT, sample(CHAT), key("nobody")).status == 401
    assert post(teams, "/v1/files", b"{}", key("main")).status == 404


def test_a_team_is_charged_for_re_asks_a_422_and_a_stream_that_it_leaves(cluster, teams):
    cluster.upstream.reset()
    for path in PATHS:
        for stream in (False, True):
            request = sample(path, "[stand-in: ignore 1]", stream=stream)
            assert post(teams, path, request, key("charged") | {"x-team": "other", "cookie": "private"}).has_call
        assert_error(post(teams, path, sample(path, "[stand-in: ignore 3]"), key("charged")), path, 422)
    assert not any("cookie" in sent.headers for sent in cluster.upstream.received)
    total = billed(cluster.upstream)
    cluster.wait(lambda: cluster.spent("charged") == total)

    estimate = leave_in_mid_stream(cluster, teams, "charged")
    assert estimate > 250
    cluster.wait(lambda: cluster.spent("charged") == total + estimate)


def test_a_team_stops_at_its_budget(cluster, teams):
    assert post(teams, CHAT, sample(CHAT), key("spender")).has_call
    (counter,) = cluster.wait(lambda: cluster.redis("keys", "*_spender_*"))
    cluster.redis("incrby", counter, 5_000_000)
    for path in PATHS:
        assert_error(post(teams, path, sample(path), key("spender")), path, 429)
        assert post(teams, path, sample(path), key("other")).has_call


def test_if_the_patch_names_no_listener_only_replies_that_end_well_are_charged(cluster, teams):
    rename = [{"op": "replace", "path": "/spec/jsonPatches/0/name", "value": "default/eg/misspelt"}]
    cluster.kubectl("patch", "envoypatchpolicy", "toolgate", "--type=json", "-p", json.dumps(rename))
    try:
        wait_for_cost(cluster, teams, "DYNAMIC_METADATA")
        cluster.wait(lambda: re.search("default/eg/misspelt.*Programmed", str(refusals(cluster))))
        leave_in_mid_stream(cluster, teams, "unpatched")
        assert_error(post(teams, CHAT, sample(CHAT, "[stand-in: ignore 3]"), key("unpatched")), CHAT, 422)
        cluster.upstream.reset()
        assert post(teams, CHAT, sample(CHAT, "[stand-in: ignore 1]"), key("unpatched")).has_call
        cluster.wait(lambda: cluster.spent("unpatched") == billed(cluster.upstream))
    finally:
        cluster.apply_shipped("envoy-gateway/teams.yaml.example")
        wait_for_cost(cluster, teams, "FILTER_STATE")


def test_nothing_is_spent_while_redis_is_down(cluster, teams):
    cluster.upstream.reset()
    cluster.stop("redis")
    assert_error(post(teams, CHAT, sample(CHAT), key("other")), CHAT, 500)
    assert cluster.upstream.received == []
