"""The compiled loops, against slow and obvious versions."""

import itertools

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from kineme.core.arrays import interpolate
from kineme.discovery.chains import LINKS, Chains
from kineme.discovery.filters import blur, frame_means, latch, variation


def every_path(frames, skills):
    """Yield each run of whole chains, no two alike in a row, that fills the frames."""
    for visits in range(1, frames // LINKS + 1):
        for route in itertools.product(range(skills), repeat=visits):
            if all(a != b for a, b in itertools.pairwise(route)):
                states = [skill * LINKS + link for skill in route for link in range(LINKS)]
                for cuts in itertools.combinations(range(1, frames), len(states) - 1):
                    yield route, np.repeat(states, np.diff([0, *cuts, frames]))


@pytest.mark.parametrize("seed", range(6))
def test_decoding_finds_the_best_of_all_paths(seed):
    rng, frames, skills = np.random.default_rng(seed), 12, 3
    moments = np.tile([0.0, 1.0, 1.0], (skills * LINKS, 1))
    chains = Chains.estimate(moments, rng.uniform(0, 5, (skills + 1, skills + 1)), np.ones(1))
    scores, costs = rng.normal(0, 2, (frames, skills * LINKS)), rng.uniform(-3, 1, frames)

    def worth(route, states):
        steps = itertools.pairwise([skills, *route, skills])
        cuts = np.flatnonzero(np.diff(states // LINKS)) + 1
        order = sum(chains.order[step] for step in steps)
        return scores[np.arange(frames), states].sum() - costs[cuts].sum() + order

    route, best = max(every_path(frames, skills), key=lambda path: worth(*path))
    twice = np.array([0, frames, 2 * frames])
    total, states = chains.decode(np.tile(scores, (2, 1)), np.tile(costs, 2), twice)
    assert total == pytest.approx(2 * worth(route, best))
    assert states.tolist() == 2 * best.tolist()


@pytest.mark.parametrize("step", [0.02, 0.7])
def test_frame_means_are_averages_of_the_line_through_the_rows(step):
    rng = np.random.default_rng(0)
    times = np.cumsum([0, *rng.uniform(0.01, 0.2, 50)])
    values, count = rng.normal(size=(51, 3)), int(times[-1] / step) + 2
    fine = interpolate((np.arange(count * 2000) + 0.5) * step / 2000, times, values[:, [2, 0]])
    means = frame_means(times, values, np.array([2, 0]), step, count)
    np.testing.assert_allclose(means, fine.reshape(count, -1, 2).mean(axis=1), atol=1e-4)


@pytest.mark.parametrize("frames", [1, 5, 60])
def test_blur_is_a_gaussian_filter(frames):
    signal = np.random.default_rng(0).normal(size=(frames, 3))
    expected = gaussian_filter1d(signal, 4.0, axis=0, mode="nearest", truncate=3)
    np.testing.assert_allclose(blur(signal, 4.0), expected)


def test_variation_survives_a_large_offset():
    rows = np.random.default_rng(0).integers(5, size=(200, 3)) * [1.0, 0.5, 0.0]
    steps = np.diff(rows, axis=0)
    expected = [rows.var(axis=0), np.mean(steps**2, axis=0), [1, 0.5, np.inf], np.ptp(rows, axis=0)]
    np.testing.assert_allclose(variation(rows + 1e9), expected)


def test_latch_follows_moves_but_not_glitches():
    used = np.repeat([1.0, 0.9, 0.0, 1.0, 0.0, 0.5], [5, 5, 6, 2, 6, 5])
    sides = latch(np.column_stack([used, 0 * used]), np.array([-1.0, -1.0]), 0.3, 3)
    assert sides[:, 0].tolist() == [1] * 10 + [-1] * 14 + [1] * 5
    assert (sides[:, 1] == -1).all()
