"""Checks on the arguments of segmenters."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Floats, Ints, as_floats, as_signal
from kineme.core.errors import KinemeError

Sequences = ArrayLike | Iterable[ArrayLike]


def as_count(value: object, what: str, least: int = 1) -> int:
    """Return a whole number that is at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise KinemeError(f"{what} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def as_distributions(values: ArrayLike, what: str, shape: tuple[int, ...]) -> Floats:
    """Return probabilities of this shape, which sum to 1 along the last axis."""
    table = as_floats(values, what)
    if table.shape != shape or table.min() < 0 or np.abs(table.sum(axis=-1) - 1).max() > 1e-6:
        raise KinemeError(f"{what} must be probabilities of shape {shape}, in rows that sum to 1.")
    return table


def as_sequences(sequences: Sequences) -> tuple[Floats, Ints]:
    """Stack sequences, and return the row at which each starts followed by the total."""
    given: Any = [sequences] if getattr(sequences, "ndim", 3) < 3 else sequences
    parts = [as_signal(part, f"sequence {index}") for index, part in enumerate(given)]
    if not parts:
        raise KinemeError("There are no sequences. Pass a list of (rows, channels) arrays.")
    for index, part in enumerate(parts):
        if part.shape[1] != parts[0].shape[1]:
            raise KinemeError(
                f"sequence {index} has {part.shape[1]} channels, but sequence 0 has "
                f"{parts[0].shape[1]}. Give all the same channels."
            )
    return np.vstack(parts) if parts[1:] else parts[0], np.cumsum([0, *map(len, parts)])


def as_states(labels: Iterable[ArrayLike], bounds: Ints, n_states: int) -> Ints:
    """Stack the labels of sequences with these bounds."""
    parts = [np.asarray(part) for part in labels]
    if [part.shape for part in parts] != [(length,) for length in np.diff(bounds)]:
        raise KinemeError("labels must be a list with an array for each sequence, a state a row.")
    states = np.concatenate(parts)
    if not np.isin(states, np.arange(-1, n_states)).all():
        raise KinemeError(f"labels must be states from 0 to {n_states - 1}, or -1 for unknown.")
    return states.astype(np.int64)
