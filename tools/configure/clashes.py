"""The shipped overlays that cannot go together."""

from collections.abc import Sequence

from tools.configure.document import ConfigError

BEDROCK = {"bedrock", "bedrock-sigv4"}
VERTEX = {"vertex-routes", "vertex", "vertex-metadata"}
HELD_KEY = {"operator-key", "bearer-key", "key-file", "bedrock", "foundry", "vertex"}
# No overlay of the first set goes with one of the second.
CLASHES = (
    (BEDROCK, {"foundry"} | VERTEX, "they are for different clouds"),
    ({"foundry"}, VERTEX, "they are for different clouds"),
    ({"bedrock-sigv4"}, {"bearer-key", "key-file"}, "a signed request carries no key"),
    ({"vertex-metadata"}, HELD_KEY, "each gives the upstream a credential"),
    ({"failover"}, VERTEX, "Vertex AI can be the second upstream, but not the first"),
    ({"vertex"}, {"bearer-key"}, "the key of `vertex` is a bearer token already"),
)
# These would bring back the variable that key-file replaces.
BEFORE_KEY_FILE = {"bedrock", "foundry"}


def check(names: Sequence[str]) -> None:
    """`names` are in the order in which they apply, so each follows those that it includes."""

    def last_of(group: set[str]) -> str | None:
        return next((name for name in reversed(names) if name in group), None)

    for first, second, reason in CLASHES:
        if (one := last_of(first)) and (other := last_of(second)):
            raise ConfigError(f"the overlays `{one}` and `{other}` do not go together: {reason}.")
    if "key-file" in names and (last := last_of(BEFORE_KEY_FILE | {"key-file"})) != "key-file":
        raise ConfigError(f"list the overlay `key-file` after `{last}`, whose key it replaces.")
    if "vertex-routes" in names and not last_of({"vertex", "bearer-key"}) and (key := last_of(HELD_KEY)):
        raise ConfigError(f"the overlays `vertex-routes` and `{key}` need `bearer-key`: Vertex AI takes no x-api-key.")
