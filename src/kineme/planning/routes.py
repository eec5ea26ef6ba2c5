"""Find a plan's way through the task. A place is the index of a use."""

from collections.abc import Callable, Sequence

from kineme.planning.graph import SkillGraph
from kineme.planning.uses import Use

_MOST_STARTS = 16


class Routes:
    """The places of a task: those of the usual sequence in order, then one for each other skill."""

    def __init__(self, graph: SkillGraph, uses: Sequence[Use]) -> None:
        self._graph, self._uses, self._lap = graph, uses, len(graph.usual)
        self._options: dict[str, list[int]] = {name: [] for name in graph.names}
        for place, use in enumerate(uses):
            self._options[use.skill].append(place)

    def places(self, skills: Sequence[str]) -> list[int]:
        """Choose a place for each skill, so that as little of the task is skipped as can be."""
        if tuple(skills) == self._graph.usual:
            return list(range(self._lap))
        firsts = self._options[skills[0]][:_MOST_STARTS]
        return min(self._walk(first - 1, skills) for first in firsts)[1]

    def to(self, goal: str, after: str | None, distance: Callable[[int], float]) -> list[int]:
        """Return the likeliest places from the present up to and including a skill.

        Args:
            goal: The last skill.
            after: The skill just done, if that is known.
            distance: How far the present is from the start of a place.
        """
        usual, lap = self._graph.usual, self._lap
        if after is None:
            here = min(range(len(self._uses)), key=distance)
            last, route = self._uses[here].skill, [here]
        else:
            done = min(self._options[after], key=lambda place: distance((place + 1) % lap))
            last, here, route = after, done + 1, []
        # The graph alone would cut corners through a skill that recurs, such as a pause.
        if goal in usual[here:]:
            return list(range(here, usual.index(goal, here) + 1))
        if route and last == goal:
            return route
        return route + self._walk(here + len(route) - 1, self._graph.route(last, goal))[1]

    def follows(self, before: int, after: int) -> bool:
        """Tell whether one place continues from another as demonstrated, give or take a pause."""
        if before < after < self._lap:
            return all(use.idle for use in self._uses[before + 1 : after])
        return self._graph.demonstrated(self._uses[before].skill, self._uses[after].skill)

    def _walk(self, here: int, skills: Sequence[str]) -> tuple[int, list[int]]:
        """Go round the usual sequence to each skill in turn, and count the places passed over."""
        skipped, places = 0, []
        for skill in skills:
            gap, place = min(((p - here - 1) % self._lap, p) for p in self._options[skill])
            places.append(place)
            if place < self._lap and not self._uses[place].idle:
                skipped, here = skipped + gap, place
        return skipped, places
