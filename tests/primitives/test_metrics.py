import numpy as np
import pytest

from kineme.core.errors import KinemeError
from kineme.primitives import metrics

REFERENCE = np.zeros((4, 2))
PATH = np.array([[0.0, 0], [3, 4], [0, 1], [0, 0]])


def test_errors_of_a_small_example():
    critical = np.array([False, False, True, True])
    assert metrics.rmse(PATH, REFERENCE) == pytest.approx(np.sqrt(26 / 4))
    assert metrics.max_error(PATH, REFERENCE) == 5
    assert metrics.rmse(PATH, REFERENCE, critical) == pytest.approx(np.sqrt(1 / 2))
    assert metrics.max_error(PATH, REFERENCE, critical) == 1
    assert metrics.weighted_rmse(PATH, REFERENCE, [0, 1, 3, 0]) == pytest.approx(np.sqrt(28 / 4))


def test_curvature_is_one_over_the_radius_and_finite_at_rest():
    angles = np.linspace(0, 3, 300)
    circle = 2 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    assert metrics.curvature(circle)[2:-2] == pytest.approx(0.5, rel=1e-3)
    assert not metrics.curvature(np.ones((10, 3))).any()


def test_geometric_rmse_counts_only_the_bend():
    x = np.linspace(-1, 1, 200)
    reference = np.column_stack([x, np.hypot(x, 0.1)])
    errors = np.where(np.abs(x) < 0.25, 1.0, 50.0)
    assert metrics.geometric_rmse(reference + np.outer(errors, [1, 0]), reference) == 1


def test_shape_error_ignores_shift_and_scale():
    line, bent = np.array([[0, 0], [1, 0], [2, 0]]), np.array([[0, 0], [1, 0.6], [2, 0]])
    assert metrics.shape_error(7 * bent + 3, line) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.shape_error(PATH, PATH), "closed"),
        (lambda: metrics.rmse(PATH, REFERENCE[:3]), "shape"),
        (lambda: metrics.rmse(PATH, REFERENCE, [1, 2]), "booleans"),
        (lambda: metrics.weighted_rmse(PATH, REFERENCE, [1, -1, 1, 1]), "negative"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(KinemeError, match=cause):
        call()
