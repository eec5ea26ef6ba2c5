"""Keep a bent path out of the surfaces on which the demonstrations made contact.

A lift that is bent to a lower goal must not first push the object into the table.
"""

from collections.abc import Sequence

import numpy as np

from kineme.core.arrays import Bools, Floats
from kineme.core.channels import Role
from kineme.planning.anatomy import Anatomy
from kineme.planning.uses import Use

_AT_THE_EDGE = 0.1  # Share of the range of a task's places.
_HARMLESS = 0.002  # Share of the demonstrated range.
_ROUNDING_PASSES = 12


def hard_sides(anatomy: Anatomy, uses: Sequence[Use]) -> Bools:
    """Mark, as (2, D), the columns whose low side, and whose high side, may be a surface.

    Those are the extremes of the task at which the hand grasps, releases or meets an object. A task
    with no such place is taken to lie above a table.
    """
    legs = [leg for use in uses if not use.idle for leg in use.legs]
    contacts = np.array([leg.end.row for leg in legs if leg.switch or leg.end.ties])
    if not len(contacts):
        upright = [c.role is Role.POSITION and c.axis == "z" for c in anatomy.channels]
        return np.outer([True, False], upright)
    places = [row for use in uses for row in (use.start.row, use.centre)]
    places += [leg.end.row for leg in legs]
    low, high = np.min(places, axis=0), np.max(places, axis=0)
    gaps = np.array([contacts.min(axis=0) - low, high - contacts.max(axis=0)])
    linear = [channel.role is not Role.ORIENTATION for channel in anatomy.channels]
    return (gaps <= _AT_THE_EDGE * (high - low)) & linear


def keep_clear(points: Floats, path: Floats, sides: Bools, weights: Floats) -> None:
    """Let (N, D) points pass their ends on a hard side by no more than their unbent path does."""
    ends, usual = points[[0, -1]], path[[0, -1]]
    low = np.where(sides[0], ends.min(axis=0) + path.min(axis=0) - usual.min(axis=0), -np.inf)
    high = np.where(sides[1], ends.max(axis=0) + path.max(axis=0) - usual.max(axis=0), np.inf)
    kept = points.clip(low, high)
    columns = np.abs(kept - points).max(axis=0) * weights > _HARMLESS
    if columns.any():
        kept = kept[:, columns]
        for _ in range(_ROUNDING_PASSES):  # Means of neighbours stay within the same bounds.
            kept[1:-1] = (kept[:-2] + 2 * kept[1:-1] + kept[2:]) / 4
        points[:, columns] = kept
