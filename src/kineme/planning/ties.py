"""Learn which object a hand's pose is tied to, and put the hand there in a new scene.

A pose is a position, followed by a quaternion (w, x, y, z) if one was recorded.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from kineme.core import rotations
from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.planning.anatomy import Anatomy

POSE_SIZE = 7
_CHANCE = 0.01
_LOOSEST_TIE = 0.6
SLIP = 0.35
"""The share of a hand's travel by which an object that it carries may stray from it."""


@stored("tie")
@dataclass(frozen=True, eq=False)
class Tie:
    """A hand's place beside an object.

    Attributes:
        hand: Which hand.
        object: The object's name.
        turns: Whether the hand turns with the object.
        offset: The hand's pose in the object's frame if it turns, or else the difference of their
            positions.
        former: Whether that is the pose from which the hand has taken the object, as when it pulls
            a drawer or puts a tool back.
    """

    hand: int
    object: str
    turns: bool
    offset: Floats
    former: bool = False

    def place(self, pose: Floats) -> Floats:
        """Return the hand's pose, or only its position, for a pose of the object."""
        if self.turns:
            return to_world(pose, self.offset)
        return pose[: len(self.offset)] + self.offset


def to_world(frame: Floats, pose: Floats) -> Floats:
    """Take poses out of frames, which are full poses. Leading axes broadcast."""
    position = frame[..., :3] + _rotate(frame[..., 3:], pose[..., :3])
    if pose.shape[-1] < POSE_SIZE:
        return position
    return np.concatenate([position, rotations.multiply(frame[..., 3:], pose[..., 3:])], axis=-1)


def to_frame(frame: Floats, pose: Floats) -> Floats:
    """Express poses in frames, which undoes `to_world`."""
    back = rotations.conjugate(frame[..., 3:])
    return to_world(np.concatenate([-_rotate(back, frame[..., :3]), back], axis=-1), pose)


def spread(points: Floats) -> float:
    """Return the mean distance of (N, D) points from their centre."""
    return float(np.linalg.norm(points - points.mean(axis=0), axis=1).mean())


def moved_together(anatomy: Anatomy, before: Floats, after: Floats) -> dict[str, int]:
    """Return the objects that went along with a hand between (N, D) rows, and with which hand."""
    moves, carriers = after - before, {}
    for name, body in anatomy.objects.items():
        least = SLIP
        for index, hand in enumerate(anatomy.hands):
            if len(hand.position) == len(body.position):
                travel = np.linalg.norm(moves[:, hand.position], axis=1).sum()
                slip = np.linalg.norm(moves[:, hand.position] - moves[:, body.position], axis=1)
                if slip.sum() < least * travel:
                    least, carriers[name] = slip.sum() / travel, index
    return carriers


def learn_ties(
    anatomy: Anatomy, rows: Floats, brought: Collection[str], grasps: Mapping[str, Floats]
) -> tuple[Tie, ...]:
    """Tie each hand to the object that best explains where it was in (N, D) rows, if any does.

    An object that the hand has `brought` explains nothing. Failing any other, its former pose may,
    if `grasps` gives the (N, D) rows at which it was taken.
    """
    ties = []
    for index, hand in enumerate(anatomy.hands if len(rows) > 1 else ()):
        size, fits = len(hand.position), []
        for name, body in anatomy.objects.items():
            poses = grasps.get(name) if name in brought else rows
            if poses is not None and len(body.position) == size:
                places, tie = _fit(index, name, rows[:, hand.pose], poses[:, body.pose], size)
                if _clearly_closer(places, rows[:, hand.position]):
                    fits.append((name in brought, spread(places), tie))
        if fits:
            former, _, tie = min(fits, key=lambda fit: fit[:2])
            ties.append(replace(tie, former=former))
    return tuple(ties)


def _clearly_closer(relative: Floats, fixed: Floats) -> bool:
    """Tell whether (N, D) places scatter less about an object than about a fixed point.

    Points on a table scatter r times less with a probability of about r^(2 (N - 1)). One
    demonstration in five may be left out, as when it took the objects in another order.
    """
    count = len(relative)
    order = np.argsort(np.linalg.norm(relative - np.median(relative, axis=0), axis=1))
    for kept in (order, order[: count - count // 5]):
        chance = _CHANCE / comb(count, len(kept))
        needed = min(chance ** (1 / (2 * (len(kept) - 1))), _LOOSEST_TIE)
        if spread(relative[kept]) < needed * spread(fixed[kept]):
            return True
    return False


def _fit(hand: int, name: str, hands: Floats, objects: Floats, size: int) -> tuple[Floats, Tie]:
    """Return the hand's positions relative to an object, from (N, ...) poses, and their tie."""
    offsets, turns = hands[:, :size] - objects[:, :size], False
    if objects.shape[1] == POSE_SIZE:
        local = to_frame(objects, hands)
        if hands.shape[1] == POSE_SIZE:
            local[:, 3:] = _one_sign(local[:, 3:])
            turns = spread(local[:, 3:]) < _LOOSEST_TIE * spread(_one_sign(hands[:, 3:]))
        turns = turns or spread(local[:, :3]) < _LOOSEST_TIE * spread(offsets)
        offsets = local if turns else offsets
    offset = np.median(offsets, axis=0)
    if len(offset) == POSE_SIZE:
        offset[3:] /= np.linalg.norm(offset[3:])
    return offsets[:, :size], Tie(hand, name, turns, offset)


def _one_sign(quaternions: Floats) -> Floats:
    return quaternions * np.copysign(1, quaternions @ quaternions[0])[:, None]


def _rotate(quaternions: Floats, vectors: Floats) -> Floats:
    """Return v + 2 u x (u x v + w v) for quaternions (w, u), with the cross products expanded."""
    w, u = quaternions[..., :1], quaternions[..., 1:]
    cross = (
        u[..., [1, 2, 0]] * vectors[..., [2, 0, 1]] - u[..., [2, 0, 1]] * vectors[..., [1, 2, 0]]
    )
    along = (u * vectors).sum(axis=-1, keepdims=True)
    return (2 * w * w - 1) * vectors + 2 * (along * u + w * cross)
