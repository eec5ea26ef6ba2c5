"""What a span of rows costs under each model, from sums over those rows.

Every cost is a sum over rows, minimised over the model's parameters, so it never rises when a span
is split. The search depends on that. Terms that add up to the same total for every segmentation
are left out.

A cost names the `products` of columns that it needs summed, where column 0 is all ones. Its `score`
prices a span in each lane, whose sums are `ends[:, lane] - sums[start]`, and may overwrite `work`,
which is shaped like `ends`.
"""

from typing import NamedTuple

import numpy as np

from kineme.core.arrays import Floats
from kineme.segmentation.lanes import Lanes, if_less, load, log, store

# Added to every variance, in units of the channel's noise variance. Without it a short or constant
# span has no variance and an infinite likelihood.
VARIANCE_PRIOR = 0.1

# Logarithms are slow, so variances are multiplied first: as many as cannot overflow.
_FACTORS_PER_LOG = 16

Pairs = list[tuple[int, int]]


class Mean(NamedTuple):
    """Squared error about a constant. Columns: 1, x."""

    channels: int

    def parameters(self) -> int:
        """Count what one segment fits."""
        return self.channels

    def products(self) -> Pairs:
        """Sum 1 and x."""
        return [(0, column) for column in range(1 + self.channels)]

    def score(self, sums: Floats, start: int, ends: Floats, work: Floats) -> Lanes:
        """Price spans of L rows at -|sum x|^2 / L."""
        length = load(ends, 0) - sums[start, 0]
        cost = 0 * length
        for c in range(1, 1 + self.channels):
            total = load(ends, c) - sums[start, c]
            cost -= total * total
        return cost / length


class Trend(NamedTuple):
    """Squared error about a straight line. Columns: 1, row number t, x."""

    channels: int

    def parameters(self) -> int:
        """Count what one segment fits."""
        return 2 * self.channels

    def products(self) -> Pairs:
        """Sum 1 and t, then x and t x of each channel."""
        return [(0, 0), (0, 1)] + [(t, 2 + c) for c in range(self.channels) for t in (0, 1)]

    def score(self, sums: Floats, start: int, ends: Floats, work: Floats) -> Lanes:
        """Price spans at -|sum x|^2 / L - |sum (t - mean t) x|^2 / sum (t - mean t)^2."""
        length = load(ends, 0) - sums[start, 0]
        middle = (load(ends, 1) - sums[start, 1]) / length
        levels, slopes = 0 * length, 0 * length
        for c in range(2, 2 + 2 * self.channels, 2):
            total = load(ends, c) - sums[start, c]
            moment = load(ends, c + 1) - sums[start, c + 1] - middle * total
            levels -= total * total
            slopes -= moment * moment
        # One row has no slope.
        return (levels + 12 * slopes / if_less(length, 2, np.inf, length * length - 1)) / length


class Diagonal(NamedTuple):
    """A Gaussian whose channels share a variance in runs of `tied`. Columns: 1, x."""

    channels: int
    tied: int

    def parameters(self) -> int:
        """Count what one segment fits."""
        return self.channels + self.channels // self.tied

    def products(self) -> Pairs:
        """Sum 1, then x and x^2 of each channel."""
        return [(0, 0)] + [(a, c) for c in range(1, 1 + self.channels) for a in (0, c)]

    def score(self, sums: Floats, start: int, ends: Floats, work: Floats) -> Lanes:
        """Price spans at L sum log(variance + prior)."""
        length = load(ends, 0) - sums[start, 0]
        share, logs, product = 1 / length, 0 * length, 0 * length + 1
        for run in range(self.channels // self.tied - 1, -1, -1):
            variance = 0 * length
            for c in range(run * self.tied, (run + 1) * self.tied):
                mean = (load(ends, 1 + 2 * c) - sums[start, 1 + 2 * c]) * share
                variance += (load(ends, 2 + 2 * c) - sums[start, 2 + 2 * c]) * share - mean * mean
            product *= if_less(variance, 0, 0, variance) * (1 / self.tied) + VARIANCE_PRIOR
            if run % _FACTORS_PER_LOG == 0:
                logs, product = logs + log(product), 0 * length + 1
        return self.tied * length * logs


class Full(NamedTuple):
    """A full Gaussian about a linear function of any regressors. Columns: 1, regressors, x."""

    channels: int
    regressors: int

    def parameters(self) -> int:
        """Count what one segment fits."""
        return self.channels * (1 + self.regressors) + self.channels * (self.channels + 1) // 2

    def products(self) -> Pairs:
        """Sum the lower triangle of all products, row by row."""
        size = 1 + self.regressors + self.channels
        return [(a, b) for a in range(size) for b in range(a + 1)]

    def score(self, sums: Floats, start: int, ends: Floats, work: Floats) -> Lanes:
        """Price spans at L log det(residual covariance + prior).

        Eliminating the ones and the regressors from the mean products leaves the residual
        covariance, so its determinant is the product of the last pivots of their LDL factors.
        """
        length = load(ends, 0) - sums[start, 0]
        share, logs, product = 1 / length, 0 * length, 0 * length + 1
        size = 1 + self.regressors + self.channels
        for a in range(size):
            row = a * (a + 1) // 2
            for b in range(a):
                entry = (load(ends, row + b) - sums[start, row + b]) * share
                for k in range(b):
                    entry -= load(work, row + k) * load(work, b * (b + 1) // 2 + k)
                store(work, row + b, entry)
            pivot = (load(ends, row + a) - sums[start, row + a]) * share
            for b in range(a):
                factor = load(work, row + b) * load(work, b * (b + 3) // 2)
                pivot -= factor * load(work, row + b)
                store(work, row + b, factor)
            pivot = if_less(pivot, 0, 0, pivot) + (VARIANCE_PRIOR if a else 0.0)
            store(work, row + a, 1 / pivot)
            if a > self.regressors:
                product *= pivot
                if (size - 1 - a) % _FACTORS_PER_LOG == 0:
                    logs, product = logs + log(product), 0 * length + 1
        return length * logs


Cost = Mean | Trend | Diagonal | Full
