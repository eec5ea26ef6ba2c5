"""The inner loops that sample, adapt and step a motion.

They call each other, so they share a file: Numba's cache only notices changes to the caller's own.
A motion is (3, T, D), its positions, velocities and accelerations.
"""

import math

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel

_Quaternion = tuple[float, float, float, float]
# A curve's nodes; a warp's ramp nodes, ends, limits and quaternions; obstacles' centres and radii.
_Plan = tuple[Floats, Floats, Floats, Floats, Ints, Floats]

# The rows of a stepper's state. ERROR, DRIFT and MEMORY are the e, e' and m of `advance`.
START, GOAL, ERROR, DRIFT, MEMORY, LAST, VIGILANCE = range(7)
# The entries of its clock: u, with its first two derivatives, and then constants.
PHASE, PACE, SURGE, STEP, DURATION, SPRING, BRAKE = range(7)
QUATERNION_SLACK = 0.5  # in squared length

_BLOCK_ROWS = 32
# Rates and steps in normalised time.
_EASING, _BARRIER, _FINEST_STEP = 20.0, 20.0, 1e-3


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
    _, rows, width = motion.shape
    # Rows are too short to vectorise, so they are run together in blocks.
    size, block = rows * width, min(rows, _BLOCK_ROWS) * width
    sources, targets = motion.reshape(3, size), moved.reshape(len(moved), 3, size)
    shares, parts = ramps.reshape(2, 3, size), np.empty((3, block))
    for b in range(len(starts)):
        for d in range(width):
            offset, own, transit = _split(starts[b, d], goals[b, d], ends, limits, d)
            for i in range(d, block, width):
                parts[0, i], parts[1, i], parts[2, i] = offset, own, transit
        scale, carried = 1.0, 1.0
        for order in range(3):
            for first in range(0, size, block):
                for i in range(min(block, size - first)):
                    # An unsigned index needs no check for wrapping round.
                    at = np.uint64(first + i)
                    targets[b, order, at] = scale * (
                        sources[order, at]
                        + carried * parts[0, i]
                        + shares[0, order, at] * parts[1, i]
                        + shares[1, order, at] * parts[2, i]
                    )
            scale, carried = scale / duration, 0.0


@kernel
def _split(
    start: float, goal: float, ends: Floats, limits: Floats, d: int
) -> tuple[float, float, float]:
    """Return a channel's shift at the start, along its own ramp, and along its transit ramp."""
    offset = start - ends[0, d]
    missing = goal - ends[1, d] - offset
    own = min(max(missing, limits[0, d]), limits[1, d])
    return offset, own, missing - own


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
    ramp = ramps[1, :, :, columns[0]]
    for b in range(len(starts)):
        carry = _product(_take(starts[b], columns), _conjugate(_take(ends[0], columns)))
        arrival = _product(carry, _take(ends[1], columns))
        w, x, y, z = _product(_take(goals[b], columns), _conjugate(arrival))
        sine = math.sqrt(x * x + y * y + z * z)
        half = math.atan2(sine, abs(w))
        gain = math.copysign(half, w) / max(sine, 1e-300)
        delta = (0.0, gain * x, gain * y, gain * z)
        for row in range(motion.shape[1]):
            share, rate, bend = ramp[0, row], ramp[1, row], ramp[2, row]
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


@kernel
def settle(motion: Floats, u: Floats, brake: float) -> None:
    """Where u is past 1, replace a motion's last state by a critically damped stop at that rate."""
    for row in range(len(u)):
        if u[row] > 1:
            x = brake * (u[row] - 1)
            for d in range(motion.shape[2]):
                fading = motion[1, row, d] * math.exp(-x)
                motion[0, row, d] += fading * x / brake
                motion[1, row, d] = fading * (1 - x)
                motion[2, row, d] = fading * (x - 2) * brake


@kernel
def advance(
    plan: _Plan, state: Floats, clock: Floats, goal: Floats, measured: Floats, command: Floats
) -> bool:
    """Take one control step and fill the (3, D) command, unless goal or measured is unusable.

    The command is the adapted motion plus a deviation e, which obeys e'' = k^2 (m - e) - 2 k e'
    and m' = -k m. A new goal moves the motion, and e takes up the jump in all three derivatives.
    """
    quaternions, obstacles = plan[4], plan[5]
    if not (_usable(goal, state, quaternions) and _usable(measured, state, quaternions)):
        return False
    for d in range(len(goal)):
        if goal[d] != state[GOAL, d]:
            _retarget(plan, state, clock, goal)
    lag = mirrored = 0.0
    for d in range(len(measured)):
        lag += state[VIGILANCE, d] * (measured[d] - state[LAST, d]) ** 2
        mirrored += state[VIGILANCE, d] * (measured[d] + state[LAST, d]) ** 2
    if quaternions.size == state.shape[1]:
        lag = min(lag, mirrored)  # q and -q are one orientation
    allowed = max(1 - lag, 0.0)

    k, parts = clock[SPRING], math.ceil(clock[STEP] / _FINEST_STEP) if len(obstacles) else 1
    h = clock[STEP] / parts
    fade, easing = math.exp(-k * h), math.exp(-_EASING * h)
    for _ in range(parts):
        surplus = clock[PACE] - allowed
        clock[PHASE] += allowed * h + surplus * (1 - easing) / _EASING
        clock[PACE], clock[SURGE] = allowed + surplus * easing, -_EASING * surplus * easing
        aim = _aim(plan, state, clock)
        for d in range(state.shape[1]):
            e, pull = state[ERROR, d], k * k * state[MEMORY, d]
            slope = state[DRIFT, d] + k * e
            e = (e + h * (slope + h * pull / 2)) * fade
            state[ERROR, d], state[DRIFT, d] = e, (slope + h * pull) * fade - k * e
            state[MEMORY, d] *= fade
            command[0, d], command[1, d] = aim[0, d] + e, aim[1, d] + state[DRIFT, d]
            command[2, d] = aim[2, d] + pull * fade - k * k * e - 2 * k * state[DRIFT, d]
        for sphere in obstacles:
            _repel(sphere, aim[1], h, command, state[DRIFT])
    for columns in quaternions:
        normalise(command.reshape(3, 1, -1), columns)
    for d in range(state.shape[1]):
        state[LAST, d] = command[0, d]
        command[1, d] /= clock[DURATION]
        command[2, d] /= clock[DURATION] ** 2
    return True


@kernel
def _usable(point: Floats, state: Floats, quaternions: Ints) -> bool:
    if len(point) != state.shape[1]:
        return len(point) == 0
    for value in point:
        if not math.isfinite(value):
            return False
    for columns in quaternions:
        q = _take(point, columns)
        if abs(_product(q, _conjugate(q))[0] - 1) >= QUATERNION_SLACK:
            return False
    return True


@kernel
def _aim(plan: _Plan, state: Floats, clock: Floats) -> Floats:
    """Return the (3, D) adapted motion at the clock's phase and pace."""
    nodes, ramp_nodes, ends, limits, quaternions, _ = plan
    width, u = state.shape[1], clock[PHASE : PHASE + 1]
    work = np.empty((4, 3, 1, width))
    motion, own, transit, aim = work[0], work[1], work[2], work[3]
    sample(nodes, u, motion)
    settle(motion, u, clock[BRAKE])
    sample(ramp_nodes[0], u, own)
    sample(ramp_nodes[1], u, transit)
    for d in range(width):
        offset, a, b = _split(state[START, d], state[GOAL, d], ends, limits, d)
        for order in range(3):
            aim[order, 0, d] = motion[order, 0, d] + a * own[order, 0, d] + b * transit[order, 0, d]
        aim[0, 0, d] += offset
    for columns in quaternions:
        starts, goals = state[START : START + 1], state[GOAL : GOAL + 1]
        turn(motion, work[1:3], ends, columns, starts, goals, 1.0, work[3:])
    for d in range(width):
        aim[2, 0, d] = aim[2, 0, d] * clock[PACE] ** 2 + aim[1, 0, d] * clock[SURGE]
        aim[1, 0, d] *= clock[PACE]
    return aim[:, 0]


@kernel
def _retarget(plan: _Plan, state: Floats, clock: Floats, goal: Floats) -> None:
    old, k = _aim(plan, state, clock), clock[SPRING]
    for d in range(len(goal)):
        state[GOAL, d] = goal[d]
    new = _aim(plan, state, clock)
    for d in range(len(goal)):
        gap, rate = old[0, d] - new[0, d], old[1, d] - new[1, d]
        state[ERROR, d] += gap
        state[DRIFT, d] += rate
        state[MEMORY, d] += gap + (2 * rate + (old[2, d] - new[2, d]) / k) / k


@kernel
def _repel(sphere: Floats, heading: Floats, h: float, command: Floats, drift: Floats) -> None:
    """Add a swerve, and the least push that gives the clearance c'' + 2 b c' + b^2 c >= 0."""
    size = len(sphere) - 1
    distance = speed = closing = rise = inward = intent = 0.0
    for d in range(size):
        distance += (command[0, d] - sphere[d]) ** 2
    distance = max(math.sqrt(distance), 1e-300)
    normal, side, flattest = np.empty(size), np.empty(size), 0
    for d in range(size):
        normal[d] = (command[0, d] - sphere[d]) / distance
        closing, rise = closing + normal[d] * command[1, d], rise + normal[d] * command[2, d]
        speed, intent = speed + command[1, d] ** 2, intent + heading[d] ** 2
        inward -= normal[d] * heading[d]
        flattest = d if abs(normal[d]) <= abs(normal[flattest]) else flattest
    rise += (speed - closing**2) / distance
    push = -_BARRIER * (2 * closing + _BARRIER * (distance - sphere[size])) - rise
    if push <= 0:
        return
    # Head on, no side is nearer. The tie goes to the last of the axes that lie across the path.
    nudge, length = 1e-6 * math.sqrt(speed), 1e-300
    for d in range(size):
        side[d] = command[1, d] - (closing + nudge * normal[flattest]) * normal[d]
        side[d] += nudge * (d == flattest)
        length += side[d] ** 2
    swerve = max(inward, 0.0) / (math.sqrt(intent) + sphere[size]) / math.sqrt(length)
    for d in range(size):
        extra = push * (normal[d] + swerve * side[d])
        command[2, d] += extra
        drift[d] += extra * h
