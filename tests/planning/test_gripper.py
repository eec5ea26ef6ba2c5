from dataclasses import replace

import numpy as np
import pytest

from kineme.core.channels import Channel, Role
from kineme.core.records import Demonstration
from kineme.planning.anatomy import Gripper
from kineme.planning.gripper import find_events, sensitivity
from tests.planning.tasks import XYZ, planner_of, through

TIMES = np.arange(300) / 30


def events(*columns):
    demo = Demonstration("demo", TIMES, np.column_stack(columns).astype(float), ())
    gripper = Gripper(list(range(len(columns))), int(len(columns) > 1))
    return find_events(demo, 0, gripper, sensitivity([demo], gripper))


def test_a_glitch_is_no_switch():
    command = (TIMES < 3) | (TIMES > 7)
    command[150:152] = True
    found = events(command)
    assert [event.rises for event in found] == [False, True]
    assert [TIMES[event.row] for event in found] == pytest.approx([3, 7], abs=0.1)


@pytest.mark.parametrize("seconds", [0.3, 1, 3])
def test_a_slow_noisy_closing_is_one_switch(seconds):
    noise = np.random.default_rng(0).normal(0, 1, len(TIMES))
    (event,) = events(np.interp(TIMES, (2, 2 + seconds), (100, 0)) + noise)
    assert event.switch.levels == pytest.approx([0], abs=2)
    assert event.switch.ramp == pytest.approx(0.8 * seconds, abs=0.15)


def test_each_level_is_kept():
    found = events(np.select([TIMES < 2, TIMES < 5, TIMES < 8], [100, 55, 100], 0))
    assert [event.switch.levels[0] for event in found] == [55, 100, 0]


def test_the_wait_outlasts_a_sluggish_gripper():
    (event,) = events(TIMES < 2, np.interp(TIMES, (2.3, 3.5), (0.08, 0.04)))
    assert 1.5 < event.switch.wait < 2


def carrying(widths, spoil=None, commands=()):
    """Plan from five takes in which gripper columns go from level to level as the hand moves."""
    widths = np.column_stack(widths)
    grippers = (Channel(f"g{n}", Role.GRIPPER, n in commands) for n in range(widths.shape[1]))
    channels, hand = XYZ + tuple(grippers), np.outer([0, 0, 1, 1, 2, 2, 3], [1, 0, 0])
    takes = [through(str(n), np.c_[hand, widths], "abcdef", channels) for n in range(5)]
    demos, labellings = map(list, zip(*takes, strict=True))
    if spoil:
        values = demos[0].values.copy()
        values[spoil[0], 3] = spoil[1]
        demos[0] = replace(demos[0], values=values)
    plan = planner_of(demos, labellings).plan()
    return plan.positions[[np.argmax(plan.positions[:, 0] > x) for x in (0.5, 1.5, 2.5)], 3:].T


@pytest.mark.parametrize("held", [40, 64, 74])
def test_a_wide_object_is_grasped_by_a_gripper_that_began_shut(held):
    assert carrying([(0, 80, 80, held, held, 80, 80)])[0] == pytest.approx([80, held, 80], abs=0.5)


@pytest.mark.parametrize(
    "spoil", [(slice(3), 0), (slice(15), 0), (10, 25_500), (0, -1000), (-1, 25_500)], ids=str
)
def test_wild_readings_do_not_hide_a_grasp(spoil):
    found = carrying([(80, 80, 80, 64, 64, 80, 80)], spoil)
    assert found[0] == pytest.approx([80, 64, 80], abs=0.5)


@pytest.mark.parametrize("commands", [(), (0,), (0, 1)])
def test_a_constant_column_does_not_speak_for_the_gripper(commands):
    found = carrying([[1] * 7, (8, 8, 8, 4, 4, 8, 8)], commands=commands)
    assert found == pytest.approx(np.array([[1, 1, 1], [8, 4, 8]]), abs=0.05)


def test_two_tools_on_one_hand_each_switch_in_their_turn():
    found = carrying([(0, 0, 0, 1, 1, 1, 1), (0, 0, 0, 0, 0, 9, 9)], commands=(0, 1))
    assert found == pytest.approx(np.array([[0, 1, 1], [0, 0, 9]]), abs=0.05)


def test_a_lone_demonstration_tells_a_wide_object_from_a_wobbling_trigger():
    wide = np.select([TIMES < 1, TIMES < 4, TIMES < 7], [0, 80, 64], 80)
    assert [event.rises for event in events(wide)] == [True, False, True]
    assert len(events((np.abs(TIMES - 5) < 2) + 0.035 * np.sin(2 * TIMES))) == 2
