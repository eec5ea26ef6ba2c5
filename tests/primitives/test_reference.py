import numpy as np
import pytest

from kineme.core.errors import KinemeError
from kineme.primitives import Reference
from kineme.primitives.alignment import align
from kineme.primitives.reference import regress

U = np.linspace(0, 1, 200)


def arc(u):
    return np.column_stack([u, np.exp(-(((u - 0.5) / 0.1) ** 2))])


def test_demonstrations_of_any_length_and_clock_share_one_phase():
    clocks = [np.linspace(0, 1, 400), 1e6 + 3 * np.linspace(0, 1, 700) ** 1.5]
    aligned = align(clocks, [arc((t - t[0]) / np.ptp(t)) for t in clocks], 200)
    assert aligned.duration == pytest.approx(2)
    assert np.abs(aligned.positions - arc(U)).max() < 1e-3


def test_warping_lines_up_events_and_carries_other_signals_along():
    paths = [arc(U**power) for power in (0.7, 1, 1.5)]
    uniform, warped = align([U] * 3, paths), align([U] * 3, paths, warp=True)
    assert warped.positions.std(axis=0).max() < uniform.positions.std(axis=0).max() / 10
    assert (np.diff(warped.moments) >= 0).all()
    assert np.allclose(warped.moments[:, [0, -1]], [0, 1])
    assert np.allclose(warped.carry([2 * path for path in paths], "twice"), 2 * warped.positions)


def test_stale_rows_are_dropped_unless_asked_for():
    path = arc(U)
    path[0] += 0.5
    assert np.allclose(align([U], [path]).positions[0, 0], path[1])
    assert np.allclose(align([U], [path[::-1]]).positions[0, -1], path[1])
    assert np.allclose(align([U], [path], trim=False).positions[0, 0], path[0])


def test_one_component_is_linear_regression():
    aligned = np.random.default_rng(0).normal(size=(5, 200, 2)) + arc(U)
    design, rows = np.column_stack([np.tile(U, 5), np.ones(1000)]), aligned.reshape(-1, 2)
    line = design @ np.linalg.lstsq(design, rows)[0]
    mean, covariance = regress(aligned, 1)
    assert np.allclose(mean, line[:200])
    assert np.allclose(covariance, np.cov((rows - line).T, bias=True))


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1000, 1e6)])
def test_the_reference_has_the_demonstrations_mean_and_covariance(scale, offset):
    scatter = np.outer(0.02 + 0.1 * U, [1, -2])
    paths = [offset + scale * (arc(U) + sign * scatter) for sign in (-1, 1)]
    reference = Reference.fit([U, 3 * U], paths, samples=200)
    assert reference.times[-1] == pytest.approx(2)
    assert np.abs((reference.mean - offset) / scale - arc(U)).max() < 2e-3
    assert np.allclose((reference.mean[[0, -1]] - offset) / scale, arc(U)[[0, -1]], atol=1e-9)
    assert np.allclose(reference.spread / scale, np.abs(scatter), rtol=0.1)
    assert (reference.covariance[:, 0, 1] < 0).all()
    assert (np.linalg.eigvalsh(reference.covariance) > 0).all()


def test_a_carried_signal_must_match_the_rows():
    with pytest.raises(KinemeError, match=r"stiffness needs .* \[200\] rows"):
        align([U], [arc(U)]).carry([U[:5]], "stiffness")
