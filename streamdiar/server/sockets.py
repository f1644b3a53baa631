"""Why a socket failed, in the system's words."""

import os
import sys


def socket_cause(error: OSError) -> str:
    """asyncio puts its own text in place of the system's. Windows's socket errors have numbers that C does not know."""
    if sys.platform != "win32" and error.errno and error.errno > 0:
        return os.strerror(error.errno)
    return error.strerror or str(error)
