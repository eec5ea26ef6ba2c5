"""What a state emits: a Gaussian row, or a Gaussian step from the previous row.

Estimates maximise the likelihood among covariances no smaller than a floor, so EM never lowers the
likelihood, and constant or duplicated channels favour no state.
"""

from dataclasses import dataclass

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats, Ints

# Rows are whitened in runs that stay in the processor's cache.
_RUN = 256
# Rows with less weight than this are left out of a state's covariance.
_NEGLIGIBLE = 1e-14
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
        means, precisions = self.means - centre, 1 / self.variances
        constant = (means**2 * precisions + np.log(2 * np.pi * self.variances)).sum(axis=1)
        centred = rows - centre
        densities = centred @ (means * precisions).T
        densities -= np.square(centred, out=centred) @ (precisions.T / 2)
        densities -= constant / 2
        return densities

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
        identity = np.broadcast_to(np.eye(len(centre)), self.covariances.shape)
        residual = np.concatenate([(centre - self.means)[:, :, None], identity], axis=2)
        return _log_densities(_design(centre, rows), residual, self.covariances)

    @classmethod
    def estimate(
        cls, rows: Floats, bounds: Ints, weights: Floats, floor: Floats
    ) -> "FullEmissions":
        """Fit each state to rows with (T, K) weights, with no variance under the (D,) floor."""
        centre = np.ones(len(rows)) @ rows / len(rows)
        coefficients, covariances = _regress(_design(centre, rows), weights, floor)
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
        identity = np.broadcast_to(np.eye(len(self.centre)), self.covariances.shape)
        residual = np.concatenate([-self.offsets[:, :, None], -self.dynamics, identity], axis=2)
        design = _design(self.centre, np.roll(rows, 1, axis=0), rows)
        densities = _log_densities(design, residual, self.covariances)
        densities[bounds[:-1]] = 0.0
        return densities

    @classmethod
    def estimate(
        cls, rows: Floats, bounds: Ints, weights: Floats, floor: Floats
    ) -> "AutoregressiveEmissions":
        """Fit each state to rows with (T, K) weights, with no variance under the (D,) floor."""
        centre = np.ones(len(rows)) @ rows / len(rows)
        design = _design(centre, np.roll(rows, 1, axis=0), rows)
        design[bounds[:-1]] = 0.0
        coefficients, covariances = _regress(design, weights, floor)
        return cls(centre, coefficients[:, :, 1:], coefficients[:, :, 0], covariances)

    def sample(self, states: Ints, random: np.random.Generator) -> Floats:
        """Draw one row for each state, going on from the centre."""
        rows = self.offsets[states] + _noise(self.covariances, states, random)
        for t in range(1, len(states)):
            rows[t] += self.dynamics[states[t]] @ rows[t - 1]
        return self.centre + rows


Emissions = DiagonalEmissions | FullEmissions | AutoregressiveEmissions


def _design(centre: Floats, *blocks: Floats) -> Floats:
    """Put a column of ones before centred (T, D) blocks."""
    design = np.empty((len(blocks[0]), 1 + len(blocks) * len(centre)))
    design[:, 0] = 1.0
    for columns, block in zip(np.split(design[:, 1:], len(blocks), axis=1), blocks, strict=True):
        np.subtract(block, centre, out=columns)
    return design


def _log_densities(design: Floats, residual: Floats, covariances: Floats) -> Floats:
    """Return the log density of `residual[k] @ design[t]` under Normal(0, covariances[k])."""
    states, channels, _ = covariances.shape
    factors = np.linalg.cholesky(covariances)
    whiten = np.linalg.solve(factors, residual).reshape(states * channels, -1) / np.sqrt(2)
    constant = -np.log(np.sqrt(2 * np.pi) * np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    densities = np.empty((len(design), states))
    for first in range(0, len(design), _RUN):
        white = (whiten @ design[first : first + _RUN].T).reshape(states, channels, -1)
        densities[first : first + _RUN] = constant - np.einsum("kdt,kdt->kt", white, white).T
    return densities


def _regress(design: Floats, weights: Floats, floor: Floats) -> tuple[Floats, Floats]:
    """Fit the last D columns to the P others. Return (K, D, P) slopes and (K, D, D) covariances."""
    known = design.shape[1] - len(floor)
    grams = np.empty((weights.shape[1], design.shape[1], design.shape[1]))
    for gram, weight in zip(grams, weights.T, strict=True):
        used = np.flatnonzero(weight > _NEGLIGIBLE)
        weighted = design.take(used, axis=0)
        weighted *= np.sqrt(weight[used])[:, None]
        gram[:] = weighted.T @ weighted
    ridge = _RIDGE * np.diag(np.r_[1.0, floor][:known])
    inner, cross = (
        grams[:, :known, :known] * (1 + 1e-13 * np.eye(known)) + ridge,
        grams[:, :known, known:],
    )
    coefficients = np.linalg.solve(inner, cross).transpose(0, 2, 1)
    covariances = (grams[:, known:, known:] - coefficients @ cross) / inner[:, :1, :1]

    unit = np.sqrt(np.outer(floor, floor))
    variances, axes = np.linalg.eigh(covariances / unit)
    return coefficients, unit * (
        (axes * np.maximum(variances, 1)[:, None]) @ axes.transpose(0, 2, 1)
    )


def _noise(covariances: Floats, states: Ints, random: np.random.Generator) -> Floats:
    noise = random.standard_normal((len(states), covariances.shape[1]))
    for state, factor in enumerate(np.linalg.cholesky(covariances)):
        noise[states == state] @= factor.T
    return noise
