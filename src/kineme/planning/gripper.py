"""Find when a gripper was told to open or close, and how long it took."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kineme.core.archive import stored
from kineme.core.arrays import Floats, interpolate
from kineme.core.records import Demonstration
from kineme.planning.anatomy import Gripper

_TICK = 0.04
_STEADY_TICKS = 5
_STEADY, _CHANGED = 0.15, 0.25  # Shares of the command's range.
_ONE_MOVE = 1.0  # Seconds within which changes in one direction are one slow move.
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


def differs(a: float, b: float, span: float) -> bool:
    """Tell whether two commands are different states of a gripper whose range is `span`."""
    return abs(a - b) > _CHANGED * span


def find_events(demo: Demonstration, index: int, gripper: Gripper, span: float) -> list[Event]:
    """Return the moves of a gripper from one steady level to another. Glitches are not steady."""
    times = np.arange(0, demo.duration + _TICK, _TICK)
    values = interpolate(times, demo.times, demo.values[:, gripper.columns])
    command = values[:, 0]
    ahead = sliding_window_view(np.pad(command, (0, _STEADY_TICKS - 1), "edge"), _STEADY_TICKS)
    steady = np.ptp(ahead, axis=1) <= _STEADY * span

    starts, level, rose, latest = [0], command[0], None, 0
    for tick in np.flatnonzero(steady).tolist():
        if differs(command[tick], level, span):
            rises = command[tick] > level
            if rises != rose or (tick - latest) * _TICK > _ONE_MOVE:
                starts.append(tick)
            level, rose, latest = command[tick], rises, tick
    plateaus = [
        values[start:stop][steady[start:stop] | (np.arange(start, stop) == start)]
        for start, stop in zip(starts, [*starts[1:], len(times)], strict=True)
    ]
    levels = [np.median(plateau, axis=0) for plateau in plateaus]

    events = []
    for tick, old, new in zip(starts[1:], levels, levels[1:], strict=False):
        near_old = np.abs(command[:tick] - old[0]) <= 0.1 * abs(new[0] - old[0])
        begin = np.flatnonzero(near_old).max(initial=0)
        arrived = np.abs(values[begin:] - new) <= 0.1 * np.abs(new - old)
        took = arrived.argmax(axis=0) * _TICK
        ramp = max(took[0], _LEAST_RAMP)
        wait = max(ramp, took.max()) + (_MARGIN if gripper.checked else _BLIND_MARGIN)
        row = min(np.searchsorted(demo.times, times[begin] + took[0] / 2), len(demo) - 1)
        events.append(Event(int(row), bool(new[0] > old[0]), Switch(index, new, ramp, wait)))
    return events


def typical(switches: list[Switch]) -> Switch:
    """Return the median of several demonstrations of one switch."""
    ramp, wait = np.median([(switch.ramp, switch.wait) for switch in switches], axis=0)
    levels = np.median([switch.levels for switch in switches], axis=0)
    return Switch(switches[0].gripper, levels, float(ramp), float(wait))
