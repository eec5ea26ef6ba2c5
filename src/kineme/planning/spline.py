"""Join paths into one curve with continuous velocity and acceleration.

Each path gives knots of position, velocity and acceleration, and one quintic runs between each two.
Paths that meet share a knot, so nothing can jump there.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.compiled import kernel

_BLEND = 0.2  # Seconds on either side of a join, in which the velocities are reconciled.
_MOST_BLENDED = 0.25  # Share of a path.


@dataclass(eq=False)
class Stroke:
    """A path that starts where the one before it ended.

    Attributes:
        points: (N, D) evenly spaced in time. Two points make a move from rest to rest.
        duration: Seconds.
        stops: Whether the robot comes to rest at its end.
        pinned: Points that must be passed exactly, even inside a blend.
    """

    points: Floats
    duration: float
    stops: bool = True
    pinned: Sequence[int] = ()


def ease(shares: Floats) -> Floats:
    """Rise from 0 to 1 as the shares do, with no velocity or acceleration at either end."""
    s = np.minimum(np.maximum(shares, 0), 1)
    return s * s * s * (10 + s * (6 * s - 15))


def join(strokes: Sequence[Stroke], times: Floats) -> Floats:
    """Return (3, T, D) positions, velocities and accelerations at increasing times.

    The curve starts and ends at rest, and holds its end. Derivatives at rest are exactly 0.
    """
    knots = [_knots(stroke) for stroke in strokes]
    knots[0][1][0, 1:] = knots[-1][1][-1, 1:] = 0
    for stroke, (_, before), (_, after) in zip(strokes, knots, knots[1:], strict=False):
        # The lesser of the two rates, or none if they oppose, cannot make either side overshoot.
        a, b = before[-1, 1:], after[0, 1:]
        a[:] = 0 if stroke.stops else np.minimum(np.maximum(a, np.minimum(b, 0)), np.maximum(b, 0))

    starts = np.cumsum([0.0] + [stroke.duration for stroke in strokes])
    clock = [[0.0], *(start + at[1:] for start, (at, _) in zip(starts, knots, strict=False))]
    states = [knots[0][1][:1], *(state[1:] for _, state in knots)]
    return _sample(np.concatenate(clock), np.concatenate(states), times)


def normalise(curve: Floats, columns: list[int]) -> None:
    """Make a quaternion of a (3, T, D) curve exactly unit, and correct its derivatives to match."""
    p, v, a = curve[:, :, columns]
    size = np.sqrt(np.einsum("ij,ij->i", p, p))[:, None]
    q = p / size
    growth = np.einsum("ij,ij->i", q, v)[:, None]
    dq = (v - growth * q) / size
    bend = (np.einsum("ij,ij->i", dq, v) + np.einsum("ij,ij->i", q, a))[:, None]
    curve[:, :, columns] = q, dq, (a - 2 * growth * dq - bend * q) / size


def _knots(stroke: Stroke) -> tuple[Floats, Floats]:
    """Return a stroke's (K,) times and (K, 3, D) states, leaving room to blend at both ends."""
    points, count = stroke.points, len(stroke.points)
    tick = stroke.duration / (count - 1)
    states = np.zeros((count, 3, points.shape[1]))
    states[:, 0] = points
    if count > 2:
        slopes = (points[1:] - points[:-1]) / tick
        states[1:-1, 1] = (slopes[1:] + slopes[:-1]) / 2
        states[1:-1, 2] = (slopes[1:] - slopes[:-1]) / tick
        states[0, 1], states[-1, 1] = slopes[0], slopes[-1]
        states[0, 2], states[-1, 2] = states[1, 2], states[-2, 2]
    margin = max(round(min(_BLEND / tick, _MOST_BLENDED * count)), 1)
    keep = np.zeros(count, dtype=bool)
    keep[margin:-margin] = keep[[0, -1, *stroke.pinned]] = True
    return np.flatnonzero(keep) * tick, states[keep]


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
