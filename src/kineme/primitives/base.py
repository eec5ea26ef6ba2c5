"""The interface that all primitives share: fit, roll out, adapt and save."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kineme.core import archive
from kineme.core.arrays import Floats
from kineme.core.channels import Group, Role
from kineme.core.errors import KinemeError
from kineme.core.records import Trajectory
from kineme.primitives.adaptation import GRID, Warp, similarity
from kineme.primitives.inputs import MOST_STEPS, as_point, as_points, as_positive, clock
from kineme.primitives.loops import settle

_SOFTEST_BRAKE = 12.5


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

    @property
    def start(self) -> Floats:
        """(D,) where the motion starts."""
        return self._ends[0].copy()

    @property
    def goal(self) -> Floats:
        """(D,) where the motion ends."""
        return self._ends[1].copy()

    @property
    def groups(self) -> tuple[Group, ...]:
        """What the columns mean. Plain arrays are one set of scalars, like an arm's joints."""
        return (Group(Role.OTHER, False, "", "", tuple(range(len(self.start)))),)

    @cached_property
    def warp(self) -> Warp:
        """How the motion gives way to new end points."""
        return Warp.of(self.evaluate(GRID)[0], self.groups)

    @cached_property
    def brake(self) -> float:
        """The rate, in u, of the damped spring that stops a motion which ends at speed.

        It brakes as hard as the motion ever accelerates, which keeps the overshoot small.
        """
        _, velocities, accelerations = np.linalg.norm(self.evaluate(GRID), axis=2)
        speed = max(velocities[-1], 1e-3 * velocities.max(), np.finfo(float).tiny)
        return max(float(accelerations.max() / (2 * speed)), _SOFTEST_BRAKE)

    def rollout(
        self,
        start: ArrayLike | None = None,
        goal: ArrayLike | None = None,
        duration: float | None = None,
        dt: float | None = None,
        *,
        times: ArrayLike | None = None,
        rotate: bool = False,
    ) -> Trajectory:
        """Return the motion between new end points. Whatever is left out is as demonstrated.

        Args:
            start: (D,) the first position.
            goal: (D,) the position at `duration`, which is reached exactly.
            duration: In seconds.
            dt: Seconds between rows. The path itself does not depend on it.
            times: The rows' times, in place of `dt`. After `duration`, the motion comes to rest at
                the goal and stays there.
            rotate: Turn and scale the whole shape with the line from start to goal, as suits
                handwriting. By default, no channel's motion is turned into another's.
        """
        first, last = as_point(start, self.start, "start"), as_point(goal, self.goal, "goal")
        duration = as_positive(duration, self.duration, "duration")
        times = clock(duration, self.dt, dt, times)
        u = times / duration
        motion = self._settling(u)
        if rotate:
            if len(self.warp.quaternions):
                raise KinemeError("rotate applies to positions alone, and this is a pose.")
            size = float(np.linalg.norm(np.ptp(self.evaluate(GRID)[0], axis=0)))
            matrix = similarity(self.goal - self.start, last - first, size)
            motion[0] -= self.start
            motion = motion @ matrix.T
            motion[0] += self.start
            last = last - (matrix - np.eye(len(last))) @ (self.goal - self.start)
        return Trajectory(times, *self.warp.apply(motion, u, first[None], last[None], duration)[0])

    def rollouts(
        self,
        starts: ArrayLike | None = None,
        goals: ArrayLike | None = None,
        duration: float | None = None,
        dt: float | None = None,
    ) -> list[Trajectory]:
        """Return one rollout per row of (B, D) starts and goals. Either may be a single point."""
        firsts, lasts = (
            as_points(starts, self.start, "starts"),
            as_points(goals, self.goal, "goals"),
        )
        count = max(len(firsts), len(lasts))
        if {len(firsts), len(lasts)} - {1, count}:
            raise KinemeError(f"There are {len(firsts)} starts, but {len(lasts)} goals.")
        duration = as_positive(duration, self.duration, "duration")
        times = clock(duration, self.dt, dt, None)
        if count * len(times) > MOST_STEPS:
            raise KinemeError(
                f"{count:,} rollouts of {len(times):,} rows are more than {MOST_STEPS:,} rows. "
                "Ask for fewer at a time, or use a larger dt."
            )
        firsts, lasts = (np.resize(ends, (count, len(self.start))) for ends in (firsts, lasts))
        u = times / duration
        moved = self.warp.apply(self._settling(u), u, firsts, lasts, duration)
        return [Trajectory(times, one[0], one[1], one[2]) for one in moved]

    def save(self, path: str | Path) -> None:
        """Write the primitive to one file, atomically."""
        archive.save(self, path)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a primitive that `save` wrote."""
        return archive.load(path, cls)

    @cached_property
    def _ends(self) -> Floats:
        return self.evaluate(np.array([0.0, 1.0]))[0]

    def _settling(self, u: Floats) -> Floats:
        """Evaluate at increasing u of any size: past 1, the `brake` takes over."""
        motion = np.ascontiguousarray(self.evaluate(np.minimum(u, 1.0)))
        if u[-1] > 1:
            settle(motion, u, self.brake)
        return motion
