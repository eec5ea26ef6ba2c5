"""Line the hand up before a short approach whose goal has moved, as for a peg and its hole."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kineme.core.arrays import Floats
from kineme.planning.surfaces import Surfaces
from kineme.planning.uses import Use

Goal = dict[int, float]
"""Values by column."""


class _Move(NamedTuple):
    step: int
    leg: int
    change: Floats


def lined_up(
    uses: Sequence[Use], goals: Sequence[Goal], surfaces: Surfaces
) -> list[dict[int, Goal]]:
    """Return, for each step, goals for those of its legs that come before such an approach.

    The longer move before the approach then absorbs the change, unless a gripper switches between
    the two, or that move has a goal of its own.
    """
    aims: list[dict[int, Goal]] = [{} for _ in uses]
    weights, before = surfaces.envelope.weights, None
    for step, (use, goal) in enumerate(zip(uses, goals, strict=True)):
        origin = use.start.row
        for index, leg in enumerate(use.legs):
            change, origin = leg.end.row - origin, leg.end.row
            arrives = bool(goal) and index == use.arrival
            if arrives and before and surfaces.faced_by(change):
                sizes = np.linalg.norm(weights * [change, before.change], axis=1)
                if sizes[0] < sizes[1]:
                    aim = {column: value - change[column] for column, value in goal.items()}
                    along = int(np.argmax(np.abs(change) * weights))
                    if along in goal and (goal[along] - origin[along]) * change[along] > 0:
                        del aim[along]  # To go deeper is no reason to travel lower.
                    aims[before.step][before.leg] = aim
            if leg.switch or arrives:
                before = None
            elif not leg.still:
                before = _Move(step, index, change)
    return aims
