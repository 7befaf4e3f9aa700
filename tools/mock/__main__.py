"""Usage: python -m tools.mock ADDRESS PORT"""

import contextlib
import sys

from tools.mock.server import Mock

with contextlib.suppress(KeyboardInterrupt):
    Mock((sys.argv[1], int(sys.argv[2]))).serve_forever()
