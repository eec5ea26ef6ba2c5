"""The joint model: each skill is a short chain of Gaussian states, and skills follow each other.

State `skill * LINKS + link` is one link of a chain. A visit passes through every link in order.
Each link is pulled towards the Gaussian of its whole skill, so that a skill is one kind of motion,
and a rhythmic skill, whose links are alike, needs no form of its own.

The cost of a cut differs from frame to frame, and a chain has few transitions, which is why this
model does not decode through the general `HMM`.
"""

from dataclasses import dataclass

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel

LINKS = 4
COHERENCE = 0.4
"""The share of a frame's score that comes from its whole skill, and not from its link."""
VARIANCE_FLOOR = 0.08
ORDER_WEIGHT = 0.4
"""How much the usual order of skills counts against the evidence of the frames."""
TOLERANCE = 0.2
"""A frame that fits this much worse than under no model is an outlier, and costs little more."""

_OUTLIER_SLOPE = 0.1
_PRIOR_FRAMES = 2.0
_NEVER = -1e30


@stored("chains")
@dataclass(frozen=True, eq=False)
class Chains:
    """The parameters of K skills.

    Attributes:
        emissions: (2F + 1, K * LINKS). Frame moments times this are log-likelihoods, less those
            of one Gaussian for everything.
        order: (K + 1, K + 1) the score of one skill following another. Index K stands for the
            start and the end of a demonstration.
    """

    emissions: Floats
    order: Floats

    @classmethod
    def estimate(cls, moments: Floats, follows: Floats, weights: Floats) -> "Chains":
        """Fit to the (K * LINKS, 2F + 1) moments of each state and counts of what follows what."""
        count = len(follows) - 1
        links = moments.reshape(count, LINKS, -1)
        standard = np.repeat([0.0, 1.0], [len(weights), len(weights) + 1])
        skills = links.sum(axis=1, keepdims=True) + _PRIOR_FRAMES * standard
        links = links + _PRIOR_FRAMES * skills / skills[..., -1:]
        both = _log_density(np.concatenate([skills, links], axis=1), weights)
        emissions = COHERENCE * both[:, :1] + (1 - COHERENCE) * both[:, 1:]
        emissions -= _log_density(standard, weights)
        follows = follows + 1 / count
        order = ORDER_WEIGHT * np.log(follows / follows.sum(axis=1, keepdims=True))
        np.fill_diagonal(order, _NEVER)
        return cls(np.ascontiguousarray(emissions.reshape(count * LINKS, -1).T), order)

    def scores(self, moments: Floats) -> Floats:
        """Return the (N, K * LINKS) score of each frame in each state."""
        scores = moments @ self.emissions
        _soften(scores, moments, TOLERANCE)
        return scores

    def decode(self, scores: Floats, cut_costs: Floats, bounds: Ints) -> tuple[float, Ints]:
        """Return the best total and its states, for demonstrations [bounds[i], bounds[i + 1]).

        The scores are overwritten.
        """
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
def _soften(scores: Floats, moments: Floats, tolerance: float) -> None:
    for frame in range(len(scores)):
        knee = -tolerance * moments[frame, -1]
        for state in range(scores.shape[1]):
            eased = knee + _OUTLIER_SLOPE * (scores[frame, state] - knee)
            scores[frame, state] = eased if eased > scores[frame, state] else scores[frame, state]


@kernel
def forward(totals: Floats, cut_costs: Floats, order: Floats) -> None:
    """Turn the scores after row 0 into the total of the best path to each state, in place."""
    count = len(order) - 1
    entries = np.empty(count)
    for frame in range(1, len(totals)):
        for skill in range(count):
            entries[skill] = totals[frame - 1, skill * LINKS] + cut_costs[frame]
        for other in range(count):
            tail = totals[frame - 1, (other + 1) * LINKS - 1]
            for skill in range(count):
                entry = tail + order[other, skill]
                entries[skill] = entry if entry > entries[skill] else entries[skill]
        for skill in range(count):
            totals[frame, skill * LINKS] += entries[skill] - cut_costs[frame]
            for state in range(skill * LINKS + 1, (skill + 1) * LINKS):
                stay, move = totals[frame - 1, state], totals[frame - 1, state - 1]
                totals[frame, state] += move if move > stay else stay


@kernel
def backtrack(totals: Floats, cut_costs: Floats, order: Floats, state: int, states: Ints) -> None:
    """Fill in the states of the best path that ends in `state`, from the totals of `forward`."""
    count = len(order) - 1
    for frame in range(len(totals) - 1, 0, -1):
        states[frame] = state
        best, skill = totals[frame - 1, state], state // LINKS
        if state % LINKS:
            state -= totals[frame - 1, state - 1] > best
            continue
        for other in range(count):
            tail = (other + 1) * LINKS - 1
            entry = totals[frame - 1, tail] + order[other, skill] - cut_costs[frame]
            if entry > best:
                best, state = entry, tail
    states[0] = state


@kernel
def _viterbi(scores: Floats, cut_costs: Floats, bounds: Ints, order: Floats) -> tuple[float, Ints]:
    count = len(order) - 1
    states = np.empty(len(scores), np.int64)
    total = 0.0
    for demo in range(len(bounds) - 1):
        first, stop = bounds[demo], bounds[demo + 1]
        for state in range(scores.shape[1]):
            scores[first, state] += _NEVER if state % LINKS else order[count, state // LINKS]
        forward(scores[first:stop], cut_costs[first:stop], order)
        best, state = -np.inf, 0
        for skill in range(count):
            tail = (skill + 1) * LINKS - 1
            if scores[stop - 1, tail] + order[skill, count] > best:
                best, state = scores[stop - 1, tail] + order[skill, count], tail
        backtrack(scores[first:stop], cut_costs[first:stop], order, state, states[first:stop])
        total += best
    return total, states
