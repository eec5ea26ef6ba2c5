import numpy as np
import pytest

from kineme.core.arrays import as_signal, as_times, interpolate
from kineme.core.errors import KinemeError


def test_a_vector_becomes_one_contiguous_column():
    signal = as_signal(np.arange(6)[::2])
    assert signal.tolist() == [[0], [2], [4]]
    assert signal.dtype == np.float64
    assert signal.flags.c_contiguous


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[0, 1], [2, 3], [4, np.nan]], "row 2"),
        ([0, np.inf], "row 1"),
        ([[0, 1], [2]], "regular array"),
        (["a"], "regular array"),
        ([], "shape"),
        (np.zeros((2, 2, 2)), "shape"),
    ],
)
def test_bad_signals_are_refused(values, message):
    with pytest.raises(KinemeError, match=message):
        as_signal(values)


@pytest.mark.parametrize(
    ("times", "message"),
    [([0, 1, 1], "row 2 has 1 after 1"), ([0, -1, 2], "row 1"), ([0, 1], "one per row")],
)
def test_bad_times_are_refused(times, message):
    with pytest.raises(KinemeError, match=message):
        as_times(times, 3)


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_interpolation_equals_numpy_column_by_column(rows):
    random = np.random.default_rng(rows)
    times, values = random.random(rows).cumsum(), random.normal(size=(rows, 3))
    at = random.uniform(-1, times[-1] + 1, 50)
    expected = np.column_stack([np.interp(at, times, column) for column in values.T])
    np.testing.assert_allclose(interpolate(at, times, values), expected, atol=1e-12)
