"""Simulated demonstrations on a real arm's joints: reach, close the gripper, carry, open it."""

from functools import cache

import numpy as np

from kineme.core.channels import Channel, Role
from kineme.core.records import Demonstration, Segment
from kineme.library import learn
from kineme.robot import Robot
from tests.robot.arms import through

SKILLS = ("reach", "grasp", "carry", "release")
FINGER = Channel("/joint_states/position/finger", Role.GRIPPER)


def demonstrate(arm, seed):
    """Return one demonstration at 50 Hz, named as in a bag, and its true segments."""
    rng = np.random.default_rng(seed)
    moves = np.zeros((2, len(arm.names)))
    moves[:, :3] = [[0.5, 0.4, -0.2], [-0.5, 0.2, 0.2]]
    pick, place = arm.home + moves + rng.normal(0, 0.02, moves.shape)
    stops = [[*arm.home, 0.04], [*pick, 0.04], [*pick, 0], [*place, 0], [*place, 0.04]]
    channels = (*(Channel(f"/joint_states/position/{n}", Role.JOINT) for n in arm.names), FINGER)
    plan = through(stops, np.array([2, 1, 2.5, 1]) * rng.uniform(0.9, 1.1, 4), channels, 50)
    name, values = f"demo_{seed}", plan.positions + rng.normal(0, 1e-5, plan.positions.shape)
    steps = zip(plan.segments, SKILLS, strict=True)
    segments = [Segment(name, step.start, step.stop, skill) for step, skill in steps]
    return Demonstration(name, plan.times, values, channels), segments


@cache
def library(arm, space="joints"):
    """Learn from four demonstrations of the "joints", the "pose" or "both"."""
    demos, segments = zip(*(demonstrate(arm, seed) for seed in range(4)), strict=True)
    robot = Robot.load(arm.urdf, units="rad,m")
    if space == "pose":
        posed, kept = map(robot.with_pose, demos), slice(len(arm.names), None)
        demos = [Demonstration(d.name, d.times, d.values[:, kept], d.channels[kept]) for d in posed]
    examples = [row for rows in segments for row in rows]
    return learn(list(demos), examples=examples, robot=robot if space == "both" else None)
