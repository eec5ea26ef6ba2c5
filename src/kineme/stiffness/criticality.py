"""How much precision matters at each step: high where the arm is stiff and the motion repeats."""

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.errors import UnknownNameError
from kineme.stiffness import strnet

PRIORS = ("network", "average", "bare")
_AVERAGED_SHARE = 0.05


def criticality(aligned: Floats, stiffness: Floats | None, prior: str = "network") -> Floats:
    """Return (P,) criticality C, from 0 to 1.

    Stiffness k and variability v are scaled to [0, 1] on each axis. The prior is
    p = (k + 1 - v) / 2, and C is the mean over axes of p, once refined.

    Args:
        aligned: (K, P, D) the demonstrations' positions at common phases.
        stiffness: (P, E) along each axis. If E is not D, its mean counts for every axis.
        prior: "network" refines p with STR-Net, "average" with a moving average, and "bare" not
            at all.
    """
    if prior not in PRIORS:
        raise UnknownNameError("prior", prior, PRIORS)
    v = _unit(aligned.std(axis=0), np.abs(aligned).max(axis=(0, 1)))
    k = np.full_like(v, 0.5)
    if stiffness is not None:
        scaled = _unit(stiffness, stiffness.max(axis=0))
        k[:] = scaled if scaled.shape == v.shape else scaled.mean(axis=1, keepdims=True)
    p = (k + 1 - v) / 2
    if prior == "network":
        p = strnet.refine(np.hstack([k, v, p]), p)
    elif prior == "average":
        p = moving_average(p, round(_AVERAGED_SHARE * len(p)))
    return p.mean(axis=1)


def moving_average(signal: Floats, rows: int) -> Floats:
    """Average (T, D) values over a centred window, widened to an odd number of rows."""
    from scipy.ndimage import uniform_filter1d

    return uniform_filter1d(signal, rows | 1, axis=0, mode="nearest")


def _unit(signal: Floats, size: Floats) -> Floats:
    """Scale each column to [0, 1]. One that is constant but for rounding becomes 0.5."""
    span = np.ptp(signal, axis=0)
    middle = np.full_like(signal, 0.5)
    return np.divide(signal - signal.min(axis=0), span, out=middle, where=span > 1e-12 * size)
