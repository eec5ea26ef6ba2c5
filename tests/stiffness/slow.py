"""The bandwidth descent, written the obvious way."""

import numpy as np

from kineme.primitives import Basis
from kineme.stiffness.layout import CANDIDATES, FIRST, LEAST_GAIN, RIDGE, SWEEPS


def forcing_cost(basis, s, forcing):
    design = s[:, None] * basis(s)
    weights = np.linalg.solve(design.T @ design + RIDGE * np.eye(len(basis)), design.T @ forcing)
    return np.square(forcing - design @ weights).sum() + RIDGE * np.square(weights).sum()


def descend_by_refitting(centres, s, forcing):
    factors = np.full(len(centres), FIRST)
    cost = forcing_cost(Basis.around(centres, factors), s, forcing)
    least_gain = LEAST_GAIN * cost
    for _ in range(SWEEPS):
        before = cost
        for n in range(len(centres)):
            trials = []
            for candidate in set(CANDIDATES) - {factors[n]}:
                tried = np.where(np.arange(len(centres)) == n, candidate, factors)
                trials.append((forcing_cost(Basis.around(centres, tried), s, forcing), candidate))
            if min(trials)[0] < cost - least_gain:
                cost, factors[n] = min(trials)
        if cost == before:
            break
    return Basis.around(centres, factors), cost
