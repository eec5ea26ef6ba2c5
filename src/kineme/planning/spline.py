"""Join paths into one curve with continuous velocity and acceleration.

Each path gives knots of position, velocity and acceleration, and one quintic runs between each two.
Paths that meet share a knot, so nothing can jump there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.compiled import kernel

_BLEND = 0.3  # Seconds on either side of a join, in which the velocities are reconciled.
_JOLT = 0.12  # The same for accelerations. To undo a brief one slowly would swing the path aside.


@dataclass(eq=False)
class Stroke:
    """A path that starts where the one before it ended.

    Attributes:
        points: (N, D) evenly spaced in time. Just two make a move from rest to rest.
        duration: Seconds.
        stops: Whether the robot comes to rest at its end.
        pinned: Points that must be passed exactly, even inside a blend.
        cyclic: Whether it is a rhythm, whose acceleration at an end is lasting.
    """

    points: Floats
    duration: float
    stops: bool = True
    pinned: Sequence[int] = ()
    cyclic: bool = False


def join(strokes: Sequence[Stroke], times: Floats, abrupt: Sequence[int] = ()) -> Floats:
    """Return (3, T, D) positions, velocities and accelerations at increasing times.

    The curve starts and ends at rest, and holds its end. Derivatives at rest are exactly 0.
    The `abrupt` columns have no inertia, so they level off at each join and are not blended.
    """
    ticks = [stroke.duration / (len(stroke.points) - 1) for stroke in strokes]
    states = [_differentiate(s.points, tick) for s, tick in zip(strokes, ticks, strict=True)]
    for state in states if abrupt else ():
        state[0, 1:, abrupt] = state[-1, 1:, abrupt] = 0

    # The lesser of two rates, or none if they oppose, cannot make either side overshoot.
    arriving = np.array([state[-1, 1:] for state in states[:-1]])
    leaving = np.array([state[0, 1:] for state in states[1:]])
    shared = np.clip(arriving, np.minimum(leaving, 0), np.maximum(leaving, 0))
    rest = np.zeros_like(states[0][0, 1:])
    joins = [rest if s.stops else rates for s, rates in zip(strokes, shared, strict=False)]
    for stroke, state, tick, (first, final) in zip(
        strokes, states, ticks, pairwise([rest, *joins, rest]), strict=True
    ):
        last = len(state) - 1
        for order, seconds in enumerate((_BLEND, _BLEND if stroke.cyclic else _JOLT)):
            reach = ceil(seconds / tick)
            _blend(state, tick, first, order, 0, min(reach, last, *stroke.pinned))
            _blend(state, tick, final, order, last, max(last - reach, 0, *stroke.pinned))

    starts = np.cumsum([0.0] + [stroke.duration for stroke in strokes])
    clock = [
        start + tick * np.arange(len(s) - 1)
        for start, tick, s in zip(starts, ticks, states, strict=False)
    ]
    knots = np.concatenate([*(state[:-1] for state in states), states[-1][-1:]])
    return _sample(np.concatenate([*clock, starts[-1:]]), knots, times)


@kernel
def _differentiate(points: Floats, tick: float) -> Floats:
    """Return (N, 3, D) points with their velocities and accelerations, by finite differences."""
    count, width = points.shape
    states = np.zeros((count, 3, width))
    for d in range(width):
        for i in range(count):
            states[i, 0, d] = points[i, d]
            if count < 5:
                continue
            # The quartic through five points. Three would leave a ripple in the acceleration.
            c = min(max(i, 2), count - 3)
            s, mid = i - c, points[c, d]
            a, b = points[c - 2, d] - mid, points[c - 1, d] - mid
            y, z = points[c + 1, d] - mid, points[c + 2, d] - mid
            d1, d2 = (8 * (y - b) - (z - a)) / 12, (16 * (y + b) - (z + a)) / 12
            d3, d4 = (z - a) / 2 - (y - b), (z + a) - 4 * (y + b)
            states[i, 1, d] = (d1 + s * (d2 + s * (d3 / 2 + s * d4 / 6))) / tick
            states[i, 2, d] = (d2 + s * (d3 + s * d4 / 2)) / tick**2
    return states


@kernel
def _blend(states: Floats, tick: float, rates: Floats, order: int, end: int, far: int) -> None:
    """Give one end the velocity (order 0) or the acceleration (1) of (2, D) rates.

    This adds a quintic that moves neither it nor knot `far`. With s from 0 to 1 over the h seconds
    between them, that is (dv h s (1 + 3 s) + da h^2 s^2 / 2) (1 - s)^3.
    """
    h = (far - end) * tick
    for d in range(states.shape[2]):
        change = rates[order, d] - states[end, 1 + order, d]
        c1 = 0.0 if order else change * h
        c2 = change * h * h / 2 if order else 3 * c1
        for i in range(min(end, far) + 1, max(end, far)):
            s = (i - end) / (far - end)
            r, f, df = 1 - s, s * (c1 + c2 * s), c1 + 2 * c2 * s
            states[i, 0, d] += f * r**3
            states[i, 1, d] += (df * r - 3 * f) * r * r / h
            states[i, 2, d] += (2 * c2 * r * r - 6 * df * r + 6 * f) * r / (h * h)
        states[end, 1 + order, d] = rates[order, d]


@kernel
def _sample(clock: Floats, states: Floats, times: Floats) -> Floats:
    curve = np.zeros((3, len(times), states.shape[2]))
    row = 0
    for knot in range(len(clock) - 1):
        h, first = clock[knot + 1] - clock[knot], row
        while row < len(times) and times[row] < clock[knot + 1]:
            row += 1
        for d in range(states.shape[2]):
            p, v, a = states[knot, 0, d], states[knot, 1, d], states[knot, 2, d]
            # What the start's parabola misses at the far knot fixes the higher coefficients.
            dp = (states[knot + 1, 0, d] - p) / h**3 - v / h**2 - a / (2 * h)
            dv = (states[knot + 1, 1, d] - v) / h**2 - a / h
            da = (states[knot + 1, 2, d] - a) / h
            c3 = 10 * dp - 4 * dv + da / 2
            c4 = (-15 * dp + 7 * dv - da) / h
            c5 = (6 * dp - 3 * dv + da / 2) / h**2
            for i in range(first, row):
                t = times[i] - clock[knot]
                curve[0, i, d] = p + t * (v + t * (a / 2 + t * (c3 + t * (c4 + t * c5))))
                curve[1, i, d] = v + t * (a + t * (3 * c3 + t * (4 * c4 + t * 5 * c5)))
                curve[2, i, d] = a + t * (6 * c3 + t * (12 * c4 + t * 20 * c5))
    for i in range(row, len(times)):
        for d in range(states.shape[2]):
            curve[0, i, d] = states[-1, 0, d]
    return curve
