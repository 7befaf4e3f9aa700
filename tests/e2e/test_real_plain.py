"""No mesh: the plain Deployment on a real API server, and the overlay `teams` before the real rate limit service."""

import os
import re
import sys

import pytest
import yaml
from cluster import REDIS_PORT, Cluster, assert_it_does_the_main_job, billed, resource
from support import CHAT, PATHS, assert_error, documented, get, post, sample

from tools import rig

pytestmark = pytest.mark.meshes


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("plain")) as cluster:
        cluster.start_api_server()
        yield cluster


@pytest.mark.parametrize("folder", ["istio/gateway", "istio/sidecar", "envoy-gateway", "kubernetes"])
def test_an_overlay_can_change_the_image(cluster, tmp_path, folder):
    base = rig.ROOT / "envoy" / folder
    (image,) = yaml.safe_load((base / "kustomization.yaml").read_text())["images"]
    changed = {"name": image["name"], "newName": image["name"].replace("example.com", "test"), "newTag": "mine"}
    overlay = {"resources": [os.path.relpath(base, tmp_path)], "images": [changed]}
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    printed = cluster.kubectl("kustomize", tmp_path)
    assert f"{changed['newName']}:mine" in printed and "registry.example.com" not in printed


def test_the_deployments_pod_is_admitted_and_its_command_serves_on_a_read_only_root(cluster):
    cluster.apply_shipped("kubernetes")
    template = cluster.get("-n", "toolgate", "deployment", "toolgate")["spec"]["template"]
    # The namespace enforces the restricted pod security standard.
    cluster.apply(resource("v1", "Pod", "toolgate", "toolgate", spec=template["spec"]))

    (container,) = template["spec"]["containers"]
    variables = dict(
        word.split("=") for word in re.findall(r"^ENV (.*)", (rig.ROOT / "Dockerfile").read_text(), re.M)[-1].split()
    )
    variables |= cluster.get("-n", "toolgate", "configmap", container["envFrom"][0]["configMapRef"]["name"])["data"]
    variables |= {"ENVOY": rig.binary(rig.NEWEST), "WASM": "/run/toolgate.wasm"}
    mounts = ["--unshare-pid", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/run", "--chdir", "/run/toolgate"]
    mounts += ["--ro-bind", rig.ROOT, "/run/toolgate", "--ro-bind", rig.WASM, variables["WASM"], "--remount-ro", "/run"]
    process = cluster.start("pod", [sys.executable, "-m", "tools.serve", *container["args"]], None, variables, mounts)

    ports = {port["name"]: rig.Envoy(process, port["containerPort"], 0, None) for port in container["ports"]}
    for probe in (container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")):
        cluster.wait(lambda probe=probe: get(ports[probe["port"]], probe["path"]).status == 200)
    (served,) = cluster.get("-n", "toolgate", "service", "toolgate")["spec"]["ports"]
    assert_it_does_the_main_job(ports[served["targetPort"]], cluster.upstream, {})


def test_the_real_rate_limit_service_keeps_the_teams_budgets(cluster, monkeypatch):
    budgets = cluster.write("runtime/toolgate/config/ratelimit.yaml", documented("ratelimit.yaml"))
    variables = {"RUNTIME_ROOT": str(cluster.folder / "runtime"), "RUNTIME_SUBDIRECTORY": "toolgate"}
    variables |= {"USE_STATSD": "false", "REDIS_SOCKET_TYPE": "tcp", "REDIS_URL": f"127.0.0.1:{REDIS_PORT}"}
    cluster.start_redis()
    cluster.start("rate-limit", ["service_cmd"], 8081, variables)

    monkeypatch.setenv("ANTHROPIC_API_KEY", "operator-key")
    service = {"RATE_LIMIT_HOST": "127.0.0.1", "RATE_LIMIT_PORT": "8081"}
    keys = "{search: key-1, support: key-2}"
    config = rig.shipped("https://api.anthropic.com", "operator-key", "teams", CLIENT_KEYS=keys, **service)
    search, support = {"x-api-key": "key-1"}, {"x-api-key": "key-2"}
    with rig.run(config) as envoy:
        for team, key in (("search", search), ("support", support)):
            cluster.upstream.reset()
            assert post(envoy, CHAT, sample(CHAT, "[stand-in: ignore 1]", stream=True), key).has_call
            assert_error(post(envoy, CHAT, sample(CHAT, "[stand-in: ignore 3]"), key), CHAT, 422)
            cluster.wait(lambda team=team: cluster.spent(team) == billed(cluster.upstream))

        # `search` has a larger budget of its own.
        limits = yaml.safe_load(budgets.read_text())["descriptors"]
        (usual,) = (it["rate_limit"]["requests_per_unit"] for it in limits if it["key"] == "team" and "value" not in it)
        for counter in cluster.redis("keys", "*"):
            cluster.redis("incrby", counter, usual)
        for path in PATHS:
            assert_error(post(envoy, path, sample(path), support), path, 429)
            assert post(envoy, path, sample(path), search).has_call

        cluster.stop("redis")
        assert_error(post(envoy, CHAT, sample(CHAT), search), CHAT, 503)
