"""Prints an Envoy configuration: FILE, with overlays and the environment's values put in.

Usage: scripts/configure FILE [OVERLAY...]

Clients' keys are not printed, but written to CLIENT_KEYS_FILE. docs/envoy.md describes the variables, and what an
overlay may hold.
"""

import os
import sys
import tempfile
from pathlib import Path

from tools.configure import Config, ConfigError, build, client_keys, dump


def write_keys(config: Config) -> None:
    name = os.environ.get("CLIENT_KEYS_FILE", "").strip()
    if not name.endswith(".json"):
        raise ConfigError("set CLIENT_KEYS_FILE to the .json file that is to hold the clients' keys.")
    file = Path(name).absolute()
    try:
        # Only its owner can read it. A running Envoy notices a move, and never sees half a file.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=file.parent, delete=False) as new:
            new.write(client_keys.move_out(config, file))
        try:
            os.replace(new.name, file)
        except OSError:
            os.unlink(new.name)
            raise
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}.") from None


def main() -> None:
    config = build(Path(sys.argv[1]), sys.argv[2:], os.environ)
    if client_keys.are_listed(config):
        write_keys(config)
    elif os.environ.get("CLIENT_KEYS_FILE", "").strip():
        raise ConfigError("CLIENT_KEYS_FILE needs at least one key in CLIENT_KEYS.")
    print(dump(config), end="")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    try:
        main()
    except ConfigError as error:
        sys.exit(f"configure: {error}")
