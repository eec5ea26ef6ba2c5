"""Describe each frame by what a person would notice, and say where a cut would be natural."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.discovery.filters import blur, latch, relative_speed
from kineme.discovery.signals import Frames

WEIGHTS = {
    "place": 0.1,  # where the robot is
    "centred": 0.5,  # the same, relative to the rest of its demonstration
    "outward": 0.6,  # how far it is from its start, and whether it is leaving or returning
    "heading": 0.7,  # which way it moves
    "drift": 1.0,  # the same over a longer time, in which strokes to and fro cancel
    "energy": 0.7,  # which axes are busy
    "speed": 0.35,
    "wrench": 1.0,
    "grip": 1.0,  # whether each gripper last opened or closed
    "gripping": 0.3,  # whether it is opening or closing now
    "objects": 0.5,  # whether any object moves
    "context": 0.3,  # efforts, stiffness and channels of unknown meaning
}
"""How much each kind of cue counts, however many channels it has."""

CUT_COST = 0.8
MOVING_CUT_COST = 3.0
"""Added in full for a cut at the local peak of speed, and hardly at all in a stop."""
GRIPPER_CUT_COST = -3.2
PAUSE_WEIGHT = 0.4
"""How much a frame of standing still counts, since pauses fall anywhere."""

_WIDE = 4.0
"""The deviation, in frames, of the window for drift and energy."""
_GRIPPER_TRAVEL = 0.3
"""The share of its usual stroke that counts as a move of a gripper."""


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

    @property
    def features(self) -> Floats:
        """(N, F) the standardised features."""
        return self.moments[:, : self.moments.shape[1] // 2] / self.moments[:, -1:]


class Setting(NamedTuple):
    """What the cues need to know about a demonstration as a whole.

    Attributes:
        start: Where the motion starts.
        centre: Its mean.
        reach: Its mean distance from the start.
        tare: The wrench at the start.
        grips: The side of each gripper, should it never move.
    """

    start: Floats
    centre: Floats
    reach: float
    tare: Floats
    grips: Floats

    @classmethod
    def of(cls, frames: Frames) -> "Setting":
        """Measure a whole demonstration."""
        start = frames.motion[0]
        reach = float(_size(frames.motion - start).mean()) + 1e-9
        grips = np.copysign(1.0, frames.grippers[0])
        return cls(start, frames.motion.mean(axis=0), reach, frames.wrench[0], grips)


@stored("features")
@dataclass(frozen=True, eq=False)
class Features:
    """Turns `Frames` into a `Track`.

    Attributes:
        robot_speed: The robot's mean speed, per frame.
        object_speed: The same for the objects.
        reach: The usual `Setting.reach`.
        hold: The frames for which a gripper must stay moved, so that a glitch is no move.
        mean: (F,) of each feature.
        scale: (F,) of each feature.
        weights: (F,) how much each feature counts. They sum to 1.
    """

    robot_speed: float
    object_speed: float
    reach: float
    hold: int
    mean: Floats
    scale: Floats
    weights: Floats

    @classmethod
    def fit(cls, demos: Sequence[Frames], frames_per_row: float) -> "Features":
        """Measure the usual size of every feature, and how much it should count."""
        settings = [Setting.of(demo) for demo in demos]
        draft = cls(
            _mean_speed([demo.motion for demo in demos]),
            _mean_speed([demo.objects for demo in demos]),
            float(np.median([setting.reach for setting in settings])),
            2 + int(np.ceil(2 * frames_per_row)),
            *np.empty((3, 0)),
        )
        cues = [draft._cues(*pair)[0] for pair in zip(demos, settings, strict=True)]
        kinds = [_standardise([cue[kind] for cue in cues], WEIGHTS[kind]) for kind in cues[0]]
        mean, scale, weights = map(np.concatenate, zip(*kinds, strict=True))
        return replace(draft, mean=mean, scale=scale, weights=weights / weights.sum())

    def track(self, frames: Frames, setting: Setting | None = None) -> Track:
        """Describe the frames: a whole demonstration, or part of one whose setting is given."""
        cues, speed, grips = self._cues(frames, setting or Setting.of(frames))
        values = (np.concatenate(list(cues.values()), axis=1) - self.mean) / self.scale
        weight = PAUSE_WEIGHT + (1 - PAUSE_WEIGHT) * np.minimum(2 * speed, 1)[:, None]
        weighted = weight * values
        cut_costs = CUT_COST + MOVING_CUT_COST * relative_speed(speed + 0.1, 8)
        cut_costs[1:] = (cut_costs[1:] + cut_costs[:-1]) / 2
        cut_costs[1:][(grips[1:] != grips[:-1]).any(axis=1)] = GRIPPER_CUT_COST
        moments = np.concatenate([weighted, weighted * values, weight], axis=1)
        return Track(moments, cut_costs, speed, grips)

    def _cues(self, frames: Frames, setting: Setting) -> tuple[dict[str, Floats], Floats, Floats]:
        """Return the cues of `WEIGHTS` that the channels allow, the speed and the grips.

        The constants beside speeds are floors, relative to the mean speed, that hide noise.
        """
        velocity = _velocity(frames.motion) / self.robot_speed
        pace = _size(velocity)
        heading, speed = velocity / (pace + 0.6), blur(pace, 1.0)
        away = frames.motion - setting.start
        distance = _size(away)
        leaving = np.vecdot(away, heading)[:, None] / away.shape[1] / (distance + 0.2)
        cues = {
            "place": frames.motion,
            "centred": frames.motion - setting.centre,
            "outward": np.concatenate([distance / setting.reach, leaving], axis=1),
            "heading": heading,
            "drift": blur(heading, _WIDE),
            "energy": np.log(blur(velocity**2, _WIDE) + 0.04),
            "speed": np.log(speed + 0.1),
        }
        grips = latch(frames.grippers, setting.grips, _GRIPPER_TRAVEL, self.hold)
        if frames.wrench.size:
            load = frames.wrench - setting.tare
            cues["wrench"] = np.concatenate([load, _size(load)], axis=1)
        if frames.grippers.size:
            cues["grip"] = grips
            cues["gripping"] = np.tanh(20 * blur(_velocity(frames.grippers), 1.5))
        if frames.objects.size:
            moving = blur(_size(_velocity(frames.objects)), 1.0) / self.object_speed
            cues["objects"] = np.log(moving + 0.3)
        if frames.context.size:
            cues["context"] = frames.context
        return cues, speed[:, 0], grips


def _velocity(path: Floats) -> Floats:
    smooth = blur(path, 0.7)
    padded = np.concatenate([smooth[:1], smooth, smooth[-1:]])
    return (padded[2:] - padded[:-2]) / 2


def _size(vectors: Floats) -> Floats:
    """Return the (N, 1) root mean square of each row."""
    return np.sqrt(np.vecdot(vectors, vectors) / max(vectors.shape[1], 1))[:, None]


def _mean_speed(paths: Sequence[Floats]) -> float:
    return float(np.vstack([_size(_velocity(path)) for path in paths]).mean()) + 1e-12


def _standardise(demos: Sequence[Floats], weight: float) -> tuple[Floats, Floats, Floats]:
    """Return the mean, scale and weight of each column of one kind of cue."""
    values = np.vstack(demos)
    mean, variance = values.mean(axis=0), values.var(axis=0)
    scale = np.sqrt(variance + 0.2 * variance.mean() + 1e-6)
    # Copies of a column share what it alone would get.
    covariance = np.atleast_2d(np.cov((values / scale).T)) + 1e-9 * np.eye(len(scale))
    shares = np.diag(covariance) ** 2 / (covariance**2).sum(axis=0)
    # What differs between whole demonstrations tells of the scene or the person, not the skill.
    within = sum(len(demo) * demo.var(axis=0) for demo in demos) / len(values)
    return mean, scale, weight * shares / shares.sum() * (within / (variance + 1e-12)) ** 4
