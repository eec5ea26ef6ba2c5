from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kineme import KinemeError
from kineme.segmentation import greedy_cuts


@given(st.integers(0, 2**32), st.floats(0.1, 20), st.integers(1, 30))
def test_each_span_is_the_longest_that_stays_compact(seed, threshold, longest):
    signal = np.random.default_rng(seed).normal(size=(80, 2)).cumsum(axis=0)
    cuts = greedy_cuts(signal, threshold, min_length=1, max_length=longest)
    for start, stop in pairwise([0, *cuts, 80]):
        variances = [signal[start:end].var(axis=0).sum() for end in range(start + 1, stop + 2)]
        assert max(variances[:-1]) <= threshold
        assert stop - start <= longest
        assert variances[-1] > threshold or stop in (start + longest, 80)


def test_no_segment_is_shorter_than_the_minimum():
    assert greedy_cuts(np.arange(11), threshold=0, min_length=3) == [3, 6]


def test_the_default_follows_steps_in_any_units_and_leaves_noise_whole():
    noise = np.random.default_rng(0).normal(0, 0.05, (300, 2))
    signal = np.c_[np.repeat([0, 1, 0], 100)[:, None] + noise, np.full(300, 0.1)]
    assert greedy_cuts(signal) == pytest.approx([100, 200], abs=6)
    assert greedy_cuts(signal * [1000, 0.01, 1] + 1e6) == greedy_cuts(signal)
    assert len(greedy_cuts(np.c_[signal, np.arange(300) == 30])) >= 2
    assert greedy_cuts(noise) == greedy_cuts(np.ones(20)) == []


@pytest.mark.parametrize("options", [{"threshold": -1}, {"min_length": 5, "max_length": 4}])
def test_bad_options_are_refused(options):
    with pytest.raises(KinemeError):
        greedy_cuts(np.arange(10), **options)
