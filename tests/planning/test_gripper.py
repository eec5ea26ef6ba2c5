import numpy as np
import pytest

from kineme.core.records import Demonstration
from kineme.planning.anatomy import Gripper
from kineme.planning.gripper import find_events

TIMES = np.arange(300) / 30


def events(*columns):
    demo = Demonstration("demo", TIMES, np.column_stack(columns).astype(float), ())
    gripper = Gripper(list(range(len(columns))), len(columns) > 1)
    return find_events(demo, 0, gripper, np.ptp(demo.values[:, 0]))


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
