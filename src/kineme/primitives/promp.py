"""Probabilistic movement primitives (Paraschos et al., 2013)."""

from dataclasses import dataclass
from typing import Self

from kineme.core.archive import stored
from kineme.primitives.alignment import Alignment
from kineme.primitives.basis import Basis
from kineme.primitives.gaussian import GaussianPrimitive, ridge

SHARPNESS = 0.25


@stored("promp")
@dataclass(frozen=True, eq=False)
class ProMP(GaussianPrimitive):
    """Gaussian bumps in time, weighted as the demonstrations weight them."""

    @classmethod
    def _learn(cls, aligned: Alignment, n_basis: int) -> Self:
        """Fit ridge weights to each demonstration, and take their mean and covariance."""
        basis = Basis.uniform(n_basis, SHARPNESS)
        design = basis(aligned.phase)
        # The basis sums to 1, so an offset passes straight into the weights, free of the ridge.
        origin = aligned.positions[0, 0]
        paths = aligned.positions - origin
        weights = ridge(design, paths)
        return cls._from_weights(aligned, basis, weights + origin, paths - design @ weights)
