"""Prints an Envoy configuration: FILE, with overlays and the environment's values put in.

Usage: scripts/configure FILE [OVERLAY...]

docs/envoy.md describes the variables, and what an overlay may hold.
"""

import contextlib
import copy
import ipaddress
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

Config = dict[str, Any]
Environment = Mapping[str, str]

ENVOY_FOLDER = Path(__file__).resolve().parent.parent / "envoy"
OVERLAY_FOLDER = ENVOY_FOLDER / "overlays"
URL = re.compile(r"(https?)://([a-z0-9._-]+)(?::(\d+))?((?:/[a-z0-9._~%:@=+-]*)*)", re.IGNORECASE)
# People paste an endpoint's URL as often as the base URL.
ENDPOINT = re.compile(r"(/v1(/messages|/chat/completions|/responses)?)?/*$", re.IGNORECASE)
VARIABLE = re.compile(r"\$\{(\w+)\}")
# Where Debian, Red Hat and macOS keep the certificates that they trust.
CA_FILES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")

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
# How a route that lets only some paths through spells the start of OpenAI's.
OPENAI_BASE = "(/v1)?"
PROTOCOL_OPTIONS = ("typed_extension_protocol_options", "envoy.extensions.upstreams.http.v3.HttpProtocolOptions")
INJECTOR = (*PARTS["upstream"], *PROTOCOL_OPTIONS, "http_filters", "credential", "typed_config", "credential")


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


def build(file: Path, overlay_names: Sequence[str], environment: Environment) -> Config:
    """Raises ConfigError rather than leave a value out."""
    values = {name: value.strip() for name, value in environment.items() if value.strip()}
    config = read(file)
    if find(config, (*PARTS["reask"], "route_config")) != find(config, (*CLIENTS, "route_config")):
        raise ConfigError(f"{file}: the listeners `clients` and `reask` must have the same route_config.")

    set_local_values(config, values)
    if url := values.get("UPSTREAM") or values.get("STAND_IN"):
        set_url(config, "upstream", url, "UPSTREAM", values)
    elif "CA_FILE" in values:
        raise ConfigError("CA_FILE needs UPSTREAM.")
    applied: set[Path] = set()
    apply_all(config, overlay_names, values, applied)
    if "SETTINGS" in values:
        merge(find(config, PARTS["settings"]), parse(values["SETTINGS"], "SETTINGS"))
    upstream = find(config, PARTS["settings"]).get("upstream")
    if isinstance(upstream, dict) and upstream.get("api") == "chat":
        route_base_path(config, str(upstream.get("base_path", "/v1")))
        if key_header(config) == "x-api-key" and (OVERLAY_FOLDER / "operator-key.yaml").resolve() in applied:
            apply_all(config, ["bearer-key"], values, applied)
    if "CLIENT_KEYS" in values:
        set_client_keys(config, values["CLIENT_KEYS"])
    # Re-asks follow the routes as they now are.
    find(config, PARTS["reask"])["route_config"] = find(config, (*CLIENTS, "route_config"))
    return config


def read(file: Path) -> Config:
    try:
        return parse(file.read_bytes(), str(file))
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}.") from None


def parse(text: str | bytes, source: str, loader: type[Loader | yaml.BaseLoader] = Loader) -> Config:
    try:
        document = yaml.load(text, loader)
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


def set_url(config: Config, cluster_name: str, url: str, source: str, values: Environment) -> None:
    """Points a cluster at an upstream, and with it the routes that lead to that cluster."""
    if not (match := URL.fullmatch(url)):
        raise ConfigError(f"{source} must look like https://host[:port][/path], with no query and no password.")
    scheme, host, port, path = match.groups()
    has_tls = scheme.lower() == "https"

    routes = [route.get("route", {}) for route in find(config, (*PARTS["host"], "routes"))]
    if not (routes := [route for route in routes if route.get("cluster") == cluster_name]):
        raise ConfigError(f"no route leads to the cluster `{cluster_name}`.")
    for route in routes:
        route["host_rewrite_literal"] = f"{host}:{port}" if port else host
        route["prefix_rewrite"] = ENDPOINT.sub("", path) + "/"

    cluster = find(config, ("static_resources", "clusters", cluster_name))
    endpoint = find(cluster, ("load_assignment", "endpoints", 0, "lb_endpoints", 0, "endpoint", "address"))
    number = port_number(port, source) if port else 443 if has_tls else 80
    endpoint["socket_address"] = {"address": host, "port_value": number}
    if not has_tls:
        cluster.pop("transport_socket", None)
        return

    if "transport_socket" not in cluster:
        cluster["transport_socket"] = find(read(ENVOY_FOLDER / "envoy.yaml"), (*PARTS["upstream"], "transport_socket"))
    tls = find(cluster, ("transport_socket", "typed_config"))
    tls["sni"] = host
    validation = find(tls, ("common_tls_context", "validation_context"))
    ca_file = values.get("CA_FILE") or next(filter(os.path.exists, CA_FILES), CA_FILES[0])
    validation["trusted_ca"] = {"filename": ca_file}
    validation["match_typed_subject_alt_names"] = [{"san_type": name_type(host), "matcher": {"exact": host}}]


def name_type(host: str) -> str:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return "DNS"
    return "IP_ADDRESS"


def route_base_path(config: Config, base_path: str) -> None:
    """Envoy routes a request again once toolgate has put a Chat upstream's base path in."""
    base = "".join(f"/{segment}" for segment in base_path.strip().split("/") if segment)
    if base in ("", "/v1"):
        return
    for route in find(config, (*PARTS["host"], "routes")):
        for header in route.get("match", {}).get("headers", []):
            if header.get("name") == ":path" and (matcher := header.get("string_match", {}).get("safe_regex")):
                matcher["regex"] = matcher["regex"].replace(OPENAI_BASE, f"(/v1|{re.escape(base)})?")


def key_header(config: Config) -> str | None:
    """The header in which Envoy sends upstream a key that it holds."""
    with contextlib.suppress(ConfigError):
        return str(find(config, (*INJECTOR, "typed_config", "header")))
    return None


def set_client_keys(config: Config, text: str) -> None:
    # BaseLoader reads every scalar as text, so a key such as 0123 keeps its digits.
    keys = parse(text, "CLIENT_KEYS", yaml.BaseLoader)
    if not all(key and isinstance(key, str) for key in keys.values()):
        raise ConfigError("CLIENT_KEYS must give each client one key, as in {team-a: KEY, team-b: KEY}.")
    try:
        checker = find(config, (*CLIENTS, "http_filters", "client-keys", "typed_config"))
    except ConfigError:
        raise ConfigError("CLIENT_KEYS needs an overlay that checks them, such as operator-key.") from None
    checker["credentials"] = [{"client": client, "key": key} for client, key in keys.items()]


def with_includes(names: Sequence[str], folder: Path, seen: set[Path]) -> Iterator[tuple[Path, Config]]:
    """Each overlay once, after those that it includes. A name without a dot or a slash is a shipped one."""
    for name in names:
        is_shipped = re.fullmatch(r"[\w-]+", name)
        path = (OVERLAY_FOLDER / f"{name}.yaml" if is_shipped else folder / name).resolve()
        if path not in seen:
            seen.add(path)
            overlay = read(path)
            yield from with_includes(take_names(overlay, "include"), path.parent, seen)
            yield path, overlay


def take_names(overlay: Config, key: str) -> list[str]:
    names = overlay.pop(key, None) or []
    return [str(name) for name in (names if isinstance(names, list) else [names])]


def apply_all(config: Config, names: Sequence[str], values: Environment, applied: set[Path]) -> None:
    for path, overlay in with_includes(names, Path(), applied):
        try:
            apply(config, overlay, values)
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None


def apply(config: Config, overlay: Config, values: Environment) -> None:
    for name in take_names(overlay, "needs"):
        variable(name, values)
    for part, changes in overlay.items():
        if part not in PARTS:
            raise ConfigError(f"there is no part `{part}`. Valid ones: include, needs, {', '.join(PARTS)}.")
        if not isinstance(changes, dict | None):
            raise ConfigError(f"`{part}` must be a mapping.")
        merge(find(config, PARTS[part]), filled(changes or {}, values))
    for cluster in find(config, ("static_resources", "clusters")):
        if "url" in cluster:
            set_url(config, cluster["name"], str(cluster.pop("url")), f"the url of `{cluster['name']}`", values)


def variable(name: str, values: Environment) -> str:
    if name not in values:
        raise ConfigError(f"set {name}.")
    return values[name]


def filled(node: Any, values: Environment) -> Any:
    """A copy with each ${NAME} replaced. That happens after parsing, so a value is never read as YAML."""
    if isinstance(node, dict):
        return {key: filled(value, values) for key, value in node.items()}
    if isinstance(node, list):
        return [filled(entry, values) for entry in node]
    return VARIABLE.sub(lambda match: variable(match[1], values), node) if isinstance(node, str) else node


def merge(target: Config, changes: Config) -> None:
    """Mappings and lists of named entries are merged, null removes, and anything else replaces."""
    for key, change in changes.items():
        if change is None:
            target.pop(key, None)
            continue
        # Copied, since YAML's aliases share one object among places that may now differ.
        old = copy.copy(target.get(key))
        if isinstance(change, dict) and isinstance(old, dict):
            merge(old, change)
            target[key] = old
        elif is_named_list(change) and is_named_list(old):
            target[key] = merged_by_name(old, change)
        else:
            target[key] = change


def is_named_list(node: Any) -> bool:
    return isinstance(node, list) and node != [] and all(isinstance(entry, dict) and "name" in entry for entry in node)


def merged_by_name(entries: Any, changes: list[Config]) -> list[Config]:
    """A new entry goes last or `before` another, and starts empty or `like` another. `delete: true` takes one out."""
    named: dict[str, Config] = {entry["name"]: entry for entry in entries}
    order = [entry["name"] for entry in entries]
    if len(named) < len(order):
        raise ConfigError(f"cannot merge into a list that repeats a name: {', '.join(order)}.")

    def position(name: str) -> int:
        if name not in order:
            raise ConfigError(f"there is no `{name}` among {', '.join(order)}.")
        return order.index(name)

    for change in changes:
        name, before, like = change["name"], change.pop("before", None), change.pop("like", None)
        if change.pop("delete", False):
            del order[position(name)]
        elif name in order:
            named[name] = dict(named[name])
            merge(named[name], change)
        else:
            named[name] = copy.deepcopy(named[order[position(like)]]) if like else {}
            merge(named[name], change)
            order.insert(position(before) if before else len(order), name)
    return [named[name] for name in order]


def dump(config: Config) -> str:
    return yaml.dump(config, Dumper=Dumper, sort_keys=False, width=1000)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    try:
        print(dump(build(Path(sys.argv[1]), sys.argv[2:], os.environ)), end="")
    except ConfigError as error:
        sys.exit(f"configure: {error}")
