import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from kineme.core.errors import KinemeError
from kineme.core.records import Trajectory
from kineme.primitives import DMP, Obstacle, PoseDMP, loops
from tests.primitives.motions import (
    TIMES,
    U,
    assert_consistent,
    degrees_between,
    ease,
    peak,
    reach,
    yawed,
)

DT = 1e-3


@pytest.fixture(scope="module")
def line():
    return DMP.fit(TIMES, np.outer(ease(U), [0.4, 0, 0]))


@pytest.fixture(scope="module")
def pose():
    return PoseDMP.fit(TIMES[:170], np.hstack([reach(), yawed(90 * ease(U))])[:170])


def as_path(commands):
    return Trajectory(DT * np.arange(len(commands)), *np.swapaxes(commands, 0, 1))


def test_left_alone_it_follows_the_rollout_until_it_is_at_rest(pose):
    ends = np.r_[0, 0, 0, yawed(-20)], np.r_[0.3, 0.2, 0.1, yawed(150)]
    stepped = pose.stepper(*ends, duration=3.0, dt=0.004).run()
    rolled = pose.rollout(*ends, duration=3.0, times=stepped.times)
    assert_allclose(stepped.positions, rolled.positions, atol=1e-4)
    assert_allclose(stepped.accelerations[:700], rolled.accelerations[:700], atol=1e-8)
    assert_allclose(stepped.positions[-1], ends[1], atol=1e-5)
    assert peak(stepped.velocities[-1:]) < 1e-5


def test_a_goal_that_jumps_is_reached_without_a_jolt(pose):
    stepper, goal = pose.stepper(dt=DT), np.r_[0.4, 0.3, 0.2, yawed(20)]
    path = as_path([stepper.step(goal if tick > 800 else None) for tick in range(5000)])
    assert stepper.done
    assert_allclose(path.positions[-1, :3], goal[:3], atol=1e-6)
    assert degrees_between(path.positions[-1, 3:], goal[3:]) < 1e-4
    assert_allclose(np.linalg.norm(path.positions[:, 3:], axis=1), 1)
    assert peak(np.diff(path.accelerations[:1600], axis=0)) < 0.05 * peak(path.accelerations)


def test_a_moving_goal_is_tracked_with_true_derivatives(line):
    stepper = line.stepper(dt=DT)
    path = as_path([stepper.step([0.4, 2e-5 * tick, 0]) for tick in range(4000)])
    assert_allclose(path.velocities[-1], [0, 0.02, 0], atol=1e-4)
    assert peak(path.positions[-1:] - [0.4, 0.08, 0]) < 0.01
    assert_consistent(path)


def test_the_phase_waits_for_a_blocked_robot_and_then_goes_on(line):
    stepper, robot, commands = line.stepper(dt=DT, max_lag=0.02), line.start, []
    for tick in range(6000):
        commands.append(stepper.step(measured=robot))
        robot = robot if 600 < tick < 3000 else commands[-1][0]
        if tick == 2900:
            assert 0.02 <= commands[-1][0][0] - robot[0] < 0.045
            assert stepper.progress < 0.5
            assert not stepper.done
    assert stepper.done
    assert_allclose(robot, line.goal, atol=1e-9)
    assert_consistent(as_path(commands[:3000]), share=0.03)


def test_a_measured_quaternion_of_the_other_sign_is_no_lag():
    dmp = PoseDMP.fit(TIMES, yawed(90 * ease(U)))
    stepper, robot = dmp.stepper(), dmp.start
    for _ in TIMES[1:]:
        robot = stepper.step(measured=-robot)[0]
    assert stepper.done


def test_nothing_compiles_inside_the_control_loop(line, pose):
    for dmp in (line, pose):
        stepper, frozen = dmp.stepper(), dmp.goal
        frozen.flags.writeable = False
        stepper.step(frozen, dmp.start.astype(np.float32))
        stepper.avoid([Obstacle([9, 9], 1)])
        stepper.step(list(frozen))
    assert len(loops.advance.signatures) == 1


@given(st.floats(0.12, 0.28), st.sampled_from([0, 1e-9, -0.01, 0.04]), st.floats(0.01, 0.1))
def test_an_obstacle_is_cleared_even_head_on(line, along, aside, radius):
    centre = [along, aside, 0]
    path = line.stepper(dt=0.02, obstacles=[Obstacle(centre, radius)]).run()
    assert np.linalg.norm(path.positions - centre, axis=1).min() >= radius
    assert peak(path.positions[:, 1:]) < 2 * radius + 0.02
    assert_allclose(path.positions[-1], line.goal, atol=1e-5)
    assert peak(path.accelerations) < 6


def test_a_distant_obstacle_changes_nothing(line):
    path = line.stepper(obstacles=[Obstacle([0.2, 0.3, 0], 0.05)]).run()
    assert_allclose(path.positions, line.rollout().positions, atol=1e-9)


def test_obstacles_can_appear_on_the_way_and_leave_orientation_alone(pose):
    balls = [Obstacle(reach()[row], 0.03) for row in (100, 125)]
    stepper = pose.stepper()
    before = [stepper.step()[0] for _ in range(40)]
    stepper.avoid(balls)
    path = np.array(before + [stepper.step()[0] for _ in range(129)])
    for ball in balls:
        assert np.linalg.norm(path[:, :3] - ball.centre, axis=1).min() >= 0.03
    assert_allclose(path[:, 3:], pose.rollout().positions[1:, 3:], atol=1e-9)


def test_a_blocked_way_is_refused(line):
    with pytest.raises(KinemeError, match="goal lies in obstacle 0"):
        line.stepper(obstacles=[Obstacle(line.goal, 0.05)]).run()
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    fence = [Obstacle([0.4 + 0.1 * np.cos(a), 0.1 * np.sin(a)], 0.04) for a in angles]
    with pytest.raises(KinemeError, match=r"block the way|cannot keep out"):
        line.stepper(obstacles=fence).run()
    with pytest.raises(KinemeError, match="centres of one length"):
        line.stepper(obstacles=[Obstacle([0, 0, 0, 0], 0.1)])


@pytest.mark.parametrize(
    ("given_", "cause"),
    [
        ({"goal": [0, 0, np.nan, 1, 0, 0, 0]}, "goal has NaN"),
        ({"goal": np.zeros(7)}, "not of unit length"),
        ({"goal": "there"}, "array of numbers"),
        ({"measured": [0, 0, 0]}, r"measured must have shape \(7,\)"),
    ],
)
def test_a_bad_step_is_refused_and_changes_nothing(pose, given_, cause):
    stepper = pose.stepper()
    with pytest.raises(KinemeError, match=cause):
        stepper.step(**given_)
    assert_allclose(stepper.step()[0], pose.rollout().positions[1])
