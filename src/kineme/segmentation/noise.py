"""Measure a signal's noise from its differences, which changes in level barely touch."""

from dataclasses import dataclass

import numpy as np

from kineme.core.arrays import Floats

_MOST_ROWS = 4096
# The share of differences taken to be noise, and the mean square of that share of a unit normal.
_KEPT, _KEPT_MEAN_SQUARE = 0.8, 0.4377
# Smooth motion looks like noise that never forgets, for which no penalty would be enough.
_HIGHEST_MEMORY = 0.95
# Noise is taken as at least this share of a channel's variance, so that clean signals have a scale.
_LEAST_SHARE = 1e-6


@dataclass(frozen=True)
class Noise:
    """Noise modelled as e[t] = memory e[t - 1] + white noise, in each of D channels.

    Attributes:
        step: (D,) deviation of e[t] - e[t - 1], over sqrt(2). For white noise, its deviation.
        memory: (D,) correlation of neighbouring rows.
        modes: (D,) eigenvalues of the correlation between channels.
    """

    step: Floats
    memory: Floats
    modes: Floats

    @classmethod
    def of(cls, signal: Floats) -> "Noise":
        """Measure a (T, D) signal of two or more rows. A constant channel gets a step of 1."""
        rows = np.linspace(0, len(signal) - 2, min(len(signal) - 1, _MOST_ROWS)).astype(np.int64)
        near = signal[rows + 1] - signal[rows]
        far = signal[np.minimum(rows + 2, len(signal) - 1)] - signal[rows]
        typical = _trimmed_variance(near)
        # A channel that mostly holds still, such as a gripper, has no typical difference.
        held = typical == 0
        variance = np.where(held, np.mean(np.diff(signal, axis=0) ** 2, axis=0), typical) / 2
        variance = np.maximum(variance, _LEAST_SHARE * signal.var(axis=0))
        step = np.sqrt(np.where(variance > 0, variance, 1.0))

        # Differences over two rows have 1 + memory times the variance of those over one.
        memory = np.where(held, 0.0, _trimmed_variance(far) / np.where(held, 1.0, typical) - 1)
        clipped = np.clip(near / step, -3, 3)
        clipped /= np.maximum(np.linalg.norm(clipped, axis=0), 1e-12)
        modes = np.linalg.eigvalsh(clipped.T @ clipped)
        return cls(step, np.clip(memory, 0, _HIGHEST_MEMORY), modes)

    @property
    def redundancy(self) -> Floats:
        """(D,) rows that tell as much about a mean as one independent row does."""
        return (1 + self.memory) / (1 - self.memory)

    @property
    def long_run(self) -> Floats:
        """(D,) deviation of the white noise whose means over long spans vary as much."""
        return self.step * np.sqrt(self.redundancy / (1 - self.memory))


def _trimmed_variance(differences: Floats) -> Floats:
    kept = int(np.ceil(_KEPT * len(differences)))
    squares = np.partition(differences.T**2, kept - 1)[:, :kept]
    return squares.mean(axis=1) / _KEPT_MEAN_SQUARE
