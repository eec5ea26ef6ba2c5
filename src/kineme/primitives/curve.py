"""A smooth curve as a table, so that sampling it costs the same however it was made."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.core.compiled import kernel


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


@kernel
def sample(nodes: Floats, u: Floats, motion: Floats) -> None:
    """Fill (3, T, D) `motion` from a curve's nodes. Points outside [0, 1] count as its ends."""
    steps = nodes.shape[1] - 1
    for row in range(len(u)):
        place = min(u[row], 1.0) * steps if u[row] > 0 else 0.0
        node = int(place)
        after = min(node + 1, steps)
        x = (place - node) / steps
        for d in range(nodes.shape[2]):
            velocity, acceleration = nodes[1, node, d], nodes[2, node, d]
            gain = (nodes[2, after, d] - acceleration) * (place - node)
            motion[0, row, d] = nodes[0, node, d] + x * (
                velocity + x * (acceleration / 2 + gain / 6)
            )
            motion[1, row, d] = velocity + x * (acceleration + gain / 2)
            motion[2, row, d] = acceleration + gain
