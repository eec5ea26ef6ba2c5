"""How far and how fast the demonstrations went."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats, interpolate
from kineme.core.records import Demonstration
from kineme.planning.anatomy import Anatomy, Gripper

TICK = 0.1  # Speeds are measured over this many seconds, so that noise counts for little.
_LEAST_GRIPPER_SPAN = 0.05  # Of its value; a gripper that changes less is only noisy.


@stored("envelope")
@dataclass(frozen=True, eq=False)
class Envelope:
    """The extent of the demonstrations.

    Attributes:
        low: (D,) the least value of each channel.
        high: (D,) the greatest.
        weights: (D,) factors that make a motion a share of the range; 0 outside the motion.
        speed: The top speed, in such shares per second.
        rate: The usual sampling rate in hertz.
    """

    low: Floats
    high: Floats
    weights: Floats
    speed: float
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
        return cls(low, high, weights, float(np.median(peaks)) / TICK, float(f"{rate:.3g}"))

    def gripper_span(self, gripper: Gripper) -> float:
        """Return the range of a gripper's command; infinite if it was never really used."""
        low, high = self.low[gripper.columns[0]], self.high[gripper.columns[0]]
        return high - low if high - low > _LEAST_GRIPPER_SPAN * max(high, -low) else np.inf
