import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kineme.planning.spline import Stroke, join


def random_strokes(seed):
    rng, here, strokes = np.random.default_rng(seed), np.zeros(4), []
    for _ in range(rng.integers(1, 5)):
        phase = np.linspace(0, 1, rng.choice([2, 21, 60]))[:, None]
        points = here + np.sin(phase * rng.uniform(-4, 4, 4)) / 10
        strokes.append(Stroke(points, rng.uniform(0.2, 1.5), stops=rng.random() < 0.3))
        here = points[-1]
    return strokes, np.cumsum([stroke.duration for stroke in strokes])


@given(st.integers(0, 10**6))
def test_joins_pass_through_the_ends_and_nothing_jumps_there(seed):
    strokes, ends = random_strokes(seed)
    before, after = join(strokes, ends - 1e-9), join(strokes, ends + 1e-9)
    np.testing.assert_allclose(before, after, atol=1e-4)
    np.testing.assert_allclose(after[0], [stroke.points[-1] for stroke in strokes], atol=1e-8)
    assert not join(strokes, np.array([0, ends[-1]]))[1:].any()


@given(st.integers(0, 10**6))
def test_derivatives_match_finite_differences(seed):
    strokes, ends = random_strokes(seed)
    times, step = np.random.default_rng(seed).uniform(0, ends[-1], 50), 1e-6
    curves = [join(strokes, np.sort(times) + shift) for shift in (-step, 0, step)]
    np.testing.assert_allclose((curves[2] - curves[0])[:2] / (2 * step), curves[1][1:], atol=1e-3)


def test_a_smooth_path_is_left_alone_by_a_cut():
    times = np.linspace(0, 2, 81)
    path = (1 - np.cos(np.pi * times[:, None] / 2)) ** 2
    halves = [Stroke(path[:41], 1.0, stops=False), Stroke(path[40:], 1.0)]
    np.testing.assert_allclose(join(halves, times)[0, :60], path[:60], atol=1e-4)
