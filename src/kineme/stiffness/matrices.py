"""Stiffness matrices as rows of independent entries, and the logarithm that keeps them positive."""

from collections.abc import Callable

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.errors import KinemeError

ENTRIES = ("x", "y", "z", "xy", "xz", "yz")
"""The order of a 3 x 3 matrix's independent entries: the diagonal, then the upper triangle."""


def to_entries(matrices: Floats) -> Floats:
    """Turn (T, S, S) symmetric matrices into (T, S (S + 1) / 2) entries."""
    rows, columns = _places(matrices.shape[-1])
    return matrices[:, rows, columns]


def from_entries(entries: Floats) -> Floats:
    """Undo `to_entries`."""
    size = int((2 * entries.shape[1]) ** 0.5)
    rows, columns = _places(size)
    matrices = np.empty((len(entries), size, size))
    matrices[:, rows, columns] = matrices[:, columns, rows] = entries
    return matrices


def logm(matrices: Floats, what: str = "stiffness") -> Floats:
    """Return the logarithms of (T, S, S) matrices, which must be symmetric positive definite."""
    skewed = np.abs(matrices - matrices.mT).max(axis=(1, 2))
    bad = (np.linalg.eigvalsh(matrices)[:, 0] <= 0) | (skewed > 1e-6 * matrices.max(axis=(1, 2)))
    if bad.any():
        raise KinemeError(f"{what} is not symmetric positive definite in row {bad.argmax()}.")
    return _apply(np.log, matrices)


def expm(matrices: Floats) -> Floats:
    """Return the exponentials of (T, S, S) symmetric matrices, which are positive definite."""
    return _apply(np.exp, matrices)


def _apply(function: Callable[[Floats], Floats], matrices: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[:, None]) @ vectors.mT


def _places(size: int) -> tuple[list[int], list[int]]:
    rows, columns = np.triu_indices(size, 1)
    return [*range(size), *rows], [*range(size), *columns]
