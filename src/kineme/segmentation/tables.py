"""Turn counts into the probabilities of first states, transitions and durations."""

import numpy as np

from kineme.core.arrays import Bools, Floats, Ints

# Added to every expected count, so that what is allowed never becomes impossible.
TRACE = 1e-9
# The least deviation of a log duration: a few stays of equal length do not rule out others.
_LEAST_DURATION_SPREAD = 0.1


def tally(states: Ints, bounds: Ints, n_states: int) -> tuple[Floats, Floats]:
    """Count first states and transitions, with one more of each kind spread evenly."""
    # Unknown states, and what comes before a sequence, count towards an extra last state.
    before = np.roll(states, 1)
    before[bounds[:-1]] = -1
    firsts, moves = np.zeros(n_states + 1), np.zeros((n_states + 1, n_states + 1))
    np.add.at(firsts, states[bounds[:-1]], 1)
    np.add.at(moves, (before, states), 1)
    return firsts[:-1] + 1 / n_states, moves[:-1, :-1] + 1 / n_states


def normalised(counts: Floats, allowed: Bools | bool = True) -> Floats:
    """Scale the allowed counts of each row to sum to 1."""
    counts = np.where(allowed, counts, 0.0)
    return counts / counts.sum(axis=-1, keepdims=True)


def handovers(counts: Floats, allowed: Bools, renewal: Floats) -> Floats:
    """Return transitions between stays, where each state follows itself with a given chance.

    A state with nowhere else to go always does.
    """
    itself = np.eye(len(counts), dtype=bool)
    others = np.where(itself, 0.0, counts * allowed)
    leaving = others.sum(axis=1, keepdims=True)
    staying = np.where(leaving > 0, renewal[:, None], 1.0)
    return np.where(itself, staying, (1 - staying) * others / np.where(leaving > 0, leaving, 1.0))


def log_normal(stays: Floats) -> Floats:
    """Fit a log-normal distribution to each row of (K, L) counts of lengths 1 to L."""
    logs = np.log(np.arange(1, stays.shape[1] + 1))
    shares = normalised(stays)
    gaps = (logs - (shares @ logs)[:, None]) ** 2
    variance = np.maximum((shares * gaps).sum(axis=1, keepdims=True), _LEAST_DURATION_SPREAD**2)
    return normalised(np.exp(np.maximum(-gaps / (2 * variance) - logs, -600)))
