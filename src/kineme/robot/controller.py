"""A plan as the content of trajectory_msgs/JointTrajectory, with no ROS behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from kineme.core.arrays import Floats, as_floats, as_times
from kineme.core.channels import Role
from kineme.core.errors import KinemeError
from kineme.core.records import Trajectory
from kineme.planning import DISAGREE
from kineme.robot.naming import arm_columns, bare_name, named_columns
from kineme.robot.units import Units

_NANOSECONDS = 10**9
_MOST_RADIANS = 4 * np.pi
_REST = 1e-3
"""The share of its peak speed below which a trajectory counts as ending at rest."""


@dataclass(frozen=True, eq=False)
class JointTrajectory:
    """What a joint trajectory controller is sent.

    Attributes:
        names: The J joints.
        times: (T,) seconds from the start.
        motion: (3, T, J) positions, velocities and accelerations.
    """

    names: tuple[str, ...]
    times: Floats
    motion: Floats

    def points(self) -> Iterator[tuple[Floats, Floats, Floats, int, int]]:
        """Yield each point's positions, velocities, accelerations, seconds and nanoseconds."""
        stamps = np.rint(self.times * _NANOSECONDS)
        as_times(stamps, len(stamps), "The plan's times in nanoseconds")
        motion = as_floats(self.motion.swapaxes(0, 1), "The plan").copy()
        # The controller rejects a last velocity above 1.2e-7.
        motion[-1, 1:] = 0.0
        for (positions, velocities, accelerations), stamp in zip(motion, stamps, strict=True):
            yield positions, velocities, accelerations, *divmod(int(stamp), _NANOSECONDS)


@dataclass(frozen=True, eq=False)
class RobotTrajectory(Trajectory):
    """A plan that one robot can follow.

    Attributes:
        arm: The arm's motion under the URDF's joint names, in radians and metres.
    """

    arm: JointTrajectory = field(kw_only=True)


def messages(
    plan: Trajectory, units: str | None = None, joints: Sequence[str] = ()
) -> dict[str, JointTrajectory]:
    """Split a plan into an "arm" message and, if it has a gripper, a "gripper" message.

    A controller rejects joints that are not its own, so the two travel apart. The gripper's
    command stays in its recorded units. `units` and `joints` describe a plan that has not been
    adapted to a robot.
    """
    motion = stacked(plan)
    found = {"arm": plan.arm if isinstance(plan, RobotTrajectory) else _arm(plan, units, joints)}
    grippers = [i for i, channel in enumerate(plan.channels) if channel.role is Role.GRIPPER]
    if columns := [i for i in grippers if plan.channels[i].command] or grippers:
        names = tuple(bare_name(plan.channels[i].name) for i in columns)
        found["gripper"] = JointTrajectory(names, plan.times, motion[..., columns])
    return found


def stacked(plan: Trajectory) -> Floats:
    """Return a copy of the positions, velocities and accelerations as one (3, T, D) array."""
    return np.stack([plan.positions, plan.velocities, plan.accelerations])


def _arm(plan: Trajectory, units: str | None, joints: Sequence[str]) -> JointTrajectory:
    recorded = arm_columns(plan.channels)
    if not recorded:
        raise KinemeError(
            "The plan has no joint channels, so a joint trajectory needs inverse kinematics. "
            "Give the robot's URDF with --robot, or write a .csv file."
        )
    if DISAGREE in plan.notes:
        raise KinemeError(f"{DISAGREE} Add it, or write a .csv file.")
    columns = named_columns(
        plan.channels, joints or [bare_name(plan.channels[i].name) for i in recorded]
    )
    motion = stacked(plan)[..., list(columns.values())] * Units.parse(units).radians
    angles, speeds = np.abs(motion[0]).max(axis=0), np.abs(motion[1])
    if angles.max() > _MOST_RADIANS:
        raise KinemeError(
            f"{list(columns)[angles.argmax()]} reaches {angles.max():.4g} rad, over two turns. "
            "Check --units; or, if the joint can turn so far, give the robot's URDF with --robot."
        )
    if speeds[-1].max() > _REST * speeds.max():
        raise KinemeError(
            f"{list(columns)[speeds[-1].argmax()]} still moves at {plan.times[-1]:.3f} s, "
            "and a controller accepts only a trajectory that ends at rest. "
            "Export a plan, or adapt this motion to a robot first."
        )
    return JointTrajectory(tuple(columns), plan.times, motion)
