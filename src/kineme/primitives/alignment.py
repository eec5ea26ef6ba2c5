"""Bring several demonstrations of one motion onto a common phase."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Floats, as_signal, as_times, interpolate
from kineme.core.errors import KinemeError

_FEWEST_ROWS = 3
_WARP_SAMPLES = 200
_WARP_SMOOTHING = 11


@dataclass(frozen=True, eq=False)
class Alignment:
    """K demonstrations at P common phases, which run evenly from 0 to 1.

    Attributes:
        positions: (K, P, D) the demonstrations at each phase.
        clocks: The times of each demonstration's own rows.
        moments: (K, P) the time at which each demonstration reaches each phase.
    """

    positions: Floats
    clocks: tuple[Floats, ...]
    moments: Floats

    @property
    def duration(self) -> float:
        """The demonstrations' mean duration in seconds."""
        return float(np.mean(self.moments[:, -1] - self.moments[:, 0]))

    @property
    def phase(self) -> Floats:
        """(P,) the common phases."""
        return np.linspace(0.0, 1.0, self.moments.shape[1])

    def carry(self, signals: Sequence[ArrayLike], what: str) -> Floats:
        """Align one more (T, E) signal per demonstration, such as stiffness, to (K, P, E)."""
        return _resample(self.moments, *_checked(self.clocks, signals, what))


def align(
    times: Sequence[ArrayLike],
    positions: Sequence[ArrayLike],
    samples: int | None = None,
    *,
    at_least: int = _FEWEST_ROWS,
    warp: bool = False,
) -> Alignment:
    """Check demonstrations, and resample them to common phases.

    Args:
        times: One (T,) array of seconds per demonstration.
        positions: One (T, D) array per demonstration.
        samples: The number of phases; by default the rows of the longest demonstration.
        at_least: The lowest that this default may be.
        warp: Warp time to match the most typical demonstration, and not only stretch it evenly.
    """
    clocks, signals = _checked(times, positions, "positions")
    if samples is None:
        samples = max(at_least, *map(len, clocks))
    if samples < _FEWEST_ROWS:
        raise KinemeError(f"samples must be at least {_FEWEST_ROWS}, not {samples}.")
    moments = _even_moments(clocks, samples)
    if warp:
        coarse = _even_moments(clocks, _WARP_SAMPLES)
        warped = _warp(coarse, _resample(coarse, clocks, signals))
        steps = np.linspace(0, _WARP_SAMPLES - 1, samples)
        moments = interpolate(steps, np.arange(float(_WARP_SAMPLES)), warped.T).T
    return Alignment(_resample(moments, clocks, signals), clocks, moments)


def _checked(
    times: Sequence[ArrayLike], values: Sequence[ArrayLike], what: str
) -> tuple[tuple[Floats, ...], list[Floats]]:
    if len(times) == 0 or np.isscalar(times[0]):
        raise KinemeError(
            f"Give a list of times arrays and a list of {what} arrays, one of each per "
            f"demonstration. For a single demonstration, pass [times] and [{what}]."
        )
    if len(times) != len(values):
        raise KinemeError(
            f"There are {len(times)} times arrays but {len(values)} {what} arrays. "
            "Give one of each per demonstration."
        )
    clocks, signals = [], []
    for index, (clock, value) in enumerate(zip(times, values, strict=True)):
        name = f"{what} of demonstration {index}"
        signal = as_signal(value, name)
        if len(signal) < _FEWEST_ROWS:
            raise KinemeError(
                f"{name} has too few samples: {len(signal)}, where {_FEWEST_ROWS} are needed."
            )
        signals.append(signal)
        if signal.shape[1] != signals[0].shape[1]:
            raise KinemeError(
                f"{name} has shape {signal.shape}, but demonstration 0 has "
                f"{signals[0].shape[1]} columns."
            )
        clocks.append(as_times(clock, len(signal), f"times for the {name}"))
    return tuple(clocks), signals


def _even_moments(clocks: Sequence[Floats], samples: int) -> Floats:
    return np.stack([np.linspace(clock[0], clock[-1], samples) for clock in clocks])


def _resample(moments: Floats, clocks: Sequence[Floats], signals: Sequence[Floats]) -> Floats:
    return np.stack([interpolate(*each) for each in zip(moments, clocks, signals, strict=True)])


def _warp(moments: Floats, paths: Floats) -> Floats:
    """Return the (K, P) moments at which each path best matches the medoid's samples."""
    from dtaidistance import dtw

    # Under squared distance the medoid is the path nearest to the mean.
    medoid = paths[np.square(paths - paths.mean(axis=0)).sum(axis=(1, 2)).argmin()]
    # Leaving the diagonal costs a little, so that pauses and ties keep their even timing.
    penalty = float(np.linalg.norm(np.diff(medoid, axis=0), axis=1).mean()) / 2
    window = np.hanning(_WARP_SMOOTHING + 2)[1:-1]
    warped = np.empty_like(moments)
    for index, (clock, path) in enumerate(zip(moments, paths, strict=True)):
        pairs = dtw.warping_path(medoid, path, penalty=penalty, use_ndim=True, use_c=True)
        ours, theirs = np.transpose(pairs)
        steps = np.bincount(ours, clock[theirs]) / np.bincount(ours)
        steps[[0, -1]] = clock[[0, -1]]
        # A raw warp is a staircase, which would make velocities jump.
        padded = np.pad(steps, _WARP_SMOOTHING // 2, mode="reflect", reflect_type="odd")
        warped[index] = np.convolve(padded, window / window.sum(), mode="valid")
    return warped
