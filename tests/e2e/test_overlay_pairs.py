"""Any two shipped overlays, in either order, are refused by name or make a sound configuration."""

import itertools
import json
import subprocess

import pytest
import yaml
from support import documented

from tools import configure, plain, rig

SHIPPED = sorted(file.stem for file in (rig.ROOT / "envoy/overlays").glob("*.yaml"))
SECOND = "second: {url: 'https://127.0.0.1:7', key_variable: SECOND_KEY, models: [qwen*]}"
RECIPES = ("two-regions.yaml", "by-header.yaml", "tracing.yaml")
HOSTS = ("GCE_METADATA_HOST", "RATE_LIMIT_HOST", "FIRST_HOST", "SECOND_HOST", "ZIPKIN_HOST", "OTEL_HOST")
VARIABLES = {
    **dict.fromkeys(HOSTS, "127.0.0.1"),
    **{"PORT": "1", "ADMIN_PORT": "2", "METRICS_PORT": "3", "RATE_LIMIT_PORT": "4", "ZIPKIN_PORT": "5"},
    **{"EU_UPSTREAM": "https://127.0.0.1:6", "OTEL_PORT": "9"},
    **{"AWS_REGION": "us-east-1", "VERTEX_PROJECT": "my-project", "VERTEX_LOCATION": "global"},
}
KEYS = dict.fromkeys(
    ("ANTHROPIC_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "SECOND_KEY"), "key"
)

# What goes with each overlay that is for one cloud, or gives a credential. All else goes with everything.
PARTNERS = {
    "operator-key": {"bearer-key", "key-file", "bedrock", "bedrock-sigv4", "foundry", "vertex"},
    "bearer-key": {"key-file", "bedrock", "foundry", "vertex-routes"},
    "key-file": {"bedrock", "foundry", "vertex"},
    "bedrock": {"bedrock-sigv4"},
    "vertex-routes": {"vertex", "vertex-metadata"},
}
TEAMS = {"teams", "team-models", "team-money"}
NEUTRAL = {"client-keys", "failover", "metrics-port", "opentelemetry", "upstreams"} | TEAMS
WRONG_ORDER = {("key-file", "bedrock"), ("key-file", "foundry")}


def go_together(first, second):
    if "failover" in (first, second) and "vertex" in first + second:
        return False
    are_partners = second in PARTNERS.get(first, ()) or first in PARTNERS.get(second, ())
    return bool(NEUTRAL & {first, second}) or (are_partners and (first, second) not in WRONG_ORDER)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overlays")
    for name in ("key.yaml", *RECIPES):
        (folder / name).write_text(documented(name))
    return folder


def build(folder, *names):
    overlays = [folder / name if name in RECIPES else name for name in names]
    several = {"UPSTREAMS": SECOND} if {"upstreams", "failover"} & set(names) else {}
    several |= {"FAILOVER": "second"} if "failover" in names else {}
    overlays += ["client-keys"] * bool(several)
    return rig.shipped("https://127.0.0.1:8", *overlays, KEY_FOLDER=str(folder), **VARIABLES, **several)


def upstream_filters(config):
    options = configure.find(config, configure.PARTS["upstream"]).get("typed_extension_protocol_options", {})
    return {entry["name"]: entry["typed_config"] for it in options.values() for entry in it["http_filters"]}


@pytest.fixture(scope="module")
def validate():
    valid = set()

    def validate(config):
        # Compiling the filter would take most of the time.
        for listener in config["static_resources"]["listeners"]:
            manager = listener["filter_chains"][0]["filters"][0]["typed_config"]
            manager["http_filters"] = [entry for entry in manager["http_filters"] if entry["name"] != "toolgate"]
        if signer := upstream_filters(config).get("sign"):
            # Envoy's default chain of credentials would ask a metadata address.
            keys = {"access_key_id": "AKIDDUMMY", "secret_access_key": "dummy"}
            signer["credential_provider"] = {"custom_credential_provider_chain": True, "inline_credential": keys}
        if (text := json.dumps(config, sort_keys=True)) not in valid:
            command = [rig.binary(rig.NEWEST), "--mode", "validate", "-l", "warn", "--config-yaml", text]
            result = subprocess.run(command, env=KEYS, capture_output=True, text=True, timeout=60)
            assert result.returncode == 0, result.stderr
            valid.add(text)

    return validate


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(SHIPPED, 2)))
def test_a_pair_works_or_is_refused_by_name(folder, validate, first, second):
    if not go_together(first, second):
        with pytest.raises(configure.ConfigError) as refusal:
            build(folder, first, second)
        assert f"`{first}`" in str(refusal.value) and f"`{second}`" in str(refusal.value)
        return

    config = build(folder, first, second)
    filters = {entry["name"] for entry in rig.manager(config)["http_filters"]} | upstream_filters(config).keys()
    credentials = filters & {"credential", "sign", "google-token"}
    assert len(credentials) == bool({first, second} - NEUTRAL - {"vertex-routes"})
    assert "client-keys" in filters or {first, second} == {"metrics-port", "opentelemetry"}
    reads_variable = "credential" in filters and "sds_config" not in str(upstream_filters(config))
    secrets = [secret["name"] for secret in config["static_resources"].get("secrets", [])]
    assert ("operator-key" in secrets) == reads_variable
    if TEAMS & {first, second}:
        assert "budget" in filters and "total" in rig.settings(config)["filter_state"]
    validate(config)


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(RECIPES, 2)))
def test_the_recipes_for_routing_go_together(folder, validate, first, second):
    config = build(folder, first, second)
    for cluster in config["static_resources"]["clusters"]:
        if cluster["name"] == "eu":
            assert cluster["load_assignment"] == rig.cluster("eu", 6)["load_assignment"]
    validate(config)


def test_the_release_has_each_overlay_and_recipe_as_plain_yaml(validate):
    configurations = plain.configurations()
    assert configurations.keys() >= {*RECIPES, "allowed-models.yaml", *(f"{name}.yaml" for name in SHIPPED)}
    for name in ("upstreams.yaml", "failover.yaml", "allowed-models.yaml", "per-route.yaml"):
        config = yaml.safe_load(configurations[name].replace("toolgate.wasm", str(rig.WASM)))
        validate(config)
