"""The stiffness at a person's hand, from co-contraction and the posture of the arm."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Bools, Floats, as_floats, as_signal
from kineme.core.errors import KinemeError
from kineme.stiffness.matrices import to_entries

JOINTS = ("shoulder", "elbow", "wrist")
_UPPER_ARM_METRES = (0.1, 0.7)
_STRAIGHT_METRES = 0.01


@dataclass(frozen=True, eq=False)
class Posture:
    """An arm's triangle of shoulder, elbow and wrist, over T samples.

    Attributes:
        axes: (T, 3, 3) columns v1 from shoulder to wrist, v2 in the arm's plane, v3 across it.
        reach: (T,) d1, metres from shoulder to wrist.
        bend: (T,) d2, metres from the elbow to that line; at least 1 cm.
        straight: (T,) where the arm is too straight to define a plane.
    """

    axes: Floats
    reach: Floats
    bend: Floats
    straight: Bools

    @classmethod
    def from_markers(cls, shoulder: ArrayLike, elbow: ArrayLike, wrist: ArrayLike) -> "Posture":
        """Take three (T, 3) positions in metres. A straight arm keeps its last valid plane."""
        points = list(map(as_signal, (shoulder, elbow, wrist), JOINTS))
        shapes = [point.shape for point in points]
        if set(shapes) != {(len(points[0]), 3)}:
            raise KinemeError(f"The markers must share one shape (rows, 3), not {shapes}.")
        upper, line = points[1] - points[0], points[2] - points[0]
        length, reach = np.median(np.linalg.norm(upper, axis=1)), np.linalg.norm(line, axis=1)
        if not _UPPER_ARM_METRES[0] <= length <= _UPPER_ARM_METRES[1]:
            raise KinemeError(
                f"The elbow is {length:.3g} m from the shoulder, which fits no arm. "
                "Check which markers these are, and their unit."
            )
        if reach.min() < _STRAIGHT_METRES:
            raise KinemeError(f"The wrist and shoulder markers coincide in row {reach.argmin()}.")
        along = line / reach[:, None]
        normal = np.cross(upper, along)
        bend = np.linalg.norm(normal, axis=1)
        straight = bend < _STRAIGHT_METRES
        if straight.all():
            normal[:] = np.eye(3)[np.abs(along).max(axis=0).argmin()]
        else:
            valid = np.where(straight, straight.argmin(), np.arange(len(bend)))
            normal = normal[np.maximum.accumulate(valid)]
        # A kept plane no longer holds the arm exactly. QR makes the axes orthonormal again.
        axes = np.linalg.qr(np.stack([along, np.cross(normal, along), normal], axis=2))[0]
        return cls(axes, reach, np.maximum(bend, _STRAIGHT_METRES), straight)


@dataclass(frozen=True)
class ArmModel:
    """Posture sets the stiffness ellipsoid's shape, and co-contraction A sets its size.

        K = (b1 A + b2) V diag(e) V',   e = (1, a1 / d1, a2 d2) over the cube root of its product

    The model is that of Wu et al., Sensors 2020, 20, 5357. The defaults are placeholders:
    `calibrate` them for each person.

    Attributes:
        a1: Metres.
        a2: Per metre.
        b1: N/m gained at full co-contraction.
        b2: N/m of a relaxed arm.
    """

    a1: float = 0.27
    a2: float = 1.3
    b1: float = 3850.0
    b2: float = 150.0

    def __post_init__(self) -> None:
        if not all(0 < constant < np.inf for constant in astuple(self)):
            raise KinemeError(f"The arm's constants must be finite and above 0: {self}.")

    def stiffness(self, activation: ArrayLike, posture: Posture | None = None) -> Floats:
        """Return (T, 3, 3) stiffness in N/m, in the markers' frame, for (T,) co-contraction.

        Without a posture it is the same in every direction.
        """
        activation = as_floats(activation, "activation")
        if activation.ndim != 1 or (posture and len(activation) != len(posture.reach)):
            raise KinemeError(f"activation must hold one value per row, not {activation.shape}.")
        if (np.abs(activation - 0.5) > 0.5).any():
            raise KinemeError("activation must lie between 0 and 1.")
        size = (self.b1 * activation + self.b2)[:, None, None]
        if posture is None:
            return size * np.eye(3)
        shape = np.stack([np.ones(len(size)), self.a1 / posture.reach, self.a2 * posture.bend], 1)
        shape /= np.cbrt(shape.prod(axis=1, keepdims=True))
        return size * (posture.axes * shape[:, None]) @ posture.axes.mT

    @classmethod
    def calibrate(
        cls, activation: ArrayLike, posture: Posture | None, measured: ArrayLike
    ) -> "ArmModel":
        """Fit the constants to measured stiffness, by least squares on relative error.

        Args:
            activation: (T,) co-contraction, at two or more clearly different efforts.
            posture: The arm's posture. Without it, only b1 and b2 are fitted.
            measured: N/m in the markers' frame: (T, 3, 3) matrices, or (T, 3) diagonals.
        """
        from scipy.optimize import least_squares

        activation, target = as_floats(activation, "activation"), as_floats(measured, "measured")
        shape = cls().stiffness(activation, posture).shape
        if target.shape not in (shape, shape[:2]):
            raise KinemeError(f"measured must have shape {shape} or {shape[:2]}: {target.shape}.")
        target = to_entries(target) if target.ndim == 3 else as_signal(target, "measured")
        if target[:, :3].min() <= 0:
            raise KinemeError("Measured stiffness must be above 0 along every axis.")
        if np.ptp(activation) < 0.05:
            raise KinemeError("Calibration needs stiffness measured at two or more efforts.")
        size = target[:, :3].mean(axis=1, keepdims=True)

        def errors(logs: Floats) -> Floats:
            entries = to_entries(cls(*np.exp(logs)).stiffness(activation, posture))
            return ((entries[:, : target.shape[1]] - target) / size).ravel()

        start = np.log(astuple(cls()))
        return cls(*np.exp(least_squares(errors, start, bounds=(start - 9, start + 9)).x).tolist())
