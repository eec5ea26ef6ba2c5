"""Learn how each skill is used at each place in the task.

One skill may serve in several places, as a descent does onto an object and onto its target, so
what it is tied to belongs to the place. Nothing here needs the cuts to fall on a grasp: a use is
split into legs wherever a gripper switches, and every leg's end is learned alike.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats, interpolate
from kineme.core.records import Demonstration, Labelling
from kineme.planning.anatomy import Anatomy
from kineme.planning.envelope import Envelope
from kineme.planning.gripper import Switch, first_levels, first_state, typical
from kineme.planning.takes import Comparison, Span, Take
from kineme.planning.ties import Tie, learn_ties, moved_together, spread
from kineme.primitives.curve import ease
from kineme.skills import Skill, fit_skill

_MOST_TAKES, _MOST_VARIANTS, _LEAST_ROWS = 40, 50, 4
STILL = 0.04
"""The share of the demonstrated range within which a robot counts as not moving."""

_AWAY = 0.1  # The share that counts as somewhere else.
_MEMORY = 30.0  # Seconds in which to look back for when the hand was there.
_LEAST_PHASE = 0.02
_PHASES = np.linspace(0, 1, 21)
_WINDOWS = np.array([(a, b) for a in _PHASES for b in _PHASES[::-1] if b - a > 0.34])
_BLENDS = ease((_PHASES - _WINDOWS[:, :1]) / np.diff(_WINDOWS))


@stored("anchor")
@dataclass(frozen=True, eq=False)
class Anchor:
    """A place in the task.

    Attributes:
        row: (D,) the mean row there.
        ties: The hands' ties to objects.
        scatter: How much the demonstrations differ there, as a share of their range.
    """

    row: Floats
    ties: tuple[Tie, ...] = ()
    scatter: float = 0.0


@stored("leg")
@dataclass(frozen=True, eq=False)
class Leg:
    """The part of a skill up to a gripper's switch, or up to its end.

    Attributes:
        phase: Where in the skill it ends, from 0 to 1.
        end: The place where it ends.
        still: Whether the robot hardly moves.
        relative: Whether its displacement is more repeatable than its end, as with a lift.
        window: The part of the leg, from 0 to 1, that absorbs a change of start or end.
        carried: The objects that go along, and with which hand.
        switch: What a gripper does at its end.
    """

    phase: float
    end: Anchor
    still: bool
    relative: bool
    window: tuple[float, float]
    carried: dict[str, int]
    switch: Switch | None


@stored("use")
@dataclass(frozen=True, eq=False)
class Use:
    """A skill at one place in the task.

    Attributes:
        skill: Its name.
        start: The place where it starts.
        grips: For each gripper, the switch to the state that it starts with.
        legs: Its parts, in order.
        centre: (D,) its mean row, which places a rhythm.
        variant: The skill fitted to this place alone, if it moves differently elsewhere.
    """

    skill: str
    start: Anchor
    grips: tuple[Switch, ...]
    legs: tuple[Leg, ...]
    centre: Floats
    variant: Skill | None = None

    @property
    def idle(self) -> bool:
        """Whether it is a pause, which can happen anywhere."""
        return len(self.legs) == 1 and self.legs[0].still

    @property
    def arrival(self) -> int:
        """The leg from which a goal holds, so also for a grasp or release that ends the skill."""
        return max((index for index, leg in enumerate(self.legs) if not leg.still), default=0)

    def before(self, leg: int) -> tuple[Anchor, tuple[Switch, ...]]:
        """Return the place and the grippers' states from which a leg starts."""
        grips = {grip.gripper: grip for grip in self.grips}
        grips |= {done.switch.gripper: done.switch for done in self.legs[:leg] if done.switch}
        return self.legs[leg - 1].end if leg else self.start, tuple(grips.values())


_Moment = tuple[Take, int]


def learn_uses(
    anatomy: Anatomy,
    envelope: Envelope,
    skills: Sequence[Skill],
    labelled: Sequence[tuple[Demonstration, Labelling]],
    usual: tuple[str, ...],
) -> tuple[Use, ...]:
    """Return a use for each step of the usual sequence, then one for each other skill."""
    takes = [Take.of(anatomy, envelope, demo, labelling) for demo, labelling in labelled]
    patterns = Counter(take.pattern for take in takes)
    takes.sort(key=lambda take: (take.skills != usual, -patterns[take.pattern]))

    uses: list[Use] = []
    for model in takes:
        new = set(model.skills) - {use.skill for use in uses}
        places = sorted(map(model.skills.index, new)) if uses else range(len(usual))
        if places:
            # A retried grasp or a different task would blur what these have in common.
            alike = [take for take in takes if take.pattern == model.pattern]
            alike.sort(key=lambda take: take is not model)
            comparison = Comparison(alike[:_MOST_TAKES])
            learner = _Learner(anatomy, envelope, comparison.takes)
            # Ties need several examples, even where the takes were labelled differently.
            estimate = bool(anatomy.objects) and not uses
            for place in places:
                spans = comparison.spans(place, estimate)
                use = learner.use(place, spans)
                skill = next(skill for skill in skills if skill.name == use.skill)
                if (estimate or usual.count(skill.name) > 1) and len(uses) < _MOST_VARIANTS:
                    use = replace(use, variant=learner.variant(skill, use, spans))
                uses.append(use)
    return tuple(uses)


def bare_use(anatomy: Anatomy, skill: Skill) -> Use:
    """Return the use of a skill that none of the demonstrations at hand shows."""
    start, goal = anatomy.ends(skill)
    grips = [first_state(n, start[g.columns]) for n, g in enumerate(anatomy.grippers)]
    leg = Leg(1.0, Anchor(goal), False, False, (0.0, 1.0), {}, None)
    return Use(skill.name, Anchor(start), tuple(grips), (leg,), anatomy.centre(skill))


class _Learner:
    """Learns the uses in the first of some takes, whose grippers all switch alike."""

    def __init__(self, anatomy: Anatomy, envelope: Envelope, takes: list[Take]) -> None:
        self.anatomy, self.weights, self.takes = anatomy, envelope.weights, takes

    def use(self, place: int, spans: list[Span]) -> Use:
        model = self.takes[0]
        first, last = model.cuts[place : place + 2]
        last += place == len(model.skills) - 1
        inside = sorted((e.row, i) for i, e in enumerate(model.events) if first <= e.row < last)
        switches = [index for _, index in inside]

        bounds = [[(take, start) for take, start, _ in spans]]
        bounds += [[(take, take.events[index].row) for take, _, _ in spans] for index in switches]
        bounds += [[(take, stop) for take, _, stop in spans]]
        phases = _spaced([_phase(bounds[0], bound, bounds[-1]) for bound in bounds[1:-1]])
        legs = tuple(
            self._leg(starts, ends, phase, switch)
            for (starts, ends), phase, switch in zip(
                pairwise(bounds), [*phases, 1.0], [*switches, None], strict=True
            )
        )
        start = Anchor(self.anatomy.mean(_rows(bounds[0])), self._ties(bounds[0]))
        grips = tuple(self._grip(index, first) for index in range(len(self.anatomy.grippers)))
        centres = np.array([take.demo.values[a : b + 1].mean(axis=0) for take, a, b in spans])
        return Use(model.skills[place], start, grips, legs, self.anatomy.mean(centres))

    def variant(self, skill: Skill, use: Use, spans: list[Span]) -> Skill | None:
        """Fit a skill to one place, if the move there is not the skill's average move."""
        here = np.array([use.start.row, use.legs[-1].end.row])
        average = self.anatomy.aligned(self.anatomy.ends(skill), here[0])
        misfit = np.linalg.norm(np.diff(here - average, axis=0) * self.weights)
        pieces = [take.demo.span(a, b + 1) for take, a, b in spans if b - a >= _LEAST_ROWS]
        if misfit < STILL or skill.periodic or not pieces:
            return None
        return fit_skill(skill.name, pieces, primitive=skill.kind)

    def _grip(self, gripper: int, row: int) -> Switch:
        """Return a gripper's latest switch before a row of the first take."""
        for index, event in reversed(list(enumerate(self.takes[0].events))):
            if event.switch.gripper == gripper and event.row < row:
                return self._switch(index)
        starts = [first_levels(take.demo, self.anatomy.grippers[gripper]) for take in self.takes]
        return first_state(gripper, np.median(starts, axis=0))

    def _switch(self, event: int) -> Switch:
        return typical([take.events[event].switch for take in self.takes])

    def _leg(
        self, starts: list[_Moment], ends: list[_Moment], phase: float, event: int | None
    ) -> Leg:
        first = _rows(starts)
        paths = np.array([_path(*start, end) for start, (_, end) in zip(starts, ends, strict=True)])
        paths = np.array([self.anatomy.aligned(path, first[0]) for path in paths])
        scaled = paths * self.weights
        moves = scaled - scaled[:, :1]
        still = bool(np.median(np.linalg.norm(moves, axis=2).max(axis=1)) < STILL)
        relative = still or spread(moves[:, -1]) < 0.5 * spread(scaled[:, -1])

        carried = moved_together(self.anatomy, first, paths[:, -1])
        switch, ties = None, self._ties(ends, carried, formerly=not still)
        if event is not None:
            # Every take has this switch, whichever skill it was labelled with there.
            switch = self._switch(event)
            everywhere = [(take, take.events[event].row) for take in self.takes]
            ties = self._ties(everywhere, carried, formerly=not still) or ties
        # A displacement that is always the same needs no object, and also follows a goal.
        ties = tuple(tie for tie in ties if not tie.former or tie.turns or not relative)
        end = Anchor(self.anatomy.mean(paths[:, -1]), ties, spread(scaled[:, -1]))
        window = (0.0, 1.0) if still else _window(moves)
        return Leg(phase, end, still, relative, window, carried, switch)

    def _ties(
        self, moments: list[_Moment], carried: Iterable[str] = (), formerly: bool = False
    ) -> tuple[Tie, ...]:
        """Tie the hands to objects, and `formerly` also to where those in hand were taken from."""
        if not (self.anatomy.objects and self.anatomy.hands):
            return ()
        brought, (model, now) = {*carried, *self._brought(moments)}, moments[0]
        grasps: dict[str, Floats] = {}
        for row, index in sorted(((e.row, i) for i, e in enumerate(model.events)), reverse=True):
            if formerly and row < now and brought > grasps.keys():
                switch = [(take, take.events[index].row) for take, _ in moments]
                lying = brought - self._brought(switch) - grasps.keys()
                grasps |= dict.fromkeys(lying, _rows(switch))
        return learn_ties(self.anatomy, _rows(moments), brought, grasps)

    def _brought(self, moments: list[_Moment]) -> set[str]:
        """Name the objects that came here with a hand, from where it last was elsewhere."""
        earlier = []
        for take, row in moments:
            times = take.demo.times
            past = take.demo.values[np.searchsorted(times, times[row] - _MEMORY) : row + 1]
            away = np.linalg.norm((past - past[-1]) * self.weights, axis=1) > _AWAY
            earlier.append(past[np.flatnonzero(away).max(initial=0)])
        return set(moved_together(self.anatomy, np.array(earlier), _rows(moments)))


def _rows(moments: list[_Moment]) -> Floats:
    return np.array([take.demo.values[row] for take, row in moments])


def _path(take: Take, start: int, stop: int) -> Floats:
    times = take.demo.times
    rows = slice(min(start, stop), max(start, stop) + 1)
    at = times[start] + _PHASES * (times[stop] - times[start])
    return interpolate(at, times[rows], take.demo.values[rows])


def _phase(starts: list[_Moment], moments: list[_Moment], stops: list[_Moment]) -> float:
    """Return how far into their segments some moments lie, on average."""
    shares = [
        np.interp(take.demo.times[row], take.demo.times[[start, stop]], (0, 1))
        for (take, start), (_, row), (_, stop) in zip(starts, moments, stops, strict=True)
    ]
    return float(np.mean(shares))


def _spaced(phases: list[float]) -> list[float]:
    """Make phases strictly increase inside (0, 1), moving them very little."""
    even = np.arange(1, len(phases) + 1) / (len(phases) + 1)
    share = 2 * _LEAST_PHASE
    return ((1 - share) * np.maximum.accumulate(phases) + share * even).tolist() if phases else []


def _window(moves: Floats) -> tuple[float, float]:
    """Find when (N, P, D) moves from their starts made up for the differences in their ends.

    A hand that travels first and then descends absorbs them early, and so must its plans. The
    mean move counts a little, so that a single demonstration still gives a sensible answer.
    """
    mean = moves.mean(axis=0, keepdims=True)
    evidence = np.concatenate([moves - mean, 0.1 * mean])
    ends = evidence[:, -1]
    progress = np.einsum("npd,nd->p", evidence, ends) / max(np.sum(ends**2), np.finfo(float).tiny)
    if np.linalg.norm(ends) < STILL:
        return 0.0, 1.0
    begin, finish = _WINDOWS[np.argmin(np.sum((_BLENDS - progress) ** 2, axis=1))]
    return float(begin), float(finish)
