"""The checks that every primitive makes on demonstrations, end points and clocks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Floats, as_floats, as_signal, as_times
from kineme.core.errors import KinemeError

FEWEST_SAMPLES = 3
MOST_STEPS = 10_000_000


@dataclass(frozen=True, eq=False)
class Samples:
    """One checked demonstration.

    Attributes:
        u: (T,) normalised times, from 0 to 1.
        positions: (T, D) finite.
        duration: In seconds.
    """

    u: Floats
    positions: Floats
    duration: float

    @property
    def dt(self) -> float:
        """The mean time between samples."""
        return self.duration / (len(self.u) - 1)


def as_samples(times: ArrayLike, positions: ArrayLike, where: str = "") -> Samples:
    """Check one demonstration of shapes (T,) and (T, D). `where` follows the names in errors."""
    values = as_signal(positions, f"positions{where}")
    stamps = as_times(times, len(values), f"times{where}")
    if len(values) < FEWEST_SAMPLES:
        raise KinemeError(
            f"Too few samples: positions{where} has {len(values)}, and a primitive needs at least "
            f"{FEWEST_SAMPLES}."
        )
    duration = float(stamps[-1] - stamps[0])
    return Samples((stamps - stamps[0]) / duration, values, duration)


def as_sample_sets(times: Sequence[ArrayLike], positions: Sequence[ArrayLike]) -> list[Samples]:
    """Check several demonstrations, given as one times and one positions array for each."""
    if len(times) != len(positions) or len(times) == 0 or np.ndim(times[0]) == 0:
        raise KinemeError(
            "Give a list of times arrays and an equally long list of positions arrays, with one "
            f"of each per demonstration. These have lengths {len(times)} and {len(positions)}."
        )
    sets = [as_samples(times[i], positions[i], f"[{i}]") for i in range(len(times))]
    widths = [samples.positions.shape[1] for samples in sets]
    for index, width in enumerate(widths):
        if width != widths[0]:
            raise KinemeError(
                f"positions[{index}] has {width} channels, but positions[0] has {widths[0]}."
            )
    return sets


def as_point(point: ArrayLike | None, default: Floats, what: str) -> Floats:
    """Return a finite point of the default's shape (D,), or the default itself for None."""
    if point is None:
        return default
    values = np.atleast_1d(as_floats(point, what))
    if values.shape != default.shape:
        raise KinemeError(
            f"{what} must have shape {default.shape}, one value per channel, not {values.shape}."
        )
    return values


def as_points(points: ArrayLike | None, default: Floats, what: str) -> Floats:
    """Return finite (B, D) points from several or one, or the (D,) default for None."""
    values = np.atleast_2d(default if points is None else as_floats(points, what))
    if values.shape[1:] != default.shape or len(values) == 0:
        raise KinemeError(f"{what} must have shape (count, {len(default)}), not {values.shape}.")
    return values


def as_positive(value: float | None, default: float, what: str) -> float:
    """Return a positive, finite number, or the default for None."""
    if value is None:
        return default
    if not isinstance(value, int | float | np.number) or not 0 < float(value) < math.inf:
        raise KinemeError(f"{what} must be a positive number, not {value!r}.")
    return float(value)


def clock(duration: float, usual_dt: float, dt: float | None, times: ArrayLike | None) -> Floats:
    """Return the times of a rollout: those given, or steps from 0 that end at the duration.

    Steps of a given `dt` are exact, so the last may be shorter. Otherwise all are equal, and as
    near to `usual_dt` as the duration allows.
    """
    if times is not None:
        stamps = as_times(times, np.size(times))
        if dt is not None or len(stamps) == 0 or stamps[0] < 0:
            raise KinemeError("times must hold seconds from 0 onwards, and cannot go with dt.")
        return stamps
    step = as_positive(dt, usual_dt, "dt")
    steps = duration / step
    if steps > MOST_STEPS:
        raise KinemeError(
            f"{duration:g} s in steps of {step:g} s is more than {MOST_STEPS:,} rows. "
            "Use a larger dt."
        )
    if dt is None:
        steps = max(round(steps), 1)
        step = duration / steps
    stamps = np.arange(max(math.ceil(steps - 1e-6), 1) + 1, dtype=np.float64) * step
    stamps[-1] = duration
    return stamps
