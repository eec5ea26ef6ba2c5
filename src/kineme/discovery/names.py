"""Name skills for what the signals show, and number the rest."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.discovery.corpus import Corpus

_STILL = 0.25
"""A segment slower than this share of the mean speed goes nowhere."""
_AGREEMENT = 0.6
"""The share of a skill's segments that must earn a name."""


def name_skills(corpus: Corpus, labels: Ints, given: Sequence[str]) -> tuple[str, ...]:
    """Return a distinct name for each skill. The first ones are `given` by the user."""
    holding = _holding(corpus)
    starts, stops = corpus.spans(labels)
    votes: list[Counter[str]] = [Counter() for _ in range(labels.max() + 1)]
    for first, end in zip(corpus.bounds, corpus.bounds[1:], strict=False):
        own = (first <= starts) & (starts < end)
        spans = [slice(start, stop) for start, stop in zip(starts[own], stops[own], strict=True)]
        words = _describe(
            [float(corpus.track.speed[span].mean()) < _STILL for span in spans],
            [float(holding[span].mean()) > 0.5 for span in spans],
        )
        for span, word in zip(spans, words, strict=True):
            votes[labels[span.start]][word] += 1
    names = list(given)
    for number, counts in enumerate(votes[len(given) :], start=len(given) + 1):
        word, count = counts.most_common(1)[0] if counts else ("", 0)
        if word and count >= _AGREEMENT * counts.total():
            choices = [word, *(f"{word}_{n}" for n in range(2, len(votes) + 2))]
        else:
            choices = [f"skill_{n}" for n in range(number, number + len(votes) + 1)]
        names.append(next(name for name in choices if name not in names))
    return tuple(names)


def _describe(still: list[bool], holds: list[bool]) -> list[str]:
    """Return a word, or nothing, for each segment of one demonstration."""
    words = []
    for index, (is_still, is_holding) in enumerate(zip(still, holds, strict=True)):
        held = index > 0 and holds[index - 1]
        moves_later = not all(still[index + 1 :])
        if is_holding:
            words.append("carry" if not is_still else "hold" if held else "grasp")
        elif is_still:
            words.append("release" if held else "rest")
        elif any(holds[index:]):
            words.append("reach")
        elif any(holds):
            words.append("release" if held and moves_later else "retreat")
        else:
            words.append("")
    return words


def _holding(corpus: Corpus) -> Floats:
    """Return 1 at the frames where a gripper has closed and will open again.

    A gripper's value is taken to fall as it closes, unless most demonstrations move it just
    twice: then the first move closes it, whichever way it counts.
    """
    holding = np.zeros(len(corpus))
    for grips in corpus.track.grips.T:
        demos = np.split(grips, corpus.bounds[1:-1])
        moves = [np.flatnonzero(np.diff(demo)) + 1 for demo in demos]
        firsts = [demo[at[0]] for demo, at in zip(demos, moves, strict=True) if len(at) == 2]
        closed = 1 if sum(firsts) > len(demos) / 2 else -1
        for offset, demo, at in zip(corpus.bounds, demos, moves, strict=False):
            for start, stop in zip(at, at[1:], strict=False):
                if demo[start] == closed:
                    holding[offset + start : offset + stop] = 1
    return holding
