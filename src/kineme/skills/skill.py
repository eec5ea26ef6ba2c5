"""One learned skill, which rolls out every recorded channel in its recorded unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.angles import respelled
from kineme.core.archive import stored
from kineme.core.arrays import Floats, Ints
from kineme.core.channels import Channel, Group, groups
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.core.records import Trajectory
from kineme.primitives.adaptation import GRID, Warp
from kineme.primitives.base import Primitive
from kineme.primitives.detour import Detour
from kineme.primitives.inputs import as_point, as_positive
from kineme.primitives.loops import normalise
from kineme.primitives.rhythmic import RhythmicDMP
from kineme.skills.chart import Chart
from kineme.skills.confinement import confine

Point = ArrayLike | Mapping[str, float]
"""A value for every channel, or for some channels by name."""


@stored("skill")
@dataclass(frozen=True, eq=False)
class Skill:
    """One primitive over all channels, which share its phase.

    Attributes:
        name: The skill's label.
        kind: The primitive's name, from `PRIMITIVES`.
        channels: The meaning of each of the D columns.
        chart: Lifts them to the D + G in which the primitive sees them.
        count: How many segments it was learned from.
        primitive: Fitted to (lifted - origin) / scale.
        dt: The recordings' typical time step in seconds.
        origin: (D + G,).
        scale: (D + G,).
        bounds: (2, D) the demonstrated range of grippers and stiffness, and infinite elsewhere.
        mean: (P, D) the segments' mean at even phases of the whole duration.
        spread: (P, D) their standard deviation there.
        error: The primitive's RMS distance from the mean, as a share of the motion's extent.
        criticality: (P,) from 0 to 1, how much precision matters; only for an SC-DMP.
        centres: (N,) the phases of its basis functions, from 0 to 1; only for an SC-DMP.
    """

    name: str
    kind: str
    channels: tuple[Channel, ...] = field(repr=False)
    chart: Chart = field(repr=False)
    count: int
    primitive: Primitive = field(repr=False)
    dt: float
    origin: Floats = field(repr=False)
    scale: Floats = field(repr=False)
    bounds: Floats = field(repr=False)
    mean: Floats = field(repr=False)
    spread: Floats = field(repr=False)
    error: float
    criticality: Floats | None = field(default=None, repr=False)
    centres: Floats | None = field(default=None, repr=False)

    @property
    def duration(self) -> float:
        """The typical duration in seconds."""
        return self.primitive.duration

    @property
    def periodic(self) -> bool:
        """Whether the skill has cycles."""
        return isinstance(self.primitive, RhythmicDMP)

    @property
    def start(self) -> Floats:
        """(D,) where the skill typically starts."""
        return self.chart.lower(self._motion.start[None], self.mean[0])[0].clip(*self.bounds)

    @property
    def goal(self) -> Floats:
        """(D,) where the skill typically ends."""
        return self.chart.lower(self._motion.goal[None], self.mean[-1])[0].clip(*self.bounds)

    def rollout(
        self,
        start: Point | None = None,
        goal: Point | None = None,
        duration: float | None = None,
        dt: float | None = None,
        times: ArrayLike | None = None,
        cycles: float | None = None,
        via: Sequence[tuple[float, Point]] = (),
    ) -> Trajectory:
        """Return the motion of all channels. Whatever is left out is as demonstrated.

        Args:
            start: The first row.
            goal: The row at `duration`.
            duration: In seconds.
            dt: Seconds between rows.
            times: The rows' times, in place of `dt`. After `duration`, the goal is held.
            cycles: How often a periodic skill repeats.
            via: Pairs of a time in seconds and a point to pass then.
        """
        motion = self._motion
        if cycles is not None:
            if not isinstance(self.primitive, RhythmicDMP):
                raise KinemeError(f"The skill {self.name!r} is not periodic, so it has no cycles.")
            repeated = self.primitive.adjusted(cycles=cycles)
            motion = replace(motion, primitive=repeated, duration=repeated.duration)
        duration = as_positive(duration, motion.duration, "duration")
        origin = self._point(start, motion.start, self.mean[0], "start")
        first = self.chart.lift_point(origin)
        # The goal is spelled to suit the start, so that no angle goes the long way round.
        last = self.chart.lift_point(self._point(goal, motion.goal, self.mean[-1], "goal"))
        last = respelled(last[None], first + motion.goal - motion.start, motion.angles)[0]
        path = motion.rollout(first, last, duration, dt, times=times)
        rows = np.array([path.positions, path.velocities, path.accelerations])
        if len(via):
            bend = self._detour(motion, first, last, duration, via).at(
                np.minimum(path.times / duration, 1)
            )
            rows += bend / duration ** np.arange(3)[:, None, None]
            for columns in motion.quaternions:
                normalise(rows, columns)
        rows = self.chart.lower_motion(rows, origin)
        confine(rows, self.channels, self._bounded, *self.bounds)
        return Trajectory(path.times, rows[0], rows[1], rows[2], self.channels)

    @cached_property
    def _motion(self) -> "_Recorded":
        vectors = groups(self.chart.channels)
        return _Recorded(self.primitive, self.duration, self.dt, self.origin, self.scale, vectors)

    @cached_property
    def _bounded(self) -> list[int]:
        return np.flatnonzero(np.isfinite(self.bounds[0])).tolist()

    def _detour(
        self,
        motion: "_Recorded",
        first: Floats,
        last: Floats,
        duration: float,
        via: Sequence[tuple[float, Point]],
    ) -> Detour:
        """Return the offset that takes the motion through via points, and leaves its ends."""
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in via):
            raise KinemeError("via must hold pairs of a time in seconds and a point.")
        times = np.array([as_positive(time, 0.0, "The time of a via point") for time, _ in via])
        knots = np.concatenate([[0], np.sort(times) / duration, [1]])
        if np.diff(knots).min() <= 0:
            raise KinemeError(f"Via points need different times, between 0 and {duration:g} s.")
        passing = motion.rollout(first, last, 1.0, times=knots).positions
        offsets = np.zeros((len(knots), 2, len(first)))
        for knot, index in enumerate(times.argsort(), start=1):
            point = self._point(via[index][1], passing[knot], self.mean[0], "A via point")
            wanted = self.chart.lift_point(point)[None]
            motion.warp.check_turns(wanted, "via point")
            offsets[knot, 0] = respelled(wanted, passing[knot], motion.groups)[0] - passing[knot]
        return Detour(knots, offsets)

    def _point(self, point: Point | None, lifted: Floats, like: Floats, what: str) -> Floats:
        """Return a (D,) point, with whatever it leaves out taken from a lifted row."""
        default = self.chart.lower(lifted[None], like)[0]
        if isinstance(point, Mapping):
            row = {
                channel.name: value for channel, value in zip(self.channels, default, strict=True)
            }
            for name in point.keys() - row.keys():
                raise UnknownNameError("channel", name, row)
            point = list((row | dict(point)).values())
        return as_point(point, default, what)


@dataclass(frozen=True, eq=False)
class _Recorded(Primitive):
    """A primitive seen in the recorded units, with the meaning of its columns."""

    primitive: Primitive
    duration: float
    dt: float
    origin: Floats
    scale: Floats
    vectors: tuple[Group, ...]

    @property
    def groups(self) -> tuple[Group, ...]:
        return self.vectors

    @cached_property
    def angles(self) -> list[Group]:
        return [group for group in self.vectors if group.form in ("euler", "rotation_vector")]

    @cached_property
    def quaternions(self) -> list[Ints]:
        return [np.array(group.columns) for group in self.vectors if group.form == "quaternion"]

    @cached_property
    def warp(self) -> Warp:
        if isinstance(self.primitive, RhythmicDMP):
            return Warp.along(
                np.array([self.start, self.goal]), np.ones(len(GRID) - 1), self.groups
            )
        return super().warp

    def evaluate(self, u: Floats) -> Floats:
        motion = np.ascontiguousarray(self.primitive.evaluate(u) * self.scale)
        motion[0] += self.origin
        for columns in self.quaternions:
            normalise(motion, columns)
        return motion
