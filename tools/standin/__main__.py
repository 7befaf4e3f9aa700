"""Usage: python -m tools.standin ADDRESS PORT"""

import contextlib
import sys

from tools.standin.server import StandIn

with contextlib.suppress(KeyboardInterrupt):
    StandIn((sys.argv[1], int(sys.argv[2]))).serve_forever()
