from threadpoolctl import threadpool_info, threadpool_limits

from kineme.primitives.threads import single_threaded


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_callers_threads_are_limited_and_then_restored():
    with threadpool_limits(2):
        before = threads()
        assert single_threaded(threads)() == {1}
        assert threads() == before
