"""Checks on the arguments of segmenters."""

from numbers import Integral

from kineme.core.errors import KinemeError


def as_count(value: object, what: str, least: int = 1) -> int:
    """Return a whole number that is at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise KinemeError(f"{what} must be a whole number, {least} or more, not {value!r}.")
    return int(value)
