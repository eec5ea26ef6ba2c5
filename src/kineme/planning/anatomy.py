"""Where the hands, grippers and objects are among a recording's columns."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from kineme.core.angles import respelled
from kineme.core.arrays import Floats
from kineme.core.channels import Group, Role, groups
from kineme.skills import Skill
from kineme.skills.chart import Chart

_MOTION = (Role.JOINT, Role.POSITION, Role.ORIENTATION)
OBJECT_ROLES = (Role.OBJECT_POSITION, Role.OBJECT_ORIENTATION)
# A hand that never turns must not have its tremor mistaken for motion.
_LEAST_QUATERNION_RANGE, _LEAST_ANGLE_RANGE = 1.0, 3.0


@dataclass(frozen=True)
class Body:
    """The columns of a hand's or an object's pose: its position, then any quaternion."""

    position: list[int]
    pose: list[int]


@dataclass(frozen=True)
class Gripper:
    """The columns of one gripper.

    Attributes:
        columns: All of them, commands first.
        commands: How many are commands.
    """

    columns: list[int]
    commands: int


class Anatomy:
    """A recording's columns, sorted by what a plan does with them.

    Attributes:
        chart: Relates these columns to the recorded ones.
        channels: The meaning of each column.
        motion: The groups that say where the robot is.
        hands: The poses among them.
        objects: The objects' poses, by name.
        grippers: One for each arm.
        held: The columns of grippers and objects, which no primitive drives.
        expected: The remaining columns, such as forces, which only accompany the motion.
        stiffness: Those of them that hold a stiffness.
        quaternions: The columns of each quaternion.
        linear: (D,) false for the hands' orientations, whose changes cannot be subtracted.
    """

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.channels = channels = chart.channels
        self._groups = every = groups(channels)
        self.motion = [group for group in every if group.role in _MOTION] or [
            group for group in every if group.role is Role.OTHER
        ]
        self.hands = [self._body(g, Role.ORIENTATION) for g in every if g.role is Role.POSITION]
        self.objects = {
            group.part or "object": self._body(group, Role.OBJECT_ORIENTATION)
            for group in every
            if group.role is Role.OBJECT_POSITION
        }
        parts = dict.fromkeys(group.part for group in every if group.role is Role.GRIPPER)
        self.grippers = [self._gripper(part) for part in parts]
        self.held = [i for i, c in enumerate(channels) if c.role in (Role.GRIPPER, *OBJECT_ROLES)]
        driven = {column for group in self.motion for column in group.columns}
        self.expected = sorted(set(range(len(channels))) - driven - set(self.held))
        self.stiffness = [i for i, c in enumerate(channels) if c.role is Role.STIFFNESS]
        self.quaternions = [list(group.columns) for group in every if group.form == "quaternion"]
        self.linear = np.array([channel.role is not Role.ORIENTATION for channel in channels])

    def weights(self, ranges: Floats) -> Floats:
        """Return (D,) factors that turn a motion into a share of the demonstrated range."""
        weights = np.zeros(len(ranges))
        for role, form in {(group.role, group.form) for group in self.motion}:
            alike = [g for g in self.motion if (g.role, g.form) == (role, form)]
            columns = [column for group in alike for column in group.columns]
            size = float(np.linalg.norm(ranges[columns]))
            if role is Role.ORIENTATION:
                least = _LEAST_QUATERNION_RANGE if form == "quaternion" else _LEAST_ANGLE_RANGE
                size = max(size, least)
            weights[columns] = 1 / size if size else 0
        return weights

    def aligned(self, rows: Floats, like: Floats) -> Floats:
        """Return (T, D) rows, with quaternions' signs and angles' turns that suit another row."""
        return respelled(rows, like, self._groups, large=self.chart.radians != 1)

    def near(self, row: Floats, like: Floats) -> Floats:
        """Return one (D,) row, `aligned` to another."""
        return self.aligned(row[None], like)[0]

    def ends(self, skill: Skill) -> Floats:
        """Return a skill's start and goal, as (2, D) rows in these columns."""
        return self.chart.lift(np.array([skill.start, skill.goal]))

    def centre(self, skill: Skill) -> Floats:
        """Return a skill's (D,) mean row in these columns."""
        return self.mean(self.chart.lift(skill.mean).mean(axis=0, keepdims=True))

    def mean(self, rows: Floats) -> Floats:
        """Return the mean of (N, D) rows, with unit quaternions."""
        mean = np.mean([self.near(row, rows[0]) for row in rows], axis=0)
        for columns in self.quaternions:
            mean[columns] /= np.linalg.norm(mean[columns])
        return mean

    def twin(self, column: int) -> int | None:
        """Return the command that goes with a measured column of the motion, or the reverse."""
        for group in self.motion:
            for other in self.motion if column in group.columns else ():
                same = (other.role, other.part, other.form) == (group.role, group.part, group.form)
                if same and other is not group and len(other.columns) == len(group.columns):
                    return other.columns[group.columns.index(column)]
        return None

    def left_behind(self, columns: Set[int]) -> list[str]:
        """Name the other channels that should move with the joints among some columns."""
        moved = [g for g in self.motion if columns & set(g.columns)]
        arms = {group.part for group in moved if group.role is Role.JOINT}
        others = [g for g in self.motion if g.part in arms and g not in moved]
        return list(dict.fromkeys(self.channels[c].name for g in others for c in g.columns))

    def _body(self, position: Group, role: Role) -> Body:
        wanted = (role, position.command, position.part, "quaternion")
        turns = [g.columns for g in self._groups if (g.role, g.command, g.part, g.form) == wanted]
        quaternion = turns[0] if turns and len(position.columns) == 3 else ()
        return Body(list(position.columns), [*position.columns, *quaternion])

    def _gripper(self, part: str) -> Gripper:
        own = [i for i, c in enumerate(self.channels) if c.role is Role.GRIPPER and c.part == part]
        commands = [column for column in own if self.channels[column].command]
        widths = [column for column in own if column not in commands]
        return Gripper(commands + widths, len(commands))
