"""The plain Envoy YAML that each shipped overlay and each recipe stands for, with example values."""

import re
from pathlib import Path

from tools import configure

ROOT = Path(__file__).parent.parent
RECIPE_FOLDER = configure.ENVOY_FOLDER / "recipes"
EXAMPLES = {
    **{f"{name}_HOST": f"{name.lower().replace('_', '-')}.example.com" for name in ("RATE_LIMIT", "OTEL", "ZIPKIN")},
    **{"RATE_LIMIT_PORT": "8081", "OTEL_PORT": "4317", "ZIPKIN_PORT": "9411", "METRICS_PORT": "9902"},
    **{"FIRST_HOST": "first.example.com", "SECOND_HOST": "second.example.com", "ADMIN_PORT": "9901"},
    **{"UPSTREAM": "https://upstream.example.com", "EU_UPSTREAM": "https://eu.example.com"},
    **{"AWS_REGION": "us-east-1", "VERTEX_PROJECT": "my-project", "VERTEX_LOCATION": "global"},
    **{"GCE_METADATA_HOST": "metadata.google.internal", "KEY_FOLDER": "/etc/toolgate"},
}
FURTHER = {"UPSTREAMS": "second: {url: 'https://second.example.com', key_variable: SECOND_KEY, models: [qwen*]}"}
OWN_EXAMPLES = {"upstreams": FURTHER, "failover": {**FURTHER, "FAILOVER": "second"}}
# These show their use only under an operator's key.
WITH_KEY = {"upstreams", "failover", "teams", "team-models", "team-money", "allowed-models", "no-team-counters"}


def documented_files() -> dict[str, str]:
    """The files of envoy/recipes/ by their names, and the docs' YAML blocks by the comment in their first line."""
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    blocks = {name: text for text, name in re.findall(r"```yaml\n(# ([^\n]+)\n.*?)```", pages, re.S)}
    return blocks | {file.name: file.read_text(encoding="utf-8") for file in RECIPE_FOLDER.glob("*.yaml")}


def configurations() -> dict[str, str]:
    """By the name of the overlay's file."""
    parts = {"include", *configure.PARTS}
    recipes = [file for file in RECIPE_FOLDER.glob("*.yaml") if configure.read(file).keys() <= parts]
    plain = {}
    for file in (*recipes, *(configure.ENVOY_FOLDER / "overlays").glob("*.yaml")):
        overlays = ["operator-key"] * (file.stem in WITH_KEY) + [str(file)]
        values = {**EXAMPLES, **OWN_EXAMPLES.get(file.stem, {}), "FILTER_FOLDER": str(RECIPE_FOLDER)}
        config = configure.build(configure.ENVOY_FOLDER / "envoy.yaml", overlays, values)
        plain[file.name] = configure.dump(config).replace(str(RECIPE_FOLDER), "/etc/toolgate")
    return plain
