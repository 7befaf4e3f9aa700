"""Clients' keys. Envoy prints the whole of a file that it refuses, so they go in a small one that is checked here."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from tools.configure.document import CLIENTS, Config, ConfigError, find

CHECKER_TYPE = "type.googleapis.com/envoy.extensions.filters.http.api_key_auth.v3.ApiKeyAuth"
FORM = "must give each client one key or a list of keys, as in {team-a: KEY, team-b: [OLD, NEW]}."


def checker(config: Config) -> Config | None:
    """The filter that checks the keys."""
    filters = find(config, (*CLIENTS, "http_filters"))
    return next((entry for entry in filters if entry.get("name") == "client-keys"), None)


def put_in(config: Config, text: str) -> None:
    if not (entry := checker(config)):
        raise ConfigError("CLIENT_KEYS needs an overlay that checks them, such as operator-key.")
    find(entry, ("typed_config",))["credentials"] = parse_keys(text)


def parse_keys(text: str) -> list[Config]:
    """No error quotes the text, not even a name: after a slip, any word of it may be a key."""
    try:
        # Nodes keep a repeated name, and a key such as 0123 keeps its digits.
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError:
        raise ConfigError(
            "CLIENT_KEYS is not YAML. Close each bracket, and quote a key that has punctuation."
        ) from None
    if not isinstance(root, yaml.MappingNode):
        raise ConfigError(f"CLIENT_KEYS {FORM}")

    credentials: list[Config] = []
    for number, (name, given) in enumerate(root.value, 1):
        keys = given.value if isinstance(given, yaml.SequenceNode) else [given]
        if not (keys and all(isinstance(node, yaml.ScalarNode) and node.value for node in (name, *keys))):
            raise ConfigError(f"CLIENT_KEYS {FORM}")
        if any(earlier["client"] == name.value for earlier in credentials):
            raise ConfigError(f"CLIENT_KEYS: entry {number} repeats a name. For two keys, write {{NAME: [OLD, NEW]}}.")
        credentials += [{"client": name.value, "key": key.value} for key in keys]
    return credentials


def check(config: Config) -> None:
    """Refuses whatever would make Envoy refuse the keys' file."""
    fields = dict((checker(config) or {}).get("typed_config", {}))
    if fields.get("@type") != CHECKER_TYPE and "credentials" not in fields:
        return
    credentials, sources = fields.pop("credentials", []), fields.pop("key_sources", None)
    if not (isinstance(credentials, list) and all(map(is_credential, credentials))):
        raise ConfigError("each client's name and key must be printable text: {client: NAME, key: KEY}.")
    if len({credential["key"] for credential in credentials}) < len(credentials):
        raise ConfigError("a client's key is listed twice.")
    if not (isinstance(sources, list) and sources and all(map(is_key_source, sources))):
        raise ConfigError("client-keys: key_sources must list entries such as {header: NAME}.")
    if not is_forwarding(fields.pop("forwarding", {})):
        raise ConfigError("client-keys: forwarding must look like {header: NAME, hide_credentials: true}.")
    if fields != {"@type": CHECKER_TYPE}:
        raise ConfigError("client-keys: an overlay may change only credentials, key_sources and forwarding.")


def is_credential(node: Any) -> bool:
    has_fields = isinstance(node, dict) and node.keys() == {"client", "key"}
    return has_fields and all(isinstance(text, str) and text and text.isprintable() for text in node.values())


def is_key_source(node: Any) -> bool:
    has_one_field = isinstance(node, dict) and list(node) in (["header"], ["query"], ["cookie"])
    return has_one_field and all(map(is_name, node.values()))


def is_forwarding(node: Any) -> bool:
    return isinstance(node, dict) and all(
        is_name(value) if field == "header" else field == "hide_credentials" and isinstance(value, bool)
        for field, value in node.items()
    )


def is_name(node: Any) -> bool:
    return isinstance(node, str) and bool(re.fullmatch(r"[\w.-]{1,256}", node, re.ASCII))


def are_listed(config: Config) -> bool:
    return bool((checker(config) or {}).get("typed_config", {}).get("credentials"))


def move_out(config: Config, file: Path) -> str:
    """Makes Envoy read the keys from that file, at its start and when it is replaced. Returns the file's text."""
    entry = find(config, (*CLIENTS, "http_filters", "client-keys"))
    with_keys = entry.pop("typed_config")
    source = {"path": str(file), "watched_directory": {"path": str(file.parent)}}
    entry["config_discovery"] = {
        "type_urls": [CHECKER_TYPE],
        "config_source": {"path_config_source": source},
        # While Envoy cannot use the file, nobody gets in.
        "default_config": {**with_keys, "credentials": []},
    }
    # Envoy wants these for anything that it reads while running.
    config["node"] = {"id": "toolgate", "cluster": "toolgate", **config.get("node", {})}
    kind = "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig"
    resource = {"@type": kind, "name": "client-keys", "typed_config": with_keys}
    return json.dumps({"resources": [resource]}, indent=2, ensure_ascii=False) + "\n"
