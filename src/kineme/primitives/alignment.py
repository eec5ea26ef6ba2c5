"""Bring several demonstrations of one motion onto a common phase."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Floats, as_signal, interpolate
from kineme.core.errors import KinemeError
from kineme.primitives.inputs import FEWEST_SAMPLES, Samples, as_sample_sets
from kineme.primitives.smoothing import sound_rows

_MOST_SAMPLES = 20_000
_WARP_SAMPLES = 200
_WARP_SMOOTHING = 11


@dataclass(frozen=True, eq=False)
class Alignment:
    """K demonstrations at P common phases, which run evenly from 0 to 1.

    Attributes:
        positions: (K, P, D) the demonstrations at each phase.
        moments: (K, P) the normalised time at which each demonstration reaches each phase.
        sources: The demonstrations as they were given.
    """

    positions: Floats
    moments: Floats
    sources: Sequence[Samples]

    @property
    def duration(self) -> float:
        """The demonstrations' mean duration in seconds."""
        return float(np.mean([source.duration for source in self.sources]))

    @property
    def dt(self) -> float:
        """The demonstrations' mean time step in seconds."""
        return float(np.mean([source.dt for source in self.sources]))

    @property
    def phase(self) -> Floats:
        """(P,) the common phases."""
        return np.linspace(0.0, 1.0, self.moments.shape[1])

    def carry(self, signals: Sequence[ArrayLike], what: str) -> Floats:
        """Align one more (T, E) signal per demonstration, such as stiffness, to (K, P, E)."""
        arrays = [as_signal(signal, f"{what}[{index}]") for index, signal in enumerate(signals)]
        rows = [len(source.u) for source in self.sources]
        if [len(each) for each in arrays] != rows or len({each.shape[1] for each in arrays}) > 1:
            raise KinemeError(
                f"{what} needs one array per demonstration, all with the same columns, and with "
                f"{rows} rows. These have shapes {[each.shape for each in arrays]}."
            )
        return _resample(self.moments, self.sources, arrays)


def align(
    times: Sequence[ArrayLike],
    positions: Sequence[ArrayLike],
    samples: int | None = None,
    *,
    at_least: int = FEWEST_SAMPLES,
    warp: bool = False,
    trim: bool = True,
) -> Alignment:
    """Check demonstrations, and resample them to common phases.

    Args:
        times: One (T,) array of seconds per demonstration.
        positions: One (T, D) array per demonstration.
        samples: The number of phases; by default the rows of the longest demonstration.
        at_least: The lowest that this default may be. Rows are subdivided to reach it.
        warp: Warp time to match the most typical demonstration, and not only stretch it evenly.
        trim: Replace stale opening rows, which a log often starts with.
    """
    sources = as_sample_sets(times, positions)
    paths = [_fresh(source) if trim else source.positions for source in sources]
    if samples is None:
        steps = max(map(len, paths)) - 1
        samples = steps * math.ceil((at_least - 1) / steps) + 1
    elif samples not in range(FEWEST_SAMPLES, _MOST_SAMPLES + 1):
        raise KinemeError(f"samples must be {FEWEST_SAMPLES} to {_MOST_SAMPLES:,}, not {samples}.")
    phase = np.linspace(0.0, 1.0, int(samples))
    moments = np.tile(phase, (len(sources), 1))
    if warp:
        coarse = np.linspace(0.0, 1.0, _WARP_SAMPLES)
        warped = _warp(coarse, _resample([coarse] * len(sources), sources, paths))
        moments = interpolate(phase, coarse, warped.T).T
    return Alignment(_resample(moments, sources, paths), moments, sources)


def _fresh(source: Samples) -> Floats:
    """Replace stale opening rows, and a glitch at the end, by the nearest sound row."""
    sound = sound_rows(source.u, source.positions)
    return source.positions[np.arange(len(source.u)).clip(sound.start, sound.stop - 1)]


def _resample(
    moments: Iterable[Floats], sources: Sequence[Samples], signals: Sequence[Floats]
) -> Floats:
    each = zip(moments, sources, signals, strict=True)
    return np.stack([interpolate(at, source.u, signal) for at, source, signal in each])


def _warp(phase: Floats, paths: Floats) -> Floats:
    """Return the (K, P) moments at which each path best matches the medoid's samples."""
    from dtaidistance import dtw

    # Under squared distance the medoid is the path nearest to the mean.
    medoid = paths[np.square(paths - paths.mean(axis=0)).sum(axis=(1, 2)).argmin()]
    # Leaving the diagonal costs a little, so that pauses and ties keep their even timing.
    penalty = float(np.linalg.norm(np.diff(medoid, axis=0), axis=1).mean()) / 2
    window = np.hanning(_WARP_SMOOTHING + 2)[1:-1]
    warped = np.empty(paths.shape[:2])
    for index, path in enumerate(paths):
        pairs = dtw.warping_path(medoid, path, penalty=penalty, use_ndim=True, use_c=True)
        ours, theirs = np.transpose(pairs)
        steps = np.bincount(ours, phase[theirs]) / np.bincount(ours)
        steps[[0, -1]] = 0, 1
        # A raw warp is a staircase, which would make velocities jump.
        padded = np.pad(steps, _WARP_SMOOTHING // 2, mode="reflect", reflect_type="odd")
        warped[index] = np.convolve(padded, window / window.sum(), mode="valid")
    return warped
