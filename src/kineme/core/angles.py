"""One orientation has many spellings. Before two are averaged or joined, they must agree."""

from collections.abc import Sequence

import numpy as np

from kineme.core import rotations
from kineme.core.arrays import Floats
from kineme.core.channels import Group, Role

# Units are not known, so a difference counts as whole turns only when it is this close to them.
_NEAR_A_TURN, _JOINT_NEAR_A_TURN, _EXACTLY_A_TURN = 0.25, 0.2, 0.01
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


def rewound(paths: Sequence[Floats], groups: Sequence[Group]) -> list[Floats]:
    """Return (T, D) paths of one motion, with each joint on the turn that starts nearest to zero.

    A joint that turns freely reads 1 degree in one recording and 359 in the next.
    """
    marks = np.array([_landmarks(rows) for rows in paths])
    like = np.take_along_axis(marks, np.abs(marks[:, :1]).argmin(axis=0)[None], axis=0)[0]
    turns = whole_turns(marks, like, groups)
    return [rows - own if own.any() else rows for rows, own in zip(paths, turns, strict=True)]


def matched(rows: Floats, like: Floats, groups: Sequence[Group]) -> Floats:
    """Return (T, D) rows whose orientations and joints are wound as in a (D,) row near them."""
    rows = respelled(rows, like, groups)
    for group in (group for group in groups if group.role is Role.JOINT):
        first, usual = rows[0].take(group.columns), like.take(group.columns)
        if np.abs(first - usual).max() > _full_turn(np.abs(usual).max()) / 2:  # mostly it is not
            rows -= whole_turns(_landmarks(rows), like[None], [group])
    return rows


def whole_turns(marks: Floats, like: Floats, groups: Sequence[Group]) -> Floats:
    """Return the (..., D) whole turns by which joints differ from `like` at all of K landmarks.

    A rail may well start 360 mm from its usual place, but it does not stay that far off. Arms whose
    readings are mostly beyond two turns are left alone, since those are servo ticks or millimetres.

    Args:
        marks: (..., K, D) values, such as a path's ends and extremes.
        like: (K, D) the same of another path, or (1, D) one place.
        groups: The columns' meaning.
    """
    turns = np.zeros_like(marks[..., 0, :])
    for columns in (list(group.columns) for group in groups if group.role is Role.JOINT):
        own, usual = marks[..., columns], like[:, columns]
        full = _full_turn(max(np.abs(own).max(), np.abs(usual).max()))
        if np.median(np.abs(usual).max(axis=0)) < 2 * full:
            gaps = (own - usual) / full
            counts = np.round(gaps[..., :1, :])
            misses = np.abs(gaps - counts)
            whole = (misses.max(axis=-2) < 0.5) & (misses.min(axis=-2) < _JOINT_NEAR_A_TURN)
            turns[..., columns] = full * counts[..., 0, :] * whole
    return turns


def from_quaternions(quaternions: Floats, form: str, near: Floats) -> Floats:
    """Undo `rotations.from_angles`, with angles that run on without a jump from (3,) others."""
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


def _landmarks(rows: Floats) -> Floats:
    return np.array([rows[0], rows[-1], rows.min(axis=0), rows.max(axis=0)])


def _full_turn(largest: float) -> float:
    return 360.0 if largest > MOST_RADIANS else 2 * np.pi
