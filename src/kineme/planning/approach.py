"""Line the hand up before a short approach whose goal has moved, as for a peg and its hole."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kineme.core.arrays import Floats
from kineme.planning.anatomy import Anatomy
from kineme.planning.surfaces import Surfaces
from kineme.planning.uses import Leg, Use

Goal = dict[int, float]
"""Values by column."""


class _Move(NamedTuple):
    step: int
    leg: int
    change: Floats


def lined_up(
    uses: Sequence[Use], goals: Sequence[Goal], anatomy: Anatomy, surfaces: Surfaces
) -> list[dict[int, Goal]]:
    """Return, for each step, goals for those of its legs that come before such an approach.

    The longer move before the approach then absorbs the change, unless a gripper switches between
    the two, or that move has a goal of its own.
    """
    aims: list[dict[int, Goal]] = [{} for _ in uses]
    before = None
    for step, (use, goal) in enumerate(zip(uses, goals, strict=True)):
        origin = use.start.row
        places = {column: value for column, value in goal.items() if anatomy.linear[column]}
        for index, leg in enumerate(use.legs):
            change, origin = leg.end.row - origin, leg.end.row
            arrives = bool(places) and index == use.arrival
            if arrives and before:
                aims[before.step][before.leg] = _aim(places, leg, change, before, surfaces)
            if leg.switch or arrives:
                before = None
            elif not leg.still:
                before = _Move(step, index, change)
    return aims


def _aim(goal: Goal, leg: Leg, change: Floats, before: _Move, surfaces: Surfaces) -> Goal:
    """Return where a leg should start to reach a goal, or nothing if it is no short approach."""
    along = surfaces.faced_by(change)
    sizes = np.linalg.norm(surfaces.envelope.weights * [change, before.change], axis=1)
    if along is None or sizes[0] >= sizes[1]:
        return {}
    aim = {column: value - change[column] for column, value in goal.items()}
    if along in goal and (goal[along] - leg.end.row[along]) * change[along] > 0:
        del aim[along]  # To go deeper is no reason to travel lower.
    return aim
