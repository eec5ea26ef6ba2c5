"""The rhythmic DMP: a damped spring, driven round a limit cycle by a periodic forcing term."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.core.errors import KinemeError
from kineme.primitives.adaptation import GRID, Warp
from kineme.primitives.base import Primitive
from kineme.primitives.basis import Basis, check_count
from kineme.primitives.curve import Curve
from kineme.primitives.dynamics import ALPHA, grid_steps
from kineme.primitives.inputs import as_point, as_positive, as_samples
from kineme.primitives.rhythm import Rhythm, count_turns, powers
from kineme.primitives.smoothing import stale_rows
from kineme.primitives.threads import single_threaded

_SHARPNESS = 0.5


@stored("rhythmic_dmp")
@dataclass(frozen=True, eq=False)
class RhythmicDMP(Primitive):
    """A motion that repeats about a centre, which may itself move slowly.

    With primes for derivatives in the phase x = t / period, the offset y from the centre is the
    limit cycle of

        y'' = -alpha (alpha / 4 y + y') + sum_n w_n psi_n(x) / sum_n psi_n(x)

    Attributes:
        basis: The periodic functions psi_n.
        weights: (N, D) the w_n.
        trend: (6, D) the centre's path, as a polynomial in 2 u - 1.
        cycles: How many cycles the motion has, which need not be whole.
        duration: Seconds for all of them.
        dt: The demonstrated time step in seconds.
    """

    basis: Basis
    weights: Floats
    trend: Floats
    cycles: float
    duration: float
    dt: float

    @classmethod
    @single_threaded
    def fit(
        cls,
        times: ArrayLike,
        positions: ArrayLike,
        n_basis: int = 20,
        *,
        period: float | None = None,
    ) -> Self:
        """Learn the mean cycle of one demonstration.

        Args:
            times: (T,) increasing seconds.
            positions: (T, D). If they do not repeat, they count as a single cycle.
            n_basis: How many basis functions cover one cycle.
            period: Seconds per cycle. By default it is found, and may vary from cycle to cycle.
        """
        samples = as_samples(times, positions)
        cycles = samples.duration / as_positive(period, samples.duration, "period")
        if not 0.95 <= cycles <= len(samples.u) / 2:
            raise KinemeError(
                f"A period of {period:g} s must fit into the {samples.duration:g} s demonstrated, "
                "and hold at least two samples."
            )
        stale = stale_rows(samples.u, samples.positions)
        u, path = samples.u[stale:], samples.positions[stale:]
        turns = count_turns(u, path) if period is None else None
        rhythm = Rhythm.of(
            u * max(cycles, 1) if turns is None else turns, path, check_count(n_basis) // 2
        )
        if (
            turns is None
            and np.square(rhythm.at(u) - path).mean() > path.var(axis=0).mean() / 2 > 0
        ):
            raise KinemeError(
                "No cycle explains even half of this motion. Give the right period, or more basis "
                "functions, or use a DMP if it does not repeat."
            )
        return cls.following(rhythm, n_basis, samples.duration, samples.dt)

    @classmethod
    def following(cls, rhythm: Rhythm, n_basis: int, duration: float, dt: float) -> Self:
        """Fit the weights to a known rhythm, on position error."""
        basis = Basis.uniform(n_basis, _SHARPNESS, periodic=True)
        turns = np.linspace(0, 1, grid_steps(n_basis) + 1)
        design = _limit_cycle(basis(turns[:-1]))[0]
        weights = np.linalg.lstsq(design, rhythm.cycle(turns))[0]
        return cls(basis, weights, rhythm.trend, rhythm.cycles, duration, dt)

    @property
    def period(self) -> float:
        """Seconds per cycle."""
        return self.duration / self.cycles

    @property
    def centre(self) -> Floats:
        """(D,) the centre, halfway through the motion."""
        return self.trend[0]

    @cached_property
    def curve(self) -> Curve:
        """One cycle of the offset from the centre."""
        turns = np.linspace(0, 1, grid_steps(len(self.basis)), endpoint=False)
        return Curve(_limit_cycle(self.basis(turns) @ self.weights))

    @cached_property
    def warp(self) -> Warp:
        """The goal places the pattern, and a start elsewhere joins it within the first cycle."""
        x = np.minimum(GRID[1:] * max(min(self.cycles, 10), 1), 1)
        return Warp.along(np.array([self.start, self.goal]), np.square(x * (1 - x)), self.groups)

    def evaluate(self, u: Floats) -> Floats:
        """Return the motion and its first two derivatives in u, as (3, T, D), for u in [0, 1]."""
        motion = self.curve.at(u * self.cycles % 1)
        terms, trend = powers(u), self.trend
        for order in range(3):
            motion[order] *= self.cycles**order
            motion[order] += terms[:, : len(trend)] @ trend
            trend = 2 * np.arange(1, len(trend))[:, None] * trend[1:]
        return motion

    def adjusted(
        self,
        *,
        period: float | None = None,
        amplitude: float | None = None,
        centre: ArrayLike | None = None,
        cycles: float | None = None,
    ) -> Self:
        """Return the same pattern with other settings. The centre covers the same ground.

        Args:
            period: Seconds per cycle.
            amplitude: A factor on the size of the cycle.
            centre: (D,) the centre, halfway through the motion.
            cycles: How many cycles to make.
        """
        cycles = as_positive(cycles, self.cycles, "cycles")
        return replace(
            self,
            weights=self.weights * as_positive(amplitude, 1.0, "amplitude"),
            trend=np.vstack([as_point(centre, self.centre, "centre"), self.trend[1:]]),
            cycles=cycles,
            duration=cycles * as_positive(period, self.period, "period"),
        )


def _limit_cycle(forcing: Floats) -> Floats:
    """Return the nodes of the periodic spline that obeys the spring's equation at M even phases."""
    steps = len(forcing)
    angles = 2 * np.pi * np.fft.rfftfreq(steps)[:, None]
    # What a cubic B-spline's value and derivatives make of each frequency in its control points.
    gains = np.array(
        [(2 + np.cos(angles)) / 3, 1j * steps * np.sin(angles), 2 * steps**2 * (np.cos(angles) - 1)]
    )
    spring = ALPHA**2 / 4 * gains[0] + ALPHA * gains[1] + gains[2]
    nodes = np.fft.irfft(gains * (np.fft.rfft(forcing, axis=0) / spring), steps, axis=1)
    return np.concatenate([nodes, nodes[:, :1]], axis=1)
