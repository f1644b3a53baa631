import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from streamdiar import diarize
from streamdiar.blas import one_blas_thread


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_diarize_uses_one_blas_thread_and_gives_the_callers_back():
    during = []
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        diarize(np.zeros(16_000), 16_000, activity="energy", progress=lambda *_: during.append(blas_threads()))
        assert during and all(threads <= {1} for threads in during)
        assert blas_threads() == before


def test_the_limit_holds_until_the_last_of_two_streams_has_left():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() <= {1}
        assert blas_threads() == before
