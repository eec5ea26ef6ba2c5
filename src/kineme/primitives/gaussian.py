"""What ProMP, ProDMP, KMP and GP-MP share: a motion that is linear in Gaussian weights."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Floats, as_floats
from kineme.core.errors import KinemeError
from kineme.core.records import Trajectory
from kineme.primitives.alignment import Alignment, align
from kineme.primitives.base import Primitive
from kineme.primitives.basis import check_count
from kineme.primitives.detour import Detour
from kineme.primitives.inputs import as_point, as_positive, as_samples, clock
from kineme.primitives.threads import single_threaded

_RIDGE = 1e-12
_PLAUSIBLE_DEVIATIONS = 3.0
_NOISE_FLOOR = 1e-3  # of each channel's range
_MOST_SAMPLED_VALUES = 200_000_000


class Features(Protocol):
    """N functions of normalised time."""

    def __call__(self, x: Floats) -> Floats:
        """Return their (T, N) values."""

    def derivatives(self, x: Floats) -> Floats:
        """Return their values and first two derivatives, as (3, T, N)."""


@dataclass(frozen=True, eq=False)
class GaussianPrimitive(Primitive):
    """A distribution over motions y(u) = Phi(u) w + noise, with w = mean + factor z, z ~ N(0, I).

    Methods take times in seconds, on the clock of the demonstrated duration.

    Attributes:
        basis: Phi, the N functions that all channels share.
        weights: (N, D) the mean of w.
        factor: (N, D, R) a square root of its covariance, across all channels. Working on the
            root keeps the covariance positive semi-definite however often it is conditioned.
        noise: (D,) the standard deviation of what the basis cannot follow.
        count: The number of demonstrations.
        detour: What via points add to the mean, beyond what the weights explain.
    """

    # How many phases the fit looks at. None is as many as were recorded.
    _SAMPLES: ClassVar[int | None] = None

    duration: float
    dt: float
    basis: Features = field(repr=False)
    weights: Floats = field(repr=False)
    factor: Floats = field(repr=False)
    noise: Floats = field(repr=False)
    count: int
    detour: Detour | None = field(default=None, repr=False)

    @classmethod
    @single_threaded
    def fit(
        cls,
        times_list: Sequence[ArrayLike],
        positions_list: Sequence[ArrayLike],
        n_basis: int = 20,
        *,
        warp: bool = False,
        trim: bool = True,
    ) -> Self:
        """Learn from one demonstration or more, which may differ in length and duration.

        Args:
            times_list: One (T,) array of seconds per demonstration.
            positions_list: One (T, D) array per demonstration.
            n_basis: The number of basis functions. A kernel is made to resolve as much detail.
            warp: Align by dynamic time warping, and not only by stretching time evenly.
            trim: Ignore stale opening rows.
        """
        fewest = 4 * check_count(n_basis) + 12
        samples = cls._SAMPLES and max(cls._SAMPLES, fewest)
        aligned = align(times_list, positions_list, samples, at_least=fewest, warp=warp, trim=trim)
        return cls._learn(aligned, n_basis)

    @classmethod
    @abstractmethod
    def _learn(cls, aligned: Alignment, n_basis: int) -> Self:
        """Fit to aligned demonstrations."""

    @classmethod
    def _from_weights(
        cls, aligned: Alignment, basis: Features, weights: Floats, residuals: Floats
    ) -> Self:
        """Take the mean and covariance of (K, N, D) weights, which leave (K, P, D) residuals."""
        count, mean = len(weights), weights.mean(axis=0)
        root = (weights - mean).reshape(count, -1) / np.sqrt(max(count - 1, 1))
        if count > mean.size:
            root = np.linalg.qr(root, mode="r")
        scatter = np.sqrt(np.einsum("kpd,kpd->d", residuals, residuals) / residuals[..., 0].size)
        noise = np.hypot(scatter, noise_floor(aligned))
        factor = root.T.reshape(*mean.shape, -1).copy()
        return cls(aligned.duration, aligned.dt, basis, mean, factor, noise, count)

    def evaluate(self, u: Floats) -> Floats:
        """Return the mean motion and its first two derivatives in u, as (3, T, D)."""
        motion = self.basis.derivatives(u) @ self.weights
        return motion + self.detour.at(u) if self.detour else motion

    def rollout(
        self,
        start: ArrayLike | None = None,
        goal: ArrayLike | None = None,
        duration: float | None = None,
        dt: float | None = None,
        *,
        times: ArrayLike | None = None,
        rotate: bool = False,
    ) -> Trajectory:
        """Return the mean motion. Via points stay where they are when the end points move."""
        moved = self
        if self.detour and not rotate and (start is not None or goal is not None):
            moved = moved.condition(0.0, as_point(start, self.start, "start"))
            moved = moved.condition(self.duration, as_point(goal, self.goal, "goal"))
        return Primitive.rollout(moved, start, goal, duration, dt, times=times, rotate=rotate)

    def rollouts(
        self,
        starts: ArrayLike | None = None,
        goals: ArrayLike | None = None,
        duration: float | None = None,
        dt: float | None = None,
    ) -> list[Trajectory]:
        """Return one `rollout` per row of (B, D) starts and goals."""
        paths = super().rollouts(starts, goals, duration, dt)
        if self.detour is None:
            return paths
        return [self.rollout(path.positions[0], path.positions[-1], duration, dt) for path in paths]

    def variance(self, times: ArrayLike | None = None) -> Floats:
        """Return the (T, D) variance, by default at the times of `rollout()`."""
        return np.square(self._roots(self._phase(times))).sum(axis=2) + self.noise**2

    def covariance(self, times: ArrayLike | None = None) -> Floats:
        """Return the (T, D, D) covariance between channels, Phi S Phi' plus the noise."""
        roots = self._roots(self._phase(times))
        return roots @ roots.mT + np.diag(self.noise**2)

    def band(self, times: ArrayLike | None = None, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return (T, D) lower and upper bounds that should hold `level` of a new demonstration.

        This is Student's prediction interval. With few demonstrations the mean and the variance
        are themselves uncertain, and the Gaussian interval is too narrow.
        """
        from scipy.special import stdtrit

        if not 0 < level < 1:
            raise KinemeError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        quantile = stdtrit(max(self.count - 1, 1), (1 + level) / 2)
        margin = quantile * np.sqrt((1 + 1 / self.count) * self.variance(times))
        mean = self._mean(self._phase(times))
        return mean - margin, mean + margin

    def sample(self, count: int, times: ArrayLike | None = None, seed: int | None = None) -> Floats:
        """Draw `count` smooth motions, without the noise, as (count, T, D) positions."""
        u, (functions, width, rank) = self._phase(times), self.factor.shape
        most = _MOST_SAMPLED_VALUES // (max(len(u), functions, rank) * width)
        if not isinstance(count, int | np.integer) or not 1 <= count <= most:
            raise KinemeError(f"count must be a whole number from 1 to {most:,}, not {count!r}.")
        draws = np.random.default_rng(seed).standard_normal((count, rank))
        motions = self.basis(u) @ np.tensordot(draws, self.factor, (1, 2))
        motions += self._mean(u)
        return motions

    def log_likelihood(self, times: ArrayLike, positions: ArrayLike) -> float:
        """Return a demonstration's mean log density per sample, each at its own phase."""
        samples = as_samples(times, positions)
        as_point(samples.positions[0], self.start, "Each row of positions")
        covariance = self.covariance(samples.u * self.duration)
        errors = (samples.positions - self._mean(samples.u))[..., None]
        distances = (errors.mT @ np.linalg.solve(covariance, errors)).ravel()
        return float(-np.mean(distances + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2)

    def condition(
        self,
        time: float,
        position: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        *,
        tolerance: float = 0.0,
    ) -> Self:
        """Return the distribution of the motions that pass through a via point.

        Within three standard deviations this is Gaussian conditioning. Further out, that would
        magnify chance correlations of a few demonstrations into wild motions, so the mean is bent
        smoothly towards the point, keeping its ends and its earlier via points.

        Args:
            time: Seconds, from 0 to the duration.
            position: (D,) where to be then.
            velocity: (D,) how fast to move then, per second.
            tolerance: The via point's own standard deviation. 0 passes exactly through it.
        """
        if position is None and velocity is None:
            raise KinemeError("A via point needs a position, a velocity, or both.")
        if np.ndim(time) != 0:
            raise KinemeError("Give one time per call of condition, and chain the calls.")
        tolerance = as_positive(tolerance or None, 0.0, "tolerance")
        u, result = float(self._phase(time)[0]), self
        for order, (what, target) in enumerate([("position", position), ("velocity", velocity)]):
            if target is not None:
                point, pace = as_point(target, self.weights[0], what), self.duration**order
                result = result._observe(u, order, point * pace, tolerance * pace)
        return result

    def blend(self, other: "GaussianPrimitive", share: ArrayLike = 0.5) -> Self:
        """Return the product of two distributions, channel by channel, on this one's basis.

        At each phase the result leans towards whichever is more certain there.

        Args:
            other: A primitive with the same channels.
            share: The activation of `other`, from 0 to 1, and this one has the rest. A vector is
                spread evenly over the motion, so [0, 0, 1, 1] hands over in the middle third.
        """
        as_point(other.start, self.start, "The other primitive's position")
        shares = as_floats(share, "share").ravel()
        if shares.size == 0 or (np.abs(shares - 0.5) > 0.5).any():
            raise KinemeError("share must hold one or more numbers from 0 to 1.")
        u = np.linspace(0, 1, 4 * len(self.weights))
        theirs = np.interp(u, np.linspace(0, 1, len(shares)), shares)[:, None]
        parts = [
            (part, active, 1 / part.variance(u * part.duration))
            for part, active in ((self, 1 - theirs), (other, theirs))
        ]
        total = sum(active * precision for _, active, precision in parts)
        mean, roots = np.zeros_like(total), []
        for part, active, precision in parts:
            mean += active * precision / total * part._mean(u)
            roots.append((np.sqrt(active) * precision / total)[..., None] * part._roots(u))
        design = self.basis(u)
        return replace(
            self,
            weights=self.weights + ridge(design, (mean - self._mean(u))[None])[0],
            factor=ridge(design, np.concatenate(roots, axis=2).swapaxes(0, 1))
            .swapaxes(0, 1)
            .copy(),
            noise=np.maximum(self.noise, other.noise),
        )

    def _observe(self, u: float, order: int, target: Floats, tolerance: float) -> Self:
        """Condition one derivative at one phase, in the principal directions of its variance."""
        row = self.basis.derivatives(np.array([u]))[order, 0]
        functions, width, rank = self.factor.shape
        factor = self.factor.reshape(-1, rank)
        seen = (row @ self.factor.reshape(functions, -1)).reshape(width, rank)
        directions, deviations, causes = np.linalg.svd(seen, full_matrices=False)
        detour = self.detour or Detour(np.array([u]), np.zeros((1, 2, width)))
        error = target - row @ self.weights - detour.at(np.array([u]))[order, 0]
        offsets = error @ directions
        # A direction that varies only by rounding error must explain nothing.
        slack = tolerance**2 + (1e-6 * self.noise.min()) ** 2
        expected = deviations**2 + slack
        widened = np.maximum(expected, (offsets / _PLAUSIBLE_DEVIATIONS) ** 2)
        effects = factor @ causes.T
        weights = self.weights + (effects @ (deviations * offsets / widened)).reshape(-1, width)
        factor = factor - effects * (1 - np.sqrt(slack / expected)) @ causes

        remainder = np.zeros((2, width))
        remainder[order] = error - directions @ (offsets * expected / widened)
        return replace(
            self,
            weights=weights,
            factor=factor.reshape(self.factor.shape),
            detour=detour.adding(u, remainder),
        )

    def _mean(self, u: Floats) -> Floats:
        mean = self.basis(u) @ self.weights
        return mean + self.detour.at(u)[0] if self.detour else mean

    def _roots(self, u: Floats) -> Floats:
        """Return a (T, D, R) square root of the covariance at each phase."""
        return np.tensordot(self.basis(u), self.factor, 1)

    def _phase(self, times: ArrayLike | None) -> Floats:
        if times is None:
            times = clock(self.duration, self.dt, None, None)
        u = as_floats(times, "time").ravel() / self.duration
        if (np.abs(u - 0.5) > 0.5 + 1e-9).any():
            raise KinemeError(f"Times must lie within the motion, from 0 to {self.duration:.9g} s.")
        return u.clip(0, 1)


def ridge(design: Floats, paths: Floats) -> Floats:
    """Return the (K, N, D) weights (Phi' Phi + lambda I)^-1 Phi' y of (K, T, D) paths.

    lambda is tiny beside each column of the (T, N) design.
    """
    gram, moments = design.T @ design, np.hstack(list(design.T @ paths))
    weights = np.linalg.solve(gram + _RIDGE * np.diag(gram.diagonal()), moments)
    return np.stack(np.hsplit(weights, len(paths)))


def noise_floor(aligned: Alignment) -> Floats:
    """Return (D,) the least standard deviation that a channel is ever given."""
    ranges = np.ptp(aligned.positions.mean(axis=0), axis=0)
    return _NOISE_FLOOR * np.maximum(ranges, 1e-3 * ranges.max() or 1.0)
