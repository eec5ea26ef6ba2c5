"""The tool's pose among recorded channels, as (T, 7) rows x, y, z, qw, qx, qy, qz in metres."""

from collections.abc import Sequence

import numpy as np

from kineme.core import rotations
from kineme.core.angles import from_quaternions
from kineme.core.arrays import Floats
from kineme.core.channels import AXES, Channel, Group, Role, groups
from kineme.core.errors import KinemeError
from kineme.robot.naming import arm_columns
from kineme.robot.units import Units

TOOL_CHANNELS = tuple(
    Channel(f"tool.{axis}", role, axis=axis)
    for role, form in ((Role.POSITION, "vector"), (Role.ORIENTATION, "quaternion"))
    for axis in AXES[form]
)
"""The channels that forward kinematics adds to a recording."""


def tool_positions(channels: Sequence[Channel]) -> list[Group]:
    """Return the measured 3-D positions, or the commanded ones if the arm has nothing else."""
    found = [g for g in groups(channels) if g.role is Role.POSITION and g.form == "vector"]
    measured = [group for group in found if not group.command]
    return measured if measured or arm_columns(channels) else found


def pose_groups(channels: Sequence[Channel]) -> list[Group]:
    """Return the tool's position, then its orientation if that was recorded."""
    found = tool_positions(channels)
    if len(found) != 1:
        raise KinemeError(
            f"Inverse kinematics needs one tool position x, y, z, and the plan has {len(found)}. "
            "Plan in joint space with --follow joints, or learn from one arm's --channels."
        )
    key = Role.ORIENTATION, found[0].command, found[0].part
    return (
        found + [g for g in groups(channels) if (g.role, g.command, g.part) == key and g.form][:1]
    )


def read_poses(values: Floats, channels: Sequence[Channel], units: Units) -> Floats:
    """Return the poses in (T, D) recorded values; (T, 3) if they hold no orientation."""
    position, *orientation = pose_groups(channels)
    poses = values[:, position.columns] * units.metres
    for group in orientation:
        turn = values[:, group.columns]
        if group.form != "quaternion":
            turn = rotations.from_angles(turn * units.radians, group.form)
        poses = np.hstack([poses, rotations.continuous(turn)])
    return poses


def pose_values(
    pose: Floats, channels: Sequence[Channel], units: Units, near: Floats
) -> dict[str, float]:
    """Return a (7,) pose as values of the channels, its angles wound as in the (D,) row `near`."""
    values: dict[str, float] = {}
    for group in pose_groups(channels):
        usual = near[list(group.columns)]
        if group.form == "vector":
            row = pose[:3] / units.metres
        elif group.form == "quaternion":
            row = pose[3:] * np.copysign(1, pose[3:] @ usual)
        else:
            angles = from_quaternions(pose[None, 3:], group.form, usual * units.radians)
            row = angles[0] / units.radians
        values |= {channels[i].name: float(x) for i, x in zip(group.columns, row, strict=True)}
    return values


def gaps(reached: Floats, wanted: Floats) -> tuple[Floats, Floats]:
    """Return the (T,) distances and angles between poses. A (T, 3) `wanted` has no angle."""
    distances = np.linalg.norm(reached[:, :3] - wanted[:, :3], axis=1)
    if wanted.shape[1] == 3:
        return distances, np.zeros(len(wanted))
    cosines = np.sum(reached[:, 3:] * wanted[:, 3:], axis=1) / np.linalg.norm(wanted[:, 3:], axis=1)
    return distances, 2 * np.arccos(np.minimum(np.abs(cosines), 1.0))
