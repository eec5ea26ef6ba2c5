"""Name skills for what the signals show, and number the rest."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kineme.core.arrays import Bools, Floats, Ints
from kineme.discovery.corpus import Corpus
from kineme.discovery.signals import Frames

_STILL = 0.12
"""A segment whose channels deviate less than this share of their usual amount goes nowhere."""
_LOADED = 0.5
_AGREEMENT = 0.6
"""The share of a skill's segments that must earn a name."""


def name_skills(
    corpus: Corpus, demos: Sequence[Frames], labels: Ints, given: Sequence[str]
) -> tuple[str, ...]:
    """Return a distinct name for each skill. The first ones are `given` by the user."""
    votes: list[Counter[str]] = [Counter() for _ in range(labels.max() + 1)]
    holdings = _holding(corpus.split(corpus.track.grips))
    for frames, own, holding in zip(demos, corpus.split(labels), holdings, strict=True):
        spans = [slice(*ends) for ends in pairwise([0, *np.flatnonzero(np.diff(own)) + 1, None])]
        still = [_is_still(frames, span) for span in spans]
        words = _describe(still, [bool(holding[span].mean() > 0.5) for span in spans])
        for span, word in zip(spans, words, strict=True):
            votes[own[span.start]][word] += 1
    names = list(given)
    for number, counts in enumerate(votes[len(given) :], start=len(given) + 1):
        word, count = counts.most_common(1)[0]
        if word and count >= _AGREEMENT * counts.total():
            choices = [word, *(f"{word}_{n}" for n in range(2, len(votes) + 2))]
        else:
            choices = [f"skill_{n}" for n in range(number, number + len(votes) + 1)]
        names.append(next(name for name in choices if name not in names))
    return tuple(names)


def _is_still(frames: Frames, span: slice) -> bool:
    """Tell whether the robot neither moves nor presses on anything."""
    load = np.abs(frames.wrench[span] - frames.wrench[0]).mean(axis=0).max(initial=0)
    return bool(frames.motion[span].std(axis=0).max() < _STILL and load < _LOADED)


def _describe(still: list[bool], holds: list[bool]) -> list[str]:
    """Return a word, or nothing, for each segment of one demonstration."""
    holding = np.flatnonzero(holds)
    last_hold = holding[-1] if len(holding) else -1
    last_move = max((i for i, is_still in enumerate(still) if not is_still), default=-1)
    words = []
    for index, is_still in enumerate(still):
        held = index > 0 and holds[index - 1]
        if holds[index]:
            words.append("carry" if not is_still else "hold" if held else "grasp")
        elif is_still:
            about_to_hold = any(holds[index + 1 : index + 2])
            words.append("release" if held else "grasp" if about_to_hold else "rest")
        elif index < last_hold:
            words.append("reach")
        elif last_hold >= 0:
            words.append("release" if held and index < last_move else "retreat")
        else:
            words.append("")
    return words


def _holding(demos: Sequence[Floats]) -> list[Bools]:
    """Mark, for each demonstration's grips, the frames where a gripper has closed and will open.

    A gripper's value is taken to fall as it closes, unless most demonstrations move it just
    twice: then the first move closes it, whichever way it counts.
    """
    holdings = [np.zeros(len(grips), np.bool_) for grips in demos]
    for gripper in range(demos[0].shape[1]):
        sides = [grips[:, gripper] for grips in demos]
        moves = [np.flatnonzero(np.diff(side)) + 1 for side in sides]
        firsts = [side[at[0]] for side, at in zip(sides, moves, strict=True) if len(at) == 2]
        closed = 1 if sum(firsts) > len(demos) / 2 else -1
        for holding, side, at in zip(holdings, sides, moves, strict=True):
            for start, stop in pairwise(at):
                holding[start:stop] |= side[start] == closed
    return holdings
