"""The joints between a robot's base and its tool, and their forward kinematics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kineme.core import rotations
from kineme.core.arrays import Floats, as_floats
from kineme.core.errors import KinemeError, UnknownNameError, require
from kineme.robot.joints import LINK, Joint, is_gripper

_TOOL_WORDS = ("tcp", "tool0", "gripper_frame", "ee_", "_ee", "end_effector", "flange")
"""What URDFs call the tool's link, the likeliest first."""


@dataclass(frozen=True, eq=False)
class Chain:
    """A serial arm.

    Attributes:
        model: The robot's Pinocchio model, with every other joint locked.
        joints: From base to tip.
        base: The link that poses are measured from.
        tip: The link whose pose is the tool's.
    """

    model: Any = field(repr=False)
    joints: tuple[Joint, ...] = field(repr=False)
    base: str
    tip: str

    @classmethod
    def between(cls, model: Any, joints: dict[str, Joint], base: str | None, tip: str) -> "Chain":
        """Cut the chain out of a whole robot. The base defaults to the root link."""
        pin = require("pinocchio", "robot")
        links = _links(model)
        base = base or next(iter(links))
        for link in (base, tip):
            if link not in links:
                raise UnknownNameError("link", link, links)
        above, path = (list(model.supports[links[link]]) for link in (base, tip))
        moving = path[len(above) :]
        if not moving or path[: len(above)] != above:
            raise KinemeError(f"No chain of joints leads from {base} out to {tip}.")
        names = [model.names[index] for index in moving]
        if passive := [name for name in names if name not in joints or joints[name].mimic]:
            raise KinemeError(
                f"{passive[0]} lies between {base} and {tip}, and is a mimic, floating or planar "
                "joint. Choose links on one side of it with --base and --tip."
            )
        locked = [index for index in range(1, model.njoints) if index not in moving]
        reduced = pin.buildReducedModel(model, locked, pin.neutral(model))
        return cls(reduced, tuple(joints[name] for name in names), base, tip)

    @property
    def names(self) -> list[str]:
        """The joints' names."""
        return [joint.name for joint in self.joints]

    def gather(self, positions: Mapping[str, ArrayLike], source: str) -> Floats:
        """Stack the chain's joints along a last axis, or name one that `source` lacks."""
        if missing := [name for name in self.names if name not in positions]:
            raise KinemeError(
                f"{source} lacks {', '.join(missing)}, on the way from {self.base} to {self.tip}. "
                "Give every joint of the arm, or choose other links with --base and --tip."
            )
        return as_floats(np.stack([positions[name] for name in self.names], axis=-1), source)

    @property
    def base_placement(self) -> Any:
        """The transform from the base to the root."""
        return self.model.frames[self.model.getFrameId(LINK + self.base)].placement

    def poses(self, positions: Floats) -> Floats:
        """Return the tip's (T, 7) poses x, y, z, qw, qx, qy, qz for (T, J) joint positions."""
        pin = require("pinocchio", "robot")
        model, data, tip = (
            self.model,
            self.model.createData(),
            self.model.getFrameId(LINK + self.tip),
        )
        base, zero = self.base_placement, pin.neutral(model)
        poses = np.empty((len(positions), 7))
        for row, position in enumerate(np.ascontiguousarray(positions)):
            # Pinocchio holds a continuous joint as a cosine and a sine, which `integrate` makes.
            pin.forwardKinematics(model, data, pin.integrate(model, zero, position))
            poses[row] = pin.SE3ToXYZQUAT(base.actInv(pin.updateFramePlacement(model, data, tip)))
        return np.hstack([poses[:, :3], rotations.continuous(poses[:, [6, 3, 4, 5]])])


def find_tip(model: Any, joints: dict[str, Joint]) -> str | None:
    """Return the tool's link of a robot with one arm, or None if the robot branches."""
    arm = [model.getJointId(n) for n, j in joints.items() if not (j.mimic or is_gripper(n))]
    if not arm or not set(arm) <= set(model.supports[max(arm)]):
        return None
    links = [link for link, joint in _links(model).items() if joint == max(arm)]
    return next((link for word in _TOOL_WORDS for link in links if word in link.lower()), links[-1])


def _links(model: Any) -> dict[str, int]:
    """Map each link, the root first, to the index of the joint that carries it."""
    links = (frame for frame in model.frames if frame.name.startswith(LINK))
    return {link.name.removeprefix(LINK): link.parentJoint for link in links}
