"""Bent paths stay out of the table, whichever way the frame's axes point."""

import numpy as np
import pytest

from kineme.core.channels import Channel, Role
from kineme.planning import Scene
from tests.planning.tasks import XYZ, labelling, planner_of, through
from tests.planning.test_planner import assert_smooth_from_rest_to_rest

UPWARDS = {"z": (0, 0, 1), "-z": (0, 0, -1), "y": (0, 1, 0)}


def picking(up):
    """Come down on an object from above, grasp it, wait, and lift it by 0.15."""
    stops = [(0, 0.35, 0), (0.4, 0.15, 0), (0.4, 0, 0), (0.4, 0, 1), (0.4, 0, 1), (0.4, 0.15, 1)]
    points = [(*(np.multiply(up, height) + np.r_[x, 0, 0]), grip) for x, height, grip in stops]
    takes = []
    for aside in (-0.05, 0, 0.05):
        moved = np.array(points)
        moved[1:, 0] += aside
        demo, _ = through(str(aside), moved, "a", (*XYZ, Channel("grip", Role.GRIPPER, True)))
        takes.append((demo, labelling(demo, [(0, "reach"), (100, "lift")])))
    return planner_of(*zip(*takes, strict=True))


@pytest.mark.parametrize("axis", UPWARDS)
@pytest.mark.parametrize("height", [0.01, 0.04, 0.1])
def test_a_lower_lift_does_not_push_down_first(axis, height):
    up = np.array(UPWARDS[axis])
    plan = picking(up).plan(goals={"lift": {axis[-1]: height * up.sum()}}, rate=1000)
    heights = plan.positions[:, :3] @ up
    assert heights.min() > -0.002
    assert heights[-1] == pytest.approx(height)
    assert_smooth_from_rest_to_rest(plan)
    demonstrated = 0.15 * np.pi**2 / 2
    assert np.abs(plan.accelerations[plan.segments[1].start :, :3]).max() < 2 * demonstrated


@pytest.mark.parametrize("axis", UPWARDS)
def test_a_hand_that_starts_low_still_comes_from_above(axis):
    up = np.array(UPWARDS[axis])
    plan = picking(up).plan(["reach"], scene=Scene(state={axis[-1]: 0.01 * up.sum()}))
    heights = plan.positions[:, :3] @ up
    assert heights.min() > -0.002
    assert heights[np.argmax(plan.positions[:, 0] > 0.35)] > 0.08


def test_with_no_gripper_and_no_objects_the_table_is_below():
    demo, _ = through("a", [(0, 0, 0), (0.3, 0, 0), (0.3, 0, 0.15)], "a")
    plan = planner_of([demo], [labelling(demo, [(0, "up")])]).plan(goals={"up": {"z": 0.02}})
    assert plan.positions[:, 2].min() > -0.002
