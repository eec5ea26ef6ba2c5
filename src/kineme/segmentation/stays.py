"""Compiled recursions over the stays of a semi-Markov chain, in logarithms.

`lasts[k]` holds the log probability of each length of stay in state k. `outlasts[k]` holds that of
at least each length, which applies where the sequence ends.
"""

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel
from kineme.segmentation.lanes import LANES, if_less, load, store

# exp(-VANISHING) is lost when added to 1.
VANISHING = 40.0


@kernel
def segment_viterbi(
    initial: Floats,
    transitions: Floats,
    lasts: Floats,
    outlasts: Floats,
    densities: Floats,
    path: Ints,
) -> None:
    """Fill `path` with the states of the best stays.

    Here `lasts` and `outlasts` run from the longest stay down, between LANES impossible ones.
    """
    rows, states = densities.shape
    longest = lasts.shape[1] - 2 * LANES
    # The score so far of the stay that began at each row. Differences of running sums would be
    # simpler, but rows that fit a state very badly ruin their precision.
    stays = np.empty((states, rows + LANES))
    stays[:] = -np.inf
    # The best score of a stay whose last row is t, and its first row.
    ends, chosen = np.empty((rows, states)), np.empty((rows, states), np.int64)
    each = np.empty((2, LANES))
    for t in range(rows):
        lengths = lasts if t + 1 < rows else outlasts
        for k in range(states):
            top = -np.inf if t else initial[k]
            for j in range(states if t else 0):
                top = max(top, ends[t - 1, j] + transitions[j, k])
            stays[k, t] = top
            store(each, 0, -np.inf)
            best = blocks = load(each, 0)
            for block in range(max(t + 1 - longest, 0) // LANES * LANES, t + 1, LANES):
                scores = load(stays[k], block) + densities[t, k]
                store(stays[k], block, scores)
                scores += load(lengths[k], LANES + longest - 1 - t + block)
                blocks = if_less(best, scores, block, blocks)
                best = if_less(best, scores, scores, best)
            store(each, 0, best)
            store(each, 1, blocks)
            top, start = -np.inf, t
            for lane in range(LANES):
                if each[0, lane] > top:
                    top, start = each[0, lane], int(each[1, lane]) + lane
            ends[t, k], chosen[t, k] = top, start

    stop = rows
    while stop > 0:
        top, state = -np.inf, 0
        for j in range(states):
            total = ends[stop - 1, j] + (transitions[j, path[stop]] if stop < rows else 0.0)
            if total > top:
                top, state = total, j
        for t in range(chosen[stop - 1, state], stop):
            path[t] = state
        stop = chosen[stop - 1, state]


@kernel
def segment_sweeps(
    initial: Floats,
    transitions: Floats,
    lasts: Floats,
    outlasts: Floats,
    densities: Floats,
    changes: Floats,
    counts: Floats,
    ended: Floats,
    cut_short: Floats,
) -> float:
    """Return one sequence's log likelihood, and add its expected counts to the last four arrays.

    `changes[t, k]` gets the probability that a stay in k starts at row t, less that one ends there.
    """
    rows, states = densities.shape
    starts, ends = np.empty((rows, states)), np.empty((rows, states))
    terms = np.empty(max(states, lasts.shape[1]))
    for t in range(rows):
        lengths = lasts if t + 1 < rows else outlasts
        for k in range(states):
            for j in range(states if t else 0):
                terms[j] = ends[t - 1, j] + transitions[j, k]
            starts[t, k] = _log_sum(terms, states) if t else initial[k]
            ends[t, k] = _log_sum(terms, _stays(starts, densities, lengths, t, k, terms))
    total = _log_sum(ends[rows - 1], states)

    # Going back, share the probability of each end among its starts, and that of each start among
    # the ends before it. These are plain probabilities, so the vanishing ones can be skipped.
    ending = np.empty(states)
    for k in range(states):
        ending[k] = np.exp(ends[rows - 1, k] - total)
    for t in range(rows - 1, -1, -1):
        lengths, tally = (lasts, ended) if t + 1 < rows else (outlasts, cut_short)
        for k in range(states):
            if ending[k] > np.exp(-VANISHING):
                for d in range(_stays(starts, densities, lengths, t, k, terms)):
                    if terms[d] - ends[t, k] > -VANISHING:
                        chance = ending[k] * np.exp(terms[d] - ends[t, k])
                        changes[t - d, k] += chance
                        changes[t + 1, k] -= chance
                        tally[k, d] += chance
            ending[k] = 0.0
        for k in range(states if t else 0):
            if changes[t, k] > 0:
                for j in range(states):
                    share = ends[t - 1, j] + transitions[j, k] - starts[t, k]
                    if share > -VANISHING:
                        chance = changes[t, k] * np.exp(share)
                        ending[j] += chance
                        counts[j, k] += chance
    return total


@kernel
def _stays(starts: Floats, densities: Floats, lengths: Floats, t: int, k: int, out: Floats) -> int:
    """Score the stays in state k whose last row is t, shortest first. Return how many there are."""
    count, emitted = min(t + 1, lengths.shape[1]), 0.0
    for d in range(count):
        emitted += densities[t - d, k]
        out[d] = starts[t - d, k] + emitted + lengths[k, d]
    return count


@kernel
def _log_sum(terms: Floats, count: int) -> float:
    """Return log sum exp of the first `count` terms."""
    top = -np.inf
    for i in range(count):
        top = max(top, terms[i])
    total = 0.0
    for i in range(count):
        if terms[i] > top - VANISHING:
            total += np.exp(terms[i] - top)
    return top + np.log(total)
