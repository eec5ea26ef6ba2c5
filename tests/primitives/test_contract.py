"""What every primitive promises."""

import subprocess
import sys
from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kineme.core.errors import KinemeError
from kineme.primitives import DMP, GPMP, KMP, ProDMP, ProMP, RhythmicDMP
from kineme.stiffness import SCDMP
from tests.primitives.motions import TIMES, U, assert_consistent, ease, peak, reach


def from_one(fit, **options):
    return lambda times, positions, **more: fit([times], [positions], **options, **more)


FITS = {
    "dmp": DMP.fit,
    "dmp-fixed": partial(DMP.fit, adaptive=False),
    "dmp-forcing": partial(DMP.fit, objective="forcing"),
    "dmp-gains": partial(DMP.fit, alpha=61.5, decay=1.7),
    "rhythmic": RhythmicDMP.fit,
    "promp": from_one(ProMP.fit),
    "prodmp": from_one(ProDMP.fit),
    "kmp": from_one(KMP.fit),
    "gpmp": from_one(GPMP.fit),
    "scdmp": from_one(SCDMP.fit, prior="bare", samples=200),
}
every = pytest.mark.parametrize("kind", FITS)


@cache
def fitted(kind):
    return FITS[kind](TIMES + 1.7e9, reach(), n_basis=20)


@every
def test_replays_the_demonstration_on_its_own_clock(kind):
    path = fitted(kind).rollout()
    assert_allclose(path.times, TIMES, atol=1e-9)
    assert peak(path.positions - reach()) < 2e-3


@every
def test_meets_new_end_points_with_true_derivatives(kind):
    start, goal = [0.0, -0.1, 0.2], [0.3, 0.3, 0.4]
    path = fitted(kind).rollout(start, goal, duration=3.0, dt=1e-3)
    assert_allclose(path.positions[[0, -1]], [start, goal], atol=1e-9)
    assert_allclose(np.diff(path.times), 1e-3)
    assert_consistent(path)


@every
def test_moving_both_ends_moves_the_whole_path(kind):
    primitive = fitted(kind)
    moved = primitive.rollout(primitive.start + 5, primitive.goal + 5)
    assert_allclose(moved.positions, primitive.rollout().positions + 5, atol=1e-9)


@every
def test_the_path_depends_on_neither_time_step_nor_duration(kind):
    primitive, goal = fitted(kind), [0.6, 0.1, 0.1]
    fine, coarse = primitive.rollout(goal=goal, dt=1e-3), primitive.rollout(None, goal, 4.0, 0.4)
    assert_allclose(coarse.positions, fine.positions[::200], atol=1e-9)
    assert_allclose(coarse.velocities, fine.velocities[::200] / 2, atol=1e-7)
    assert_allclose(coarse.accelerations, fine.accelerations[::200] / 4, atol=1e-5)


@every
def test_a_step_that_does_not_divide_the_duration_still_ends_on_it(kind):
    assert_allclose(fitted(kind).rollout(duration=1, dt=0.3).times, [0, 0.3, 0.6, 0.9, 1])


@every
def test_stays_at_its_goal(kind):
    goal = [0.7, 0.1, 0.3]
    path = fitted(kind).rollout(goal=goal, times=np.linspace(2, 20, 500))
    assert peak(path.positions - goal) < 1e-3
    assert peak(path.velocities[100:]) < 1e-9


@every
def test_a_lift_that_returns_to_its_start_survives_a_goal_moved_by_a_millimetre(kind):
    lift = np.outer(ease(U, 0, 0.5) - ease(U, 0.5, 1), [0, 0, 0.1])
    primitive = FITS[kind](TIMES, lift, n_basis=20)
    usual = primitive.rollout().positions
    assert usual[:, 2].max() == pytest.approx(0.1, abs=1e-3)
    for nudge in 1e-3 * np.vstack([np.eye(3), -np.eye(3)]):
        moved = primitive.rollout(goal=primitive.goal + nudge).positions
        assert peak(moved - usual) == pytest.approx(1e-3, rel=0.01)


@every
def test_moving_one_channels_goal_leaves_the_others_alone(kind):
    primitive = fitted(kind)
    moved = primitive.rollout(goal=primitive.goal + np.array([0, 0.5, 0])).positions
    assert_allclose(moved[:, ::2], primitive.rollout().positions[:, ::2], atol=1e-12)


@every
def test_a_batch_equals_its_single_rollouts(kind):
    primitive = fitted(kind)
    goals = np.random.default_rng(0).normal(size=(4, 3))
    for goal, path in zip(goals, primitive.rollouts([0, 0, 0], goals, 1.0, 0.1), strict=True):
        single = primitive.rollout([0, 0, 0], goal, 1.0, 0.1)
        assert_array_equal(path.positions, single.positions)
        assert_array_equal(path.accelerations, single.accelerations)


@every
def test_changing_what_it_returns_does_not_change_the_primitive(kind):
    primitive = fitted(kind)
    before = primitive.rollout().positions.copy()
    primitive.goal[:] = primitive.start[:] = primitive.rollout().positions[:] = 9
    assert_array_equal(primitive.rollout().positions, before)


@every
def test_units_offsets_and_still_channels_do_not_matter(kind):
    millimetres = np.column_stack([1000 * reach() + 1e6, np.full(len(U), 7.0)])
    path = FITS[kind](TIMES, millimetres, n_basis=20).rollout()
    assert peak(path.positions - millimetres) < 2
    assert_allclose(path.positions[:, 3], 7, atol=1e-6)


@every
@pytest.mark.parametrize("rows", [3, 8])
def test_a_few_rows_of_one_channel_are_enough(kind, rows):
    u = np.linspace(0, 1, rows)
    path = FITS[kind](u, ease(u), n_basis=20).rollout(dt=0.01)
    assert_allclose(path.positions[[0, -1], 0], [0, 1], atol=0.05)
    assert np.abs(path.positions - 0.5).max() < 0.6


def test_loaded_in_a_new_process_each_rolls_out_the_same_twice(tmp_path):
    for kind in FITS:
        fitted(kind).save(tmp_path / kind)
    script = """
import sys, numpy, kineme.stiffness
from kineme.primitives import Primitive
for name in sys.argv[1:]:
    loaded = Primitive.load(name)
    numpy.save(name, [loaded.rollout(goal=[1, 1, 1]).positions for _ in range(2)])
"""
    subprocess.run([sys.executable, "-c", script, *FITS], cwd=tmp_path, check=True)
    for kind in FITS:
        original = fitted(kind).rollout(goal=[1, 1, 1]).positions
        assert_array_equal(np.load(tmp_path / f"{kind}.npy"), [original, original])


def spoiled(array, row, value):
    array = array.copy()
    array[row] = value
    return array


@every
@pytest.mark.parametrize(
    ("times", "positions", "n_basis", "cause"),
    [
        (spoiled(TIMES, 7, 0.01), reach(), 20, "must increase, but row 7"),
        (spoiled(TIMES, 9, np.nan), reach(), 20, "times.* NaN .* row 9"),
        (TIMES, spoiled(reach(), 5, np.nan), 20, "positions.* NaN .* row 5"),
        (TIMES[:2], reach()[:2], 20, "Too few samples"),
        (TIMES[1:], reach(), 20, r"shape \(201,\)"),
        (TIMES, reach()[..., None], 20, r"shape \(rows, channels\)"),
        (TIMES, reach(), 1, "n_basis"),
        (TIMES, reach(), 10**7, "n_basis"),
    ],
)
def test_a_bad_demonstration_is_refused_by_its_cause(kind, times, positions, n_basis, cause):
    with pytest.raises(KinemeError, match=cause):
        FITS[kind](times, positions, n_basis=n_basis)


@every
@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"goal": [1, 2]}, r"goal must have shape \(3,\)"),
        ({"start": [0, np.nan, 0]}, "start has NaN"),
        ({"duration": 0}, "duration must be a positive"),
        ({"dt": np.nan}, "dt must be a positive"),
        ({"dt": 1e-12}, "larger dt"),
        ({"times": [0, 2, 1]}, "must increase"),
        ({"times": [-1, 0]}, "from 0"),
    ],
)
def test_a_bad_rollout_is_refused_by_its_cause(kind, request_, cause):
    with pytest.raises(KinemeError, match=cause):
        fitted(kind).rollout(**request_)
