"""Probabilistic dynamic movement primitives (Li et al., 2023)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.primitives.alignment import Alignment
from kineme.primitives.basis import Basis
from kineme.primitives.curve import Curve
from kineme.primitives.dynamics import ALPHA, PHASE_DECAY, grid_steps, phase, respond
from kineme.primitives.fitting import even_basis
from kineme.primitives.gaussian import GaussianPrimitive, ridge


@stored("spring_basis")
@dataclass(frozen=True, eq=False)
class SpringBasis:
    """The motions of a DMP's spring that its start, start velocity, goal and N weights cause.

    With k = alpha / 2, and H the spring's response to each basis function of the forcing term,

        y(u) = y0 + v0 u exp(-k u) + (g - y0) (1 - (1 + k u) exp(-k u)) + H(u) w
    """

    forcing: Basis

    def __call__(self, x: Floats) -> Floats:
        """Return the (T, 3 + N) factors of y0, v0, g - y0 and w at (T,) normalised times."""
        return self.derivatives(x)[0]

    def derivatives(self, x: Floats) -> Floats:
        """Return those factors and their first two derivatives, as (3, T, 3 + N)."""
        return self._curve.at(x)

    @cached_property
    def _curve(self) -> Curve:
        s = phase(np.linspace(0, 1, grid_steps(len(self.forcing)) + 1))
        forcing = np.pad(s[:, None] * self.forcing(s), ((0, 0), (3, 0)))
        forcing[:, [0, 2]] = ALPHA**2 / 4
        return Curve(respond(forcing, initial=np.eye(2, forcing.shape[1])))


@stored("prodmp")
@dataclass(frozen=True, eq=False)
class ProDMP(GaussianPrimitive):
    """A DMP whose start, goal and weights share one Gaussian distribution."""

    @classmethod
    def _learn(cls, aligned: Alignment, n_basis: int) -> Self:
        """Fit each demonstration's positions, and take the parameters' mean and covariance."""
        basis = SpringBasis(even_basis(n_basis, PHASE_DECAY))
        design = basis(aligned.phase)[:, 1:]
        starts = aligned.positions[:, :1]
        paths = aligned.positions - starts
        weights = ridge(design, paths)
        residuals = paths - design @ weights
        return cls._from_weights(aligned, basis, np.hstack([starts, weights]), residuals)
