"""One robot: poses for its recordings, and plans that it can follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.channels import Channel
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.core.records import Demonstration, Trajectory
from kineme.planning import Planner, Scene, Step
from kineme.planning.request import number
from kineme.robot import tool
from kineme.robot.chain import Chain, find_tip
from kineme.robot.controller import RobotTrajectory
from kineme.robot.joints import Joint, beyond_limits, read_limits, read_urdf
from kineme.robot.naming import arm_columns, matched_columns, named_columns
from kineme.robot.request import translated
from kineme.robot.units import Units

_CALIBRATION = 0.25
"""Radians by which a recorded joint may pass its limit before its units are doubted."""


@dataclass(frozen=True, eq=False)
class Robot:
    """A robot, and how recordings relate to it. `Robot.load` makes one.

    Attributes:
        joints: Every joint that turns or slides, by name.
        units: The recorded units.
        arm: From the base to the tool; None if there are several and no tip was chosen.
        order: The joint of each joint channel; empty to match them by name.
    """

    joints: dict[str, Joint] = field(repr=False)
    units: Units
    arm: Chain | None
    order: tuple[str, ...]

    @classmethod
    def load(
        cls,
        urdf: str | Path,
        limits: str | Path | None = None,
        *,
        units: str | None = None,
        tip: str | None = None,
        base: str | None = None,
        joints: Sequence[str] = (),
    ) -> "Robot":
        """Read a robot's description.

        Args:
            urdf: The URDF file. Its meshes are not needed.
            limits: A MoveIt joint_limits.yaml, which may tighten the URDF's limits.
            units: The recorded units: rad or deg, and m, cm or mm, such as "rad,m".
            tip: The link whose pose is the tool's. By default, the tool link of the only arm.
            base: The link that poses are measured from. By default, the root.
            joints: The URDF's name for each joint channel, in the channels' order, with "" for
                one to leave out. By default they are matched by name.
        """
        model, found = read_urdf(Path(urdf))
        if limits is not None:
            found = read_limits(Path(limits), found)
        if unknown := [name for name in joints if name and name not in found]:
            raise UnknownNameError("joint", unknown[0], found)
        tip = tip or find_tip(model, found)
        arm = Chain.between(model, found, base, tip) if tip else None
        return cls(found, Units.parse(units), arm, tuple(joints))

    @property
    def chain(self) -> Chain:
        """The arm, for work that cannot do without one."""
        if self.arm is None:
            raise KinemeError("The robot has more than one arm. Name the tool's link with --tip.")
        return self.arm

    def columns(self, channels: Sequence[Channel]) -> dict[str, int]:
        """Return the column of each joint that the channels record."""
        if self.order and arm_columns(channels):
            return named_columns(channels, self.order)
        return matched_columns(channels, list(self.joints), self.arm.names if self.arm else [])

    def scale(self, joint: str) -> float:
        """Return the radians or metres in one recorded unit of a joint."""
        return self.units.metres if self.joints[joint].linear else self.units.radians

    def recorded(self, values: Floats, channels: Sequence[Channel]) -> dict[str, Floats]:
        """Return each recorded joint's (T,) positions in radians or metres, from (T, D) values."""
        return {name: values[:, i] * self.scale(name) for name, i in self.columns(channels).items()}

    def with_pose(self, demo: Demonstration) -> Demonstration:
        """Add the tool's pose to a recording of joints, as the channels tool.x to tool.qz.

        A recording that has a pose already is returned as it is.
        """
        if tool.tool_positions(demo.channels):
            return demo
        positions = self.chain.gather(self.recorded(demo.values, demo.channels), demo.name)
        if broken := beyond_limits(positions, self.chain.joints, _CALIBRATION):
            raise KinemeError(
                f"{demo.name}, row {broken[0]}: {broken[1]}. Check --units and --joints."
            )
        poses = self.chain.poses(positions)
        poses[:, :3] /= self.units.metres
        channels = demo.channels + tool.TOOL_CHANNELS
        return replace(demo, values=np.hstack([demo.values, poses]), channels=channels)

    def posture(self, state: Mapping[str, float], channels: Sequence[Channel]) -> dict[str, float]:
        """Return the joints that a state gives, in radians or metres.

        A channel's name gives a value in the recorded units; a joint's name, in the URDF's.
        """
        names = {joint: channels[i].name for joint, i in self.columns(channels).items()}
        return {joint: number(state[joint], joint) for joint in self.joints if joint in state} | {
            joint: number(state[name], name) * self.scale(joint)
            for joint, name in names.items()
            if name in state
        }

    def in_channels(
        self, state: Mapping[str, float], channels: Sequence[Channel]
    ) -> dict[str, float]:
        """Return a state with its joints under their channels' names, and no others."""
        posture, names = self.posture(state, channels), {channel.name for channel in channels}
        values = {name: x for name, x in state.items() if name in names or name not in self.joints}
        for joint, column in self.columns(channels).items():
            if joint in posture:
                values.setdefault(channels[column].name, posture[joint] / self.scale(joint))
        return values

    def complete(
        self, state: Mapping[str, float], channels: Sequence[Channel], near: Floats | None = None
    ) -> dict[str, float]:
        """Return a state or goal in channels alone, with the pose that its joints imply.

        Args:
            state: Values by the name of a channel or of a joint, as for `posture`.
            channels: The library's channels.
            near: A (D,) demonstrated row, which settles whether 180 degrees is written as -180.
        """
        posture, values = self.posture(state, channels), self.in_channels(state, channels)
        if len(tool.tool_positions(channels)) == 1 and set(posture) & set(self.chain.names):
            position = self.chain.gather(posture, "A state or goal that gives joints")
            pose = self.chain.poses(position[None])[0]
            near = np.zeros(len(channels)) if near is None else near
            values = tool.pose_values(pose, channels, self.units, near) | values
        return values

    def plan(
        self,
        planner: Planner,
        sequence: Sequence[str | Step] | None = None,
        *,
        scene: Scene | None = None,
        goals: Mapping[str, Any] | None = None,
        follow: str | None = None,
        **options: Any,
    ) -> RobotTrajectory:
        """Plan with a library's planner, then `adapt` the plan.

        The scene's state, goals and via points may give the arm's joints, by either name. By
        default the robot follows the recorded joints, unless there are none, or objects or the
        request move the pose. The other arguments are those of `Planner.plan`.
        """
        scene = scene or Scene()
        request, follow = translated(self, planner.skills[0], sequence, scene, goals or {}, follow)
        return self.adapt(planner.plan(**request, **options), follow, scene.state)

    def adapt(
        self,
        plan: Trajectory,
        follow: str | None = None,
        start: Mapping[str, float] | None = None,
    ) -> RobotTrajectory:
        """Turn a plan into joint motion within the limits, at the plan's rate and never faster.

        Args:
            plan: From a library or a skill.
            follow: "pose" for inverse kinematics, or "joints". By default the pose, if the plan
                has one, since a new scene moves the pose and not the recorded joints.
            start: The present joints, as for `posture`. Inverse kinematics sets out from them.

        Raises:
            KinemeError: If a pose is out of reach or a joint passes a limit. It names the step,
                the joint and the planned time.
        """
        # SciPy's interpolation takes a while to import, and only this method needs it.
        from kineme.robot.adapting import adapt

        return adapt(self, plan, follow, start or {})
