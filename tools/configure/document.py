"""Reads and writes an Envoy configuration, and finds its parts."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

Config = dict[str, Any]
Environment = Mapping[str, str]

ENVOY_FOLDER = Path(__file__).resolve().parents[2] / "envoy"

# The parts of envoy.yaml that an overlay can change, and the way to each. In a list, a step is a name or a position.
CLIENTS = ("static_resources", "listeners", "clients", "filter_chains", 0, "filters", 0, "typed_config")
PARTS: dict[str, tuple[str | int, ...]] = {
    "settings": (*CLIENTS, "http_filters", "toolgate", "typed_config", "config", "configuration", "value"),
    "clients": CLIENTS,
    "reask": ("static_resources", "listeners", "reask", "filter_chains", 0, "filters", 0, "typed_config"),
    "host": (*CLIENTS, "route_config", "virtual_hosts", 0),
    "upstream": ("static_resources", "clusters", "upstream"),
    "envoy": (),
}


class ConfigError(Exception):
    """The input is wrong. The message names the cause, and quotes no value that could be a key."""


class Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which one value would be lost, and leaves a date as text, as Envoy does."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


class Dumper(yaml.SafeDumper):
    """Quotes all text but plain words, since Envoy takes more bare spellings for numbers or booleans than PyYAML."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_word = re.fullmatch(r"[a-zA-Z_][\w./-]+", text)
        style = None if is_word else "|" if "\n" in text else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


Dumper.add_representer(str, Dumper.represent_text)


def read(file: Path) -> Config:
    try:
        return parse(file.read_bytes(), str(file))
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}.") from None


def parse(text: str | bytes, source: str) -> Config:
    try:
        document = yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{source}, line {line}: {error.problem}.") from None
    except yaml.YAMLError:
        raise ConfigError(f"{source} is not text in UTF-8, or has a control character.") from None
    if not isinstance(document, dict):
        raise ConfigError(f"{source} must be a YAML mapping, such as {{name: value}}.")
    return document


def find(node: Any, way: Sequence[str | int]) -> Any:
    for position, step in enumerate(way):
        try:
            is_name = isinstance(node, list) and isinstance(step, str)
            node = next(entry for entry in node if entry.get("name") == step) if is_name else node[step]
        except (LookupError, TypeError, AttributeError, StopIteration):
            node = None
        if node is None:
            raise ConfigError(f"the configuration has no {'.'.join(map(str, way[: position + 1]))}.")
    return node


def port_number(text: str, source: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 65536):
        raise ConfigError(f"{source}: {text!r} is not a port number.")
    return int(text)


def dump(config: Config) -> str:
    return yaml.dump(config, Dumper=Dumper, sort_keys=False, width=1000)
