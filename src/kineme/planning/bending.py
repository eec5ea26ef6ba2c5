"""Bend a primitive's path to a new start, a new end and via points."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.errors import KinemeError
from kineme.planning.anatomy import Anatomy
from kineme.planning.approach import Goal
from kineme.planning.stage import Stage
from kineme.planning.surfaces import Surfaces
from kineme.planning.uses import STILL, Leg
from kineme.primitives.curve import ease

RUN_UP = 0.3
"""Seconds to reach the top speed."""
_FADE_POINTS = 8
_EASE_ACCELERATION = 5.8  # The peak of `ease`, for unit distance and time.


@dataclass(frozen=True, eq=False)
class Bender:
    """Bends paths to start at one (D,) row."""

    anatomy: Anatomy
    surfaces: Surfaces
    stage: Stage
    row: Floats

    def bend(
        self, path: Floats, leg: Leg, origin: Floats, end: Floats, via: dict[float, Goal]
    ) -> tuple[Floats, list[int], float]:
        """Return a path moved to run from here to an end, its via points, and its least time."""
        anatomy, last = self.anatomy, len(path) - 1
        path = anatomy.aligned(path, self.row)
        weights = self.surfaces.envelope.weights
        if leg.still and np.linalg.norm((path - path[0]) * weights, axis=1).max() > 2 * STILL:
            path[:] = path[0]  # The skill moves in other places of the task, but not in this one.
        before = self.row - path[0]
        after = anatomy.near(end, path[-1] + before) - path[-1]
        begin, finish = leg.window
        blend = ease((np.arange(last + 1) / last - begin) / (finish - begin))
        points = path + before + _straight(blend, path * weights)[:, None] * (after - before)
        self.surfaces.keep_clear(points, path, np.array([origin, leg.end.row]))
        if expected := anatomy.expected:
            # A force or a stiffness keeps its own profile, once it has left its previous value.
            fade = 1 - ease(np.arange(last + 1) / min(_FADE_POINTS, last))[:, None]
            points[:, expected] = path[:, expected] + fade * (self.row - path[0])[expected]
        self.tidy(points)

        inside = {at: values for at, values in sorted(via.items()) if 0 < at <= 1}
        pins = {min(max(round(at * last), 1), last - 1): values for at, values in inside.items()}
        if len(pins) < len(inside):
            raise KinemeError("Two via points come at almost the same moment.")
        misses = [self.stage.towards(points[at], values) for at, values in pins.items()]
        for (left, at, right), miss in zip(_triples([0, *pins, last]), misses, strict=True):
            rise = np.interp(np.arange(last + 1), (left, at, right), (0, 1, 0))
            points += ease(rise)[:, None] * miss
        if pins:
            self.tidy(points)

        detour = np.linalg.norm((after - before) * weights)
        speed = self.surfaces.envelope.speed or np.inf
        least = sqrt(_EASE_ACCELERATION * detour * RUN_UP / speed) / (finish - begin)
        return points, list(pins), least

    def tidy(self, points: Floats) -> None:
        """Start exactly here, hold the grippers and objects, and keep quaternions unit."""
        anatomy = self.anatomy
        points[0], points[:, anatomy.held] = self.row, self.row[anatomy.held]
        for columns in anatomy.quaternions:
            points[:, columns] /= np.linalg.norm(points[:, columns], axis=1, keepdims=True)


def enter(loop: Floats, first: Floats, last: Floats, period: float) -> Floats:
    """Join (N, D) points of a rhythm to two rows, within half a period, as a share of its length.

    The demonstrations enter and leave the loop at various places. To make that up slowly would
    shift every cycle off the demonstrated ground.
    """
    shares = np.linspace(0, 1, len(loop))[:, None]
    fade = 1 - ease(shares / min(period / 2, 0.5))
    return loop + fade * (first - loop[0]) + fade[::-1] * (last - loop[-1])


def _straight(blend: Floats, path: Floats) -> Floats:
    """Swap a blend for a straight (N, D) path's own progress, if they are alike."""
    moves = path - path[0]
    length = np.linalg.norm(moves[-1])
    if length < STILL:
        return blend
    progress = moves @ moves[-1] / length**2
    aside = np.linalg.norm(moves - np.outer(progress, moves[-1]), axis=1).max()
    return progress if aside < 0.05 * length and np.abs(progress - blend).max() < 0.25 else blend


def _triples(items: list[int]) -> list[tuple[int, int, int]]:
    return list(zip(items, items[1:], items[2:], strict=False))
