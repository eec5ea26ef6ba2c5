"""The joint model: each skill is a short chain of Gaussian states, and skills follow each other.

State `skill * LINKS + link` is one link of a chain. A visit passes through every link in order.
Each link is pulled towards the Gaussian of its whole skill, so that a skill is one kind of motion,
and a rhythmic skill, whose links are alike, needs no form of its own.
"""

from dataclasses import dataclass

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel

LINKS = 4
COHERENCE = 0.5
"""The share of a frame's score that comes from its whole skill, and not from its link."""
VARIANCE_FLOOR = 0.1
PRIOR_FRAMES = 2.0
ORDER_WEIGHT = 0.5
"""How much the usual order of skills counts against the evidence of the frames."""

_NEVER = -1e30


@stored("chains")
@dataclass(frozen=True, eq=False)
class Chains:
    """The parameters of K skills.

    Attributes:
        emissions: (2F + 1, K * LINKS). Frame moments times this are log-likelihoods.
        order: (K + 1, K + 1) log-probability that one skill follows another. Index K stands for
            the start and the end of a demonstration.
    """

    emissions: Floats
    order: Floats

    @classmethod
    def estimate(cls, moments: Floats, follows: Floats, weights: Floats) -> "Chains":
        """Fit to the (K * LINKS, 2F + 1) moments of each state and counts of what follows what."""
        count = len(follows) - 1
        links = moments.reshape(count, LINKS, -1)
        standard = np.repeat([0.0, 1.0], [len(weights), len(weights) + 1])
        skills = links.sum(axis=1, keepdims=True) + PRIOR_FRAMES * standard
        links = links + PRIOR_FRAMES * skills / skills[..., -1:]
        both = _log_density(np.concatenate([skills, links], axis=1), weights)
        emissions = COHERENCE * both[:, :1] + (1 - COHERENCE) * both[:, 1:]
        follows = follows + 1 / count
        order = ORDER_WEIGHT * np.log(follows / follows.sum(axis=1, keepdims=True))
        return cls(emissions.reshape(count * LINKS, -1).T, order)

    def decode(self, scores: Floats, cut_costs: Floats, bounds: Ints) -> tuple[float, Ints]:
        """Return the best total and its states, for demonstrations [bounds[i], bounds[i + 1])."""
        return _viterbi(scores, cut_costs, bounds, self.order)


def pin(scores: Floats, pins: Ints) -> None:
    """Rule out every other skill at the frames whose pin is not negative."""
    marked = np.flatnonzero(pins >= 0)
    scores[marked] -= 50 * (pins[marked, None] != np.arange(scores.shape[1]) // LINKS)


def _log_density(moments: Floats, weights: Floats) -> Floats:
    """Return the coefficients of x, x^2 and 1 in a weighted diagonal Gaussian's logarithm."""
    width = len(weights)
    mean = moments[..., :width] / moments[..., -1:]
    variance = moments[..., width:-1] / moments[..., -1:] - mean**2 + VARIANCE_FLOOR
    constant = -0.5 * (mean**2 / variance + np.log(variance)) @ weights
    precision = weights / variance
    return np.concatenate([mean * precision, -0.5 * precision, constant[..., None]], axis=-1)


@kernel
def advance(before: Floats, order: Floats, cut_cost: float, after: Floats, origins: Ints) -> None:
    """Find the best way into each state from the totals of the frame before."""
    count = len(order) - 1
    links = len(before) // count
    for skill in range(count):
        head = skill * links
        best, origin = before[head], head
        for other in range(count):
            tail = (other + 1) * links - 1
            total = before[tail] + order[other, skill] - cut_cost
            if total > best and other != skill:
                best, origin = total, tail
        after[head], origins[head] = best, origin
        for state in range(head + 1, head + links):
            moves = before[state - 1] > before[state]
            after[state], origins[state] = max(before[state - 1], before[state]), state - moves


@kernel
def _viterbi(scores: Floats, cut_costs: Floats, bounds: Ints, order: Floats) -> tuple[float, Ints]:
    count, width = len(order) - 1, scores.shape[1]
    links = width // count
    states, origins = np.empty(len(scores), np.int64), np.empty(scores.shape, np.int64)
    before, after = np.empty(width), np.empty(width)
    total = 0.0
    for demo in range(len(bounds) - 1):
        first, stop = bounds[demo], bounds[demo + 1]
        for state in range(width):
            entry = order[count, state // links] if state % links == 0 else _NEVER
            before[state] = entry + scores[first, state]
        for frame in range(first + 1, stop):
            advance(before, order, cut_costs[frame], after, origins[frame])
            for state in range(width):
                before[state] = after[state] + scores[frame, state]
        best, state = -np.inf, 0
        for skill in range(count):
            tail = (skill + 1) * links - 1
            if before[tail] + order[skill, count] > best:
                best, state = before[tail] + order[skill, count], tail
        total += best
        for frame in range(stop - 1, first, -1):
            states[frame], state = state, origins[frame, state]
        states[first] = state
    return total, states
