"""A smooth curve as a table, so that sampling it costs the same however it was made."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.primitives.loops import sample


@stored("curve")
@dataclass(frozen=True, eq=False)
class Curve:
    """A cubic spline over u in [0, 1], with continuous second derivatives.

    Attributes:
        nodes: (3, M + 1, D) its value and first two derivatives at M even steps.
    """

    nodes: Floats

    @classmethod
    def from_controls(cls, controls: Floats) -> Self:
        """Make the B-spline of (M + 3, D) control points, which sit at u = -1/M .. 1 + 1/M."""
        steps = len(controls) - 3
        before, here, after = controls[:-2], controls[1:-1], controls[2:]
        bend = (after - here) - (here - before)
        return cls(np.array([here + bend / 6, (after - before) * (steps / 2), bend * steps**2]))

    @property
    def grid(self) -> Floats:
        """(M + 1,) the u of each node."""
        return np.linspace(0, 1, self.nodes.shape[1])

    def at(self, u: Floats) -> Floats:
        """Return the value and its first two derivatives at (T,) points, as (3, T, D)."""
        motion = np.empty((3, len(u), self.nodes.shape[2]))
        sample(self.nodes, np.ascontiguousarray(u, dtype=np.float64), motion)
        return motion


def ease(shares: Floats) -> Floats:
    """Rise from 0 to 1 as the shares do, with no velocity or acceleration at either end."""
    s = np.minimum(np.maximum(shares, 0), 1)
    return s * s * s * (10 + s * (6 * s - 15))
