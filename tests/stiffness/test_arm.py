from dataclasses import astuple

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kineme.core.errors import KinemeError
from kineme.stiffness import ArmModel, Posture

RANDOM = np.random.default_rng(0)
SHOULDER = RANDOM.normal(size=(40, 3))
ELBOW = SHOULDER + Rotation.random(40, RANDOM).apply([0.3, 0, 0])
WRIST = ELBOW + Rotation.random(40, RANDOM).apply([0.25, 0, 0])
POSTURE, EFFORT = Posture.from_markers(SHOULDER, ELBOW, WRIST), RANDOM.uniform(size=40)


def test_stiffness_follows_the_equations():
    found = ArmModel().stiffness(EFFORT, POSTURE)
    for line, upper, effort, matrix in zip(
        WRIST - SHOULDER, ELBOW - SHOULDER, EFFORT, found, strict=True
    ):
        normal = np.cross(upper, line)
        axes = np.array([v / np.linalg.norm(v) for v in (line, np.cross(normal, line), normal)])
        shape = np.array([1, 0.27 / np.linalg.norm(line), 1.3 * abs(upper @ axes[1])])
        ellipsoid = axes.T @ np.diag(shape / np.cbrt(shape.prod())) @ axes
        assert np.allclose(matrix, (3850 * effort + 150) * ellipsoid)


def test_without_a_posture_stiffness_has_no_direction():
    assert np.allclose(ArmModel().stiffness([0, 1]), [150 * np.eye(3), 4000 * np.eye(3)])


@pytest.mark.parametrize("bends", [[0.1, 0, 0], [0, 0, 0.1], [0, 0, 0]])
def test_a_straight_arm_keeps_a_valid_plane(bends):
    elbow = [[0.3, 0, bend] for bend in bends]
    posture = Posture.from_markers(np.zeros((3, 3)), elbow, [[0.6, 0, 0]] * 3)
    stiffness = ArmModel().stiffness([0.5] * 3, posture)
    assert posture.straight.tolist() == [bend == 0 for bend in bends]
    assert np.allclose(np.abs(posture.axes[:, 1, 2]), 1)
    assert np.allclose(np.linalg.det(stiffness), 2075.0**3)


@pytest.mark.parametrize("diagonal", [False, True])
def test_calibration_recovers_the_constants(diagonal):
    person = ArmModel(0.4, 2.1, 900, 60)
    measured = person.stiffness(EFFORT, POSTURE) * RANDOM.normal(1, 0.01, (40, 1, 1))
    measured = np.einsum("tii->ti", measured) if diagonal else measured
    assert astuple(ArmModel.calibrate(EFFORT, POSTURE, measured)) == pytest.approx(
        astuple(person), rel=0.03
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Posture.from_markers(1000 * SHOULDER, 1000 * ELBOW, WRIST), "fits no arm"),
        (lambda: Posture.from_markers(SHOULDER, ELBOW, SHOULDER), "coincide in row 0"),
        (lambda: ArmModel().stiffness(EFFORT[:5], POSTURE), "one value per row"),
        (lambda: ArmModel().stiffness([20.0]), "between 0 and 1"),
        (lambda: ArmModel(b2=0), "above 0"),
        (lambda: ArmModel.calibrate([0.5, 0.5], None, np.ones((2, 3))), "two or more efforts"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(KinemeError, match=cause):
        call()
