"""The exact search for change points, which serves every cost.

It solves best[t] = min over s of before[s] + C(s, t) + penalty, a block of ends t at a time. Since
C(s, t) >= C(s, a) + C(a, t), a start s with the value v = before[s] + C(s, a) at row a

- is pruned if v >= before[a], as soon as a segment from a would be long enough to replace it;
- sleeps while v + C(a, t) + penalty >= best[t].

Starts that were last priced at the same row a form a group, for which one C(a, t) bounds them all.
Pruning keeps the search linear when changes are frequent, and sleeping when they are rare.
"""

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel
from kineme.segmentation.costs import Cost, score, workspace

_BLOCK = 32
_NONE = -1


@kernel
def search(
    cost: Cost,
    sums: Floats,
    before: Floats,
    best: Floats,
    origin: Ints,
    penalty: float,
    min_length: int,
    max_length: int,
) -> None:
    """Fill `best`, which arrives infinite, and `origin`, the start of the last segment.

    All arrays have T + 1 rows. Pass `best` as `before` to allow any number of segments, or the
    `best` of k segments to find that of k + 1.
    """
    rows = len(sums) - 1
    ends = np.empty((sums.shape[1], _BLOCK))
    work = workspace(ends)
    # For each start: its value, the last end it may serve, and the next member of its group.
    value = np.empty(rows)
    expiry, link, awake = (
        np.empty(rows, np.int64),
        np.empty(rows, np.int64),
        np.empty(rows, np.int64),
    )
    # For each group: its row, its first member, its size and its least value.
    anchor, head, size = (
        np.empty(rows, np.int64),
        np.empty(rows, np.int64),
        np.empty(rows, np.int64),
    )
    least = np.empty(rows)
    groups = 0

    for first in range(1, rows + 1, _BLOCK):
        last = min(first + _BLOCK - 1, rows)
        for j in range(_BLOCK):
            for s in range(len(ends)):
                ends[s, j] = sums[min(first + j, rows), s]

        # The start that won the last row usually wins again, and gives the others a mark to beat.
        leader = origin[first - 1]
        score(cost, sums, leader, ends, work)
        low, high = max(first, leader + min_length), min(last, leader + max_length)
        _offer(leader, before[leader] + penalty, work, first, low, high, best, origin)

        # A group of n wakes whole every n blocks or so and merges with others, which keeps them few.
        block = first // _BLOCK
        merging = block & -block
        woken = kept = 0
        for group in range(groups):
            mark = np.inf
            if size[group] > merging:
                score(cost, sums, anchor[group], ends, work)
                mark = -np.inf
                for j in range(last - first + 1):
                    mark = max(mark, best[first + j] - penalty - work[0, j])
            if least[group] < mark:
                start = head[group]
                head[group], size[group], least[group] = _NONE, 0, np.inf
                while start != _NONE:
                    following = link[start]
                    if expiry[start] >= first and value[start] < mark:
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
        for start in range(first - 1, last):
            expiry[start] = start + max_length
            awake[woken] = start
            woken += 1
        for index in range(woken):
            start = awake[index]
            score(cost, sums, start, ends, work)
            value[start] = before[start] + work[0, last - first]
            low, high = max(first, start + min_length), min(last, expiry[start])
            _offer(start, before[start] + penalty, work, first, low, high, best, origin)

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


@kernel
def _offer(
    start: int,
    paid: float,
    work: Floats,
    first: int,
    low: int,
    high: int,
    best: Floats,
    origin: Ints,
) -> None:
    """Let ends `low` to `high` take the segment from `start` where that is cheaper."""
    for j in range(low - first, high - first + 1):
        total = paid + work[0, j]
        if total < best[first + j]:
            best[first + j] = total
            origin[first + j] = start
