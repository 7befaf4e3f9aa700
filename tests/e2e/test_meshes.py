"""Each manifest's values go into an Envoy configuration like the one that it produces.

No control plane runs here: `make test-meshes` has those.
"""

import pytest
import yaml
from meshes import MESHES, kustomization, mirror, resources
from rate_limit import RateLimitService
from support import (
    CHAT,
    PATHS,
    Upstream,
    assert_a_request_can_ask_for_less,
    assert_error,
    documented,
    eventually,
    post,
    sample,
)

from tools import configure, rig
from tools.mock import wire
from tools.mock.server import Answer


@pytest.mark.parametrize("name", ["istio/sidecar", "istio/gateway", "envoy-gateway"])
def test_a_mirror_of_the_manifest_does_the_main_job(version, name):
    mesh = MESHES[name]
    host = {"host": mesh["host"]}
    with Upstream("api.anthropic.com") as upstream, rig.run(mirror(mesh, upstream), version) as envoy:
        for path in PATHS:
            upstream.play(Answer(502))
            assert post(envoy, path, sample(path, "[stand-in: ignore 2]" + "x" * 2_000_000), host).has_call
        sent = [(request.headers["host"], request.headers["x-api-key"]) for request in upstream.received]
        assert sent == [("api.anthropic.com", "client-key")] * 12

        for path in PATHS:
            assert_error(post(envoy, path, sample(path, "[stand-in: ignore 3]"), host), path, 422)
        upstream.play(Answer(json=wire.message([wire.text("x" * 5_000_000)])))
        assert post(envoy, CHAT, sample(CHAT, forced=False), host).looks_complete

        post(envoy, CHAT, b"not for toolgate", {"host": "other.example.com"})
        assert (upstream.received[-1].path, upstream.received[-1].raw) == (CHAT, b"not for toolgate")

        assert_a_request_can_ask_for_less(envoy, upstream, host)


@pytest.mark.parametrize("folder", ["istio/sidecar", "istio/gateway"])
def test_a_folder_loads_the_filter_once_and_its_alternative_is_the_same(folder):
    applied = resources(folder)
    assert "TrafficExtension" not in applied
    other = resources(folder, "trafficextension.yaml.example")["TrafficExtension"]
    assert other.pop("wasm") | other == applied["WasmPlugin"]


@pytest.mark.parametrize("folder", ["istio/sidecar", "istio/gateway", "envoy-gateway", "kubernetes"])
def test_a_kustomization_lists_its_folder_and_names_its_image(folder):
    listed, path = kustomization(folder), rig.ROOT / "envoy" / folder
    files = ["kustomization.yaml", *listed["resources"], *listed.get("configurations", [])]
    assert sorted(files) == sorted(file.name for file in path.glob("*.yaml"))
    (image,) = listed["images"]
    assert any(f"{image['name']}:" in (path / name).read_text() for name in listed["resources"])


def test_the_plain_deployment_fits_the_image_and_has_the_meshes_budgets():
    (container,) = resources("kubernetes")["Deployment"]["template"]["spec"]["containers"]
    ports = " ".join(str(port["containerPort"]) for port in container["ports"])
    assert f"\nEXPOSE {ports}\n" in (rig.ROOT / "Dockerfile").read_text()
    variables = dict(line.split("=", 1) for line in kustomization("kubernetes")["configMapGenerator"][0]["literals"])
    settings, meshes = yaml.safe_load(variables["SETTINGS"]), MESHES["istio/gateway"]["settings"]
    assert settings.pop("reask").items() <= meshes["reask"].items() and settings.items() <= meshes.items()


def anys(value):
    """The fields in a patch that protobuf declares as `Any`."""
    if isinstance(value, dict):
        yield from value.get("typed_per_filter_config", {}).values()
        yield from value.get("typed_extension_protocol_options", {}).values()
        if "typed_config" in value:
            yield value["typed_config"]
        if value.get("@type", "").endswith(".FilterConfig") and "config" in value:
            yield value["config"]
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from anys(inner)


@pytest.mark.parametrize("folder", ["istio/sidecar", "istio/gateway"])
def test_every_any_in_a_patch_has_a_type(folder):
    """Envoy takes an empty one, and Istio's parser refuses the whole EnvoyFilter."""
    found = list(anys(resources(folder)["patches"]))
    assert found and [value for value in found if "@type" not in value] == []


def test_the_meshes_know_every_label():
    tags = configure.read(rig.ROOT / "envoy/envoy.yaml")["stats_config"]
    assert yaml.safe_load(resources("envoy-gateway")["EnvoyProxy"]["bootstrap"]["value"])["stats_config"] == tags
    pod = resources("istio/gateway")["Deployment"]["template"]["metadata"]
    for annotations in (pod["annotations"], yaml.safe_load(documented("On the pod"))["annotations"]):
        proxy = yaml.safe_load(annotations["proxy.istio.io/config"])
        assert proxy["extraStatTags"] == [tag["tag_name"] for tag in tags["stats_tags"]] and proxy["concurrency"] == 2


def test_envoy_gateways_documented_configuration_allows_the_manifests_and_fails_closed():
    config = yaml.safe_load(documented("In Envoy Gateway's configuration"))
    found = resources("envoy-gateway", "teams.yaml.example")
    used = [kind for kind in ("Backend", "EnvoyPatchPolicy") if kind in found] + ["Lua"]
    assert config["extensionApis"] == {f"enable{name}": True for name in used} and config["rateLimit"]["failClosed"]


def with_teams(config, service):
    """Adds what Envoy Gateway makes of the key and budget policies, in its order: keys, Lua, wasm, rate limit."""
    found = resources("envoy-gateway", "teams.yaml.example")
    auth, injection = found["SecurityPolicy"]["apiKeyAuth"], found["HTTPRouteFilter"]["credentialInjection"]
    (rule,) = found["BackendTrafficPolicy"]["rateLimit"]["global"]["rules"]
    variables = {"RATE_LIMIT_HOST": "127.0.0.1", "RATE_LIMIT_PORT": str(service.port), "CLIENT_KEYS": "{a: 1, b: 2}"}
    plain = rig.shipped("http://127.0.0.1", "operator-key", "teams", **variables)

    keys = rig.http_filter(plain, "client-keys")
    keys["typed_config"]["key_sources"] = [{"header": name} for name in auth["extractFrom"][0]["headers"]]
    keys["typed_config"]["forwarding"] = {"header": auth["forwardClientIDHeader"], "hide_credentials": auth["sanitize"]}
    *ahead, router = rig.manager(config)["http_filters"]
    rig.manager(config)["http_filters"] = [keys, *ahead, rig.http_filter(plain, "budget"), router]

    header = rule["clientSelectors"][0]["headers"][0]["name"]
    actions = [{"request_headers": {"header_name": header, "descriptor_key": "team"}}]
    cost = "%DYNAMIC_METADATA({namespace}:{key})%".format(**rule["cost"]["response"]["metadata"])
    (patch,) = found["EnvoyPatchPolicy"]["jsonPatches"]
    assert f"'{cost}'" in patch["operation"]["jsonPath"]
    cost = patch["operation"]["value"]
    limits = [
        {"actions": actions, "hits_addend": {"number": rule["cost"]["request"]["number"]}},
        {"actions": actions, "hits_addend": {"format": cost}, "apply_on_stream_done": True},
    ]
    per_route = rig.typed("envoy.extensions.filters.http.ratelimit.v3.RateLimitPerRoute", rate_limits=limits)
    route = rig.manager(config)["route_config"]["virtual_hosts"][0]["routes"][0]
    route["typed_per_filter_config"] = {"budget": per_route}
    route["match"] = {"safe_regex": {"regex": found["HTTPRoute"]["rules"][0]["matches"][0]["path"]["value"]}}

    assert (injection["header"], injection["overwrite"]) == ("x-api-key", True)
    options = "typed_extension_protocol_options"
    static = config["static_resources"]
    static["clusters"][0][options] = configure.find(plain, configure.PARTS["upstream"])[options]
    static["clusters"].append(configure.find(plain, ("static_resources", "clusters", "rate-limit")))
    static["secrets"] = plain["static_resources"]["secrets"]
    return config


def test_a_mirror_of_envoy_gateways_teams_charges_and_limits_each_team(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "operator-key")
    mesh, budgets = MESHES["envoy-gateway with teams"], yaml.safe_load(documented("ratelimit.yaml"))
    team_a = {"host": mesh["host"], "x-api-key": "1", "cookie": "private"}
    with (
        Upstream("api.anthropic.com") as upstream,
        RateLimitService(budgets) as service,
        rig.run(with_teams(mirror(mesh, upstream), service)) as envoy,
    ):
        for path in PATHS:
            for stream in (False, True):
                assert post(envoy, path, sample(path, "[stand-in: ignore 1]", stream=stream), team_a).has_call
            assert_error(post(envoy, path, sample(path, "[stand-in: ignore 3]"), team_a), path, 422)
        usages = [answer.json["usage"] for answer in upstream.answers]
        billed = sum(count for usage in usages for name, count in usage.items() if name.endswith("_tokens"))
        eventually(lambda: service.spent["a"] == billed)
        assert {(sent.headers["x-api-key"], "cookie" in sent.headers) for sent in upstream.received} == {
            ("operator-key", False)
        }

        budgets["descriptors"][1]["rate_limit"]["requests_per_unit"] = billed - 1
        assert_error(post(envoy, CHAT, sample(CHAT), team_a), CHAT, 429)
        assert post(envoy, CHAT, sample(CHAT), team_a | {"x-api-key": "2"}).has_call
        assert post(envoy, "/v1/files", b"{}", team_a | {"x-api-key": "2"}).status == 404
        assert_a_request_can_ask_for_less(envoy, upstream, team_a | {"x-api-key": "2"})
