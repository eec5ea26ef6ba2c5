"""The exact search for change points, which serves every cost.

It solves best[t] = min over s of before[s] + C(s, t) + penalty, for a block of LANES ends t at a
time. Since C(s, t) >= C(s, a) + C(a, t), a start s with the value v = before[s] + C(s, a) at row a

- is pruned if v >= before[a], as soon as a segment from a would be long enough to replace it;
- sleeps while v + C(a, t) + penalty >= best[t].

Starts that were last priced at the same row form a group, for which one C(a, t) bounds them all.
Pruning keeps the search linear when changes are frequent, and sleeping when they are rare.
"""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numba.extending import overload

from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel
from kineme.segmentation import costs, lanes
from kineme.segmentation.costs import Cost
from kineme.segmentation.lanes import LANES, Lanes, aligned, if_less, load, store

_NONE = -1
# Numba's cache watches only this file. As a default argument, this ties it to the inlined code too.
_SOURCES = zlib.crc32(b"".join(Path(str(part.__file__)).read_bytes() for part in (costs, lanes)))


def _score(cost: Cost, sums: Floats, start: int, ends: Floats, work: Floats) -> Lanes:
    return cost.score(sums, start, ends, work)


# Choosing the method by type lets each class of cost compile on its own first use.
@overload(_score, strict=False, jit_options={"error_model": "numpy", "forceinline": True})
def _compiled_score(cost: Any, sums: Any, start: Any, ends: Any, work: Any) -> Any:
    return cost.instance_class.score


@kernel
def running_sums(columns: Floats, centre: Floats, scale: Floats, products: Ints) -> Floats:
    """Sum (S, 2) products of [1, (columns - centre) / scale] over the first 0 to T rows."""
    sums = np.empty((len(columns) + 1, len(products)))
    for s in range(len(products)):
        sums[0, s] = 0.0
    row = np.empty(1 + len(centre))
    row[0] = 1.0
    for t in range(len(columns)):
        for c in range(len(centre)):
            row[1 + c] = (columns[t, c] - centre[c]) / scale[c]
        for s in range(len(products)):
            sums[t + 1, s] = sums[t, s] + row[products[s, 0]] * row[products[s, 1]]
    return sums


def search(
    cost: Cost,
    sums: Floats,
    min_length: int,
    max_length: int,
    penalty: float,
    before: Floats | None = None,
) -> tuple[Floats, Ints]:
    """Return the least total up to each row, and the start of the last segment that gives it.

    With `before`, the totals of k segments, these are of k + 1. Without, they are of any number.
    """
    best, origin = np.full(len(sums) + LANES, np.inf), np.zeros(len(sums) + LANES)
    if before is None:
        best[0] = 0.0
    earlier = best if before is None else np.r_[before, best[-LANES:]]
    ends, work = aligned(2, sums.shape[1], LANES)
    _search(cost, sums, ends, work, earlier, best, origin, penalty, min_length, max_length)
    return best[:-LANES], origin[:-LANES].astype(np.int64)


@kernel
def _search(
    cost: Cost,
    sums: Floats,
    ends: Floats,
    work: Floats,
    before: Floats,
    best: Floats,
    origin: Floats,
    penalty: float,
    min_length: int,
    max_length: int,
    sources: int = _SOURCES,
) -> None:
    rows = len(sums) - 1
    # For each start: its value, the last end it may serve, and the next member of its group.
    value, expiry, link = np.empty(rows), np.empty(rows, np.int64), np.empty(rows, np.int64)
    # For each group: its least value, its row, its first member and its size.
    least, anchor = np.empty(rows), np.empty(rows, np.int64)
    head, size = np.empty(rows, np.int64), np.empty(rows, np.int64)
    awake, each = np.empty(rows, np.int64), np.empty(LANES)
    groups = 0

    for first in range(1, rows + 1, LANES):
        last = first + LANES - 1
        for lane in range(LANES):
            for s in range(len(ends)):
                ends[s, lane] = sums[min(first + lane, rows), s]
        end = load(ends, 0)

        # The start that won the last row usually wins again, and gives the others a mark to beat.
        leader = int(origin[first - 1])
        mark = before[leader] + _score(cost, sums, leader, ends, work)
        mark = if_less(end, leader + min_length, np.inf, mark)
        mark = if_less(leader + max_length, end, np.inf, mark)
        store(best, first, mark + penalty)
        store(origin, first, leader)

        # A group of n wakes whole every n blocks or so, to merge with others and keep them few.
        block = first // LANES
        woken = kept = 0
        for group in range(groups):
            alarm = np.inf
            if size[group] > block & -block:
                store(each, 0, mark - _score(cost, sums, anchor[group], ends, work))
                alarm = -np.inf
                for lane in range(LANES):
                    alarm = max(alarm, each[lane])
            if least[group] < alarm:
                start = head[group]
                head[group], size[group], least[group] = _NONE, 0, np.inf
                while start != _NONE:
                    following = link[start]
                    if expiry[start] >= first and value[start] < alarm:
                        awake[woken] = start
                        woken += 1
                    elif expiry[start] >= first:
                        link[start], head[group] = head[group], start
                        size[group] += 1
                        least[group] = min(least[group], value[start])
                    start = following
            if size[group]:
                anchor[kept], head[kept] = anchor[group], head[group]
                size[kept], least[kept] = size[group], least[group]
                kept += 1

        # New starts come last and in order, so that `before` is final for each when it is read.
        for start in range(first - 1, min(last, rows)):
            expiry[start] = start + max_length
            awake[woken] = start
            woken += 1
        for index in range(woken):
            start = awake[index]
            total = before[start] + _score(cost, sums, start, ends, work)
            store(each, 0, total)
            value[start] = each[LANES - 1]
            total = if_less(end, start + min_length, np.inf, total + penalty)
            total = if_less(expiry[start], end, np.inf, total)
            so_far = load(best, first)
            store(origin, first, if_less(total, so_far, start, load(origin, first)))
            store(best, first, if_less(total, so_far, total, so_far))

        anchor[kept], head[kept], size[kept], least[kept] = last, _NONE, 0, np.inf
        for index in range(woken):
            start = awake[index]
            if value[start] >= before[last]:
                expiry[start] = min(expiry[start], last + min_length - 1)
            if expiry[start] > last and value[start] < np.inf:
                link[start], head[kept] = head[kept], start
                size[kept] += 1
                least[kept] = min(least[kept], value[start])
        groups = kept + 1
