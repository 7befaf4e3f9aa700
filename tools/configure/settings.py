"""Keeps toolgate's settings in step with the rest of the configuration."""

import json
import re
from pathlib import Path
from typing import Any

from tools.configure.document import CLIENTS, Config, ConfigError, find, read

# The way from a filter to its settings.
IN_FILTER = ("typed_config", "config", "configuration", "value")
# toolgate publishes `path` unasked.
FIELD_IN_USE = re.compile(r"\bwasm\.toolgate\.(?!path\b)(\w+)")


def toolgate(config: Config) -> Config:
    entry: Config = find(config, (*CLIENTS, "http_filters", "toolgate"))
    if "typed_config" not in entry:
        raise ConfigError("an overlay removes toolgate's typed_config. To reload it, add config_discovery beside it.")
    return entry


def publish_fields_in_use(config: Config) -> None:
    """Adds to `filter_state` each field that a log or a budget reads. Envoy would charge nothing for a missing one."""
    if not (in_use := FIELD_IN_USE.findall(json.dumps(config))):
        return
    code = code_of(toolgate(config))
    for entry in find(config, (*CLIENTS, "http_filters")):
        # A route may have a copy of the filter.
        if code_of(entry) == code:
            settings = find(entry, IN_FILTER)
            listed = as_list(settings.get("filter_state", []))
            settings["filter_state"] = listed + [field for field in dict.fromkeys(in_use) if field not in listed]


def code_of(entry: Config) -> Any:
    try:
        return find(entry, ("typed_config", "config", "vm_config", "code"))
    except ConfigError:
        return None


def as_list(node: Any) -> list[Any]:
    return node if isinstance(node, list) else [node]


def settle(config: Config, unchanged: Config) -> Config:
    """The settings that toolgate will start with.

    With `config_discovery` they are those of a file, which must hold all that differs here from `unchanged`.
    """
    entry = toolgate(config)
    settings: Config = find(entry, IN_FILTER)
    if "config_discovery" not in entry:
        return settings
    del entry["typed_config"]
    source = find(entry, ("config_discovery", "config_source"))
    if "path_config_source" not in source:
        # A control plane has them.
        return settings

    file = Path(find(source, ("path_config_source", "path")))
    in_file = find(read(file), ("resources", "toolgate", *IN_FILTER))
    if not isinstance(in_file, dict):
        raise ConfigError(f"{file}: toolgate's settings must be a mapping.")
    changed = {name: value for name, value in settings.items() if value != unchanged.get(name)}
    if lacking := {name: value for name, value in changed.items() if not holds(in_file.get(name), value)}:
        raise ConfigError(f"{file} lacks settings that the overlays or SETTINGS need: {json.dumps(lacking)}")
    return in_file


def holds(whole: Any, part: Any) -> bool:
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(holds(whole.get(name), value) for name, value in part.items())
    return all(entry in as_list(whole) for entry in as_list(part))
