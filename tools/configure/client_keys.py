"""Puts clients' keys in."""

import yaml

from tools.configure.document import CLIENTS, Config, ConfigError, find, parse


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
