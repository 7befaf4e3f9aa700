"""Makes an Envoy configuration of a file, overlays and the environment's values. docs/envoy.md describes them."""

import copy
import functools
from collections.abc import Sequence
from pathlib import Path

from tools.configure import client_keys, failover, settings, several
from tools.configure.document import (
    CLIENTS,
    ENVOY_FOLDER,
    PARTS,
    Config,
    ConfigError,
    Environment,
    dump,
    find,
    parse,
    port_number,
    read,
)
from tools.configure.overlays import apply_all, merge, shipped
from tools.configure.upstream import key_header, route_base_path, set_url

__all__ = ["ENVOY_FOLDER", "PARTS", "Config", "ConfigError", "build", "client_keys", "dump", "find", "read"]


def build(file: Path, overlay_names: Sequence[str], environment: Environment) -> Config:
    """Raises ConfigError rather than leave a value out. The result holds clients' keys: see client_keys.move_out."""
    values = {name: value.strip() for name, value in environment.items() if value.strip()}
    config = read(file)
    if find(config, (*PARTS["reask"], "route_config")) != find(config, (*CLIENTS, "route_config")):
        raise ConfigError(f"{file}: the listeners `clients` and `reask` must have the same route_config.")

    set_local_values(config, values)
    if url := values.get("UPSTREAM") or values.get("MOCK"):
        set_url(config, "upstream", url, "UPSTREAM", values)
    elif "CA_FILE" in values:
        raise ConfigError("CA_FILE needs UPSTREAM.")
    unchanged_settings = copy.deepcopy(find(config, PARTS["settings"]))
    applied: set[Path] = set()
    apply_all(config, overlay_names, values, applied)
    if "SETTINGS" in values:
        merge(find(config, PARTS["settings"]), parse(values["SETTINGS"], "SETTINGS"))
    if "UPSTREAMS" in values:
        apply_all(config, ["upstreams"], values, applied)
        several.add_all(config, values, functools.partial(build, ENVOY_FOLDER / "envoy.yaml"))
    if shipped("failover") in applied:
        failover.complete(config, values["FAILOVER"])
    elif "FAILOVER" in values:
        raise ConfigError("FAILOVER needs the overlay `failover`.")
    settings.publish_fields_in_use(config)
    settled = settings.settle(config, unchanged_settings)
    several.check(config, settled)
    upstream = settled.get("upstream")
    if isinstance(upstream, dict) and str(upstream.get("api")).strip().lower() == "chat":
        route_base_path(config, str(upstream.get("base_path", "/v1")))
        if key_header(config) == "x-api-key" and shipped("operator-key") in applied:
            apply_all(config, ["bearer-key"], values, applied)
    if "CLIENT_KEYS" in values:
        client_keys.put_in(config, values["CLIENT_KEYS"])
    client_keys.check(config)
    # Re-asks follow the routes as they now are.
    find(config, PARTS["reask"])["route_config"] = several.for_reasks(find(config, (*CLIENTS, "route_config")))
    return config


def set_local_values(config: Config, values: Environment) -> None:
    """ADDRESS is the clients' alone: whoever reaches the admin port can read keys and stop Envoy."""
    clients = ("static_resources", "listeners", "clients", "address", "socket_address")
    if "ADDRESS" in values:
        find(config, clients)["address"] = values["ADDRESS"]
    for name, way in (("PORT", clients), ("ADMIN_PORT", ("admin", "address", "socket_address"))):
        if name in values:
            find(config, way)["port_value"] = port_number(values[name], name)
    if "WASM" in values:
        plugin = find(config, (*CLIENTS, "http_filters", "toolgate", "typed_config", "config"))
        find(plugin, ("vm_config", "code", "local"))["filename"] = values["WASM"]
