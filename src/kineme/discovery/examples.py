"""The user's marks: check them, pin frames to them, and keep them to the row."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kineme.core.arrays import Ints
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.core.records import Demonstration, Segment

Span = tuple[int, int, str, float]
"""Start, stop, skill and confidence."""


def pins_for(
    demo: Demonstration, examples: Sequence[Segment], names: Sequence[str], step: float, count: int
) -> Ints:
    """Return the number of the marked skill at each of `count` frames, or -1."""
    pins = np.full(count, -1)
    reached = 0
    for mark in sorted((e for e in examples if e.demo == demo.name), key=lambda mark: mark.start):
        what = f"The example {mark.skill!r} at rows {mark.start} to {mark.stop} of {demo.name}"
        if not 0 <= mark.start < mark.stop <= len(demo):
            raise KinemeError(f"{what} must be a span within its {len(demo)} rows.")
        if mark.start < reached:
            raise KinemeError(f"{what} overlaps the one before, which stops at row {reached}.")
        if mark.skill not in names:
            raise UnknownNameError("skill", mark.skill, names)
        reached = mark.stop
        first = min(round(demo.times[mark.start] / step), count - 1)
        end = round(demo.times[mark.stop] / step) if mark.stop < len(demo) else count
        pins[first : max(end, first + 1)] = names.index(mark.skill)
    return pins


def honour(
    demo: Demonstration, found: Sequence[Span], marks: Sequence[Segment]
) -> tuple[Segment, ...]:
    """Lay the marks over the spans that were found, and return segments that cover the rows."""
    spans = [span for span in found if span[0] < span[1]]
    if marks or len(spans) < len(found):
        spans = _overlay(spans, marks, len(demo))
    times, last = demo.times, len(demo) - 1
    return tuple(
        Segment(
            demo.name, start, stop, skill, float(times[start]), float(times[min(stop, last)]), sure
        )
        for start, stop, skill, sure in spans
    )


def _overlay(found: list[Span], marks: Sequence[Segment], rows: int) -> list[Span]:
    spans = found + [(mark.start, mark.stop, mark.skill, 1.0) for mark in marks]
    owners = np.empty(rows, np.int64)
    for index, (start, stop, _, _) in enumerate(spans):
        owners[start:stop] = index
    result: list[Span] = []
    was_mark = False
    for start, stop in pairwise([*np.flatnonzero(np.diff(owners, prepend=-1)).tolist(), rows]):
        _, _, skill, confidence = spans[owners[start]]
        is_mark = owners[start] >= len(found)
        # Two marks of one skill stay two segments. A mark and the rest of its skill become one.
        if result and result[-1][2] == skill and not (is_mark and was_mark):
            start, _, _, before = result.pop()
            confidence = max(confidence, before)
        result.append((start, stop, skill, confidence))
        was_mark = is_mark
    return result
