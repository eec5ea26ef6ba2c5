"""Kernelised movement primitives (Huang et al., 2019)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, lapack

from kineme.core.archive import stored
from kineme.primitives.alignment import Alignment
from kineme.primitives.gaussian import GaussianPrimitive, noise_floor
from kineme.primitives.kernel import KernelBasis, check_size, length_for
from kineme.primitives.reference import regress


@stored("kmp")
@dataclass(frozen=True, eq=False)
class KMP(GaussianPrimitive):
    """Kernel regression on a GMR reference, which it follows closest where that varies least.

    With the reference's means m, its covariances in a block-diagonal S, and lambda = 1,

        mean = k* (K + lambda S)^-1 m
        cov  = c (k** - k* (K + lambda S)^-1 k*')

    Channels are centred and scaled by their range. The constant c gives the primitive the
    reference's overall variance.
    """

    _SAMPLES = 200

    @classmethod
    def _learn(cls, aligned: Alignment, n_basis: int) -> Self:
        """Regress a reference, and fit the kernel to it."""
        width = aligned.positions.shape[2]
        check_size(n_basis, width)
        basis = KernelBasis.of_length(length_for(n_basis))
        design = basis(aligned.phase)[:, :-1]
        floor, centre = noise_floor(aligned), aligned.positions.mean(axis=(0, 1))
        scale = np.maximum(np.ptp(aligned.positions, axis=(0, 1)), floor)
        means, covariances = regress((aligned.positions - centre) / scale)
        precisions = np.linalg.inv(covariances + np.diag((floor / scale) ** 2))

        size = design.shape[1] * width
        information = np.tensordot(
            design, precisions[:, :, None] * design[:, None, :, None], (0, 0)
        )
        upper = cholesky(information.reshape(size, size) + np.eye(size))
        root = np.ascontiguousarray(lapack.dtrtri(upper)[0])
        pull = design.T @ np.einsum("pde,pe->pd", precisions, means)
        weights = (root @ (pull.ravel() @ root)).reshape(-1, width)
        factor = root.reshape(-1, width, size)
        spread = np.vdot(factor, np.tensordot(design.T @ design, factor, 1))
        factor = factor * np.sqrt(np.einsum("pdd->", covariances) / spread)
        return cls(
            aligned.duration,
            aligned.dt,
            basis,
            np.vstack([weights * scale, centre]),
            np.vstack([factor * scale[:, None], np.zeros((1, width, size))]),
            floor,
            len(aligned.positions),
        )
