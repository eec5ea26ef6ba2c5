"""Work on quaternions in place of recorded angles, where angles would give a wrong result.

Near a pitch of 90 degrees, one orientation has many rolls and yaws, and their mean can point
anywhere. Nor can a hand turn with an object by adding angles.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kineme.core import rotations
from kineme.core.angles import MOST_RADIANS, from_quaternions
from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.core.channels import Channel, Group, groups
from kineme.core.errors import KinemeError
from kineme.core.records import Demonstration

_NEAR_LOCK, _LOCK = np.radians([65, 90.1])
_MOST_ROTATION = 1.8 * np.pi  # A rotation vector is singular at a full turn.
_INSTANT = 1e-4  # Seconds.


@stored("chart")
@dataclass(frozen=True, eq=False)
class Chart:
    """Lifts D recorded columns to D + G, and lowers them again.

    Each of G groups of angles gets a quaternion's x, y and z in its own columns, and w at the end.

    Attributes:
        recorded: The channels as recorded.
        lifted: The groups that become quaternions. Mostly there are none.
        radians: The size of the angles' unit.
        usual: (D,) a recorded row, which shows how the angles are wound.
    """

    recorded: tuple[Channel, ...]
    lifted: tuple[Group, ...]
    radians: float
    usual: Floats

    @classmethod
    def of(cls, demos: Sequence[Demonstration], everywhere: bool = False) -> Self:
        """Lift the angles that come near gimbal lock, or all that can be lowered smoothly."""
        every = groups(demos[0].channels)
        taken = {(g.role, g.command, g.part) for g in every if g.form == "quaternion"}
        angles = {
            group: np.concatenate([demo.values[:, group.columns] for demo in demos])
            for group in every
            if group.form in ("euler", "rotation_vector")
        }
        largest = max((np.abs(rows).max() for rows in angles.values()), default=0)
        radians, lifted = np.pi / 180 if largest > MOST_RADIANS else 1.0, []
        for group, rows in angles.items():
            if group.form == "euler":
                pitch = np.abs(rows[:, 1]) * radians
                needed = everywhere or (pitch.max() > _NEAR_LOCK and np.ptp(pitch) > 0)
                wanted = needed and pitch.max() < _LOCK
            else:
                wanted = (
                    everywhere and np.linalg.norm(rows, axis=1).max() * radians < _MOST_ROTATION
                )
            if wanted and (key := (group.role, group.command, group.part)) not in taken:
                taken.add(key)
                lifted.append(group)
        return cls(demos[0].channels, tuple(lifted), radians, demos[0].values[0].copy())

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        """The meaning of the D + G columns."""
        channels = list(self.recorded)
        for group in self.lifted:
            channels.append(replace(channels[group.columns[0]], axis="qw"))
            for column, axis in zip(group.columns, ("qx", "qy", "qz"), strict=True):
                channels[column] = replace(channels[column], axis=axis)
        return tuple(channels)

    def lift(self, rows: Floats) -> Floats:
        """Return (T, D + G) rows. Those that are lifted already stay as they are."""
        if rows.shape[1] == len(self.channels):
            return rows
        result = np.pad(rows, ((0, 0), (0, len(self.lifted))))
        for form, columns in self._quaternions:
            turns = rotations.from_angles(rows[:, columns[1:]] * self.radians, form)
            result[:, columns] = rotations.continuous(turns)
        return result

    def lift_demo(self, demo: Demonstration) -> Demonstration:
        """Return a demonstration in the lifted channels."""
        return replace(demo, values=self.lift(demo.values), channels=self.channels)

    def lift_point(self, point: Floats) -> Floats:
        """Lift a user's (D,) point, unless its angles are plainly in another unit."""
        for column in (column for group in self.lifted for column in group.columns):
            if self.radians == 1 and abs(point[column]) > MOST_RADIANS:
                raise KinemeError(
                    f"{self.recorded[column].name!r} is {point[column]:g}, but its demonstrations "
                    "look like radians. Give it in radians, or demonstrate larger turns in degrees."
                )
        return self.lift(point[None])[0]

    def lower(self, rows: Floats, like: Floats) -> Floats:
        """Return (T, D) rows whose angles run on without a jump from those of a (D,) row."""
        result = rows[:, : len(self.recorded)].copy()
        for form, columns in self._quaternions:
            near = like[columns[1:]] * self.radians
            result[:, columns[1:]] = from_quaternions(rows[:, columns], form, near) / self.radians
        return result

    def lower_motion(self, motion: Floats, like: Floats) -> Floats:
        """Lower (3, T, D + G) positions, velocities and accelerations."""
        if not self.lifted:
            return motion
        result = motion[:, :, : len(self.recorded)].copy()
        drift, bend = motion[1] * _INSTANT, motion[2] * _INSTANT**2 / 2
        # Each row, with its neighbours an instant before and after, gives the angles' rates.
        close = np.stack([motion[0] + bend - drift, motion[0], motion[0] + bend + drift], axis=1)
        lowered = self.lower(close.reshape(-1, motion.shape[2]), like)
        columns = [column for group in self.lifted for column in group.columns]
        before, now, after = (lowered[n::3, columns] for n in range(3))
        rates = (after - before) / (2 * _INSTANT), (after - 2 * now + before) / _INSTANT**2
        result[:, :, columns] = now, *rates
        return result

    @cached_property
    def _quaternions(self) -> list[tuple[str, list[int]]]:
        """Each lifted group's form, and its columns w, x, y, z."""
        first = len(self.recorded)
        return [(group.form, [w, *group.columns]) for w, group in enumerate(self.lifted, first)]
