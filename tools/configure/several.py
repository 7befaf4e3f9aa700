"""Adds the upstreams of UPSTREAMS. Each is configured as if it were the only one, and its parts are then taken over."""

import copy
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from tools.configure import client_keys
from tools.configure.document import CLIENTS, PARTS, Config, ConfigError, Environment, find, parse
from tools.configure.overlays import merge, take_names
from tools.configure.upstream import INJECTOR

# Makes a configuration of the shipped file, these overlays and these values.
Build = Callable[[Sequence[str], Environment], Config]

STATE, HEADER = "wasm.toolgate.upstream", "x-toolgate-upstream"
CLIENTS_CREDENTIALS = ["authorization", "x-api-key", "api-key", "x-goog-api-key", "cookie"]
# These are the default upstream's, or the whole proxy's.
NOT_INHERITED = {"UPSTREAMS", "FAILOVER", "CLIENT_KEYS", "KEY_FOLDER"}
# Vertex AI asks for it with a search, and others may refuse it.
SEARCH_BETA = {"header": {"key": "anthropic-beta", "value": "web-search-2025-03-05"}, "append_action": "ADD_IF_ABSENT"}


def add_all(config: Config, values: Environment, build: Build) -> None:
    host, settings = find(config, PARTS["host"]), find(config, PARTS["settings"])
    ask_for_search(host["routes"], settings)
    inherited = {name: value for name, value in values.items() if name not in NOT_INHERITED}
    for name, entry in parse(values["UPSTREAMS"], "UPSTREAMS").items():
        try:
            add(config, str(name), build_alone(entry, inherited, build))
        except ConfigError as error:
            raise ConfigError(f"UPSTREAMS: {name}: {error}") from None


def build_alone(entry: Any, values: Environment, build: Build) -> Config:
    """The configuration that would have this upstream only."""
    settings = {str(key).lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    url, key_variable = settings.pop("url", None), settings.pop("key_variable", None)
    variables, overlays = settings.pop("variables", None) or {}, take_names(settings, "overlays")
    if not url or settings.get("models") is None or not isinstance(variables, dict):
        raise ConfigError("it must look like {url: URL, models: [PATTERN], key_variable: NAME}.")
    if key_variable and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", str(key_variable)):
        raise ConfigError("key_variable is the name of a variable in Envoy's environment, and not the key.")
    own = {name: str(value) for name, value in variables.items() if value is not None}
    own |= {"UPSTREAM": str(url), "SETTINGS": json.dumps({"upstream": settings})}
    alone = build(["operator-key"] * bool(key_variable) + overlays, {**values, **own})

    source = next((it["generic_secret"]["secret"] for it in alone["static_resources"].get("secrets", [])), None)
    if key_variable and not source:
        raise ConfigError("its overlays take the key from elsewhere, so leave key_variable out.")
    if source and key_variable:
        source["environment_variable"] = key_variable
    elif source == {"environment_variable": "ANTHROPIC_API_KEY"}:
        raise ConfigError("set key_variable, or it would get the default upstream's key.")
    return alone


def add(config: Config, name: str, alone: Config) -> None:
    if client_keys.checker(alone) and not client_keys.checker(config):
        raise ConfigError("anyone could use its credential. Add an overlay that checks keys, such as operator-key.")
    own_name, resources = f"upstream-{name}", config["static_resources"]
    for secret in alone["static_resources"].get("secrets", []):
        find(alone, (*INJECTOR, "typed_config", "credential"))["name"] = own_name
        resources.setdefault("secrets", []).append({**secret, "name": own_name})
    cluster = find(alone, PARTS["upstream"])
    cluster["name"] = cluster["load_assignment"]["cluster_name"] = own_name
    add_missing(resources["clusters"], alone["static_resources"]["clusters"], len(resources["clusters"]))
    # It gives a token only to the clusters that ask for one.
    token_filters = [it for it in find(alone, (*CLIENTS, "http_filters")) if it["name"] == "google-token"]
    for listener in ("clients", "reask"):
        add_missing(find(config, (*PARTS[listener], "http_filters")), token_filters, -1)
    if "node" in alone:
        config.setdefault("node", alone["node"])

    settings = find(alone, PARTS["settings"])
    merge(find(config, PARTS["settings"]), {"upstreams": {name: settings["upstream"]}})
    routes = find(alone, (*PARTS["host"], "routes"))
    ask_for_search(routes, settings)
    for route in routes:
        route["route"] = {**route["route"], "cluster": own_name}
        if not client_keys.checker(config):
            route["request_headers_to_remove"] = CLIENTS_CREDENTIALS
    # A path that this upstream lacks must not fall through to the default one.
    refusal = {"status": 404, "body": {"inline_string": f"The upstream {name} has no such endpoint."}}
    routes.append({"name": "refused", "match": {"prefix": "/"}, "direct_response": refusal})
    for route in routes:
        route["name"] = f"{own_name}-{route['name']}"
        route["match"] = {**route["match"], "filter_state": [{"key": STATE, "string_match": {"exact": name}}]}
    host = find(config, PARTS["host"])
    host["routes"] = routes + host["routes"]


def add_missing(entries: list[Config], others: list[Config], position: int) -> None:
    names = {entry["name"] for entry in entries}
    entries[position:position] = [other for other in others if other["name"] not in names]


def ask_for_search(routes: list[Config], settings: Config) -> None:
    if "vertex" in (settings.get("upstream") or {}):
        for route in routes:
            route["request_headers_to_add"] = [*route.get("request_headers_to_add", []), SEARCH_BETA]


def upstream_of(route: Config) -> str | None:
    """The further upstream that a route is for."""
    states = route.get("match", {}).get("filter_state", [])
    return next((state.get("string_match", {}).get("exact") for state in states if state.get("key") == STATE), None)


def check(config: Config, settings: Config) -> None:
    """Refuses a configuration in which a prompt could go to the wrong upstream."""
    routes = find(config, (*PARTS["host"], "routes"))
    if not (settings.get("upstreams") or "models" in (settings.get("upstream") or {})):
        return
    if unrouted := {str(name) for name in settings.get("upstreams") or {}} - set(map(upstream_of, routes)):
        raise ConfigError(f"no route leads to the upstream `{min(unrouted)}`. Give it in UPSTREAMS, with its url.")
    matched = [header["name"] for route in routes for header in route.get("match", {}).get("headers", [])]
    if client_keys.checker(config) and (own := [name for name in matched if not name.startswith(":")]):
        raise ConfigError(f"a route matches `{own[0]}`, which client-keys removes before the model decides the route.")


def for_reasks(route_config: Config) -> Config:
    """The same routes for re-asks, which name their upstream in a header. On the clients' listener, a client could."""
    if not any(upstream_of(route) for host in route_config["virtual_hosts"] for route in host["routes"]):
        return route_config
    route_config = copy.deepcopy(route_config)
    route_config["request_headers_to_remove"] = [*route_config.get("request_headers_to_remove", []), HEADER]
    for route in (route for host in route_config["virtual_hosts"] for route in host["routes"]):
        if name := upstream_of(route):
            match = route["match"]
            match["headers"] = [*match.get("headers", []), {"name": HEADER, "string_match": {"exact": name}}]
            del match["filter_state"]
    return route_config
