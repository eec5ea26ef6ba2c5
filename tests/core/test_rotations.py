import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kineme.core import rotations

A, B = Rotation.random(50, rng=0), Rotation.random(50, rng=1)


def quaternions(rotation):
    return rotation.as_quat(canonical=True, scalar_first=True)


def test_products_and_inverses_equal_scipy():
    product = rotations.multiply(quaternions(A), rotations.conjugate(quaternions(B)))
    assert Rotation.from_quat(product, scalar_first=True).approx_equal(A * B.inv()).all()


def test_the_logarithm_equals_scipy():
    np.testing.assert_allclose(rotations.log(quaternions(A)), A.as_rotvec(), atol=1e-12)


@pytest.mark.parametrize("angle", [0, 1e-12, 1, np.pi, 6])
def test_the_logarithm_inverts_the_exponential_up_to_a_full_turn(angle):
    vector = angle * np.array([0.6, 0, -0.8])
    np.testing.assert_allclose(rotations.log(rotations.exp(vector)), vector, rtol=1e-12)


def test_sign_flips_are_undone():
    turn = rotations.exp(np.outer(np.linspace(0, 9, 60), [0, 0, 1]))
    signs = np.random.default_rng(0).choice([-1, 1], (60, 1))
    np.testing.assert_array_equal(rotations.continuous(turn * signs), turn * signs[0])
