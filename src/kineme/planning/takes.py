"""Find the same moment of a task in several demonstrations."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

import numpy as np

from kineme.core.arrays import Floats, Ints, interpolate
from kineme.core.records import Demonstration, Labelling
from kineme.planning.anatomy import Anatomy
from kineme.planning.envelope import TICK, Envelope
from kineme.planning.graph import skills_of
from kineme.planning.gripper import Event, find_events
from kineme.planning.hidden import with_hidden_moves

_ENOUGH = 3
_GAP_STEPS = 5


@dataclass(frozen=True, eq=False)
class Take:
    """A demonstration with its skills, the rows that bound them, and its grippers' switches."""

    demo: Demonstration
    skills: tuple[str, ...]
    cuts: list[int]
    events: list[Event]
    weights: Floats

    @classmethod
    def of(
        cls, anatomy: Anatomy, envelope: Envelope, demo: Demonstration, labelling: Labelling
    ) -> "Take":
        """Gather these from a labelled demonstration."""
        events = [
            event
            for index, gripper in enumerate(anatomy.grippers)
            for event in find_events(demo, index, gripper, envelope.switches[gripper.columns])
        ]
        cuts = [*(segment.start for segment in labelling.segments), len(demo) - 1]
        demo = with_hidden_moves(anatomy, demo, events)
        return cls(demo, skills_of(labelling), cuts, events, envelope.weights)

    @cached_property
    def pattern(self) -> tuple[tuple[int, bool, bool], ...]:
        """Each switch's gripper and direction, and whether the recording has a gap there."""
        times = self.demo.times
        longest = _GAP_STEPS * self.demo.duration / (len(times) - 1) + TICK
        return tuple(
            (e.switch.gripper, e.rises, bool(times[e.row] - times[max(e.row - 1, 0)] > longest))
            for e in self.events
        )

    @cached_property
    def travelled(self) -> Floats:
        """(T,) the length of the path up to each row."""
        ticks = np.arange(0, self.demo.duration + TICK, TICK)
        rows = interpolate(ticks, self.demo.times, self.demo.values) * self.weights
        lengths = np.linalg.norm(np.diff(rows, axis=0, prepend=rows[:1]), axis=1).cumsum()
        return np.interp(self.demo.times, ticks, lengths)


Span = tuple[Take, int, int]
"""A take, and the first and last row of a part of it."""


class Comparison:
    """Takes whose grippers all switch alike, compared with the first, which is the model."""

    def __init__(self, takes: list[Take]) -> None:
        self.takes, self.model = takes, takes[0]
        self._matches = [self._match(take) for take in takes]

    def spans(self, place: int, estimate: bool) -> list[Span]:
        """Return the parts of the takes that do what one segment of the model does.

        Segments with the same neighbours are best, since they are cut in the same places. With too
        few of those, either estimate the cuts in every take, or accept any neighbours.
        """
        loose, strict = [], []
        for take, match in zip(self.takes, self._matches, strict=True):
            if (at := match.get(place)) is not None:
                loose.append((take, take.cuts[at], take.cuts[at + 1]))
                if (match.get(place - 1), match.get(place + 1)) == (at - 1, at + 1):
                    strict.append(loose[-1])
        if len(strict) >= _ENOUGH:
            return strict
        if not estimate:
            return loose
        cuts = self._estimates[:, place : place + 2].tolist()
        return [(take, start, stop) for take, (start, stop) in zip(self.takes, cuts, strict=True)]

    def _match(self, take: Take) -> dict[int, int]:
        """Pair the model's places with a take's. The outsides of the two also pair."""
        matcher = SequenceMatcher(None, self.model.skills, take.skills, autojunk=False)
        pairs = {a + n: b + n for a, b, size in matcher.get_matching_blocks() for n in range(size)}
        return {-1: -1, **pairs, len(self.model.skills): len(take.skills)}

    @cached_property
    def _estimates(self) -> Ints:
        """Each take's rows for the model's cuts, by length of path between shared landmarks."""
        model, estimates = self.model, []
        for take, match in zip(self.takes, self._matches, strict=True):
            shared = {p: take.cuts[at] for p, at in match.items() if match.get(p - 1) == at - 1}
            landmarks = [(model.cuts[place], row) for place, row in shared.items()]
            landmarks += [(a.row, b.row) for a, b in zip(model.events, take.events, strict=True)]
            ours, theirs = np.array(sorted([(0, 0), *landmarks, (model.cuts[-1], take.cuts[-1])])).T
            along = model.travelled[model.cuts], model.travelled[ours], take.travelled[theirs]
            rows = np.minimum(np.searchsorted(take.travelled, np.interp(*along)), take.cuts[-1])
            estimates.append([shared.get(place, row) for place, row in enumerate(rows)])
        return np.maximum.accumulate(estimates, axis=1)
