"""Restore the path of an object that a camera lost sight of while it was in the hand."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from kineme.core.arrays import Bools, Floats
from kineme.core.records import Demonstration
from kineme.planning.anatomy import Anatomy
from kineme.planning.gripper import Event
from kineme.planning.ties import SLIP


def with_hidden_moves(anatomy: Anatomy, demo: Demonstration, events: list[Event]) -> Demonstration:
    """Move each object with the hand, if it froze between two switches and came back that far off.

    Reading holds an object's last value while it is missing, as many trackers do themselves.
    """
    values = demo.values.copy() if anatomy.objects else demo.values
    holds = [(a.row, b.row) for a, b in pairwise(events) if a.row < b.row]
    for body in anatomy.objects.values():
        hands = [hand for hand in anatomy.hands if len(hand.position) == len(body.position)]
        moved = _moved(values[:, body.position])
        for (grasp, release), hand in product(holds, hands):
            back = grasp + 1 + int(moved[grasp:].argmax())
            if back < release or not moved[back - 1]:
                continue
            path = values[grasp:release, hand.position] - values[grasp, hand.position]
            shift = values[back, body.position] - values[grasp, body.position]
            if np.linalg.norm(shift - path[-1]) < SLIP * np.linalg.norm(path[-1]):
                values[grasp:release, body.position] += path
                values[release:back, body.pose] = values[back, body.pose]
                moved[grasp:back] = _moved(values[grasp : back + 1, body.position])
    return replace(demo, values=values)


def _moved(places: Floats) -> Bools:
    """Tell whether each of (T, K) places, but the last, differs from the next."""
    return np.asarray(np.diff(places, axis=0).any(axis=1))
