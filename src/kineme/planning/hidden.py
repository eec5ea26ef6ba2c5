"""Restore the path of an object that a camera lost sight of while it was in the hand."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from kineme.core.records import Demonstration
from kineme.planning.anatomy import Anatomy
from kineme.planning.gripper import Event
from kineme.planning.ties import SLIP


def with_hidden_moves(anatomy: Anatomy, demo: Demonstration, events: list[Event]) -> Demonstration:
    """Move each object with the hand, if it froze between two switches and came back that far off.

    Reading holds an object's last value while it is missing, as many trackers do themselves.
    """
    values = demo.values
    for (grasp, release), body, hand in product(
        pairwise(event.row for event in events), anatomy.objects.values(), anatomy.hands
    ):
        if len(hand.position) != len(body.position) or release <= grasp:
            continue
        shifts = values[grasp:, body.position] - values[grasp, body.position]
        back = grasp + int(shifts.any(axis=1).argmax())
        path = values[grasp:release, hand.position] - values[grasp, hand.position]
        slip = np.linalg.norm(shifts[back - grasp] - path[-1])
        if back >= release and slip < SLIP * np.linalg.norm(path[-1]):
            values = values.copy()
            values[grasp:release, body.position] += path
            values[release:back, body.pose] = values[back, body.pose]
    return replace(demo, values=values)
