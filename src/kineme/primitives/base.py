"""The interface that all primitives share: fit, roll out, adapt and save."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kineme.core import archive
from kineme.core.arrays import Floats
from kineme.core.records import Trajectory
from kineme.primitives.inputs import as_point, as_positive, clock


class Primitive(ABC):
    """A learned motion over normalised time u = t / duration.

    A primitive is a stored, frozen dataclass with a `fit` class method. It supplies `evaluate`
    and the two fields below, and inherits the rest.

    Attributes:
        duration: The demonstrated duration in seconds.
        dt: The demonstrated time step in seconds.
    """

    duration: float
    dt: float

    @abstractmethod
    def evaluate(self, u: Floats) -> Floats:
        """Return the motion and its first two derivatives in u, as (3, T, D), for u in [0, 1]."""

    @cached_property
    def start(self) -> Floats:
        """(D,) where the motion starts."""
        return self.evaluate(np.zeros(1))[0, 0]

    @cached_property
    def goal(self) -> Floats:
        """(D,) where the motion ends."""
        return self.evaluate(np.ones(1))[0, 0]

    def rollout(
        self,
        start: ArrayLike | None = None,
        goal: ArrayLike | None = None,
        duration: float | None = None,
        dt: float | None = None,
        *,
        times: ArrayLike | None = None,
    ) -> Trajectory:
        """Return the motion between new end points. Whatever is left out is as demonstrated."""
        duration = as_positive(duration, self.duration, "duration")
        times = clock(duration, self.dt, dt, times)
        first, last = as_point(start, self.start, "start"), as_point(goal, self.goal, "goal")
        u = np.minimum(times / duration, 1.0)
        motion = self.evaluate(u)
        ramp = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6])
        stretch = (last - self.goal) - (first - self.start)
        motion = motion + np.stack([ramp.deriv(k)(u) for k in range(3)])[..., None] * stretch
        motion[1:, times > duration] = 0
        return Trajectory(
            times, motion[0] + first - self.start, motion[1] / duration, motion[2] / duration**2
        )

    def save(self, path: str | Path) -> None:
        """Write the primitive to one file, atomically."""
        archive.save(self, path)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a primitive that `save` wrote."""
        return archive.load(path, cls)
