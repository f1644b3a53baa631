"""glibc keeps the memory of a busy hour for the process's next one, unless it is asked to give it back."""

import ctypes
import gc
import sys


def give_memory_back() -> None:
    """It takes some milliseconds."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):  # musl has none
        trim(0)
