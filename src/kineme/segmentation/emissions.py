"""What a state emits: a Gaussian row, or a Gaussian step from the previous row.

Estimates maximise the likelihood among covariances no smaller than a floor, so EM never lowers the
likelihood, and constant or duplicated channels favour no state.
"""

from dataclasses import dataclass

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel
from kineme.segmentation.lanes import LANES, aligned, load, store

# Rows with less weight than this are left out of a state's covariance.
_NEGLIGIBLE = 1e-9
# Every state also gets this much of a row at the centre, so that an empty one stays defined.
_RIDGE = 1e-9


@stored("diagonal_emissions")
@dataclass(frozen=True, eq=False)
class DiagonalEmissions:
    """x[t] ~ Normal(means[k], diag(variances[k])), both (K, D)."""

    means: Floats
    variances: Floats

    @property
    def channels(self) -> int:
        """The number of channels, D."""
        return self.means.shape[1]

    def log_densities(self, rows: Floats, bounds: Ints) -> Floats:
        """Return the (T, K) log density of each row under each state."""
        centre = self.means.mean(axis=0)
        scales = self.variances**-0.5
        offsets = (centre - self.means) * scales
        return _densities(rows, centre, scales[:, :, None], offsets, np.log(scales).sum(axis=1))

    @classmethod
    def estimate(
        cls, rows: Floats, bounds: Ints, weights: Floats, floor: Floats
    ) -> "DiagonalEmissions":
        """Fit each state to rows with (T, K) weights, with no variance under the (D,) floor."""
        centre = np.ones(len(rows)) @ rows / len(rows)
        centred = rows - centre
        mass = (np.ones(len(rows)) @ weights + _RIDGE)[:, None]
        means = weights.T @ centred / mass
        squares = weights.T @ np.square(centred, out=centred) / mass
        return cls(centre + means, np.maximum(squares - means**2, floor))

    def sample(self, states: Ints, random: np.random.Generator) -> Floats:
        """Draw one row for each state."""
        return random.normal(self.means[states], np.sqrt(self.variances[states]))


@stored("full_emissions")
@dataclass(frozen=True, eq=False)
class FullEmissions:
    """x[t] ~ Normal(means[k], covariances[k]), of shapes (K, D) and (K, D, D)."""

    means: Floats
    covariances: Floats

    @property
    def channels(self) -> int:
        """The number of channels, D."""
        return self.means.shape[1]

    def log_densities(self, rows: Floats, bounds: Ints) -> Floats:
        """Return the (T, K) log density of each row under each state."""
        centre = self.means.mean(axis=0)
        no_slopes = self.covariances[:, :, :0]
        return _linear_densities(rows, centre, no_slopes, self.means - centre, self.covariances)

    @classmethod
    def estimate(
        cls, rows: Floats, bounds: Ints, weights: Floats, floor: Floats
    ) -> "FullEmissions":
        """Fit each state to rows with (T, K) weights, with no variance under the (D,) floor."""
        centre = np.ones(len(rows)) @ rows / len(rows)
        coefficients, covariances = _regress(rows, centre, 0, weights, floor)
        return cls(centre + coefficients[:, :, 0], covariances)

    def sample(self, states: Ints, random: np.random.Generator) -> Floats:
        """Draw one row for each state."""
        return self.means[states] + _noise(self.covariances, states, random)


@stored("autoregressive_emissions")
@dataclass(frozen=True, eq=False)
class AutoregressiveEmissions:
    """x[t] - centre ~ Normal(dynamics[k] (x[t - 1] - centre) + offsets[k], covariances[k]).

    Shapes are (D,), (K, D, D), (K, D) and (K, D, D). The first row of a sequence is taken as given.
    """

    centre: Floats
    dynamics: Floats
    offsets: Floats
    covariances: Floats

    @property
    def channels(self) -> int:
        """The number of channels, D."""
        return len(self.centre)

    def log_densities(self, rows: Floats, bounds: Ints) -> Floats:
        """Return the (T, K) log density of each row under each state."""
        densities = _linear_densities(
            rows, self.centre, self.dynamics, self.offsets, self.covariances
        )
        densities[bounds[:-1]] = 0.0
        return densities

    @classmethod
    def estimate(
        cls, rows: Floats, bounds: Ints, weights: Floats, floor: Floats
    ) -> "AutoregressiveEmissions":
        """Fit each state to rows with (T, K) weights, with no variance under the (D,) floor."""
        centre = np.ones(len(rows)) @ rows / len(rows)
        weights = weights.copy()
        weights[bounds[:-1]] = 0.0
        coefficients, covariances = _regress(rows, centre, 1, weights, floor)
        dynamics = np.eye(len(centre)) + coefficients[:, :, 1:]
        return cls(centre, dynamics, coefficients[:, :, 0], covariances)

    def sample(self, states: Ints, random: np.random.Generator) -> Floats:
        """Draw one row for each state, going on from the centre."""
        rows = self.offsets[states] + _noise(self.covariances, states, random)
        for t in range(1, len(states)):
            rows[t] += self.dynamics[states[t]] @ rows[t - 1]
        return self.centre + rows


Emissions = DiagonalEmissions | FullEmissions | AutoregressiveEmissions


def _linear_densities(
    rows: Floats, centre: Floats, slopes: Floats, offsets: Floats, covariances: Floats
) -> Floats:
    """Return log densities about `offsets + slopes @ previous row`, or `offsets` if none."""
    whiten = np.linalg.inv(np.linalg.cholesky(covariances))
    weights = np.concatenate([-whiten @ slopes, whiten], axis=2)
    log_scales = np.log(np.diagonal(whiten, axis1=1, axis2=2)).sum(axis=1)
    return _densities(rows, centre, weights, -(whiten @ offsets[:, :, None])[:, :, 0], log_scales)


def _densities(
    rows: Floats, centre: Floats, weights: Floats, offsets: Floats, log_scales: Floats
) -> Floats:
    """Return (T, K) log densities, given what turns centred rows into unit normals.

    That is `weights[k] @ x + offsets[k]`. The last axis of `weights` has length 1 for a diagonal
    matrix, D for a lower triangle, and 2 D where x is the previous row followed by this one.
    """
    densities = np.empty((len(rows), len(weights)))
    constants = log_scales - len(centre) * np.log(2 * np.pi) / 2
    tile = aligned(max(len(centre), weights.shape[2]), LANES)
    given = np.ascontiguousarray(weights), np.ascontiguousarray(offsets)
    _fill_densities(rows, centre, *given, constants, tile, densities)
    return densities


@kernel
def _fill_densities(
    rows: Floats,
    centre: Floats,
    weights: Floats,
    offsets: Floats,
    constants: Floats,
    tile: Floats,
    densities: Floats,
) -> None:
    states, channels, width = weights.shape
    lagged = len(tile) - channels
    each = np.empty(LANES)
    for first in range(0, len(rows), LANES):
        count = min(LANES, len(rows) - first)
        for lane in range(count):
            for c in range(lagged):
                tile[c, lane] = rows[max(first + lane - 1, 0), c] - centre[c]
            for c in range(channels):
                tile[lagged + c, lane] = rows[first + lane, c] - centre[c]
        zero = 0 * load(tile, 0)
        for k in range(states):
            squares = zero
            # Two rows of a triangle at a time share their loads, which are the bottleneck.
            paired = channels - channels % 2 if width > 1 else 0
            for d in range(0, paired, 2):
                upper, lower = zero + offsets[k, d], zero + offsets[k, d + 1]
                for c in range(lagged + d + 2):
                    values = load(tile, c)
                    upper += weights[k, d, c] * values
                    lower += weights[k, d + 1, c] * values
                squares += upper * upper + lower * lower
            for d in range(paired, channels):
                own = min(lagged + d, width - 1)
                white = offsets[k, d] + weights[k, d, own] * load(tile, lagged + d)
                for c in range(own):
                    white += weights[k, d, c] * load(tile, c)
                squares += white * white
            store(each, 0, constants[k] - 0.5 * squares)
            for lane in range(count):
                densities[first + lane, k] = each[lane]


def _regress(
    rows: Floats, centre: Floats, lags: int, weights: Floats, floor: Floats
) -> tuple[Floats, Floats]:
    """Fit centred rows to 1 or, with one lag, steps to 1 and the centred previous row.

    Steps keep their precision where they are tiny beside the motion as a whole.
    Returns (K, D, regressors) coefficients and (K, D, D) covariances.
    """
    known = 1 + lags * len(centre)
    design = np.empty((len(rows), known + len(centre)))
    grams = np.empty((weights.shape[1], design.shape[1], design.shape[1]))
    for state, gram in enumerate(grams):
        used = design[: _weighted_design(rows, centre, weights, state, design)]
        gram[:] = used.T @ used
    inner, cross = grams[:, :known, :known], grams[:, :known, known:]
    # The relative part outweighs rounding, where channels repeat one another.
    inner = inner + np.diag(_RIDGE * np.r_[1.0, floor][:known]) + 1e-13 * inner * np.eye(known)
    coefficients = np.linalg.solve(inner, cross).mT
    covariances = (grams[:, known:, known:] - coefficients @ cross) / inner[:, :1, :1]

    unit = np.sqrt(np.outer(floor, floor))
    variances, axes = np.linalg.eigh(covariances / unit)
    return coefficients, unit * ((axes * np.maximum(variances, 1)[:, None]) @ axes.mT)


@kernel
def _weighted_design(rows: Floats, centre: Floats, weights: Floats, state: int, out: Floats) -> int:
    """Write sqrt(weight) [regressors, target] for the rows that count, and return how many."""
    channels = len(centre)
    lagged = out.shape[1] - 1 - channels
    count = 0
    for t in range(len(rows)):
        if weights[t, state] > _NEGLIGIBLE:
            out[count, 0] = root = np.sqrt(weights[t, state])
            for c in range(lagged):
                out[count, 1 + c] = root * (rows[t - 1, c] - centre[c])
            for c in range(channels):
                base = rows[t - 1, c] if lagged else centre[c]
                out[count, 1 + lagged + c] = root * (rows[t, c] - base)
            count += 1
    return count


def _noise(covariances: Floats, states: Ints, random: np.random.Generator) -> Floats:
    noise = random.standard_normal((len(states), covariances.shape[1]))
    for state, factor in enumerate(np.linalg.cholesky(covariances)):
        noise[states == state] @= factor.T
    return noise
