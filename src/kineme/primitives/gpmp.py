"""Gaussian-process movement primitives."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.primitives.alignment import Alignment
from kineme.primitives.gaussian import GaussianPrimitive, noise_floor
from kineme.primitives.kernel import KernelBasis, check_size, length_for

_LENGTH_STEP = 2**0.5
_SIGNAL_TO_NOISE = np.geomspace(1e-2, 1e8, 41)


@stored("gpmp")
@dataclass(frozen=True, eq=False)
class GPMP(GaussianPrimitive):
    """One Gaussian process per centred channel, with a squared-exponential kernel.

        mean = k* (K + R)^-1 y        var = k** - k* (K + R)^-1 k*'

    R is sigma^2 for demonstrated samples and 0 for via points. The channels share one length
    scale, and each has its own amplitude and sigma.
    """

    _SAMPLES = 200

    @classmethod
    def _learn(cls, aligned: Alignment, n_basis: int) -> Self:
        """Search a grid of kernel parameters for the highest marginal likelihood."""
        count, _, width = aligned.positions.shape
        check_size(n_basis, width)
        centre, floor = aligned.positions.mean(axis=(0, 1)), noise_floor(aligned)
        paths = aligned.positions - centre
        lengths = np.exp(np.arange(np.log(length_for(n_basis)), 0, np.log(_LENGTH_STEP)))
        bases = [KernelBasis.of_length(length) for length in lengths]
        fits = [_posterior(basis(aligned.phase)[:, :-1], paths, floor) for basis in bases]
        best = int(np.argmax([fit[0] for fit in fits]))
        _, weights, roots, noise = fits[best]
        factor = np.einsum("nrd,de->nder", roots, np.eye(width)).reshape(len(weights), width, -1)
        return cls(
            aligned.duration,
            aligned.dt,
            bases[best],
            np.vstack([weights, centre]),
            np.vstack([factor, np.zeros_like(factor[:1])]),
            noise,
            count,
        )


def _posterior(
    design: Floats, paths: Floats, floor: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """Choose each channel's amplitude and noise, for one (P, N) basis and (K, P, D) paths.

    Returns:
        The log marginal likelihood up to a constant, the (N, D) mean weights, the (N, N, D) square
        roots of their covariances, and the (D,) noise.
    """
    count, samples, width = paths.shape
    powers, modes = np.linalg.eigh(count * design.T @ design)
    evidence = modes.T @ design.T @ paths.sum(axis=0)
    # Each row is one ratio of amplitude^2 to sigma^2. For a given ratio, sigma has a closed form.
    shrunk = 1 / (powers + 1 / _SIGNAL_TO_NOISE[:, None])
    unexplained = np.square(paths).sum(axis=(0, 1)) - shrunk @ evidence**2
    variances = np.maximum(unexplained / (count * samples), floor**2)
    complexity = np.log1p(_SIGNAL_TO_NOISE[:, None] * powers).sum(axis=1, keepdims=True)
    scores = -(unexplained / variances + count * samples * np.log(variances) + complexity) / 2
    best = scores.argmax(axis=0)
    variance, shrink = variances[best, np.arange(width)], shrunk[best].T
    roots = modes[:, :, None] * np.sqrt(shrink * variance)
    return float(scores.max(axis=0).sum()), modes @ (shrink * evidence), roots, np.sqrt(variance)
