"""The one way that kineme compiles an inner loop."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinity and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: F) -> F:
    """Compile a function of plain arrays on first use, and cache it on disk.

    Numba caches beside the source or, if that is read-only, in the user's cache folder. Where it
    can write to neither, every run compiles.
    """
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        with suppress(RuntimeError):
            compiled.enable_caching()
    return cast(F, compiled)


@cache
def _announce() -> None:
    logging.getLogger("kineme").warning(
        "kineme is compiling the inner loops that this job needs. Later runs reuse them."
    )


class _Notice(event.Listener):
    """Explains the pause. Numba raises this event only when its cache has no entry."""

    def on_start(self, happened: event.Event) -> None:
        if happened.data["dispatcher"].py_func.__module__.startswith("kineme."):
            _announce()

    def on_end(self, happened: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
