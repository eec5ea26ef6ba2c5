"""Keep a bent path out of the surfaces on which the demonstrations made contact.

A lift that is bent to a lower goal must not first push the object into the table.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kineme.core.arrays import Bools, Floats
from kineme.core.channels import Role
from kineme.planning.anatomy import Anatomy
from kineme.planning.envelope import Envelope
from kineme.planning.uses import Use

_AT_THE_EDGE = 0.1  # Share of the range of a task's places.
_HARMLESS = 0.001  # Share of the demonstrated range.
_WIDENING, _ROUNDING_PASSES = 3, 6  # Points.


@dataclass(frozen=True, eq=False)
class Surfaces:
    """The sides of a task that may be solid.

    Attributes:
        hard: (2, D) whether the low side, and the high side, of each column is one.
        envelope: How far the demonstrations went.
    """

    hard: Bools
    envelope: Envelope

    @classmethod
    def of(cls, anatomy: Anatomy, envelope: Envelope, uses: Sequence[Use]) -> Self:
        """Find the extremes of a task at which the hand grasps, releases or meets an object.

        A task with no such place is taken to lie above a table.
        """
        legs = [leg for use in uses if not use.idle for leg in use.legs]
        contacts = np.array([leg.end.row for leg in legs if leg.switch or leg.end.ties])
        if not len(contacts):
            upright = [c.role is Role.POSITION and c.axis == "z" for c in anatomy.channels]
            return cls(np.outer([True, False], upright), envelope)
        places = [row for use in uses for row in (use.start.row, use.centre)]
        places += [leg.end.row for leg in legs]
        low, high = np.min(places, axis=0), np.max(places, axis=0)
        gaps = np.array([contacts.min(axis=0) - low, high - contacts.max(axis=0)])
        return cls((gaps <= _AT_THE_EDGE * (high - low)) & anatomy.linear, envelope)

    def faced_by(self, move: Floats) -> int | None:
        """Return the main column of a (D,) move, if it leads towards a surface."""
        column = int(np.argmax(np.abs(move) * self.envelope.weights))
        return column if self.hard[int(move[column] > 0), column] else None

    def keep_clear(self, points: Floats, path: Floats, shown: Floats) -> None:
        """Let points pass their ends on a hard side by no more than was demonstrated.

        Args:
            points: (N, D) a bent path, which is changed in place.
            path: (N, D) the same before it was bent.
            shown: (2, D) the usual start and end.
        """
        limits = -self.envelope.low, self.envelope.high
        for sign, hard, limit in zip((-1, 1), self.hard, limits, strict=True):
            if not hard.any():
                continue
            bent, own = sign * points, sign * path
            beyond_own = own.max(axis=0) - np.maximum(own[0], own[-1])
            room = np.maximum(limit - (sign * shown).max(axis=0), 0)
            excess = bent - np.maximum(bent[0], bent[-1]) - np.minimum(beyond_own, room)
            columns = hard & (excess.max(axis=0) * self.envelope.weights > _HARMLESS)
            if columns.any():
                points[:, columns] -= sign * _covering(np.maximum(excess[:, columns], 0))


def _covering(excess: Floats) -> Floats:
    """Return smooth (N, K) curves that are 0 at both ends, and otherwise cover the excess."""
    padded = np.pad(excess, ((_WIDENING, _WIDENING), (0, 0)))
    cover = sliding_window_view(padded, 2 * _WIDENING + 1, axis=0).max(axis=-1)
    cover[[0, -1]] = 0
    for _ in range(_ROUNDING_PASSES):
        cover[1:-1] = (cover[:-2] + 2 * cover[1:-1] + cover[2:]) / 4
    return cover
