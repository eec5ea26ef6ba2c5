"""What a span of rows costs under each model, from sums over those rows.

Every cost is a sum over rows, minimised over the model's parameters, so it never rises when a span
is split. The search depends on that. Terms that add up to the same total for every segmentation
are left out.

A cost names the products of columns that it needs summed, where column 0 is all ones. Its `score`
prices many spans in one call, in loops across spans that vectorise: span j has the sums
`ends[:, j] - sums[start]`, and its cost goes to `work[0, j]`. The other rows of `work` are scratch.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel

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

    def score(self, sums: Floats, start: int, ends: Floats, work: Floats) -> None:
        """Price spans of L rows at -|sum x|^2 / L."""
        spans = range(ends.shape[1])
        for j in spans:
            work[0, j] = 0.0
        for c in range(1, 1 + self.channels):
            base = sums[start, c]
            for j in spans:
                work[0, j] -= (ends[c, j] - base) ** 2
        base = sums[start, 0]
        for j in spans:
            work[0, j] /= ends[0, j] - base


class Trend(NamedTuple):
    """Squared error about a straight line. Columns: 1, row number t, x."""

    channels: int

    def parameters(self) -> int:
        """Count what one segment fits."""
        return 2 * self.channels

    def products(self) -> Pairs:
        """Sum 1 and t, then x and t x of each channel."""
        return [(0, 0), (0, 1)] + [(t, 2 + c) for c in range(self.channels) for t in (0, 1)]

    def score(self, sums: Floats, start: int, ends: Floats, work: Floats) -> None:
        """Price spans at -|sum x|^2 / L - |sum (t - mean t) x|^2 / ((L^3 - L) / 12)."""
        spans = range(ends.shape[1])
        for j in spans:
            length = ends[0, j] - sums[start, 0]
            work[0, j] = 0.0
            work[1, j] = 1 / length
            work[2, j] = (ends[1, j] - sums[start, 1]) / length
            work[3, j] = 12 / (length**3 - length) if length > 1 else 0.0
        for c in range(2, 2 + 2 * self.channels, 2):
            base, moment_base = sums[start, c], sums[start, c + 1]
            for j in spans:
                total = ends[c, j] - base
                moment = ends[c + 1, j] - moment_base - work[2, j] * total
                work[0, j] -= total**2 * work[1, j] + moment**2 * work[3, j]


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

    def score(self, sums: Floats, start: int, ends: Floats, work: Floats) -> None:
        """Price spans at L sum log(variance + prior)."""
        spans = range(ends.shape[1])
        _begin(sums, start, ends, work)
        for run in range(self.channels // self.tied):
            for j in spans:
                work[3, j] = VARIANCE_PRIOR
            for c in range(run * self.tied, (run + 1) * self.tied):
                base, square_base = sums[start, 1 + 2 * c], sums[start, 2 + 2 * c]
                for j in spans:
                    mean = (ends[1 + 2 * c, j] - base) * work[1, j]
                    square = (ends[2 + 2 * c, j] - square_base) * work[1, j]
                    work[3, j] += (square - mean**2) / self.tied
            _add_log(work, 3, self.channels // self.tied - 1 - run, self.tied)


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

    def score(self, sums: Floats, start: int, ends: Floats, work: Floats) -> None:
        """Price spans at L log det(residual covariance + prior).

        Eliminating the ones and the regressors from the mean products leaves the residual
        covariance, so the determinant is the product of the last pivots of a Cholesky factor.
        """
        spans = range(ends.shape[1])
        size = 1 + self.regressors + self.channels
        _begin(sums, start, ends, work)
        for a in range(size):
            row = a * (a + 1) // 2
            for b in range(a + 1):
                other = b * (b + 1) // 2
                base, entry = sums[start, row + b], 3 + row + b
                prior = VARIANCE_PRIOR if a == b > 0 else 0.0
                for j in spans:
                    work[entry, j] = (ends[row + b, j] - base) * work[1, j] + prior
                for k in range(b):
                    for j in spans:
                        work[entry, j] -= work[3 + row + k, j] * work[3 + other + k, j]
                if b < a:
                    for j in spans:
                        work[entry, j] *= work[3 + other + b, j]
            pivot = 3 + row + a
            if a > self.regressors:
                _add_log(work, pivot, size - 1 - a, 1)
            for j in spans:
                work[pivot, j] = 1 / np.sqrt(max(work[pivot, j], VARIANCE_PRIOR))


Cost = Mean | Trend | Diagonal | Full


@register_jitable(error_model="numpy")  # type: ignore[untyped-decorator]
def _begin(sums: Floats, start: int, ends: Floats, work: Floats) -> None:
    """Set rows 0 to 2 of `work` to the cost so far, 1 / L and the product of variances."""
    for j in range(ends.shape[1]):
        work[0, j] = 0.0
        work[1, j] = 1 / max(ends[0, j] - sums[start, 0], 1.0)
        work[2, j] = 1.0


@register_jitable(error_model="numpy")  # type: ignore[untyped-decorator]
def _add_log(work: Floats, row: int, remaining: int, weight: int) -> None:
    """Add `weight` L log(variance in `row`) to the cost, by the time that none is remaining."""
    for j in range(work.shape[1]):
        work[2, j] *= max(work[row, j], VARIANCE_PRIOR)
    if remaining % _FACTORS_PER_LOG == 0:
        for j in range(work.shape[1]):
            work[0, j] += weight * np.log(work[2, j]) / work[1, j]
            work[2, j] = 1.0


def score(cost: Cost, sums: Floats, start: int, ends: Floats, work: Floats) -> None:
    """Call `cost.score` from compiled code. Each class of cost compiles on its own first use."""
    cost.score(sums, start, ends, work)


@overload(score, strict=False, jit_options={"error_model": "numpy"})  # type: ignore[untyped-decorator]
def _method_of(cost: Any, sums: Any, start: Any, ends: Any, work: Any) -> Any:
    return cost.instance_class.score


@kernel
def workspace(ends: Floats) -> Floats:
    """Allocate the `work` that any cost needs for these `ends`."""
    return np.empty((len(ends) + 3, ends.shape[1]))


@kernel
def running_sums(columns: Floats, centre: Floats, scale: Floats, products: Ints) -> Floats:
    """Sum (S, 2) products of [1, (columns - centre) / scale] over the first 0 to T rows."""
    sums = np.empty((len(columns) + 1, len(products)))
    for s in range(len(products)):
        sums[0, s] = 0.0
    row = np.empty(1 + len(centre))
    row[0] = 1.0
    for t in range(len(columns)):
        for c in range(len(centre)):
            row[1 + c] = (columns[t, c] - centre[c]) / scale[c]
        for s in range(len(products)):
            sums[t + 1, s] = sums[t, s] + row[products[s, 0]] * row[products[s, 1]]
    return sums
