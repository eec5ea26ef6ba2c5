"""The learned model, which labels any demonstration with the same skills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats, Ints
from kineme.core.channels import Channel
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.core.records import Demonstration, Labelling, Segment
from kineme.discovery.baselines import Baseline
from kineme.discovery.chains import LINKS, Chains, pin
from kineme.discovery.examples import honour, pins_for
from kineme.discovery.features import Features, Setting, Track
from kineme.discovery.online import OnlineSegmenter
from kineme.discovery.signals import Signals

FEWEST_ROWS = 5
MOST_FRAMES = 1_000_000
_SHARPNESS = 6.0
"""Scores are averages over features. This many of them are taken to be independent."""
_LEAST_DEVIATION = (0.05, 1.0, 0.1)
"""Of fit, route and log-length, so that near copies do not make every difference alarming."""


@stored("skill_model")
@dataclass(frozen=True, eq=False)
class SkillModel:
    """Labels demonstrations with a fixed set of skills.

    Attributes:
        names: The skills, in the order of `chains`.
        channels: The channels of the demonstrations that it was learned from.
        signals: How rows become frames.
        features: How frames become evidence.
        chains: What each skill looks like, and which follows which.
        baseline: The simpler method that assigns the skills, if one was asked for.
        usual: (2, 3) the median and robust deviation of a demonstration's fit, route and length.
    """

    names: tuple[str, ...]
    channels: tuple[Channel, ...]
    signals: Signals
    features: Features
    chains: Chains
    baseline: Baseline | None = None
    usual: Floats = field(default_factory=lambda: np.ones((2, 3)))

    def label(self, demo: Demonstration, examples: Sequence[Segment] = ()) -> Labelling:
        """Cover a demonstration with segments. Rows that `examples` mark keep their marks."""
        if problem := unfit(demo, self.signals.step):
            raise KinemeError(problem)
        marks = [example for example in examples if example.demo == demo.name]
        frames = self.signals.frames(demo)
        track = self.features.track(frames)
        pins = pins_for(demo, marks, self.names, self.signals.step, len(track.speed))
        states, scores = self._decode(track, pins)
        labels = states // LINKS
        changes = (labels[1:] != labels[:-1]).nonzero()[0] + 1
        starts = np.concatenate([[0], changes])
        cuts = (
            changes
            if self.baseline
            else _between_frames(changes, states, scores, track, frames.grippers)
        )
        rows = np.searchsorted(demo.times, np.sort(cuts) * self.signals.step).tolist()
        beliefs = _confidence(scores, labels, starts).tolist()
        found = [
            (start, stop, self.names[skill], belief)
            for (start, stop), skill, belief in zip(
                pairwise([0, *rows, len(demo)]), labels[starts].tolist(), beliefs, strict=True
            )
        ]
        traits = self._traits(track, states, scores)
        unusual = float(np.max(np.abs(traits - self.usual[0]) / self.usual[1]))
        return Labelling(demo.name, honour(demo, found, marks), unusual)

    def extent(self, demo: Demonstration) -> float:
        """Return how far a demonstration moves, as a multiple of the usual distance."""
        return Setting.of(self.signals.frames(demo)).reach / self.features.reach

    def calibrated(self, tracks: Sequence[Track], pins: Sequence[Ints]) -> "SkillModel":
        """Return the model with these demonstrations as its idea of what is usual."""
        pairs = zip(tracks, pins, strict=True)
        traits = np.array([self._traits(track, *self._decode(track, own)) for track, own in pairs])
        middle = np.median(traits, axis=0)
        deviation = np.maximum(1.48 * np.median(np.abs(traits - middle), axis=0), _LEAST_DEVIATION)
        return replace(self, usual=np.array([middle, deviation]))

    def renamed(self, names: Mapping[str, str]) -> "SkillModel":
        """Return the model with the given old names replaced by new ones."""
        for old in names:
            if old not in self.names:
                raise UnknownNameError("skill", old, self.names)
        return replace(self, names=tuple(names.get(name, name) for name in self.names))

    def online(self) -> OnlineSegmenter:
        """Return a segmenter that takes one sample at a time."""
        return OnlineSegmenter(self)

    def _decode(self, track: Track, pins: Ints) -> tuple[Ints, Floats]:
        """Return each frame's state, and its score in every state."""
        scores = self.chains.scores(track.moments)
        if self.baseline:
            pins = np.where(pins >= 0, pins, self.baseline.labels(track))
        steered = scores.copy()
        if pins.max() >= 0:
            pin(steered, pins)
        _, states = self.chains.decode(steered, track.cut_costs, np.array([0, len(scores)]))
        return (pins * LINKS + states % LINKS if self.baseline else states), scores

    def _traits(self, track: Track, states: Ints, scores: Floats) -> Floats:
        """Return how well the frames fit, how likely the route is, and the log of the length."""
        fit = scores[np.arange(len(states)), states].sum() / track.moments[:, -1].sum()
        edge = [len(self.names)]
        route = np.concatenate([edge, states // LINKS, edge])
        turns = np.flatnonzero(route[1:] != route[:-1])
        likelihood = self.chains.order[route[turns], route[turns + 1]].sum()
        return np.array([fit, likelihood, np.log(len(states))])


def unfit(demo: Demonstration, step: float = 0.0) -> str:
    """Say why a demonstration cannot be segmented in frames of `step` seconds, if it cannot."""
    if len(demo) < FEWEST_ROWS or demo.duration < LINKS * step:
        return f"{demo.name} is too short to segment: {len(demo)} rows, {demo.duration:.3g} s."
    if step and demo.duration > MOST_FRAMES * step:
        return (
            f"{demo.name} lasts {demo.duration:.3g} s, over the limit of {MOST_FRAMES:,} frames of "
            f"{step:.3g} s. Check its time column, or split it."
        )
    return ""


def _between_frames(
    cuts: Ints, states: Ints, scores: Floats, track: Track, grippers: Floats
) -> Floats:
    """Move each cut to its expected place nearby, so that it does not depend on the frame grid.

    A cut at a gripper's move goes to the middle of that move.
    """
    nearby = cuts[:, None] + np.arange(-2, 3)
    lead = scores[nearby, states[cuts - 1, None]] - scores[nearby, states[cuts, None]]
    worth = np.cumsum(lead, axis=1) - lead - track.cut_costs[nearby]
    chance = np.exp(_SHARPNESS * (worth - worth.max(axis=1, keepdims=True)))
    turns = (track.grips[cuts] - track.grips[cuts - 1])[:, None]
    travel = np.maximum(np.vecdot(grippers[nearby] - grippers[nearby - 1], turns), 0)
    chance = np.where(travel.any(axis=1, keepdims=True), travel, chance)
    return np.vecdot(chance, nearby) / chance.sum(axis=1)


def _confidence(scores: Floats, labels: Ints, starts: Ints) -> Floats:
    """Return how well each segment's own skill beats the others, on average over its frames.

    A segment of only a few frames is little evidence, and loses some of that.
    """
    best = reduce(np.maximum, [scores[:, link::LINKS] for link in range(LINKS)])
    # Scores are log-ratios to a broad Gaussian, and only a wild frame can overflow.
    chance = np.exp(_SHARPNESS * np.clip(best, -100, 100))
    own = chance[np.arange(len(labels)), labels] / chance.sum(axis=1)
    lengths = np.add.reduceat(np.ones(len(own)), starts)
    return np.add.reduceat(own, starts) / lengths * -np.expm1(-lengths / (2 * LINKS))
