import numpy as np
import pytest
from numpy.testing import assert_allclose

from kineme.core.errors import KinemeError
from kineme.primitives import RhythmicDMP
from kineme.primitives.dynamics import ALPHA
from kineme.primitives.rhythm import count_turns
from tests.primitives.motions import U, assert_consistent, peak, reach

PERIOD = 0.8


def eight(turns):
    """A figure of eight whose second harmonic is the larger one."""
    angle = 2 * np.pi * turns
    return np.column_stack([np.sin(angle) + 0.3 * np.sin(3 * angle), 2 + 1.2 * np.sin(2 * angle)])


def clock(cycles):
    return np.linspace(0, cycles * PERIOD, round(cycles * 100) + 1)


@pytest.fixture(scope="module")
def rhythmic():
    return RhythmicDMP.fit(clock(4), eight(clock(4) / PERIOD))


@pytest.mark.parametrize("cycles", [1, 2, 3.3, 40])
def test_finds_the_period_and_the_cycle(cycles):
    times = clock(cycles)
    rhythmic = RhythmicDMP.fit(times, eight(times / PERIOD))
    assert rhythmic.period == pytest.approx(PERIOD, rel=1e-3)
    assert_allclose(rhythmic.centre, [0, 2], atol=1e-3)
    assert peak(rhythmic.rollout().positions - eight(times / PERIOD)) < 0.01


def test_an_uneven_pace_and_noise_do_not_blur_the_cycle():
    times = clock(12)
    turns = times / PERIOD + 0.5 * np.sin(2 * np.pi * times / times[-1]) ** 2
    noisy = eight(turns) + np.random.default_rng(0).normal(0, 0.05, (len(times), 2))
    cycle = RhythmicDMP.fit(times, noisy).adjusted(cycles=1).rollout().positions
    assert_allclose(np.ptp(cycle, axis=0), np.ptp(eight(U), axis=0), rtol=0.05)


def test_the_centre_follows_a_curve():
    times = clock(12)
    u = times / times[-1]
    wiping = eight(times / PERIOD) + np.column_stack([8 * u, 3 * np.sin(np.pi * u)])
    rhythmic = RhythmicDMP.fit(times, wiping)
    assert peak(rhythmic.rollout().positions - wiping) < 0.03
    assert_consistent(rhythmic.rollout(goal=[9, 9], dt=1e-3))


def test_the_cycle_obeys_the_spring_equation(rhythmic):
    y, velocity, acceleration = rhythmic.curve.nodes
    forcing = rhythmic.basis(rhythmic.curve.grid) @ rhythmic.weights
    assert_allclose(acceleration + ALPHA * (ALPHA / 4 * y + velocity), forcing, atol=1e-8)


def test_period_amplitude_centre_and_cycles_are_adjustable(rhythmic):
    path = rhythmic.adjusted(period=2, amplitude=0.5, centre=[5, 5], cycles=7).rollout(dt=0.01)
    assert path.times[-1] == 14
    assert_allclose(path.positions, (eight(path.times / 2) - [0, 2]) / 2 + 5, atol=1e-3)


def test_a_start_elsewhere_joins_the_cycle_within_about_one_period(rhythmic):
    path = rhythmic.rollout(start=[3, 3])
    assert_allclose(path.positions[0], [3, 3])
    assert_allclose(path.positions[130:], rhythmic.rollout().positions[130:], atol=1e-3)


def test_a_known_period_is_used_and_must_fit():
    times = clock(1.5)
    rhythmic = RhythmicDMP.fit(times, eight(times / PERIOD), period=PERIOD)
    assert peak(rhythmic.rollout().positions - eight(times / PERIOD)) < 1e-3
    with pytest.raises(KinemeError, match="must fit into"):
        RhythmicDMP.fit(times, eight(times / PERIOD), period=5)
    with pytest.raises(KinemeError, match="Give the right period"):
        RhythmicDMP.fit(clock(9), eight(clock(9) / PERIOD), period=0.63)


@pytest.mark.parametrize(
    "motion",
    [
        reach(),
        reach() + 0.002 * np.sin(60 * U)[:, None],
        np.ones((len(U), 3)),
        np.outer(U, [1, 2, 3]),
        np.random.default_rng(0).normal(size=(len(U), 3)),
        np.random.default_rng(0).normal(size=(len(U), 3)).cumsum(axis=0),
    ],
    ids=["reach", "tremor", "rest", "line", "noise", "wandering"],
)
def test_other_motions_have_no_cycles(motion):
    assert count_turns(U, motion) is None


@pytest.mark.parametrize("strokes", [2, 3])
@pytest.mark.parametrize("size", [0.2, 0.001])
def test_a_small_channel_with_a_longer_cycle_is_kept(strokes, size):
    angle = 2 * np.pi * clock(6) / PERIOD
    path = np.column_stack([np.sin(strokes * angle), size * np.sin(angle)])
    fitted = RhythmicDMP.fit(clock(6), path)
    assert fitted.period == pytest.approx(PERIOD, rel=0.01)
    assert_allclose(fitted.rollout(times=clock(6)).positions[:, 1], path[:, 1], atol=0.1 * size)
