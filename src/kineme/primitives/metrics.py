"""How far a path lies from its reference. Both are (T, D), at the same phases."""

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Bools, Floats, as_floats, as_signal
from kineme.core.errors import KinemeError


def rmse(path: ArrayLike, reference: ArrayLike, where: ArrayLike | None = None) -> float:
    """Return sqrt(mean e^2), with e the Euclidean distance at each sample.

    With a (T,) mask of the task-critical samples as `where`, this is RMSE-TCR.
    """
    return float(np.sqrt(np.mean(_distances(path, reference, where) ** 2)))


def max_error(path: ArrayLike, reference: ArrayLike, where: ArrayLike | None = None) -> float:
    """Return MaxE, the largest distance; or MaxE-TCR, given a task-critical mask."""
    return float(_distances(path, reference, where).max())


def weighted_rmse(path: ArrayLike, reference: ArrayLike, weights: ArrayLike) -> float:
    """Return W-RMSE, sqrt(sum C e^2 / sum C), for (T,) weights C such as criticality."""
    distances, weights = _distances(path, reference), as_floats(weights, "weights")
    if weights.shape != distances.shape or weights.min() < 0 or not weights.any():
        raise KinemeError(f"weights must be {len(distances)} numbers, none negative, not all zero.")
    return float(np.sqrt(np.average(distances**2, weights=weights)))


def geometric_rmse(path: ArrayLike, reference: ArrayLike) -> float:
    """Return RMSE-Geo: the RMSE over the fifth of samples where the reference curves most."""
    bends = curvature(reference)
    sharpest: Bools = np.zeros(len(bends), dtype=bool)
    sharpest[np.argsort(-bends, kind="stable")[: max(1, len(bends) // 5)]] = True
    return rmse(path, reference, sharpest)


def shape_error(path: ArrayLike, reference: ArrayLike) -> float:
    """Return NSE, the normalised shape error.

    Each path is shifted to start at the origin and divided by its own start-to-end distance.
    The result is the mean distance between the two. A closed path has none.
    """
    return float(_distances(_shape(path, "path"), _shape(reference, "reference")).mean())


def curvature(path: ArrayLike) -> Floats:
    """Return (T,) curvature |P' x P''| / (|P'|^3 + (0.01 mean speed)^3), finite at rest."""
    path = as_signal(path, "path")
    if len(path) < 3:
        raise KinemeError(f"Curvature needs at least 3 samples, not {len(path)}.")
    velocity = np.gradient(path, axis=0)
    acceleration = np.gradient(velocity, axis=0)
    speed = np.linalg.norm(velocity, axis=1)
    # Lagrange's identity gives the cross product's length in any number of dimensions.
    along = np.einsum("ij,ij->i", velocity, acceleration)
    cross = np.sqrt(np.maximum(speed**2 * np.square(acceleration).sum(axis=1) - along**2, 0))
    return cross / np.maximum(speed**3 + (0.01 * speed.mean()) ** 3, np.finfo(float).tiny)


def _distances(path: ArrayLike, reference: ArrayLike, where: ArrayLike | None = None) -> Floats:
    path, reference = as_signal(path, "path"), as_signal(reference, "reference")
    if path.shape != reference.shape:
        raise KinemeError(
            f"path has shape {path.shape} and reference has {reference.shape}. "
            "Sample both at the same phases."
        )
    distances = np.linalg.norm(path - reference, axis=1)
    if where is None:
        return distances
    mask = np.asarray(where)
    if mask.dtype != bool or mask.shape != distances.shape or not mask.any():
        raise KinemeError(f"where must be {len(path)} booleans, at least one of them true.")
    return distances[mask]


def _shape(path: ArrayLike, what: str) -> Floats:
    path = as_signal(path, what)
    shifted = path - path[0]
    reach = np.linalg.norm(shifted, axis=1)
    if reach[-1] <= 1e-6 * reach.max():
        raise KinemeError(f"{what} is closed: it ends where it starts, so it has no NSE.")
    return shifted / reach[-1]
