"""Rough labellings for the search to refine: fresh starts, and changes to a good labelling."""

from collections.abc import Iterable, Iterator

import numpy as np

from kineme.core.arrays import Bools, Floats, Ints
from kineme.discovery.chains import LINKS
from kineme.discovery.corpus import Corpus, Fit
from kineme.segmentation import change_points

PIECE_PENALTY = 3.0
"""The change-point penalty on the weighted features, whose total variance is about 1."""
_MISFITS = 4


class Proposals:
    """Proposes states for one corpus, from its change points among other things."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        signal = corpus.track.features * np.sqrt(corpus.weights)
        cuts = [
            first + cut
            for first, demo in zip(corpus.bounds, corpus.split(signal), strict=False)
            for cut in [0, *change_points(demo, penalty=PIECE_PENALTY, min_length=LINKS)]
        ]
        self._starts, self._stops = np.array(cuts), np.array([*cuts[1:], len(corpus)])
        self._lengths = self._stops - self._starts
        self._means = corpus.means(self._starts, self._stops)

    def from_examples(self) -> Iterator[Ints]:
        """Yield the marks alone, and the most complete example stretched over every other."""
        yield self._corpus.states(self._corpus.pins)
        demos = self._corpus.split(self._corpus.pins)
        example = max(demos, key=lambda pins: np.mean(pins >= 0))
        stretched = [example[np.arange(len(pins)) * len(example) // len(pins)] for pins in demos]
        yield self._corpus.states(np.concatenate(stretched))

    def slices(self, count: int) -> Ints:
        """Cut every demonstration into equal parts, as if all showed the same skills in order."""
        parts = [np.arange(length) * count // length for length in np.diff(self._corpus.bounds)]
        return self._agreeing(np.concatenate(parts), count)

    def clusters(self, count: int) -> Ints:
        """Cluster the pieces between change points, by halving the widest cluster in turn."""
        labels = np.zeros(len(self._means), np.int64)
        for new in range(1, min(count, len(labels))):
            scatter = np.bincount(labels, self._misfit(labels))
            members = np.flatnonzero(labels == scatter.argmax())
            labels[members[_halve(self._means[members], self._lengths[members])]] = new
        return self._agreeing(np.repeat(labels, self._lengths), count)

    def removals(self, fit: Fit) -> Iterator[Ints]:
        """Yield states with one skill fewer."""
        for skill in range(self._corpus.known, fit.size):
            yield np.where(fit.states // LINKS == skill, -1, fit.states)

    def splits(self, fit: Fit) -> Iterator[Ints]:
        """Yield states with one more skill."""
        corpus, labels = self._corpus, fit.states // LINKS
        starts, stops = corpus.spans(labels)

        def given(firsts: Iterable[int], ends: Iterable[int]) -> Ints:
            changed = labels.copy()
            for first, end in zip(firsts, ends, strict=True):
                changed[first:end] = fit.size
            return corpus.states(changed)

        for skill in np.unique(labels):
            first, end = starts[labels[starts] == skill], stops[labels[starts] == skill]
            length = end - first
            # One skill may be two in a row: cut it early, late, or where a cut is cheapest.
            yield given(first, first + length // 3)
            yield given(end - length // 3, end)
            middles = zip(first + length // 5, end - length // 5, strict=True)
            yield given([a + int(corpus.track.cut_costs[a:b].argmin()) for a, b in middles], end)
            # Or it may be two kinds of segment.
            if len(first) > 1:
                far = _halve(corpus.means(first, end), length)
                yield given(first[far], end[far])

        # The new skill may be the pauses, or one of the pieces that are least like their skill.
        speed = corpus.track.speed
        yield corpus.states(np.where(speed <= np.quantile(speed, 0.15), fit.size, labels))
        middle = (self._starts + self._stops) // 2
        misfit = self._misfit(labels[middle]) * (corpus.pins[middle] < 0)
        for piece in np.argsort(-misfit)[:_MISFITS]:
            yield given([self._starts[piece]], [self._stops[piece]])

    def _misfit(self, labels: Ints) -> Floats:
        """Return each piece's squared distance from the mean of its label, times its length."""
        members = np.equal.outer(np.arange(labels.max() + 1), labels) * self._lengths
        centres = members @ self._means / np.maximum(members.sum(axis=1, keepdims=True), 1)
        return self._lengths * ((self._means - centres[labels]) ** 2).sum(axis=1)

    def _agreeing(self, labels: Ints, count: int) -> Ints:
        """Return states in which each of the user's skills takes the label it overlaps most."""
        pins, known = self._corpus.pins, self._corpus.known
        overlap = np.zeros((count, known))
        np.add.at(overlap, (labels[pins >= 0], pins[pins >= 0]), 1)
        numbers = known + np.arange(count)
        for _ in range(known):
            label, skill = np.unravel_index(overlap.argmax(), overlap.shape)
            numbers[label], overlap[label], overlap[:, skill] = skill, -1, -1
        return self._corpus.states(numbers[labels])


def _halve(points: Floats, weights: Ints) -> Bools:
    """Divide points along their principal axis, and mark the side of the farthest."""
    centred = (points - np.average(points, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    side = np.linalg.svd(centred, full_matrices=False)[0][:, 0]
    return side * side[np.abs(side).argmax()] > 0
