"""The greedy baseline: extend each segment for as long as it stays compact."""

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Floats, as_signal
from kineme.core.compiled import kernel
from kineme.core.errors import KinemeError
from kineme.segmentation.checks import as_count
from kineme.segmentation.noise import Noise

_SHARE_OF_SIGNAL = 0.1


def greedy_cuts(
    signal: ArrayLike,
    threshold: float | None = None,
    min_length: int = 2,
    max_length: int | None = None,
) -> list[int]:
    """From each start, take the longest span whose variance stays within a threshold.

    Args:
        signal: (T, D) or (T,) values.
        threshold: The most variance in a segment, summed over channels. By default channels are
            standardised, and it is a tenth of their variance more than their noise may have.
        min_length: The fewest rows in a segment, whatever their variance.
        max_length: The most rows in a segment. The last one may exceed it by under `min_length`.

    Returns:
        The first row of every segment but the first, in order.
    """
    values = as_signal(signal)
    shortest = as_count(min_length, "min_length")
    longest = len(values) if max_length is None else as_count(max_length, "max_length", shortest)
    if threshold is None:
        moves = np.ptp(values, axis=0) > 0
        values = values / np.where(moves, values.std(axis=0), np.inf)
        noise = np.minimum(Noise.of(values).step[moves] ** 2, 1).sum()
        # The variance of a few rows of noise fluctuates, the more so with few channels.
        threshold = _SHARE_OF_SIGNAL * moves.sum() + noise * (1 + 2 / max(moves.sum(), 1) ** 0.5)
    elif not threshold >= 0:
        raise KinemeError(f"threshold must not be negative, not {threshold}.")

    cuts = [0]
    while cuts[-1] + shortest <= len(values):
        span = values[cuts[-1] : cuts[-1] + longest]
        cuts.append(cuts[-1] + max(shortest, _longest_compact(span, float(threshold))))
    return cuts[1:-1]


@kernel
def _longest_compact(span: Floats, threshold: float) -> int:
    """Count the leading rows until their variance first exceeds the threshold."""
    mean = span[0].copy()
    scatter = 0.0
    for t in range(1, len(span)):
        for c in range(len(mean)):
            gap = span[t, c] - mean[c]
            mean[c] += gap / (t + 1)
            scatter += gap * gap * t / (t + 1)
        if scatter > threshold * (t + 1):
            return t
    return len(span)
