"""Any two shipped overlays, in either order, are refused by name or make a sound configuration."""

import itertools
import json
import subprocess

import pytest
from support import documented

from tools import configure, rig

SHIPPED = sorted(file.stem for file in (rig.ROOT / "envoy/overlays").glob("*.yaml"))
RECIPES = ("failover.yaml", "by-header.yaml", "by-model.yaml", "tracing.yaml")
HOSTS = ("GCE_METADATA_HOST", "RATE_LIMIT_HOST", "FIRST_HOST", "SECOND_HOST", "ZIPKIN_HOST")
VARIABLES = {
    **dict.fromkeys(HOSTS, "127.0.0.1"),
    **{"PORT": "1", "ADMIN_PORT": "2", "METRICS_PORT": "3", "RATE_LIMIT_PORT": "4", "ZIPKIN_PORT": "5"},
    **{"EU_UPSTREAM": "https://127.0.0.1:6", "LOCAL_UPSTREAM": "http://127.0.0.1:7"},
    **{"AWS_REGION": "us-east-1", "VERTEX_PROJECT": "my-project", "VERTEX_LOCATION": "global"},
}
KEYS = dict.fromkeys(("ANTHROPIC_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"), "key")

# What goes with each overlay that is for one cloud, or gives a credential. All else goes with everything.
PARTNERS = {
    "operator-key": {"bearer-key", "key-file", "bedrock", "bedrock-sigv4", "foundry", "vertex"},
    "bearer-key": {"key-file", "bedrock", "foundry", "vertex-routes"},
    "key-file": {"bedrock", "foundry", "vertex"},
    "bedrock": {"bedrock-sigv4"},
    "vertex-routes": {"vertex", "vertex-metadata"},
}
NEUTRAL = {"client-keys", "metrics-port", "teams"}
WRONG_ORDER = {("key-file", "bedrock"), ("key-file", "foundry")}


def go_together(first, second):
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
    return rig.shipped("https://127.0.0.1:8", *overlays, KEY_FOLDER=str(folder), **VARIABLES)


def upstream_filters(config):
    options = configure.find(config, configure.PARTS["upstream"]).get("typed_extension_protocol_options", {})
    return {entry["name"]: entry["typed_config"] for it in options.values() for entry in it["http_filters"]}


@pytest.fixture(scope="module")
def validate():
    valid = set()

    def validate(config):
        # Compiling the filter would take most of the time.
        rig.manager(config)["http_filters"].remove(rig.http_filter(config, "toolgate"))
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
    assert "client-keys" in filters
    reads_variable = "credential" in filters and "sds_config" not in str(upstream_filters(config))
    assert ("secrets" in config["static_resources"]) == reads_variable
    if "teams" in (first, second):
        assert "budget" in filters and "total" in rig.settings(config)["filter_state"]
    validate(config)


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(RECIPES, 2)))
def test_the_recipes_for_routing_go_together(folder, validate, first, second):
    config = build(folder, first, second)
    for cluster in config["static_resources"]["clusters"]:
        if port := {"eu": 6, "local": 7}.get(cluster["name"]):
            assert cluster["load_assignment"] == rig.cluster(cluster["name"], port)["load_assignment"]
    validate(config)
