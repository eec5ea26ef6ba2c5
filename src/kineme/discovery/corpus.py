"""Many demonstrations side by side, and the fit of the joint model to a labelling of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel
from kineme.discovery import chains as C
from kineme.discovery.chains import Chains, pin
from kineme.discovery.features import Track

EXAMPLE_WEIGHT = 3.0
"""How many times a frame that the user has marked counts."""
PRESENCE = 0.05
"""The price per frame of one nat of doubt whether a skill occurs in a demonstration."""


class Fit(NamedTuple):
    """A labelling and its worth, per frame.

    Attributes:
        merit: The score, less the price of skills that come and go between demonstrations.
        score: The log-likelihood, less the cost of the cuts.
        states: (N,) the state of each frame.
        count: The number of skills.
    """

    merit: float
    score: float
    states: Ints
    count: int


class Corpus:
    """Tracks joined end to end. Labels are skill numbers per frame, or -1 for unknown.

    Skills below `known` are the user's, and keep their numbers.
    """

    def __init__(
        self, tracks: Sequence[Track], pins: Sequence[Ints], weights: Floats, known: int
    ) -> None:
        self.track = Track(*map(np.concatenate, zip(*tracks, strict=True)))
        self.pins, self.weights, self.known = np.concatenate(pins), weights, known
        self.bounds = np.cumsum([0, *map(len, pins)])
        self._emphasis = np.where(self.pins >= 0, EXAMPLE_WEIGHT, 1.0)
        moments = self.track.moments * self._emphasis[:, None]
        self._sums = np.vstack([np.zeros(moments.shape[1]), np.cumsum(moments, axis=0)])

    def __len__(self) -> int:
        return len(self.pins)

    def spans(self, labels: Ints) -> tuple[Ints, Ints]:
        """Return the start and stop of each run of one label within one demonstration."""
        begins = np.diff(labels, prepend=-2) != 0
        begins[self.bounds[:-1]] = True
        starts = np.flatnonzero(begins)
        return starts, np.append(starts[1:], len(labels))

    def means(self, starts: Ints, stops: Ints) -> Floats:
        """Return the mean features of spans, scaled so that distance weighs them rightly."""
        sums = self._sums[stops] - self._sums[starts]
        return sums[:, : len(self.weights)] / sums[:, -1:] * np.sqrt(self.weights)

    def states(self, labels: Ints) -> Ints:
        """Apply the pins, and share each run of a label evenly among the links of its chain."""
        labels = np.where(self.pins >= 0, self.pins, labels)
        starts, stops = self.spans(labels)
        lengths = stops - starts
        since = np.arange(len(labels)) - np.repeat(starts, lengths)
        return np.where(labels < 0, -1, labels * C.LINKS + since * C.LINKS // np.repeat(lengths, lengths))

    def chains(self, states: Ints) -> Chains:
        """Fit the model to the states."""
        count = max(int(states.max()) // C.LINKS + 1, self.known)
        moments, follows, _ = _tally(states, self.bounds, self._sums, self._emphasis, count, C.LINKS)
        return Chains.estimate(moments, follows, self.weights)

    def refine(self, states: Ints, rounds: int) -> Fit:
        """Fit and decode in turn until the states settle. Skills that fall out of use go."""
        states = self._compact(states)
        for _ in range(rounds):
            chains = self.chains(states)
            scores = self.track.moments @ chains.emissions
            if self.known:
                pin(scores, self.pins)
            total, decoded = chains.decode(scores, self.track.cut_costs, self.bounds)
            changed, states = np.count_nonzero(decoded != states), self._compact(decoded)
            if changed <= 0.003 * len(self):
                break
        count = max(int(states.max()) // C.LINKS + 1, self.known)
        present = _tally(states, self.bounds, self._sums, self._emphasis, count, C.LINKS)[2]
        share = np.clip(present / (len(self.bounds) - 1), 1e-12, 1 - 1e-12)
        doubt = -np.sum(share * np.log(share) + (1 - share) * np.log1p(-share))
        return Fit(total / len(self) - PRESENCE * doubt, total / len(self), states, count)

    def _compact(self, states: Ints) -> Ints:
        """Renumber the skills to leave no number unused."""
        labels = states // C.LINKS
        unused = np.bincount(labels + 1)[1:] == 0
        unused[: self.known] = False
        if not unused.any():
            return states
        return np.where(states < 0, -1, states - C.LINKS * np.cumsum(unused)[labels])


@kernel
def _tally(
    states: Ints, bounds: Ints, sums: Floats, emphasis: Floats, count: int, links: int
) -> tuple[Floats, Floats, Floats]:
    """Return each state's moments, what follows what, and how many demos show each skill."""
    moments = np.zeros((count * links, sums.shape[1]))
    follows, present, seen = np.zeros((count + 1, count + 1)), np.zeros(count), np.zeros(count)
    for demo in range(len(bounds) - 1):
        start, previous = bounds[demo], count
        for stop in range(start + 1, bounds[demo + 1] + 1):
            if stop < bounds[demo + 1] and states[stop] == states[start]:
                continue
            skill = states[start] // links
            if skill >= 0:
                for j in range(sums.shape[1]):
                    moments[states[start], j] += sums[stop, j] - sums[start, j]
                if previous >= 0 and previous != skill:
                    follows[previous, skill] += emphasis[start]
                present[skill] += seen[skill] <= demo
                seen[skill] = demo + 1
            start, previous = stop, skill
        if previous >= 0:
            follows[previous, count] += emphasis[start - 1]
    return moments, follows, present
