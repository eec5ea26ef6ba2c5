"""The inner loops that sample, adapt and step a motion.

They call each other, so they share a file: Numba's cache only notices changes to the caller's own.
A motion is (3, T, D), its positions, velocities and accelerations.
"""

import math

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel

_Quaternion = tuple[float, float, float, float]


@kernel
def sample(nodes: Floats, u: Floats, motion: Floats) -> None:
    """Fill (3, T, D) `motion` from a curve's nodes. Points outside [0, 1] count as its ends."""
    steps = nodes.shape[1] - 1
    for row in range(len(u)):
        place = min(u[row], 1.0) * steps if u[row] > 0 else 0.0
        node = int(place)
        after = min(node + 1, steps)
        x = (place - node) / steps
        for d in range(nodes.shape[2]):
            velocity, acceleration = nodes[1, node, d], nodes[2, node, d]
            gain = (nodes[2, after, d] - acceleration) * (place - node)
            motion[0, row, d] = nodes[0, node, d] + x * (
                velocity + x * (acceleration / 2 + gain / 6)
            )
            motion[1, row, d] = velocity + x * (acceleration + gain / 2)
            motion[2, row, d] = acceleration + gain


@kernel
def shift(
    motion: Floats,
    ramps: Floats,
    ends: Floats,
    limits: Floats,
    starts: Floats,
    goals: Floats,
    duration: float,
    moved: Floats,
) -> None:
    """Fill `moved` as `Warp.apply` does, treating every column as a scalar."""
    width = motion.shape[2]
    parts = np.empty((3, width))
    for b in range(len(starts)):
        for d in range(width):
            parts[0, d] = starts[b, d] - ends[0, d]
            missing = goals[b, d] - ends[1, d] - parts[0, d]
            parts[1, d] = min(max(missing, limits[0, d]), limits[1, d])
            parts[2, d] = missing - parts[1, d]
        scale, carried = 1.0, 1.0
        for order in range(3):
            for row in range(motion.shape[1]):
                for d in range(width):
                    moved[b, order, row, d] = scale * (
                        motion[order, row, d]
                        + carried * parts[0, d]
                        + ramps[order, row, d] * parts[1, d]
                        + ramps[order, row, width + d] * parts[2, d]
                    )
            scale, carried = scale / duration, 0.0


@kernel
def turn(
    motion: Floats,
    ramps: Floats,
    ends: Floats,
    columns: Ints,
    starts: Floats,
    goals: Floats,
    duration: float,
    moved: Floats,
) -> None:
    """Fill one quaternion's columns of `moved` with q(u) = exp(ramp(u) delta) q_s p(u).

    Here p is the motion, q_s turns its start to the new one, and delta is the shortest turn that
    is then missing at the goal.
    """
    ramp = motion.shape[2] + columns[0]
    for b in range(len(starts)):
        carry = _product(_take(starts[b], columns), _conjugate(_take(ends[0], columns)))
        arrival = _product(carry, _take(ends[1], columns))
        w, x, y, z = _product(_take(goals[b], columns), _conjugate(arrival))
        sine = math.sqrt(x * x + y * y + z * z)
        half = math.atan2(sine, abs(w))
        gain = math.copysign(half, w) / max(sine, 1e-300)
        delta = (0.0, gain * x, gain * y, gain * z)
        for row in range(motion.shape[1]):
            share, rate, bend = ramps[0, row, ramp], ramps[1, row, ramp], ramps[2, row, ramp]
            sinc = math.sin(share * half) / max(half, 1e-300)
            left = (math.cos(share * half), sinc * delta[1], sinc * delta[2], sinc * delta[3])
            left = _product(left, carry)
            p = _product(left, _take(motion[0, row], columns))
            v = _product(left, _take(motion[1, row], columns))
            a = _product(left, _take(motion[2, row], columns))
            spun, spun_v = _product(delta, p), _product(delta, v)
            for i in range(4):
                extra = 2 * rate * spun_v[i] + bend * spun[i] - (rate * half) ** 2 * p[i]
                moved[b, 0, row, columns[i]] = p[i]
                moved[b, 1, row, columns[i]] = (v[i] + rate * spun[i]) / duration
                moved[b, 2, row, columns[i]] = (a[i] + extra) / duration**2
        normalise(moved[b], columns)


@kernel
def normalise(motion: Floats, columns: Ints) -> None:
    """Project one quaternion of a (3, T, D) motion onto the unit sphere, derivatives included."""
    for row in range(motion.shape[1]):
        pp = pv = vv_pa = 0.0
        for d in columns:
            p, v, a = motion[0, row, d], motion[1, row, d], motion[2, row, d]
            pp, pv, vv_pa = pp + p * p, pv + p * v, vv_pa + v * v + p * a
        scale, growth = 1 / math.sqrt(pp), pv / pp
        for d in columns:
            p, v, a = motion[0, row, d], motion[1, row, d], motion[2, row, d]
            motion[0, row, d] = scale * p
            motion[1, row, d] = scale * (v - growth * p)
            motion[2, row, d] = scale * (a - 2 * growth * v + (3 * growth**2 - vv_pa / pp) * p)


@kernel
def _take(row: Floats, columns: Ints) -> _Quaternion:
    return row[columns[0]], row[columns[1]], row[columns[2]], row[columns[3]]


@kernel
def _conjugate(q: _Quaternion) -> _Quaternion:
    return q[0], -q[1], -q[2], -q[3]


@kernel
def _product(a: _Quaternion, b: _Quaternion) -> _Quaternion:
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )
