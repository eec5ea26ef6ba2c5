"""Place a DMP's basis functions by criticality, and choose their bandwidths."""

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel
from kineme.primitives.basis import Basis, check_count
from kineme.primitives.dynamics import phase

CANDIDATES = (0.25, 0.5, 1.0, 2.0, 4.0)
RIDGE = 1e-10
LEAST_GAIN = 1e-6
SWEEPS = 10
_CRITICALITY_RANGE = (0.02, 0.98)
_LAST_EXPONENT = 25.0


def centres(criticality: Floats, n_basis: int) -> Floats:
    """Return (N,) phases with equal accumulated criticality between neighbours.

    Constant criticality gives the classical layout, evenly spaced in time, to the last digit.
    """
    density = np.clip(criticality, *_CRITICALITY_RANGE)
    density /= density.max()
    accumulated = np.cumsum([0, *(density[1:] + density[:-1]) / 2])
    accumulated /= accumulated[-1]
    times = np.arange(len(density)) / (len(density) - 1)
    levels = np.linspace(0, 1, check_count(n_basis))
    return phase(levels + np.interp(levels, accumulated, times - accumulated))


def descend(centres: Floats, s: Floats, forcing: Floats) -> tuple[Basis, Floats]:
    """Choose each bandwidth among `CANDIDATES` times 1 / gap^2, by cyclic coordinate descent.

    The cost is J = |forcing - Phi w|^2 + RIDGE |w|^2, with the weights w refitted for every trial.
    A change must lower J by `LEAST_GAIN` of its first value.

    Args:
        centres: (N,) falling phases.
        s: (T,) the phase of each sample.
        forcing: (T, D) the forcing term that the motion needs.

    Returns:
        The basis, and J at the start and after each change.
    """
    widths = np.outer(CANDIDATES, Basis.around(centres).widths)
    exponents = widths[:, :, None] * (s - centres[:, None]) ** 2
    alive = exponents < _LAST_EXPONENT
    bumps = np.exp(-exponents, out=np.zeros_like(exponents), where=alive)
    spans = np.stack([alive.argmax(axis=2), len(s) - alive[..., ::-1].argmax(axis=2)], axis=2)

    functions = np.arange(len(centres))
    choices = np.full(len(centres), CANDIDATES.index(1.0))
    totals = bumps[choices, functions].sum(axis=0)
    design = bumps[choices, functions] * s / totals
    targets = np.ascontiguousarray(forcing.T)
    # The Gram matrix has the moments Phi' f in the rows below it.
    system = np.vstack([design, targets]) @ design.T
    costs = np.empty(SWEEPS * len(centres) + 1)
    count = _sweeps(bumps, spans, s, targets, choices, totals, system, costs)
    return Basis(centres, widths[choices, functions]), costs[:count]


@kernel
def _sweeps(
    bumps: Floats,
    spans: Ints,
    s: Floats,
    targets: Floats,
    choices: Ints,
    totals: Floats,
    system: Floats,
    costs: Floats,
) -> int:
    """Descend in place, and return how many `costs` were filled."""
    energy = _dot(targets.ravel(), targets.ravel(), 0, targets.size)
    costs[0], count = energy - _explained(system), 1
    # The second term keeps rounding error from passing for a gain.
    least_gain = LEAST_GAIN * costs[0] + 1e-14 * energy
    for _ in range(SWEEPS):
        before = count
        for n in range(len(choices)):
            best, lowest, chosen = choices[n], costs[count - 1] - least_gain, system
            for candidate in range(len(bumps)):
                if candidate != choices[n]:
                    trial = _updated(
                        bumps, spans, s, targets, choices, totals, system, n, candidate
                    )
                    cost = energy - _explained(trial)
                    if cost < lowest:
                        best, lowest, chosen = candidate, cost, trial
            if best != choices[n]:
                for i in range(len(s)):
                    totals[i] += bumps[best, n, i] - bumps[choices[n], n, i]
                system, choices[n], costs[count] = chosen, best, lowest
                count += 1
        if count == before:
            break
    return count


@kernel
def _updated(
    bumps: Floats,
    spans: Ints,
    s: Floats,
    targets: Floats,
    choices: Ints,
    totals: Floats,
    system: Floats,
    n: int,
    candidate: int,
) -> Floats:
    """Return the lower triangle of `system` after function n takes another width.

    The normaliser changes too, and with it every column that overlaps n, but only over n's rows.
    """
    functions, old, new = len(choices), bumps[choices[n], n], bumps[candidate, n]
    first, stop = spans[min(candidate, choices[n]), n]
    # A row of Phi is gain * bumps. These hold the new gain, and what its first two powers grow by.
    gain, growth, square_growth, term = np.empty((4, len(s)))
    for i in range(np.uint64(first), np.uint64(stop)):
        was = s[i] / totals[i]
        gain[i] = s[i] / (totals[i] + new[i] - old[i])
        growth[i], square_growth[i] = gain[i] - was, gain[i] ** 2 - was**2

    trial = system.copy()
    for j in range(functions):
        low, high = max(first, spans[choices[j], j, 0]), min(stop, spans[choices[j], j, 1])
        if j == n or low >= high:
            continue
        bump = bumps[choices[j], j]
        _multiply(bump, square_growth, low, high, term)
        for k in range(j, functions):
            begin, end = max(low, spans[choices[k], k, 0]), min(high, spans[choices[k], k, 1])
            if begin < end:
                trial[k, j] += _dot(term, bumps[choices[k], k], begin, end)
        _multiply(bump, growth, low, high, term)
        for d in range(len(targets)):
            trial[functions + d, j] += _dot(term, targets[d], low, high)

    _multiply(new, gain, first, stop, term)
    for d in range(len(targets)):
        trial[functions + d, n] = _dot(term, targets[d], first, stop)
    _multiply(term, gain, first, stop, growth)
    for k in range(functions):
        begin, end = max(first, spans[choices[k], k, 0]), min(stop, spans[choices[k], k, 1])
        trial[max(k, n), min(k, n)] = _dot(growth, bumps[choices[k], k], begin, end)
    trial[n, n] = _dot(growth, new, first, stop)
    return trial


@kernel
def _explained(system: Floats) -> float:
    """Return b' (G + RIDGE I)^-1 b, by a Cholesky factorisation that carries on through b."""
    functions = system.shape[1]
    factor = np.empty_like(system)
    explained = 0.0
    for j in range(functions):
        pivot = 1 / np.sqrt(system[j, j] + RIDGE - _dot(factor[j], factor[j], 0, j))
        for i in range(j + 1, len(system)):
            factor[i, j] = pivot * (system[i, j] - _dot(factor[i], factor[j], 0, j))
        for i in range(functions, len(system)):
            explained += factor[i, j] ** 2
    return explained


@kernel
def _dot(a: Floats, b: Floats, first: int, stop: int) -> float:
    total = 0.0
    # Unsigned indices need no check for wrapping around, which lets the loop vectorise.
    for i in range(np.uint64(first), np.uint64(stop)):
        total += a[i] * b[i]
    return total


@kernel
def _multiply(a: Floats, b: Floats, first: int, stop: int, product: Floats) -> None:
    for i in range(np.uint64(first), np.uint64(stop)):
        product[i] = a[i] * b[i]
