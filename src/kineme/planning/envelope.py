"""How far and how fast the demonstrations went."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats, interpolate
from kineme.core.records import Demonstration
from kineme.planning.anatomy import Anatomy
from kineme.planning.gripper import sensitivity

TICK = 0.1  # Speeds are measured over this many seconds, so that noise counts for little.
FAR = 0.25
"""The share of the demonstrated range by which a place outside it counts as far away."""


@stored("envelope")
@dataclass(frozen=True, eq=False)
class Envelope:
    """The extent of the demonstrations.

    Attributes:
        low: (D,) the least value of each channel.
        high: (D,) the greatest.
        weights: (D,) factors that make a motion a share of the range; 0 outside the motion.
        speed: The top speed, in such shares per second.
        switches: (D,) factors that make a gripper's least switch 1; 0 where none is judged.
        rate: The usual sampling rate in hertz.
    """

    low: Floats
    high: Floats
    weights: Floats
    speed: float
    switches: Floats
    rate: float

    @classmethod
    def of(cls, anatomy: Anatomy, demos: Sequence[Demonstration]) -> "Envelope":
        """Measure demonstrations."""
        low = np.min([demo.values.min(axis=0) for demo in demos], axis=0)
        high = np.max([demo.values.max(axis=0) for demo in demos], axis=0)
        weights = anatomy.weights(high - low)
        peaks = []
        for demo in demos:
            rows = interpolate(np.arange(0, demo.duration + TICK, TICK), demo.times, demo.values)
            peaks.append(np.linalg.norm(np.diff(rows * weights, axis=0), axis=1).max(initial=0))
        rate = np.median([(len(demo) - 1) / demo.duration for demo in demos])
        switches = np.zeros(len(low))
        for gripper in anatomy.grippers:
            switches[gripper.columns] = sensitivity(demos, gripper)
        speed = float(np.median(peaks)) / TICK
        return cls(low, high, weights, speed, switches, float(f"{rate:.3g}"))

    def is_switch(self, change: Floats, columns: list[int] | slice = slice(None)) -> bool:
        """Tell whether a change of some columns takes a gripper to another state."""
        return bool(np.linalg.norm(change * self.switches[columns]) > 1)

    def beyond(self, values: Floats, columns: list[int] | slice = slice(None)) -> Floats:
        """Return by how much values of some columns lie outside their range, in their own units."""
        return np.maximum(np.maximum(self.low[columns] - values, values - self.high[columns]), 0)
