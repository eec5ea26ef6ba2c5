"""Which demonstrations a page of bounded size shows."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from kineme.core.records import Labelling

MOST_SHOWN = 200
_MOST_LISTED = 5_000
_MOST_SEGMENTS_LISTED = 40_000


def by_interest(scores: Mapping[str, float]) -> list[str]:
    """Order names so that any first few are half the most unusual and half a fair sample."""
    names = list(scores)
    unusual = np.argsort([-score for score in scores.values()], kind="stable")
    sample = np.random.default_rng(0).permutation(len(names))
    turns = np.column_stack([unusual, sample]).ravel().tolist()
    return [names[place] for place in dict.fromkeys(turns)]


def worth_showing(labellings: Iterable[Labelling]) -> list[str]:
    """Name the demonstrations whose signals a report would draw, the most wanted first."""
    return by_interest({labelling.demo: labelling.unusual for labelling in labellings})[:MOST_SHOWN]


def listed(
    labellings: Sequence[Labelling], scores: Mapping[str, float], first: Collection[str]
) -> dict[int, Labelling]:
    """Return the timelines that fit, by their place: those named in `first`, then by interest.

    `scores` holds how unusual each demonstration is, in the order of `labellings`.
    """
    places = {name: place for place, name in enumerate(scores)}
    chosen, segments = {}, 0
    for name in sorted(by_interest(scores), key=lambda name: name not in first)[:_MOST_LISTED]:
        labelling = chosen[places[name]] = labellings[places[name]]
        segments += len(labelling.segments)
        if segments >= _MOST_SEGMENTS_LISTED:
            break
    return chosen
