"""Find when a gripper was told to open or close, and how long it took."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kineme.core.archive import stored
from kineme.core.arrays import Floats, interpolate
from kineme.core.records import Demonstration
from kineme.planning.anatomy import Gripper

_TICK = 0.04
_STEADY_TICKS = 5
_STEADY = 0.6  # Of the least switch.
_SHARES = (0.25, 0.1, 0.04)  # Of a column's range, to try as its least switch.
_LEAST_RANGE = 0.05  # Of its value; a column that changes less is only noisy.
_MOST_TRIED = 8  # Demonstrations.
_ONE_MOVE = 1.0  # Seconds within which changes that do not reverse are one slow move.
_LEAST_RAMP = 0.1
_MARGIN, _BLIND_MARGIN = 0.2, 0.5  # Seconds to wait longer, with and without a measured width.


@stored("switch")
@dataclass(frozen=True, eq=False)
class Switch:
    """One opening or closing.

    Attributes:
        gripper: Which gripper.
        levels: The values that its columns go to.
        ramp: Seconds that the command takes to get there.
        wait: Seconds that the arm stands still, from the start of the ramp.
    """

    gripper: int
    levels: Floats
    ramp: float
    wait: float


@dataclass(frozen=True)
class Event:
    """A switch as demonstrated: its row, and whether the command rose."""

    row: int
    rises: bool
    switch: Switch


def first_state(gripper: int, levels: Floats) -> Switch:
    """Return a cautious switch to the state in which the demonstrations began."""
    return Switch(gripper, levels, _ONE_MOVE / 2, _ONE_MOVE + _BLIND_MARGIN)


def sensitivity(demos: Sequence[Demonstration], gripper: Gripper) -> Floats:
    """Return a factor for each of a gripper's columns, which makes a change of 1 a switch.

    The commands decide, or the widths if no command moves. The other columns get 0. A small change,
    as in gripping a wide object, counts if the demonstrations agree on it as on the large ones.
    """
    windows = (_ahead(_ticks(demo, gripper)[1]) for demo in demos)
    levels = [np.median(own[: max(len(own) - _STEADY_TICKS, 1)], axis=-1) for own in windows]
    ranges = np.array([np.ptp(own, axis=0) for own in levels])
    sizes = np.max([np.abs(own).max(axis=0) for own in levels], axis=0)
    span = ranges.max(axis=0)
    decides = span > _LEAST_RANGE * sizes
    if decides[: gripper.commands].any():
        decides[gripper.commands :] = False
    unit = decides / np.where(decides, span, 1)

    def patterns(share: float) -> Counter[tuple[bool, ...]]:
        tried = demos[:: -(-len(demos) // _MOST_TRIED)]
        found = (find_events(demo, 0, gripper, unit / share) for demo in tried)
        return Counter(tuple(event.rises for event in events) for events in found)

    votes = {share: patterns(share) for share in _SHARES}

    def agreement(share: float) -> tuple[int, int]:
        own = votes[share]
        if len(demos) == 1:  # A lone demonstration can only agree with itself at other shares.
            others = sum(own == other for other in votes.values())
            return others * bool(next(iter(own))), 0
        return max((count * bool(pattern), len(pattern)) for pattern, count in own.items())

    return unit / max(_SHARES, key=agreement)


def first_levels(demo: Demonstration, gripper: Gripper) -> Floats:
    """Return the values at which a gripper starts. A driver's first readings may be unset."""
    rows = np.searchsorted(demo.times, _STEADY_TICKS * _TICK, side="right")
    return np.median(demo.values[:rows, gripper.columns], axis=0)


def find_events(demo: Demonstration, index: int, gripper: Gripper, factors: Floats) -> list[Event]:
    """Return the moves of a gripper from one steady level to another. Glitches are not steady.

    `factors` are its `sensitivity`.
    """
    times, values = _ticks(demo, gripper)
    signal = values * factors
    steady = np.ptp(_ahead(signal), axis=-1).max(axis=1) <= _STEADY
    first = first_levels(demo, gripper)

    starts, level, move, latest = [0], (first * factors).tolist(), 0 * factors, -math.inf
    for tick, now in zip(np.flatnonzero(steady).tolist(), signal[steady].tolist(), strict=True):
        if math.dist(now, level) > 1:
            change = np.subtract(now, level)
            if change @ move < 0 or (tick - latest) * _TICK > _ONE_MOVE:
                starts.append(tick)
            level, move, latest = now, change, tick
    spans = list(pairwise([*starts, len(times)]))
    plateaus = [values[start:stop][steady[start:stop]] for start, stop in spans]
    levels = [np.median(plateau, axis=0) if len(plateau) else first for plateau in plateaus]

    events = []
    for ((since, tick), (_, until)), (old, new) in zip(
        pairwise(spans), pairwise(levels), strict=True
    ):
        sizes = np.abs(new - old) * factors
        lead = np.argmax(sizes >= sizes.max() / 2)  # Two fingers may move alike, or mirrored.
        near_old = np.abs(values[since:tick, lead] - old[lead]) <= 0.1 * abs(new[lead] - old[lead])
        begin = since + np.flatnonzero(near_old).max(initial=0)
        arrived = np.abs(values[begin:until] - new) <= 0.1 * np.abs(new - old)
        took = arrived.argmax(axis=0) * _TICK
        ramp = max(took[lead], _LEAST_RAMP)
        checked = lead < gripper.commands < len(gripper.columns)
        wait = max(ramp, took.max()) + (_MARGIN if checked else _BLIND_MARGIN)
        row = min(np.searchsorted(demo.times, times[begin] + took[lead] / 2), len(demo) - 1)
        events.append(Event(int(row), bool(new[lead] > old[lead]), Switch(index, new, ramp, wait)))
    return events


def typical(switches: list[Switch]) -> Switch:
    """Return the median of several demonstrations of one switch."""
    ramp, wait = np.median([(switch.ramp, switch.wait) for switch in switches], axis=0)
    levels = np.median([switch.levels for switch in switches], axis=0)
    return Switch(switches[0].gripper, levels, float(ramp), float(wait))


def _ticks(demo: Demonstration, gripper: Gripper) -> tuple[Floats, Floats]:
    times = np.arange(0, demo.duration + _TICK, _TICK)
    return times, interpolate(times, demo.times, demo.values[:, gripper.columns])


def _ahead(values: Floats) -> Floats:
    """Return each of (T, K) values with the next few, as (T, K, ticks). The last is held."""
    held = np.concatenate([values, values[[-1] * (_STEADY_TICKS - 1)]])
    return sliding_window_view(held, _STEADY_TICKS, axis=0)
