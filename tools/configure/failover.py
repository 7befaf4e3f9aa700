"""Completes the listener of the overlay `failover`, by which a retry reaches the second upstream."""

import copy

from tools.configure import settings
from tools.configure.document import CLIENTS, PARTS, Config, ConfigError, find
from tools.configure.several import HEADER, upstream_of

LISTENER = ("static_resources", "listeners", "failover", "filter_chains", 0, "filters", 0, "typed_config")
# Of the clients' filters, those that fit a request. The others have seen it already.
FILTERS = {"hold-json", "toolgate", "known-headers", "upstream-path", "buffer", "google-token", "router"}


def complete(config: Config, name: str) -> None:
    first = find(config, PARTS["settings"])
    if name not in first.get("upstreams", {}):
        raise ConfigError(f"FAILOVER must be a name in UPSTREAMS: {', '.join(first.get('upstreams', {}))}.")
    listener = find(config, LISTENER)
    filters = [entry for entry in find(config, (*CLIENTS, "http_filters")) if entry["name"] in FILTERS]
    listener["http_filters"] = copy.deepcopy(filters)

    toolgate = find(listener, ("http_filters", "toolgate"))
    toolgate.pop("config_discovery", None)
    second = find(toolgate, settings.IN_FILTER)
    for applied in ("aliases", "hosts", "filter_state"):
        second.pop(applied, None)
    (second.get("upstream") or {}).pop("models", None)
    second.update(behind_toolgate=True, upstreams={name: {**second["upstreams"][name], "models": "*"}})

    host = copy.deepcopy(find(config, PARTS["host"]))
    routes = [route for route in host["routes"] if upstream_of(route) == name]
    # What is for no model, such as the list of models, is tried on the first again.
    routes.append({"match": {"prefix": "/"}, "direct_response": {"status": 503}})
    for route in routes:
        # The retries are those of the clients' route.
        route.get("route", {}).pop("retry_policy", None)
    served_by = [{"header": {"key": HEADER, "value": name}, "append_action": "OVERWRITE_IF_EXISTS_OR_ADD"}]
    own_host = {"name": "failover", "domains": ["*"], "routes": routes, "response_headers_to_add": served_by}
    listener["route_config"] = {**find(config, (*CLIENTS, "route_config")), "virtual_hosts": [own_host]}
