"""Keep BLAS to one thread while fitting.

NumPy and SciPy each bring their own BLAS. When small products alternate between the two, their
idle threads spin against each other, and a fit takes ten times as long as on one thread.
"""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

P = ParamSpec("P")
R = TypeVar("R")

_BLAS = ThreadpoolController().select(user_api="blas")


def single_threaded(function: Callable[P, R]) -> Callable[P, R]:
    """Run a function with one BLAS thread, and restore the caller's setting afterwards."""

    @wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> R:
        with _BLAS.limit(limits=1):
            return function(*args, **kwargs)

    return limited
