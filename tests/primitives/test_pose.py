import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kineme.core import rotations
from kineme.core.errors import KinemeError
from kineme.primitives import PoseDMP
from tests.primitives.motions import (
    TIMES,
    U,
    assert_consistent,
    carry,
    degrees_between,
    ease,
    peak,
    yawed,
)

TUMBLE = rotations.exp(np.column_stack([ease(U), np.sin(3 * ease(U)), -2 * ease(U) ** 2]))
turns = st.tuples(*[st.floats(-3, 3)] * 3).map(lambda vector: rotations.exp(np.array(vector)))
places = st.tuples(*[st.floats(-0.5, 0.5)] * 3).map(np.array)


@pytest.fixture(scope="module")
def carrying():
    return PoseDMP.fit(TIMES, np.hstack([carry(), TUMBLE]), 30)


@pytest.fixture(scope="module")
def descending():
    return PoseDMP.fit(TIMES, np.hstack([np.outer(1 - ease(U), [0, 0, 0.2]), TUMBLE]))


def between(dmp, start, goal):
    ends = np.r_[start, dmp.start[3:]], np.r_[goal, dmp.goal[3:]]
    return dmp.rollout(*ends, dt=2e-3).positions[:, :3]


def test_position_and_orientation_share_a_phase_at_half_speed():
    poses = np.hstack([np.outer(ease(U), [0.2, 0, 0]), yawed(90 * ease(U))])
    path = PoseDMP.fit(TIMES, poses).rollout(duration=4.0, dt=0.02).positions
    assert_allclose(path, poses, atol=1e-4)
    assert np.interp(0.1, path[:, 0], degrees_between(path[:, 3:], yawed(0))) == pytest.approx(
        45, abs=0.01
    )


def test_a_turn_past_180_degrees_with_negated_rows_is_20_degrees():
    signs = np.random.default_rng(0).choice([-1, 1], (len(U), 1))
    dmp = PoseDMP.fit(TIMES, signs * yawed(170 + 20 * ease(U)))
    for goal in (None, yawed(190), yawed(-170)):
        path = dmp.rollout(goal=goal).positions
        assert degrees_between(path[1:], path[:-1]).sum() == pytest.approx(20, abs=0.01)
        assert peak(np.diff(path, axis=0)) < 0.01


def test_several_full_turns_are_no_singularity():
    screwing = yawed(1080 * ease(U))
    path = PoseDMP.fit(TIMES, screwing, 30).rollout().positions
    assert degrees_between(path, screwing).max() < 0.2


@given(turns, turns)
def test_any_end_orientations_are_met_on_the_unit_sphere(carrying, first, last):
    path = carrying.rollout(np.r_[0, 0, 0, first], np.r_[0.3, 0, 0, last], dt=2e-3)
    assert_allclose(np.linalg.norm(path.positions[:, 3:], axis=1), 1)
    assert_allclose(
        degrees_between(path.positions[[0, -1], 3:], np.array([first, last])), 0, atol=1e-6
    )
    assert_consistent(path)


@given(turns)
def test_turning_both_ends_turns_the_whole_motion(carrying, turn):
    usual = carrying.rollout().positions
    expected = np.hstack([usual[:, :3], rotations.multiply(turn, usual[:, 3:])])
    assert_allclose(carrying.rollout(expected[0], expected[-1]).positions, expected, atol=1e-9)


@given(places, places)
def test_a_lift_and_an_approach_stay_vertical_wherever_the_ends_go(carrying, start, goal):
    path = between(carrying, start, goal)
    for leg, end in ((path[:170], start), (path[-170:], goal)):
        assert peak(leg[:, :2] - end[:2]) < 2e-3
        assert end[2] - 1e-3 < leg[:, 2].min() < end[2] + 0.06 < leg[:, 2].max()


def test_swapping_sides_mirrors_the_path(carrying):
    path = between(carrying, [0.4, 0, 0], [0, 0, 0])
    assert peak(path - carry(np.linspace(1, 0, len(path)))) < 0.02


@given(places)
def test_a_descent_arrives_from_above_even_from_below(descending, start):
    path = between(descending, start, [0, 0, 0])
    assert path[:, 2].min() > min(start[2], 0) - 1e-3
    last = path[-250:]
    assert (last[:, 2] > -1e-5).all()
    assert np.linalg.norm(last[0, :2]) < 0.1 * last[0, 2]


def test_loads_as_a_pose(carrying, tmp_path):
    carrying.save(tmp_path / "pose")
    goal = np.r_[0, 0, 0, yawed(30)]
    loaded = PoseDMP.load(tmp_path / "pose")
    assert_array_equal(loaded.rollout(goal=goal).positions, carrying.rollout(goal=goal).positions)


def test_what_is_no_rotation_is_refused(carrying):
    with pytest.raises(KinemeError, match="7 columns"):
        PoseDMP.fit(TIMES, carry())
    with pytest.raises(KinemeError, match="row 0 has length 0"):
        PoseDMP.fit(TIMES, TUMBLE * U[:, None])
    with pytest.raises(KinemeError, match="goal holds a quaternion"):
        carrying.rollout(goal=np.zeros(7))
    with pytest.raises(KinemeError, match="positions alone"):
        carrying.rollout(rotate=True)
