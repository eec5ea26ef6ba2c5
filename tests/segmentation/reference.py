"""Slow, obvious versions of what the package computes quickly."""

from itertools import groupby, pairwise, product

import numpy as np

from kineme.segmentation.costs import VARIANCE_PRIOR
from kineme.segmentation.noise import Noise


def span_cost(cost, signal):
    """Return a function of (start, stop) that fits the cost's model from scratch."""
    scaled = signal if cost in ("mean", "trend") else signal / Noise.of(signal).step
    lagged = np.vstack([scaled[:1], scaled[:-1]])

    def log_det(columns):
        covariance = np.atleast_2d(np.cov(columns.T, bias=True))
        return np.linalg.slogdet(covariance + VARIANCE_PRIOR * np.eye(len(covariance)))[1]

    def price(start, stop):
        rows, length = scaled[start:stop], stop - start
        match cost:
            case "mean":
                return length * rows.var(axis=0).sum()
            case "trend":
                line = np.vander(np.arange(length), 2)
                return np.sum((rows - line @ np.linalg.lstsq(line, rows)[0]) ** 2)
            case "spherical":
                return rows.size * np.log(rows.var(axis=0).mean() + VARIANCE_PRIOR)
            case "diagonal":
                return length * np.log(rows.var(axis=0) + VARIANCE_PRIOR).sum()
            case "full":
                return length * log_det(rows)
        before = lagged[start:stop]
        return length * (log_det(np.hstack([before, rows])) - log_det(before))

    return price


def cost_table(price, rows, min_length=1, max_length=None):
    """Return the cost of every span [i, j), which is infinite if its length is not allowed."""
    table = np.full((rows + 1, rows + 1), np.inf)
    for start in range(rows):
        for stop in range(start + min_length, min(rows, start + (max_length or rows)) + 1):
            table[start, stop] = price(start, stop)
    return table


def least_by_count(table):
    """Return the least cost with 0, 1, 2... cuts, trying every start for every end."""
    best, least = table[0], []
    for _ in range(len(table) - 1):
        least.append(best[-1])
        best = (best[:, None] + table).min(axis=0)
    return np.array(least)


def least_penalised(table, penalty):
    best = np.full(len(table), np.inf)
    best[0] = -penalty
    for stop in range(1, len(table)):
        best[stop] = (best + table[:, stop]).min() + penalty
    return best[-1]


def total(table, cuts):
    return sum(table[span] for span in pairwise([0, *cuts, len(table) - 1]))


def markov_paths(initial, transitions, densities):
    """Return every path of states, and the log probability of each together with the rows."""
    paths = np.array(list(product(range(len(initial)), repeat=len(densities))))
    with np.errstate(divide="ignore"):
        moves = np.log(initial[paths[:, 0]]) + np.log(transitions[paths[:, :-1], paths[:, 1:]]).sum(
            1
        )
    return paths, moves + densities[np.arange(len(densities)), paths].sum(axis=1)


def semi_markov_paths(initial, transitions, durations, densities):
    """The same for stays of explicit length, where no state follows itself."""
    paths = np.array(list(product(range(len(initial)), repeat=len(densities))))
    padded = np.pad(durations, [(0, 0), (0, len(densities))])
    chances = []
    for path in paths:
        stays = stays_of(path)
        chance = initial[path[0]] * padded[path[-1], stays[-1][1] - 1 :].sum()
        for (state, length), (following, _) in pairwise(stays):
            chance *= padded[state, length - 1] * transitions[state, following]
        chances.append(chance)
    with np.errstate(divide="ignore"):
        return paths, np.log(chances) + densities[np.arange(len(densities)), paths].sum(axis=1)


def stays_of(path):
    return [(state, len(list(run))) for state, run in groupby(path)]
