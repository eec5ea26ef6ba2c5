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

# Scaled probabilities could underflow, and a state lost that way may turn out to matter. So they
# are raised to these floors. Given the first, the second never moves a posterior by over 1e-30.
_LEAST_PREDICTION = 1e-60
_LEAST_LOG_LIKELIHOOD = -350.0
# exp(-_VANISHING) is lost when added to 1.
_VANISHING = 40.0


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
    lasts, outlasts = _log(durations), _log(_survival(durations))
    _segment_viterbi(_log(initial), _log(transitions), lasts, outlasts, _running(densities), path)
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
        running = _running(densities[first:stop] - peaks)
        changes = np.zeros((stop - first + 1, len(initial)))
        total += peaks.sum() + _segment_sweeps(*logs, running, changes, counts, ended, cut_short)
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


def _running(densities: Floats) -> Floats:
    """Return (K, T + 1) sums of the first rows' densities."""
    running = np.zeros((densities.shape[1], len(densities) + 1))
    np.cumsum(densities.T, axis=1, out=running[:, 1:])
    return running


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
                    if chance > np.exp(-_VANISHING):
                        return False
                    chance = 0.0
                posteriors[t, j] = chance
                predicted[t, j] = chance / predicted[t, j] if t > first else 0.0
    return True


@kernel
def _segment_viterbi(
    initial: Floats,
    transitions: Floats,
    lasts: Floats,
    outlasts: Floats,
    running: Floats,
    path: Ints,
) -> None:
    states, longest = lasts.shape
    rows = len(path)
    # The best score before a stay that starts at row t, less `running`; and after one that ends.
    starts, ends = np.empty((states, rows)), np.empty((rows + 1, states))
    for t in range(rows):
        for k in range(states):
            top = initial[k]
            if t > 0:
                top = -np.inf
                for j in range(states):
                    top = max(top, ends[t, j] + transitions[j, k])
            starts[k, t] = top - running[k, t]
        lengths = lasts if t + 1 < rows else outlasts
        for k in range(states):
            top = -np.inf
            for d in range(min(t + 1, longest)):
                top = max(top, starts[k, t - d] + lengths[k, d])
            ends[t + 1, k] = top + running[k, t + 1]

    stop = rows
    while stop > 0:
        top, state = -np.inf, 0
        for j in range(states):
            total = ends[stop, j] + (transitions[j, path[stop]] if stop < rows else 0.0)
            if total > top:
                top, state = total, j
        lengths = lasts if stop < rows else outlasts
        top, start = -np.inf, stop - 1
        for d in range(min(stop, longest)):
            if starts[state, stop - 1 - d] + lengths[state, d] > top:
                top, start = starts[state, stop - 1 - d] + lengths[state, d], stop - 1 - d
        for t in range(start, stop):
            path[t] = state
        stop = start


@kernel
def _segment_sweeps(
    initial: Floats,
    transitions: Floats,
    lasts: Floats,
    outlasts: Floats,
    running: Floats,
    changes: Floats,
    counts: Floats,
    ended: Floats,
    cut_short: Floats,
) -> float:
    """Return one sequence's log likelihood, and add its expected counts to the last four arrays.

    `changes[t, k]` gets the probability that a stay in k starts at row t, less that one ends there.
    """
    states, longest = lasts.shape
    rows = len(changes) - 1
    starts, ends = np.empty((states, rows)), np.empty((rows + 1, states))
    terms = np.empty(max(states, longest))
    for t in range(rows):
        for k in range(states):
            for j in range(states if t else 0):
                terms[j] = ends[t, j] + transitions[j, k]
            starts[k, t] = (_log_sum(terms, states) if t else initial[k]) - running[k, t]
        lengths = lasts if t + 1 < rows else outlasts
        for k in range(states):
            for d in range(min(t + 1, longest)):
                terms[d] = starts[k, t - d] + lengths[k, d]
            ends[t + 1, k] = _log_sum(terms, min(t + 1, longest)) + running[k, t + 1]
    for k in range(states):
        terms[k] = ends[rows, k]
    total = _log_sum(terms, states)

    # Going back, share the probability of each end among its starts, and that of each start among
    # the ends before it. These are plain probabilities, so the vanishing ones can be skipped.
    ending = np.empty(states)
    for k in range(states):
        ending[k] = np.exp(ends[rows, k] - total)
    for t in range(rows - 1, -1, -1):
        lengths, tally = (lasts, ended) if t + 1 < rows else (outlasts, cut_short)
        for k in range(states):
            if ending[k] > np.exp(-_VANISHING):
                changes[t + 1, k] -= ending[k]
                whole = ends[t + 1, k] - running[k, t + 1]
                for d in range(min(t + 1, longest)):
                    share = starts[k, t - d] + lengths[k, d] - whole
                    if share > -_VANISHING:
                        chance = ending[k] * np.exp(share)
                        changes[t - d, k] += chance
                        tally[k, d] += chance
            ending[k] = 0.0
        for k in range(states if t else 0):
            if changes[t, k] > 0:
                for j in range(states):
                    share = ends[t, j] + transitions[j, k] - starts[k, t] - running[k, t]
                    if share > -_VANISHING:
                        chance = changes[t, k] * np.exp(share)
                        ending[j] += chance
                        counts[j, k] += chance
    return total


@kernel
def _log_sum(terms: Floats, count: int) -> float:
    """Return log sum exp of the first `count` terms."""
    top = -np.inf
    for i in range(count):
        top = max(top, terms[i])
    total = 0.0
    for i in range(count):
        if terms[i] > top - _VANISHING:
            total += np.exp(terms[i] - top)
    return top + np.log(total)
