"""Many demonstrations side by side, and the fit of the joint model to a labelling of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.core.compiled import kernel
from kineme.discovery.chains import LINKS, Chains, pin
from kineme.discovery.features import Track
from kineme.discovery.plausibility import inconsistency, restlessness

EXAMPLE_WEIGHT = 5.0
"""How many times a frame that the user has marked counts."""
DWELL_COST = 3.0
"""What it costs to stay in one of the user's skills for as long as its longest example."""
NOVELTY_COST = 0.1
"""What a frame pays for a skill that a wholly marked demonstration does not have."""


class Fit(NamedTuple):
    """A labelling and its worth, per frame.

    Attributes:
        merit: The score, less the price of all that makes the labelling implausible.
        score: The log-likelihood, less the cost of the cuts.
        states: (N,) the state of each frame.
        size: The number of skills.
    """

    merit: float
    score: float
    states: Ints
    size: int


class Corpus:
    """Tracks joined end to end. Labels are skill numbers per frame, or -1 for unknown.

    Skills below `known` are the user's, and keep their numbers. `pins` are the user's labels.
    """

    def __init__(
        self, tracks: Sequence[Track], pins: Sequence[Ints], weights: Floats, known: int
    ) -> None:
        self.track = Track(*map(np.concatenate, zip(*tracks, strict=True)))
        self.pins, self.weights, self.known = np.concatenate(pins), weights, known
        self.bounds = np.cumsum([0, *map(len, pins)])
        self._novelty = NOVELTY_COST * max(np.mean(own >= 0) for own in pins)
        # Staying in one of the user's skills costs more the shorter their examples of it are.
        starts, stops = self.spans(self.pins)
        longest = np.full(known + 1, LINKS)
        np.maximum.at(longest, self.pins[starts], stops - starts)
        self._dwell = np.repeat(
            DWELL_COST * (1 / longest[:known] - 1 / longest[:known].max(initial=1)), LINKS
        )
        self._emphasis = np.where(self.pins >= 0, EXAMPLE_WEIGHT, 1.0)
        self._sums = np.zeros((len(self) + 1, self.track.moments.shape[1]))
        np.cumsum(self.track.moments * self._emphasis[:, None], axis=0, out=self._sums[1:])

    def __len__(self) -> int:
        return len(self.pins)

    def split(self, frames: np.ndarray) -> list[np.ndarray]:
        """Return one part of a per-frame array for each demonstration."""
        return np.split(frames, self.bounds[1:-1])

    def spans(self, labels: Ints) -> tuple[Ints, Ints]:
        """Return the start and stop of each run of one label within one demonstration."""
        edges = np.empty(len(self) + 1, np.bool_)
        edges[1:-1], edges[self.bounds] = labels[1:] != labels[:-1], True
        cuts = np.flatnonzero(edges)
        return cuts[:-1], cuts[1:]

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
        links = since * LINKS // np.repeat(lengths, lengths)
        return np.where(labels < 0, -1, labels * LINKS + links)

    def chains(self, states: Ints) -> Chains:
        """Fit the model to the states."""
        moments, follows, _ = self._tally(states)
        chains = Chains.estimate(moments, follows, self.weights)
        chains.emissions[-1, : len(self._dwell)] -= self._dwell
        return chains

    def refine(self, states: Ints, rounds: int) -> Fit:
        """Fit and decode in turn until the states settle. Skills that fall out of use go."""
        states = self._compact(states)
        for _ in range(rounds):
            chains = self.chains(states)
            scores = chains.scores(self.track.moments)
            if self.known:
                pin(scores, self.pins)
                scores[:, self.known * LINKS :] -= self._novelty
            total, decoded = chains.decode(scores, self.track.cut_costs, self.bounds)
            changed, states = np.count_nonzero(decoded != states), self._compact(decoded)
            if changed <= 0.003 * len(self):
                break
        _, follows, present = self._tally(states)
        starts = self.spans(states // LINKS)[0]
        demos = np.searchsorted(self.bounds, starts, side="right")
        score = (total - restlessness(states[starts] // LINKS, demos)) / len(self)
        return Fit(score - inconsistency(follows, present), score, states, present.shape[1])

    def _tally(self, states: Ints) -> tuple[Floats, Floats, Floats]:
        count = max(int(states.max()) // LINKS + 1, self.known)
        return _tally(states, self.bounds, self._sums, self._emphasis, count, LINKS)

    def _compact(self, states: Ints) -> Ints:
        """Renumber the skills to leave no number unused."""
        labels = states // LINKS
        unused = np.bincount(labels + 1)[1:] == 0
        unused[: self.known] = False
        if not unused.any():
            return states
        return np.where(states < 0, -1, states - LINKS * np.cumsum(unused)[labels])


@kernel
def _tally(
    states: Ints, bounds: Ints, sums: Floats, emphasis: Floats, count: int, links: int
) -> tuple[Floats, Floats, Floats]:
    """Return each state's moments, what follows what, and which demos show which skill."""
    moments = np.zeros((count * links, sums.shape[1]))
    follows, present = np.zeros((count + 1, count + 1)), np.zeros((len(bounds) - 1, count))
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
                present[demo, skill] = 1
            start, previous = stop, skill
        if previous >= 0:
            follows[previous, count] += emphasis[start - 1]
    return moments, follows, present
