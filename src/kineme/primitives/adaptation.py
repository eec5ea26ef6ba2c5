"""Move a motion to new end points without spoiling its shape.

The whole motion first moves with its start. What is then missing at the goal is made up along two
ramps, which rise from 0 to 1 and are flat at both ends:

- A channel that travels from start to goal stretches its own travel, up to a limit.
- The rest is made up in transit, while the channel's vector is heading for its goal.

No channel's motion is ever turned into another's, and nothing is divided by a channel's travel, so
a small change to the goal is a small change to the path. Quaternions are turned along their ramp
on the rotation group.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.core.channels import Group, Role
from kineme.core.errors import KinemeError
from kineme.primitives.curve import Curve
from kineme.primitives.loops import QUATERNION_SLACK, sample, shift, turn

GRID = np.linspace(0, 1, 101)
"""The normalised times at which `Warp.of` looks at a motion."""

_MIDDLES = (GRID[1:] + GRID[:-1]) / 2
# Own travel may double, or be mirrored. A rise or a descent keeps a fifth of its height.
_LONGEST, _SHORTEST, _SHORTEST_VERTICAL = 1.0, -2.0, -0.8
_RAMP_SMOOTHING, _RAMP_TAPER = 0.025, 0.08


@dataclass(frozen=True, eq=False)
class Warp:
    """How one motion gives way to new end points.

    Attributes:
        ends: (2, D) the motion's own start and goal.
        ramps: (2, 3, M + 1, D) the nodes of each channel's own ramp, and of its transit ramp.
        limits: (2, D) the least and the most that a channel takes up along its own ramp.
        quaternions: (Q, 4) the columns w, x, y, z of each quaternion.
    """

    ends: Floats
    ramps: Floats
    limits: Floats
    quaternions: Ints

    @classmethod
    def of(cls, positions: Floats, groups: Sequence[Group]) -> Self:
        """Plan for a motion, given at `GRID`. In a position vector, z is taken to point up."""
        steps = np.diff(positions, axis=0)
        travel = positions[-1] - positions[0]
        directness = _ratio(np.abs(travel), np.abs(steps).sum(axis=0))
        own, transit = np.maximum(steps * np.sign(travel), 0), np.empty_like(steps)
        bounds = np.repeat([[_SHORTEST], [_LONGEST]], len(travel), axis=1)
        for group in groups:
            columns = list(group.columns)
            upright = group.form == "vector" and group.role in (Role.POSITION, Role.OBJECT_POSITION)
            transit[:, columns] = _transit(positions[:, columns], upright)[:, None]
            if upright:
                bounds[0, columns[2]] = _SHORTEST_VERTICAL
        ramps, limits = np.array([_ramps(own), _ramps(transit)]), bounds * travel * directness
        return cls(positions[[0, -1]], ramps, np.sort(limits, axis=0), _quaternions(groups))

    @classmethod
    def along(cls, ends: Floats, rates: Floats, groups: Sequence[Group]) -> Self:
        """Move all channels along one ramp, which rises at these rates over the steps of `GRID`."""
        ramps = np.tile(_ramps(rates[:, None]), (2, 1, 1, ends.shape[1]))
        return cls(ends, ramps, np.zeros_like(ends), _quaternions(groups))

    def apply(
        self, motion: Floats, u: Floats, starts: Floats, goals: Floats, duration: float
    ) -> Floats:
        """Return (B, 3, T, D) positions, velocities and accelerations between (B, D) end points.

        `motion` is (3, T, D): the motion and its derivatives in u, at the normalised times `u`.
        """
        moved = np.empty((len(starts), *motion.shape))
        ramps = np.empty((2, *motion.shape))
        for nodes, ramp in zip(self.ramps, ramps, strict=True):
            sample(nodes, u, ramp)
        shift(motion, ramps, self.ends, self.limits, starts, goals, duration, moved)
        if len(self.quaternions):
            self.check_turns(starts, "start")
            self.check_turns(goals, "goal")
        for columns in self.quaternions:
            turn(motion, ramps, self.ends, columns, starts, goals, duration, moved)
        return moved

    def check_turns(self, points: Floats, what: str) -> None:
        """Refuse (B, D) points whose quaternions are far from unit length."""
        lengths = np.square(points[:, self.quaternions]).sum(axis=-1)
        if not (abs(lengths - 1) < QUATERNION_SLACK).all():
            raise KinemeError(f"The {what} holds a quaternion that is not of unit length.")


def similarity(old: Floats, new: Floats, size: float) -> Floats:
    """Return the (D, D) least rotation, times a scale, that takes one chord to another.

    A chord that is tiny beside the motion's size gives no direction, and so the identity.
    """
    identity, length, new_length = np.eye(len(old)), np.linalg.norm(old), np.linalg.norm(new)
    if length <= 0.05 * size:
        return identity
    if len(old) == 1 or new_length == 0:
        return identity * (new @ old) / length**2
    a, b = old / length, new / new_length
    halfway = a + b if a @ b > -1 + 1e-12 else np.linalg.svd(a[None])[2][1]
    # Two mirrors make a rotation.
    mirrors = [identity - 2 * np.outer(n, n) / (n @ n) for n in (halfway, a)]
    return new_length / length * mirrors[0] @ mirrors[1]


def _quaternions(groups: Sequence[Group]) -> Ints:
    columns = [group.columns for group in groups if group.form == "quaternion"]
    return np.array(columns, dtype=np.int64).reshape(-1, 4)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.maximum(bottom, np.finfo(float).tiny)


def _transit(path: Floats, upright: bool) -> Floats:
    """Score each step of a vector's path as a place to make up a shift."""
    steps = np.diff(path, axis=0)
    speed, chord = np.linalg.norm(steps, axis=1), path[-1] - path[0]
    fallback = speed
    if upright:
        # Sideways shifts belong where the path runs level, or else is high above its contacts.
        chord[2] = 0
        depth = path[:, 2].max() - (path[1:, 2] + path[:-1, 2]) / 2
        fallback = speed * (1 - _ratio(depth, np.maximum(depth.max(), speed.sum() / 8))) ** 4
    reach = np.linalg.norm(chord, axis=0)
    heading = _ratio(np.maximum(steps @ chord, 0), speed * reach)
    return speed * heading**4 * _ratio(reach, speed.sum()) ** 2 + 0.05 * fallback


@cache
def _smoothed_sums() -> Floats:
    """Return the matrix that blurs M rates, fades them at both ends, and adds them up."""
    u = _MIDDLES[:, None]
    edge = np.clip((np.minimum(u, 1 - u) - u[0]) / _RAMP_TAPER, 0, 1)
    blur = np.exp(-0.5 * np.minimum(np.square((u - u.T) / _RAMP_SMOOTHING), 200))
    return np.cumsum(np.pad(edge * edge * (3 - 2 * edge) * blur, ((2, 1), (0, 0))), axis=0)


def _ramps(rates: Floats) -> Floats:
    """Smooth (M, K) rates of any scale into ramps. A column of zeros gets a minimum-jerk ramp."""
    fallback = np.square(_MIDDLES * (1 - _MIDDLES))[:, None]
    controls = _smoothed_sums() @ (_ratio(rates, rates.sum(axis=0)) + 1e-9 * fallback)
    return Curve.from_controls(controls / controls[-1]).nodes
