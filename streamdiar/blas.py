"""The engine's matrices are too small to share out: more BLAS threads only burn cores, and sum in another order."""

import threading
from collections.abc import Generator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  # SciPy has a BLAS of its own, which must be loaded to be found
from threadpoolctl import ThreadpoolController

_libraries = ThreadpoolController().select(user_api="blas").lib_controllers
_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Generator[None]:
    """The limit is the whole process's, so the caller's own is put back when the last thread leaves."""
    global _users
    with _lock:
        if not _users:
            for library in _libraries:  # threadpoolctl's own `limit` describes each library first, at 0.1 ms a step
                if (threads := library.num_threads) != 1:
                    library.set_num_threads(1)
                    _limit.callback(library.set_num_threads, threads)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
