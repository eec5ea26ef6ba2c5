"""One orientation has many spellings. Before two are averaged or joined, they must agree."""

from collections.abc import Sequence

import numpy as np

from kineme.core import rotations
from kineme.core.arrays import Floats
from kineme.core.channels import Group, Role

# Units are not known, so a difference counts as whole turns only when it is this close to them.
_NEAR_A_TURN, _JOINT_NEAR_A_TURN, _EXACTLY_A_TURN = 0.25, 0.1, 0.01
MOST_RADIANS = 3 * np.pi
"""Larger angles are taken to be degrees."""


def respelled(rows: Floats, like: Floats, groups: Sequence[Group], large: bool = False) -> Floats:
    """Return (T, D) rows with each orientation spelled so that the first row is near `like`.

    `large` says that angles elsewhere in the recordings pass `MOST_RADIANS`.
    """
    rows = rows.copy()
    for group in groups:
        if group.form not in ("quaternion", "euler", "rotation_vector"):
            continue
        columns = list(group.columns)
        turns, usual = rows[:, columns], like[columns]
        full = _full_turn(np.abs([turns[0], usual]).max())
        # Small angles that later grow large are probably degrees, which may well differ by 6.
        doubtful = full < 360 and (large or np.abs(turns).max() > MOST_RADIANS)
        near = _EXACTLY_A_TURN if doubtful else _NEAR_A_TURN
        if group.form == "quaternion":
            turns *= -1 if turns[0] @ usual < 0 else 1
        elif group.form == "euler":
            gaps = (turns[0] - usual) / full
            turns -= full * np.round(gaps) * (abs(gaps - np.round(gaps)) < near)
        elif (angles := np.linalg.norm(turns, axis=1, keepdims=True)).min() > 0:
            other_way = turns * (1 - full / angles)
            if np.linalg.norm(other_way[0] - usual) < near * full:
                turns = min(turns, other_way, key=lambda each: np.linalg.norm(each[0] - usual))
        rows[:, columns] = turns
    return rows


def rewound(rows: Floats, like: Floats, groups: Sequence[Group], turns: int = 2) -> Floats:
    """Return (T, D) rows without the whole turns by which a joint starts from `like`.

    A joint that turns freely reads 1 degree in one recording and 359 in the next. Readings that
    start beyond so many `turns` are left alone, since they may be servo ticks or millimetres.
    """
    rows = rows.copy()
    for columns in (list(group.columns) for group in groups if group.role is Role.JOINT):
        sizes = np.abs(np.vstack([like[columns], rows[:, columns]]))
        full = _full_turn(sizes.max())
        if sizes[:2].max() < 1.01 * turns * full:
            gaps = (rows[0, columns] - like[columns]) / full
            rows[:, columns] -= full * np.sign(gaps) * (abs(abs(gaps) - 1) < _JOINT_NEAR_A_TURN)
    return rows


def to_quaternions(angles: Floats, form: str) -> Floats:
    """Convert (T, 3) radians: rotation vectors, or roll, pitch and yaw about the fixed axes."""
    if form == "rotation_vector":
        return rotations.exp(angles)
    roll, pitch, yaw = (rotations.exp(angles * axis) for axis in np.eye(3))
    return rotations.multiply(yaw, rotations.multiply(pitch, roll))


def from_quaternions(quaternions: Floats, form: str, near: Floats) -> Floats:
    """Undo `to_quaternions`, with angles that run on without a jump from (3,) others."""
    if form == "rotation_vector":
        return rotations.log(
            rotations.continuous(np.vstack([rotations.exp(near), quaternions]))[1:]
        )
    # The phases of these are half of yaw - roll and of yaw + roll, and stay precise at the lock.
    w, x, y, z = quaternions.T
    less, more = (w + y) + 1j * (z - x), (w - y) + 1j * (z + x)
    pitch = 2 * np.arctan2(np.abs(less), np.abs(more)) - np.pi / 2
    angles = np.column_stack(
        [np.angle(more) - np.angle(less), pitch, np.angle(more) + np.angle(less)]
    )
    return np.unwrap(np.vstack([near, angles]), axis=0)[1:]


def _full_turn(largest: float) -> float:
    return 360.0 if largest > MOST_RADIANS else 2 * np.pi
