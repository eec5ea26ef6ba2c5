"""The normalised basis functions that every primitive builds its motion from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.archive import stored
from kineme.core.arrays import Floats, as_floats
from kineme.core.errors import KinemeError

MOST_BASIS_FUNCTIONS = 1000
# Far tails are cut off here, because arithmetic on subnormal numbers is very slow.
_LEAST_EXPONENT = -100.0


@stored("basis")
@dataclass(frozen=True, eq=False)
class Basis:
    """Bumps psi_n(x) = exp(-h_n (x - c_n)^2), divided by their sum.

    Attributes:
        centres: (N,) the c_n, in the unit of x: normalised time, a DMP's phase, or cycles.
        widths: (N,) the h_n. A larger value gives a narrower bump.
        periodic: Whether x wraps at 1. Then sin(pi (x - c_n)) / pi stands for x - c_n, which
            makes the bumps von Mises functions.
    """

    centres: Floats
    widths: Floats
    periodic: bool = False

    def __post_init__(self) -> None:
        centres, widths = as_floats(self.centres, "centres"), as_floats(self.widths, "widths")
        if centres.ndim != 1 or widths.shape != centres.shape or (widths <= 0).any():
            raise KinemeError(
                "A basis needs a vector of centres and one positive width for each. These have "
                f"shapes {centres.shape} and {widths.shape}."
            )
        check_count(len(centres))
        object.__setattr__(self, "centres", centres)
        object.__setattr__(self, "widths", widths)

    @classmethod
    def around(cls, centres: ArrayLike, sharpness: ArrayLike = 1.0) -> "Basis":
        """Give ordered centres the widths h_n = sharpness_n / (c_(n+1) - c_n)^2."""
        gaps = np.diff(centres)
        return cls(np.asarray(centres), np.asarray(sharpness) / np.append(gaps, gaps[-1:]) ** 2)

    @classmethod
    def uniform(cls, n_basis: int, sharpness: float = 1.0, *, periodic: bool = False) -> "Basis":
        """Space functions evenly over [0, 1]."""
        centres = np.linspace(0, 1, check_count(n_basis), endpoint=not periodic)
        return cls(centres, cls.around(centres, sharpness).widths, periodic)

    def __len__(self) -> int:
        return len(self.centres)

    def __call__(self, x: Floats) -> Floats:
        """Return the (T, N) activations at (T,) points. Each row sums to 1."""
        offsets = x[:, None] - self.centres
        if self.periodic:
            offsets = np.sin(np.pi * offsets) / np.pi
        exponents = offsets * offsets * -self.widths
        exponents -= exponents.max(axis=1, keepdims=True)
        bumps = np.exp(np.maximum(exponents, _LEAST_EXPONENT, out=exponents), out=exponents)
        bumps /= bumps.sum(axis=1, keepdims=True)
        return bumps

    def derivatives(self, x: Floats) -> Floats:
        """Return the activations and their first two derivatives in x, as (3, T, N)."""
        offsets = x[:, None] - self.centres
        slope, bend = -2 * self.widths * offsets, -2 * self.widths
        if self.periodic:
            slope, bend = slope * np.sinc(2 * offsets), bend * np.cos(2 * np.pi * offsets)
        values = self(x)
        slope = slope - (values * slope).sum(axis=1, keepdims=True)
        bend = bend + slope * slope
        bend -= (values * bend).sum(axis=1, keepdims=True)
        return np.stack([values, values * slope, values * bend])


def check_count(n_basis: int) -> int:
    """Return a usable number of basis functions, or refuse it."""
    if not isinstance(n_basis, int | np.integer) or not 2 <= n_basis <= MOST_BASIS_FUNCTIONS:
        raise KinemeError(
            f"n_basis must be a whole number from 2 to {MOST_BASIS_FUNCTIONS}, not {n_basis!r}."
        )
    return int(n_basis)
