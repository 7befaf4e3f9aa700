"""The plain Envoy YAML that each shipped overlay and each recipe of the docs stands for, with example values."""

import re
import tempfile
from pathlib import Path

from tools import configure

ROOT = Path(__file__).parent.parent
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
    """The docs' YAML blocks whose first line is a comment with a file's name."""
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    return {name: text for text, name in re.findall(r"```yaml\n(# (\S+\.yaml)\n.*?)```", pages, re.S)}


def configurations() -> dict[str, str]:
    """By the name of the overlay's file."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in documented_files().items():
            Path(folder, name).write_text(text, encoding="utf-8")
        recipes = [
            file for file in Path(folder).iterdir() if configure.read(file).keys() <= {"include", *configure.PARTS}
        ]
        plain = {}
        for file in (*recipes, *(configure.ENVOY_FOLDER / "overlays").glob("*.yaml")):
            overlays = ["operator-key"] * (file.stem in WITH_KEY) + [str(file)]
            values = {**EXAMPLES, **OWN_EXAMPLES.get(file.stem, {}), "FILTER_FOLDER": folder}
            config = configure.build(configure.ENVOY_FOLDER / "envoy.yaml", overlays, values)
            plain[file.name] = configure.dump(config).replace(folder, "/etc/toolgate")
        return plain
