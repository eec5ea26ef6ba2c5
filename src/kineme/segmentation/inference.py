"""Inference in hidden Markov and semi-Markov chains, as functions of plain arrays.

With K states and T rows, all take `initial` (K,), `transitions` (K, K) and `densities` (T, K), the
log density of each row under each state. Sequence i is rows `bounds[i]` to `bounds[i + 1]`.

A semi-Markov state lasts d rows with probability `durations[k, d - 1]`, and the last one of a
sequence may be cut short. A Markov chain is the case in which every state lasts one row.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel
from kineme.segmentation.lanes import LANES
from kineme.segmentation.stays import VANISHING, segment_sweeps, segment_viterbi

# Scaled probabilities could underflow, and a state lost that way may turn out to matter. So they
# are raised to these floors. Given the first, the second never moves a posterior by over 1e-30.
_LEAST_PREDICTION = 1e-60
_LEAST_LOG_LIKELIHOOD = -350.0


class Expectations(NamedTuple):
    """What the rows tell of the hidden states.

    Attributes:
        log_likelihood: Of all sequences together.
        posteriors: (T, K) probability of each state at each row.
        transitions: (K, K) expected number of each transition.
        durations: (K, L) expected number of stays of each length, had none been cut short.
    """

    log_likelihood: float
    posteriors: Floats
    transitions: Floats
    durations: Floats


def markov_path(initial: Floats, transitions: Floats, densities: Floats) -> Ints:
    """Return the (T,) most probable states of one sequence."""
    path = np.empty(len(densities), np.int64)
    _viterbi(_log(initial), _log(transitions), densities, path)
    return path


def markov_expectations(
    initial: Floats, transitions: Floats, densities: Floats, bounds: Ints
) -> Expectations:
    """Run forward-backward: scaled where that is provably exact, and in logarithms otherwise."""
    filtered = np.empty_like(densities)
    peaks = _subtract_peaks(densities, filtered)
    likelihoods = np.exp(filtered)
    predicted, totals = np.empty_like(densities), np.empty(len(densities))
    _filter(initial, transitions, likelihoods, bounds, filtered, predicted, totals)
    posteriors = likelihoods
    if not _smooth(transitions, bounds, filtered, predicted, posteriors):
        one_row = np.ones((len(initial), 1))
        return semi_markov_expectations(initial, transitions, one_row, densities, bounds)
    counts = transitions * (filtered[:-1].T @ predicted[1:])
    stays = counts.sum(axis=0) + posteriors[bounds[:-1]].sum(axis=0)
    return Expectations(peaks + np.log(totals).sum(), posteriors, counts, stays[:, None])


def semi_markov_path(
    initial: Floats, transitions: Floats, durations: Floats, densities: Floats
) -> Ints:
    """Return the (T,) states of the most probable segmentation of one sequence."""
    path = np.empty(len(densities), np.int64)
    tables = np.stack([durations, _survival(durations)])[:, :, ::-1]
    lasts, outlasts = _log(np.pad(tables, [(0, 0), (0, 0), (LANES, LANES)]))
    segment_viterbi(_log(initial), _log(transitions), lasts, outlasts, densities, path)
    return path


def semi_markov_expectations(
    initial: Floats, transitions: Floats, durations: Floats, densities: Floats, bounds: Ints
) -> Expectations:
    """Run forward-backward over segments, in logarithms."""
    survival = _survival(durations)
    logs = _log(initial), _log(transitions), _log(durations), _log(survival)
    posteriors, counts = np.empty_like(densities), np.zeros_like(transitions)
    ended, cut_short = np.zeros_like(durations), np.zeros_like(durations)
    total = 0.0
    for first, stop in pairwise(bounds):
        peaks = densities[first:stop].max(axis=1, keepdims=True)
        scaled = densities[first:stop] - peaks
        changes = np.zeros((stop - first + 1, len(initial)))
        total += peaks.sum() + segment_sweeps(*logs, scaled, changes, counts, ended, cut_short)
        occupied = np.maximum(np.cumsum(changes[:-1], axis=0), 0)
        posteriors[first:stop] = occupied / occupied.sum(axis=1, keepdims=True)
    # A stay cut short after d rows would have lasted d or more, in proportion to `durations`.
    share = np.divide(cut_short, survival, out=np.zeros_like(survival), where=survival > 1e-300)
    return Expectations(total, posteriors, counts, ended + durations * np.cumsum(share, axis=1))


def _log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.ascontiguousarray(np.log(probabilities))


def _survival(durations: Floats) -> Floats:
    """Return the probability of lasting at least d rows."""
    return np.cumsum(durations[:, ::-1], axis=1)[:, ::-1]


@kernel
def _viterbi(initial: Floats, transitions: Floats, densities: Floats, path: Ints) -> None:
    rows, states = densities.shape
    best = np.empty((rows, states))
    for k in range(states):
        best[0, k] = initial[k] + densities[0, k]
    for t in range(1, rows):
        for k in range(states):
            top = -np.inf
            for j in range(states):
                top = max(top, best[t - 1, j] + transitions[j, k])
            best[t, k] = top + densities[t, k]
    for t in range(rows - 1, -1, -1):
        top, state = -np.inf, 0
        for j in range(states):
            total = best[t, j] + (transitions[j, path[t + 1]] if t + 1 < rows else 0.0)
            if total > top:
                top, state = total, j
        path[t] = state


@kernel
def _subtract_peaks(densities: Floats, out: Floats) -> float:
    """Subtract each row's highest density, and return their sum."""
    total = 0.0
    for t in range(len(densities)):
        peak = -np.inf
        for k in range(densities.shape[1]):
            peak = max(peak, densities[t, k])
        for k in range(densities.shape[1]):
            out[t, k] = max(densities[t, k] - peak, _LEAST_LOG_LIKELIHOOD)
        total += peak
    return total


@kernel
def _filter(
    initial: Floats,
    transitions: Floats,
    likelihoods: Floats,
    bounds: Ints,
    filtered: Floats,
    predicted: Floats,
    totals: Floats,
) -> None:
    """Find each state's probability before and after seeing each row."""
    states = len(initial)
    for sequence in range(len(bounds) - 1):
        first = bounds[sequence]
        for t in range(first, bounds[sequence + 1]):
            total = 0.0
            for k in range(states):
                chance = initial[k]
                if t > first:
                    chance = 0.0
                    for j in range(states):
                        chance += filtered[t - 1, j] * transitions[j, k]
                predicted[t, k] = max(chance, _LEAST_PREDICTION)
                total += predicted[t, k] * likelihoods[t, k]
            totals[t] = total
            for k in range(states):
                filtered[t, k] = predicted[t, k] * likelihoods[t, k] / total


@kernel
def _smooth(
    transitions: Floats, bounds: Ints, filtered: Floats, predicted: Floats, posteriors: Floats
) -> bool:
    """Fill `posteriors`, and turn `predicted` into their ratio to it, or 0 in a first row.

    Fails if a prediction that was raised to the floor turns out to matter.
    """
    states = len(transitions)
    for sequence in range(len(bounds) - 1):
        first, last = bounds[sequence], bounds[sequence + 1] - 1
        for t in range(last, first - 1, -1):
            for j in range(states):
                support = 1.0
                if t < last:
                    support = 0.0
                    for k in range(states):
                        support += transitions[j, k] * predicted[t + 1, k]
                chance = filtered[t, j] * support
                if predicted[t, j] == _LEAST_PREDICTION:
                    if chance > np.exp(-VANISHING):
                        return False
                    chance = 0.0
                posteriors[t, j] = chance
                predicted[t, j] = chance / predicted[t, j] if t > first else 0.0
    return True
