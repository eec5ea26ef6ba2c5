"""Arrange channels in panels, and thin long recordings for drawing."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.channels import Channel, Group, Role, groups
from kineme.report.looks import MOST_LINES, Spec, channel_line

PANELS_AT_FIRST = 5
_MOST_PANELS = 40
_LONGEST_NAME = 20
_TELLING_ROLES = (Role.POSITION, Role.JOINT, Role.GRIPPER, Role.WRENCH, Role.ORIENTATION)


class Panel(NamedTuple):
    """Channels of one quantity, drawn against one axis."""

    columns: tuple[int, ...]
    title: str

    def lines(self, channels: Sequence[Channel]) -> list[Spec]:
        """Return one trace without data for each column."""
        names = short_names([channels[column] for column in self.columns])
        return [channel_line(name, index) for index, name in enumerate(names)]


def short_names(channels: Sequence[Channel]) -> list[str]:
    """Return names that fit a legend: long ones lose the path that they share, then their start."""
    names = [channel.name for channel in channels]
    if max(map(len, names)) > _LONGEST_NAME:
        # The last two parts stay, since "pos" or "x" alone says little.
        paths = [re.split(r"(?<=[./])", name) for name in names]
        while min(map(len, paths)) > 2 and len({path[0] for path in paths}) == 1:
            paths = [path[1:] for path in paths]
        names = ["".join(path) for path in paths]
    return [n if len(n) <= _LONGEST_NAME else "…" + n[1 - _LONGEST_NAME :] for n in names]


def ranked_groups(channels: Sequence[Channel], values: Floats) -> list[Group]:
    """Order the groups of channels so that the first few tell the most about (T, D) values.

    Moving groups come before constant ones, measurements before commands, and each role has a
    turn before any has a second. Within a role, the widest motion is first.
    """
    extent = np.ptp(values, axis=0)
    roles = list(dict.fromkeys([*_TELLING_ROLES, *Role]))
    width = {group: extent[list(group.columns)].max() for group in groups(channels)}
    turns: Counter[tuple[Role, bool]] = Counter()
    rank = {}
    for group in sorted(width, key=lambda group: -width[group]):
        turns[kind := (group.role, group.command)] += 1
        rank[group] = width[group] == 0, group.command, turns[kind], roles.index(group.role)
    return sorted(rank, key=rank.__getitem__)


def panels(channels: Sequence[Channel], values: Floats) -> list[Panel]:
    """Return the panels for (T, D) values: the most telling, then the rest, in recorded order."""
    stack = []
    for group in ranked_groups(channels, values):
        shares = np.array_split(group.columns, -(-len(group.columns) // MOST_LINES))
        for number, share in enumerate(shares, start=1):
            suffix = f" {number}/{len(shares)}" if len(shares) > 1 else ""
            stack.append(Panel(tuple(share.tolist()), title(group) + suffix))
    return sorted(stack[:PANELS_AT_FIRST]) + sorted(stack[PANELS_AT_FIRST:_MOST_PANELS])


def title(group: Group) -> str:
    """Describe a group in a few words, such as "left gripper command"."""
    quantity = group.form if group.role is Role.WRENCH and group.form else group.role.value
    words = group.part, quantity.replace("_", " "), "command" if group.command else ""
    return " ".join(filter(None, words))


def thin(times: Floats, values: Floats, points: int) -> tuple[int, Floats, Floats]:
    """Reduce a recording to about `points` rows, keeping every peak.

    Returns:
        A stride, the times of rows 0, stride, 2 stride, ... and of the last row, and values for
        those times. Each pair of them holds the extremes of its two strides of rows.
    """
    stride = -(-len(times) // points)
    if stride == 1:
        return 1, times, values
    rows = np.append(np.arange(0, len(times) - 1, stride), len(times) - 1)
    kept = values[rows]
    pairs = (len(rows) - 1) // 2
    starts = rows[: 2 * pairs : 2]
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    rising = values[rows[2 : 2 * pairs + 1 : 2]] >= values[starts]
    kept[0 : 2 * pairs : 2] = np.where(rising, low, high)
    kept[1 : 2 * pairs : 2] = np.where(rising, high, low)
    return stride, times[rows], kept
