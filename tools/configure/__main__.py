"""Prints an Envoy configuration: FILE, with overlays and the environment's values put in.

Usage: scripts/configure FILE [OVERLAY...]

docs/envoy.md describes the variables, and what an overlay may hold.
"""

import os
import sys
from pathlib import Path

from tools.configure import ConfigError, build, dump

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    try:
        print(dump(build(Path(sys.argv[1]), sys.argv[2:], os.environ)), end="")
    except ConfigError as error:
        sys.exit(f"configure: {error}")
