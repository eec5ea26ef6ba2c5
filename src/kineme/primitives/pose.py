"""A DMP for an orientation, or for a position and an orientation that share one phase."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.core.channels import Group, Role
from kineme.core.errors import KinemeError
from kineme.core.rotations import continuous
from kineme.primitives.curve import Curve
from kineme.primitives.dmp import DMP
from kineme.primitives.inputs import Samples, as_samples
from kineme.primitives.loops import normalise

# A turn of less than about 10 degrees does not count as much as the whole of the travel.
_LEAST_QUATERNION_SIZE = 0.1


@stored("pose_dmp")
@dataclass(frozen=True, eq=False)
class PoseDMP(DMP):
    """A DMP on rows x, y, z, qw, qx, qy, qz with z up, or on quaternions qw, qx, qy, qz alone.

    The spring acts on the quaternion's components, and the result is projected onto the unit
    sphere. Unlike a logarithmic chart, that has no singularity however far the hand turns. New end
    points compose rotations, and take the shorter way round. Velocities and accelerations are the
    quaternion's own: the angular velocity in the world frame is the vector part of 2 q' conj(q).
    """

    @property
    def groups(self) -> tuple[Group, ...]:
        """The position, if there is one, and the quaternion."""
        columns = tuple(range(len(self.attractor)))
        position = Group(Role.POSITION, False, "", "vector", columns[:-4])
        orientation = Group(Role.ORIENTATION, False, "", "quaternion", columns[-4:])
        return (position, orientation) if position.columns else (orientation,)

    def evaluate(self, u: Floats) -> Floats:
        """Return the pose and its first two derivatives in u, as (3, T, D), for u in [0, 1]."""
        motion = self.curve.at(u)
        normalise(motion, np.array(self.groups[-1].columns))
        return motion

    @staticmethod
    def _samples(times: ArrayLike, positions: ArrayLike) -> Samples:
        samples = as_samples(times, positions)
        poses = samples.positions.copy()
        if poses.shape[1] not in (4, 7):
            raise KinemeError(
                "A pose has 7 columns, x, y, z, qw, qx, qy, qz, and an orientation has the last 4. "
                f"These positions have {poses.shape[1]}."
            )
        lengths = np.linalg.norm(poses[:, -4:], axis=1)
        if (wrong := abs(lengths - 1) > 0.2).any():
            row = wrong.argmax()
            raise KinemeError(f"The quaternion in row {row} has length {lengths[row]:.3g}, not 1.")
        poses[:, -4:] = continuous(poses[:, -4:] / lengths[:, None])
        return replace(samples, positions=poses)

    @staticmethod
    def _scales(reference: Curve) -> Floats:
        ranges = np.ptp(reference.nodes[0], axis=0)
        scales = np.full(len(ranges), np.linalg.norm(ranges[:-4]) or 1.0)
        scales[-4:] = max(float(np.linalg.norm(ranges[-4:])), _LEAST_QUATERNION_SIZE)
        return scales
