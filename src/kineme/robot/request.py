"""Put a request that may speak of a robot's joints into the terms of a library's channels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kineme.core.channels import Channel, Role
from kineme.planning import Scene, Step
from kineme.robot.naming import arm_columns

if TYPE_CHECKING:
    from kineme.robot.robot import Robot
    from kineme.skills import Skill


def translated(
    robot: "Robot",
    example: "Skill",
    sequence: Sequence[str | Step] | None,
    scene: Scene,
    goals: Mapping[str, Any],
    follow: str | None,
) -> tuple[dict[str, Any], str]:
    """Return the planner's arguments, and whether the robot is to follow the pose or the joints."""
    channels = example.channels
    steps = [step for step in sequence or () if isinstance(step, Step)]
    given = [scene.state, *goals.values()]
    given += [values for step in steps for values in (step.goal, *step.via.values())]
    follow = follow or ("pose" if _pose_leads(channels, given) else "joints")

    def convert(values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        if follow == "joints":
            return robot.in_channels(values, channels)
        return robot.complete(values, channels, example.start)

    def converted(step: str | Step) -> str | Step:
        if isinstance(step, str):
            return step
        via = {share: convert(values) for share, values in step.via.items()}
        return replace(step, goal=convert(step.goal), via=via)

    return {
        "sequence": [converted(step) for step in sequence or ()] if steps else sequence,
        "scene": replace(scene, state=convert(scene.state)),
        "goals": {skill: convert(goal) for skill, goal in goals.items()},
    }, follow


def _pose_leads(channels: Sequence[Channel], given: Sequence[Any]) -> bool:
    """Tell whether the planner will move the pose and leave the joints behind.

    Otherwise the joints are the better guide: they pass through singularities, and do not depend
    on which link the pose was recorded for.
    """
    roles = {channel.role for channel in channels}
    if Role.POSITION not in roles:
        return False
    if Role.OBJECT_POSITION in roles or not arm_columns(channels):
        return True
    pose = {c.name for c in channels if c.role in (Role.POSITION, Role.ORIENTATION)}
    # A goal that is a whole row sets the pose too.
    return any(not isinstance(x, Mapping) or pose & x.keys() for x in given if x is not None)
