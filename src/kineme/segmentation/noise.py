"""Measure a signal's noise from its differences, which abrupt changes barely touch."""

from dataclasses import dataclass

import numpy as np

from kineme.core.arrays import Bools, Floats
from kineme.core.compiled import kernel

_MOST_ROWS = 2048
_ROUNDING = 1e-18
# A jump is this many times the median size of a difference: four deviations, if they are normal.
_JUMP = 6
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
        spread: (D,) deviation of the signal as a whole.
    """

    step: Floats
    memory: Floats
    modes: Floats
    spread: Floats

    @classmethod
    def of(cls, signal: Floats, order: int = 1) -> "Noise":
        """Measure a (T, D) signal that is constant in pieces (order 1) or straight (order 2)."""
        spread = (signal[:: 1 + len(signal) // _MOST_ROWS] - signal[0]).var(axis=0)
        variance, memory = np.zeros_like(spread), np.zeros_like(spread)
        correlation = np.eye(len(spread))
        if len(signal) > 2 * order:
            variance, memory, correlation = _between_jumps(signal, order)

        held = variance <= _ROUNDING * spread
        # What little these channels do may lie between the rows that were sampled.
        still = signal[:, held] - signal[0, held]
        variance[held], memory[held], spread[held] = _flicker(still), 0.0, still.var(axis=0)
        variance = np.maximum(variance, _LEAST_SHARE * spread)
        step = np.sqrt(np.where(variance > 0, variance, 1.0))
        return cls(
            step, memory, np.linalg.eigvalsh(correlation).astype(np.float64), np.sqrt(spread)
        )

    @property
    def redundancy(self) -> Floats:
        """(D,) rows that tell as much about a mean as one independent row does."""
        return (1 + self.memory) / (1 - self.memory)

    @property
    def long_run(self) -> Floats:
        """(D,) deviation of the white noise whose means over long spans vary as much."""
        return self.step * np.sqrt(self.redundancy / (1 - self.memory))


def moves_smoothly(signal: Floats, order: int = 1) -> Bools:
    """Tell which channels curve in a way that neither noise nor abrupt changes can explain.

    Doubling the lag multiplies the energy of a smooth curve's differences by 4^order. For abrupt
    changes, and for noise, the factor is at most half that.
    """
    doubled = [
        _energy(signal, 2 * lag, order) > 0.65 * 4**order * _energy(signal, lag, order)
        for lag in (1, 8 * order)
    ]
    return np.logical_or(*doubled)


@kernel
def _energy(signal: Floats, lag: int, order: int) -> Floats:
    """Sum the squares of each channel's first or second differences over a lag."""
    energy = np.zeros(signal.shape[1])
    for t in range(len(signal) - order * lag):
        for c in range(len(energy)):
            difference = signal[t + lag, c] - signal[t, c]
            if order == 2:
                difference -= signal[t + 2 * lag, c] - signal[t + lag, c]
            energy[c] += difference**2
    return energy


def _between_jumps(signal: Floats, order: int) -> tuple[Floats, Floats, Floats]:
    """Return the squared step, the memory and the correlation of channels, leaving jumps out."""
    places = len(signal) - 2 * order
    firsts = np.linspace(0, places - 1, min(places, _MOST_ROWS)).astype(np.int64)
    windows = signal.take(firsts + np.arange(2 * order + 1)[:, None], axis=0)
    near, far = np.diff(windows, order, axis=0), np.diff(windows[::2], order, axis=0)[0]
    sizes = np.abs(near)
    middle = len(firsts) // 2
    calm = sizes.max(axis=0) <= _JUMP * np.partition(sizes[0], middle, axis=0)[middle]
    near, far = near[0] * calm, far * calm

    energy = _mean_square(near)
    divisor = np.where(energy > 0, energy, np.inf)
    # Differences over two rows have about 1 + memory times the variance of those over one.
    memory = np.clip(_mean_square(far) / divisor - 1, 0, _HIGHEST_MEMORY)
    unit = near / np.sqrt(divisor * len(near))
    correlation = unit.T @ unit
    np.fill_diagonal(correlation, 1.0)
    variance = energy * len(calm) / np.maximum(calm.sum(axis=0), 1)
    return variance / (2 if order == 1 else 6 - 2 * memory), memory, correlation


def _flicker(signal: Floats) -> Floats:
    """Return the squared step of channels that mostly hold still, such as a gripper's.

    Their noise is the steps that the next row takes back, averaged over the rows that move at all.
    """
    steps = np.diff(signal, axis=0)
    taken_back = np.maximum(-steps[1:] * steps[:-1], 0).sum(axis=0)
    return 2 * taken_back / np.maximum(np.count_nonzero(steps, axis=0), 1)


def _mean_square(values: Floats) -> Floats:
    return np.einsum("td,td->d", values, values) / len(values)
