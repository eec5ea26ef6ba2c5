"""Describe each frame by what a person would notice, and say where a cut would be natural."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.discovery.filters import blur, latch, repetition, valley_depth
from kineme.discovery.signals import SHARED_SCALE, Frames

WEIGHTS = dict(place=.3, centred=.5, heading=1., drift=1., energy=.5, speed=.5, rhythm=.5, start=.25, middle=.25, wrench=1., grippers=1., objects=.5, context=.3)
"""How much each kind of cue counts, however many channels it has."""
CUT_COST, MOVING_CUT_COST, GRIPPER_REWARD = 1.0, 2.0, 4.0
PAUSE_WEIGHT = 0.5
LONGEST_CYCLE = 48
V0, WIDE, E0, DRIFT, REACH, RCUT, FLOOR2 = .3, 3., .03, 6., 10, 0., .2


class Track(NamedTuple):
    """The evidence in one or more demonstrations, frame by frame.

    Attributes:
        moments: (N, 2F + 1) the features, their squares and a one, times the frame's weight.
        cut_costs: (N,) the price of a cut just before each frame.
        speed: (N,) relative to the mean speed of all demonstrations.
        grips: (N, grippers) the direction of each gripper's last move.
    """

    moments: Floats
    cut_costs: Floats
    speed: Floats
    grips: Floats


@stored("features")
@dataclass(frozen=True, eq=False)
class Features:
    """Turns `Frames` into a `Track`.

    Attributes:
        speeds: The mean speed of the robot and of the objects, per frame.
        mean: (F,) of each feature.
        scale: (F,) of each feature.
        weights: (F,) how much each feature counts. They sum to 1.
    """

    speeds: tuple[float, float]
    mean: Floats
    scale: Floats
    weights: Floats

    @classmethod
    def fit(cls, demos: Sequence[Frames]) -> "Features":
        """Measure the usual size of every feature, and how much the others repeat it."""
        robot, objects = (
            float(np.vstack([_size(_velocity(path)) for path in paths]).mean()) + 1e-12
            for paths in ([demo.motion for demo in demos], [demo.objects for demo in demos])
        )
        cues = [_cues(demo, (robot, objects), None)[0] for demo in demos]
        means, scales, weights = [], [], []
        for kind in cues[0]:
            values = np.vstack([cue[kind] for cue in cues])
            variance = values.var(axis=0)
            means.append(values.mean(axis=0))
            scales.append(np.sqrt(variance + FLOOR2 * variance.mean() + 1e-6))
            weights.append(WEIGHTS[kind] * _shares((values - means[-1]) / scales[-1]))
        weight = np.concatenate(weights)
        return cls(
            (robot, objects), np.concatenate(means), np.concatenate(scales), weight / weight.sum()
        )

    def track(self, frames: Frames, start: Frames | None = None) -> Track:
        """Describe the frames. `start` holds the first frame, if they are a later excerpt."""
        cues, speed, grips = _cues(frames, self.speeds, start)
        values = (np.hstack(list(cues.values())) - self.mean) / self.scale
        weight = PAUSE_WEIGHT + (1 - PAUSE_WEIGHT) * np.minimum(2 * speed, 1)[:, None]
        weighted = weight * values
        depth = valley_depth(speed + 0.1, REACH)
        cut_costs = CUT_COST + MOVING_CUT_COST * depth + RCUT * cues["rhythm"][:, 0]
        cut_costs[1:] = (cut_costs[1:] + cut_costs[:-1]) / 2
        cut_costs[1:][(grips[1:] != grips[:-1]).any(axis=1)] = CUT_COST - GRIPPER_REWARD
        return Track(np.hstack([weighted, weighted * values, weight]), cut_costs, speed, grips)


def _cues(
    frames: Frames, speeds: tuple[float, float], start: Frames | None
) -> tuple[dict[str, Floats], Floats, Floats]:
    motion, first = frames.motion, start or frames
    velocity = _velocity(motion) / speeds[0]
    pace = _size(velocity)
    heading = velocity / (pace + V0)
    speed = blur(pace, 1.0)
    cues = {
        "place": motion,
        "centred": motion - motion.mean(axis=0),
        "heading": heading,
        "drift": blur(heading, DRIFT),
        "energy": np.log(blur(velocity**2, WIDE) + E0),
        "speed": np.log(speed + 0.1),
        "rhythm": repetition(motion, heading, LONGEST_CYCLE)[:, None],
    }
    for kind, origin in (("start", first.motion[0]), ("middle", np.median(motion, axis=0))):
        away = motion - origin
        distance = _size(away)
        outward = (away * heading).mean(axis=1, keepdims=True) / (distance + 0.2)
        cues[kind] = np.hstack([distance / (distance.mean() + 1e-9), outward])
    if frames.wrench.size:
        load = frames.wrench - first.wrench[0]
        cues["wrench"] = np.hstack([load, _size(load)])
    grips = latch(frames.grippers, 0.3, 4)
    if grips.size:
        cues["grippers"] = grips
    if frames.objects.size:
        cues["objects"] = np.log(blur(_size(_velocity(frames.objects)), 1.0) / speeds[1] + 0.3)
    if frames.context.size:
        cues["context"] = frames.context
    return {k: v for k, v in cues.items() if WEIGHTS[k] or k == "rhythm"}, speed[:, 0], grips


def _velocity(path: Floats) -> Floats:
    smooth = blur(path, 0.7)
    padded = np.concatenate([smooth[:1], smooth, smooth[-1:]])
    return (padded[2:] - padded[:-2]) / 2


def _size(vectors: Floats) -> Floats:
    """Return the (N, 1) root mean square of each row."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors) / max(vectors.shape[1], 1))[:, None]


def _shares(values: Floats) -> Floats:
    """Divide one unit among centred columns, so that copies of a column share what it alone gets."""
    covariance = values.T @ values / len(values) + 1e-9 * np.eye(values.shape[1])
    variance = np.diag(covariance)
    shares = variance**2 / (covariance**2).sum(axis=0)
    return shares / shares.sum()
