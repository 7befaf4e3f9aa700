"""Points clusters and routes at an upstream."""

import contextlib
import ipaddress
import os
import re

from tools.configure.document import ENVOY_FOLDER, PARTS, Config, ConfigError, Environment, find, port_number, read

URL = re.compile(r"(https?)://([a-z0-9._-]+)(?::(\d+))?((?:/[a-z0-9._~%:@=+-]*)*)", re.IGNORECASE)
# People paste an endpoint's URL as often as the base URL.
ENDPOINT = re.compile(r"(/v1(/messages|/chat/completions|/responses)?)?/*$", re.IGNORECASE)
# Where Debian, Red Hat and macOS keep the certificates that they trust.
CA_FILES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")
# How a route that lets only some paths through spells the start of OpenAI's.
OPENAI_BASE = "(/v1)?"
PROTOCOL_OPTIONS = ("typed_extension_protocol_options", "envoy.extensions.upstreams.http.v3.HttpProtocolOptions")
INJECTOR = (*PARTS["upstream"], *PROTOCOL_OPTIONS, "http_filters", "credential", "typed_config", "credential")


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
        route.pop("auto_host_rewrite", None)
        route["host_rewrite_literal"] = f"{host}:{port}" if port else host
        route["prefix_rewrite"] = ENDPOINT.sub("", path) + "/"

    cluster = find(config, ("static_resources", "clusters", cluster_name))
    number = port_number(port, source) if port else 443 if has_tls else 80
    endpoint = {"address": {"socket_address": {"address": host, "port_value": number}}}
    # A cluster that began `like` another keeps none of its hosts.
    cluster["load_assignment"] = {
        "cluster_name": cluster_name,
        "endpoints": [{"lb_endpoints": [{"endpoint": endpoint}]}],
    }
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
