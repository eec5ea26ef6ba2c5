"""From samples to a curve: without their noise, and at rest where they are at rest.

The curve is a penalised spline. Each channel's penalty on jerk maximises the marginal likelihood,
so clean data are followed closely and noisy data are not.
"""

import numpy as np
from scipy.linalg import lapack

from kineme.core.arrays import Floats
from kineme.core.compiled import kernel
from kineme.primitives.curve import Curve, ease
from kineme.primitives.inputs import Samples

# Smoothing lengths, as shares of the duration, and in grid steps for the sake of precision.
_LONGEST, _MOST_STEPS, _LENGTHS_TRIED = 0.04, 24, 7
# The normal equations lose precision as the sixth power of the steps between two samples.
_MOST_STEPS_PER_GAP = 100
_RESTING_SHARE_OF_PEAK_SPEED = 0.01
_END_BLEND = 0.25
_LONG_GAP, _STEPS_IN_A_GAP, _BRIDGE_POINTS = 0.03, 8, 50
_STALE_SPEED, _STALE_SHARE = 3.0, 0.02


def smooth(samples: Samples, steps: int, *, trim: bool = True) -> Curve:
    """Return the motion behind the samples, as a curve of so many steps.

    It runs from the first sample to the last, once `trim` has kept the `sound_rows`. At an end
    where its speed cannot be told from zero, velocity and acceleration are exactly zero.
    """
    rows = sound_rows(samples.u, samples.positions) if trim else slice(None)
    u, positions = _bridged(samples.u[rows], samples.positions[rows])
    grid = np.linspace(0, 1, steps + 1)
    steps = min(steps, int(_MOST_STEPS_PER_GAP / np.diff(u).max()))
    origin, chord = positions[0], positions[-1] - positions[0]
    places = np.arange(-1, steps + 2)[:, None] / steps
    # Taking the chord out first keeps precision, whatever the offset.
    controls, noise, influence = _penalised_fit(u, positions - origin - u[:, None] * chord, steps)
    controls += places * chord

    rates = _end_rates(steps)
    ends = rates @ controls
    doubt = np.einsum("ek,dke,d->ed", rates[:2], influence[..., :2], noise)
    peak = np.square(np.diff(controls, axis=0)).sum(axis=1).max()
    rests = (ends[:2] ** 2 <= 16 * doubt + _RESTING_SHARE_OF_PEAK_SPEED**2 * peak).all(axis=1)
    if rests.any():
        held = np.tile(rests, 2)
        pull = influence[..., held]
        force = np.linalg.solve(rates[held] @ pull, ends[held].T[..., None])
        controls -= (pull @ force)[..., 0].T

    # Noise leaves the ends slightly off their samples. Meeting them gently spares a jolt.
    fade = ease(1 - (places - 1 / steps) / _END_BLEND)
    first, last = (np.array([1, 4, 1]) / 6 @ end for end in (controls[:3], controls[-3:]))
    controls += (u[-1] == 1) * fade[::-1] * (chord - last) - (u[0] == 0) * fade * first
    curve = Curve(Curve.from_controls(controls).at(grid))
    curve.nodes[0] += origin
    curve.nodes[1:, np.array([0, -1])[rests]] = 0
    return curve


def stale_rows(times: Floats, positions: Floats, dominance: float = 0.75) -> int:
    """Count the opening rows that predate the motion, as a log's first message often does.

    They end in a jump that is far faster than the steps around it, and at least `dominance` times
    the longest later step. If such jumps recur, they are how this log samples the motion.
    """
    rows = len(times)
    if rows < 10:
        return 0
    changes = np.diff(positions, axis=0)
    steps = np.sqrt(np.einsum("ij,ij->i", changes, changes))
    jump = int(steps[: 1 + rows // 50].argmax())
    near = jump + 1 + min(rows // 5, 7)
    speeds = steps[:near] / np.diff(times[: near + 1])
    if speeds[jump] <= _STALE_SPEED * max(speeds[:jump].max(initial=0), speeds[jump + 1 :].mean()):
        return 0
    later = steps[jump + 1 :]
    lone = later[1:-1] > _STALE_SPEED * np.maximum(later[:-2], later[2:])
    recurs = (lone & (later[1:-1] > steps[jump] / 2)).sum() > 1
    extent = np.linalg.norm(np.ptp(positions, axis=0))
    slight = steps[jump] < max(_STALE_SHARE * extent, dominance * later.max())
    return 0 if recurs or slight else jump + 1


def sound_rows(times: Floats, positions: Floats) -> slice:
    """Return the rows without stale opening ones, and without a like glitch at the end."""
    # The last row is the goal, so it takes more evidence to drop it.
    glitched = stale_rows(-times[::-1], positions[::-1], dominance=3.0)
    return slice(stale_rows(times, positions), len(times) - glitched)


def _bridged(u: Floats, positions: Floats) -> tuple[Floats, Floats]:
    """Fill long gaps that the motion meets at speed, across which a spline would swing far out."""
    gaps = np.diff(u)
    if gaps.max() < _LONG_GAP:
        return u, positions
    speeds = np.pad(np.linalg.norm(np.diff(positions, axis=0), axis=1) / gaps, 1)
    swings = np.maximum(speeds[:-2], speeds[2:]) > 3 * speeds[1:-1]
    long = np.flatnonzero(swings & (gaps >= max(_LONG_GAP, _STEPS_IN_A_GAP * np.median(gaps))))
    if not len(long):
        return u, positions
    from scipy.interpolate import PchipInterpolator

    filled = np.union1d(u, np.linspace(u[long], u[long + 1], _BRIDGE_POINTS)[1:-1])
    return filled, PchipInterpolator(u, positions)(filled)


def _end_rates(steps: int) -> Floats:
    """Return rows that take control points to v(0), v(1), a(0) and a(1), per grid step."""
    rates = np.zeros((4, steps + 3))
    rates[0, :3] = rates[1, -3:] = -0.5, 0, 0.5
    rates[2, :3] = rates[3, -3:] = 1, -2, 1
    return rates


def _penalised_fit(u: Floats, values: Floats, steps: int) -> tuple[Floats, Floats, Floats]:
    """Minimise squared error plus a penalty on the control points' third differences.

    Returns:
        The (M + 3, D) control points, each channel's noise variance, and the (D, M + 3, 4)
        response of the control points to a force on each of the `_end_rates`.
    """
    count, width = values.shape
    bands, moments = np.zeros((4, steps + 3)), np.zeros((steps + 3, width))
    _accumulate(u, values, bands, moments)
    third = np.array([-1.0, 3, -3, 1])
    roughness = np.zeros_like(bands)
    for lag in range(4):
        roughness[lag, : steps + 3 - lag] = np.convolve(
            np.ones(steps), third[lag:] * third[: 4 - lag]
        )

    longest = min(_LONGEST * steps, _MOST_STEPS)
    shortest = min(max(0.4, 0.1 * steps / count), longest)
    lengths = shortest * (longest / shortest) ** np.linspace(0, 1, _LENGTHS_TRIED)
    penalties = count / steps * lengths**6
    factors = [lapack.dpbtrf(bands + penalty * roughness, lower=1)[0] for penalty in penalties]
    explained = np.array([lapack.dtbtrs(factor, moments, uplo="L")[0] for factor in factors])
    total = np.einsum("ij,ij->j", values, values)
    misfit = total - np.einsum("lij,lij->lj", explained, explained)
    misfit = np.maximum(misfit, 1e-12 * total + np.finfo(float).tiny)
    complexity = 2 * np.log([factor[0] for factor in factors]).sum(axis=1)
    complexity -= steps * np.log(penalties)
    best = ((count - 3) * np.log(misfit) + complexity[:, None]).argmin(axis=0)

    controls, influence = np.empty_like(moments), np.empty((width, steps + 3, 4))
    for choice in set(best.tolist()):
        chosen = best == choice
        sides = np.hstack([_end_rates(steps).T, moments[:, chosen]])
        solved = lapack.dpbtrs(factors[choice], sides, lower=1)[0]
        influence[chosen], controls[:, chosen] = solved[:, :4], solved[:, 4:]
    return controls, misfit[best, np.arange(width)] / max(count - 3, 1), influence


@kernel
def _accumulate(u: Floats, values: Floats, bands: Floats, moments: Floats) -> None:
    """Add up the banded normal equations of a uniform cubic B-spline."""
    steps = len(moments) - 3
    for row in range(len(u)):
        first = min(int(u[row] * steps), steps - 1)
        x = u[row] * steps - first
        z = 1 - x
        shares = (z * z * z / 6, 2 / 3 - x * x * (1 - x / 2), 2 / 3 - z * z * (1 - z / 2), x**3 / 6)
        for i in range(4):
            for j in range(i, 4):
                bands[j - i, first + i] += shares[i] * shares[j]
            for d in range(values.shape[1]):
                moments[first + i, d] += shares[i] * values[row, d]
