import numpy as np
import pytest
from numpy.testing import assert_allclose

from kineme.core.errors import KinemeError
from kineme.primitives import Basis

X = np.linspace(0, 1, 57)


def test_activations_are_normalised_gaussians():
    basis = Basis.around([0, 0.2, 0.3, 1.0], [1, 2, 0.5, 1])
    assert_allclose(basis.widths, [25, 200, 0.5 / 0.49, 1 / 0.49])
    bumps = np.exp(-basis.widths * (X[:, None] - basis.centres) ** 2)
    assert_allclose(basis(X), bumps / bumps.sum(axis=1, keepdims=True), atol=1e-15)


def test_far_from_every_centre_the_nearest_takes_over():
    assert_allclose(Basis.uniform(50)(np.array([-9.0, 9.0]))[:, [0, -1]], np.eye(2), atol=1e-30)


@pytest.mark.parametrize("periodic", [False, True])
def test_derivatives_match_finite_differences(periodic):
    basis, h = Basis.uniform(7, periodic=periodic), 1e-6
    slopes = (basis.derivatives(X + h) - basis.derivatives(X - h)) / (2 * h)
    assert_allclose(basis.derivatives(X)[1:], slopes[:2], atol=1e-6)


def test_a_periodic_basis_wraps():
    basis = Basis.uniform(7, periodic=True)
    assert_allclose(basis(X + 3), basis(X), atol=1e-12)


@pytest.mark.parametrize("widths", [[1, 1], [1, 0, 1], []])
def test_widths_must_suit_the_centres(widths):
    with pytest.raises(KinemeError, match="one positive width"):
        Basis([0, 0.5, 1], widths)
