import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kineme import KinemeError, change_points
from kineme.segmentation import COSTS, OnlineChangePoints


def levels(seed, count, length, size=2.0):
    random = np.random.default_rng(seed)
    means = np.repeat(random.normal(0, size, (count, 2)), length, axis=0)
    return means + random.normal(size=means.shape)


def reports(stream, signal):
    """Return each settled cut with the number of samples seen by then."""
    return [(cut, seen) for seen, row in enumerate(signal, 1) for cut in stream.push(row)]


@pytest.mark.parametrize("cost", COSTS)
@settings(max_examples=10)
@given(st.integers(0, 2**32), st.integers(1, 8), st.sampled_from([None, 6.0, 20.0]))
def test_without_a_deadline_the_cuts_are_the_offline_ones(cost, seed, shortest, penalty):
    signal = levels(seed, 5, 20)
    stream = OnlineChangePoints(signal, cost, penalty, shortest)
    cuts = [cut for cut, _ in reports(stream, signal)] + stream.finish()
    assert cuts == change_points(signal, cost, penalty, shortest)


@given(st.integers(0, 2**32), st.integers(1, 8), st.integers(0, 12), st.floats(1, 20))
def test_cuts_come_in_order_by_the_deadline(seed, shortest, slack, penalty):
    stream = OnlineChangePoints(penalty=penalty, min_length=shortest, max_delay=shortest + slack)
    settled = reports(stream, levels(seed, 8, 15))
    assert all(seen - cut <= shortest + slack for cut, seen in settled)
    edges = [0, *(cut for cut, _ in settled), *stream.finish(), 120]
    assert np.diff(edges).min() >= shortest


def test_a_clear_change_settles_at_once():
    signal = levels(0, 4, 50, size=30)
    settled = reports(OnlineChangePoints(penalty=30), signal)
    assert [cut for cut, _ in settled] == [50, 100, 150]
    assert all(seen - cut <= 4 for cut, seen in settled)


def test_memory_does_not_grow_on_a_quiet_stream():
    noise = np.random.default_rng(0).normal(size=(2000, 2))
    stream = OnlineChangePoints(noise, max_delay=50)
    assert reports(stream, noise[:200]) == []
    early = len(pickle.dumps(stream))
    assert reports(stream, noise[200:]) == []
    assert len(pickle.dumps(stream)) < 1.2 * early


def test_a_bad_sample_is_refused_and_leaves_the_stream_usable():
    stream = OnlineChangePoints(penalty=1)
    reports(stream, np.zeros((10, 2)))
    with pytest.raises(KinemeError, match="sample 10 has NaN"):
        stream.push([0, np.nan])
    with pytest.raises(KinemeError, match="3 values, not 2"):
        stream.push([0, 0, 0])
    assert [cut for cut, _ in reports(stream, np.full((10, 2), 5.0))] == [10]


def test_a_stream_needs_a_scale():
    with pytest.raises(KinemeError, match="like"):
        OnlineChangePoints(cost="full", penalty=10)
