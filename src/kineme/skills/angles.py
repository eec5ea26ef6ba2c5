"""One orientation has many spellings. Before two are averaged or joined, they must agree."""

from collections.abc import Sequence

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.channels import Group

# Units are not known, so a difference counts as whole turns only when it is this close to them.
_NEAR_A_TURN = 0.25
_MOST_RADIANS = 3 * np.pi


def respelled(rows: Floats, like: Floats, groups: Sequence[Group]) -> Floats:
    """Return (T, D) rows with each orientation spelled so that the first row is near `like`."""
    rows = rows.copy()
    for group in groups:
        if group.form not in ("quaternion", "euler", "rotation_vector"):
            continue
        columns = list(group.columns)
        turns, usual = rows[:, columns], like[columns]
        full = 360.0 if np.abs([turns[0], usual]).max() > _MOST_RADIANS else 2 * np.pi
        if group.form == "quaternion":
            turns *= -1 if turns[0] @ usual < 0 else 1
        elif group.form == "euler":
            gaps = (turns[0] - usual) / full
            turns -= full * np.round(gaps) * (abs(gaps - np.round(gaps)) < _NEAR_A_TURN)
        elif (angles := np.linalg.norm(turns, axis=1, keepdims=True)).min() > 0:
            other_way = turns * (1 - full / angles)
            if np.linalg.norm(other_way[0] - usual) < _NEAR_A_TURN * full:
                turns = min(turns, other_way, key=lambda each: np.linalg.norm(each[0] - usual))
        rows[:, columns] = turns
    return rows
