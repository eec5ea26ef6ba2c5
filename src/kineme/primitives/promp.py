"""Probabilistic movement primitives (Paraschos et al., 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from kineme.core.archive import stored
from kineme.primitives.alignment import align
from kineme.primitives.basis import Basis
from kineme.primitives.gaussian import GaussianPrimitive, ridge

SHARPNESS = 0.25


@stored("promp")
@dataclass(frozen=True, eq=False)
class ProMP(GaussianPrimitive):
    """Gaussian bumps in time, weighted as the demonstrations weight them."""

    @classmethod
    def fit(
        cls, times: Sequence[ArrayLike], positions: Sequence[ArrayLike], n_basis: int = 20
    ) -> "ProMP":
        """Fit ridge weights to each demonstration, and take their mean and covariance.

        Args:
            times: One (T,) array of seconds per demonstration. One demonstration is enough.
            positions: One (T, D) array per demonstration.
            n_basis: The number of basis functions.
        """
        basis = Basis.uniform(n_basis, SHARPNESS)
        aligned = align(times, positions, at_least=4 * n_basis)
        design = basis(aligned.phase)
        # The basis sums to 1, so an offset passes straight into the weights, free of the ridge.
        origin = aligned.positions[0, 0]
        paths = aligned.positions - origin
        weights = ridge(design, paths)
        return cls._from_weights(aligned, basis, weights + origin, paths - design @ weights)
