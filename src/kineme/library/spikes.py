"""Bridge the moments at which a tracker or a driver lost the robot, and gave a wild reading."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from kineme.core.arrays import Bools, Floats, interpolate
from kineme.core.channels import Role, groups
from kineme.core.records import Demonstration

_PLACES = (Role.JOINT, Role.POSITION, Role.OBJECT_POSITION)
_OVER_FAST_STEPS = 8
_LEAST_SHARE = 0.05  # Of the range.
_FEWEST_UPDATES = 40
_LONGEST = 0.5  # Seconds.


def without_spikes(demo: Demonstration) -> Demonstration:
    """Interpolate wherever a place leaps away and soon leaps back. A sound one comes back as is."""
    values = demo.values
    for group in groups(demo.channels):
        columns = np.array(group.columns)
        measured = group.role in _PLACES and not group.command  # A command may well step.
        if measured and (wild := _wild(demo.times, values[:, columns])).any():
            values = values.copy()
            sound = values[~wild][:, columns]
            values[np.ix_(np.flatnonzero(wild), columns)] = interpolate(
                demo.times[wild], demo.times[~wild], sound
            )
    return demo if values is demo.values else replace(demo, values=values)


def _wild(times: Floats, places: Floats) -> Bools:
    wild = np.zeros(len(times), dtype=bool)
    steps = np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1)
    updates = np.sort(steps[steps > 0])  # A slow sensor repeats its readings.
    fast = updates[len(updates) * 19 // 20] if len(updates) > _FEWEST_UPDATES else 0
    least = max(_OVER_FAST_STEPS * fast, _LEAST_SHARE * np.linalg.norm(np.ptp(places, axis=0)))
    leaps = np.flatnonzero(steps > least)
    for away, back in pairwise(leaps):
        returns = np.linalg.norm(places[back] - places[away - 1]) < min(steps[[away, back]]) / 2
        if returns and not wild[away - 1] and times[back] - times[away] <= _LONGEST:
            wild[away:back] = True
    return wild
