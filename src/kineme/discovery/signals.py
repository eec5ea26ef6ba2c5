"""Choose the channels that tell skills apart, and free them of their units and sampling rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kineme.core.angles import matched
from kineme.core.archive import stored
from kineme.core.arrays import Bools, Floats
from kineme.core.channels import Channel, Role, groups
from kineme.core.errors import KinemeError
from kineme.core.records import Demonstration
from kineme.discovery.filters import frame_means, variation

FRAMES_PER_DEMO = 120
FRAMES_PER_TURN = 2.5
"""Frames are shortened until a motion keeps its direction for this many of them."""
MOST_MOTION_AXES = 14
_FRAME_BUDGET = 150_000

POSE = (Role.JOINT, Role.POSITION, Role.ORIENTATION)
_CONTEXT = (Role.EFFORT, Role.STIFFNESS, Role.OTHER)


class Frames(NamedTuple):
    """One demonstration at an even pace, as (frames, channels) arrays of unitless numbers."""

    motion: Floats
    wrench: Floats
    grippers: Floats
    objects: Floats
    context: Floats


@stored("signals")
@dataclass(frozen=True, eq=False)
class Signals:
    """Turns a demonstration into `Frames`.

    Attributes:
        names: The channels used, in the order of the fields of `Frames`.
        ends: Where in `names` each field ends.
        offset: What to subtract from each channel.
        scale: What to divide it by.
        start: One demonstration's first row, by name, which shows how its angles are wound.
        axes: (motion channels, axes). Many motion channels are reduced to their principal axes.
        step: The length of a frame, in seconds.
        interval: The usual time between two rows, in seconds.
    """

    names: tuple[str, ...]
    ends: tuple[int, ...]
    offset: Floats
    scale: Floats
    start: dict[str, float]
    axes: Floats
    step: float
    interval: float

    @classmethod
    def fit(cls, demos: Sequence[Demonstration]) -> "Signals":
        """Measure the demonstrations, or refuse them if nothing moves."""
        channels = demos[0].channels
        statistics = np.array([variation(demo.values) for demo in demos])
        variance = statistics[:, 0].mean(axis=0)
        fields = _choose(channels, _alive(demos[0], statistics))
        used = [column for field in fields for column in field]
        scale = _scales(channels, variance)[used]
        for place, column in enumerate(used):
            if channels[column].role is Role.GRIPPER:
                scale[place] = _stroke([demo.values[:, column] for demo in demos])
        signals = cls(
            names=tuple(channels[column].name for column in used),
            ends=tuple(np.cumsum([len(field) for field in fields]).tolist()),
            offset=np.zeros(len(used)),
            scale=scale,
            start=dict(
                sorted(zip(demos[0].channel_names, demos[0].values[0].tolist(), strict=True))
            ),
            axes=np.eye(len(fields[0])),
            step=float(np.median([demo.duration for demo in demos])) / FRAMES_PER_DEMO,
            interval=float(np.median([demo.duration / (len(demo) - 1) for demo in demos])),
        )
        means = np.vstack([signals._means(demo) for demo in demos])
        axes = _principal_axes(means[:, : len(fields[0])])
        return replace(signals, offset=means.mean(axis=0) * scale, axes=axes)._paced(demos)

    def wound(self, values: Floats, channels: Sequence[Channel]) -> Floats:
        """Return (T, D) values with their angles and quaternions on the side that was learned."""
        pairs = zip(channels, values[0].tolist(), strict=True)
        like = np.array([self.start.get(channel.name, own) for channel, own in pairs])
        return matched(values, like, groups(channels))

    def frames(self, demo: Demonstration) -> Frames:
        """Average the demonstration over each `step` of its time."""
        return self.split(self._means(demo))

    def split(self, means: Floats) -> Frames:
        """Sort the columns of (frames, channels) unitless values by what they measure."""
        motion, *rest = (means[:, a:b] for a, b in zip((0, *self.ends), self.ends, strict=False))
        return Frames(motion @ self.axes, *map(np.ascontiguousarray, rest))

    def _means(self, demo: Demonstration) -> Floats:
        places = {channel.name: column for column, channel in enumerate(demo.channels)}
        try:
            columns = np.array([places[name] for name in self.names])
        except KeyError as missing:
            raise KinemeError(
                f"{demo.name} lacks the channel {missing}, which the skills were learned from."
            ) from None
        count = max(round(demo.duration / self.step), 1)
        values = self.wound(demo.values, demo.channels)
        means = frame_means(demo.times, values, columns, self.step, count)
        return (means - self.offset) / self.scale

    def _paced(self, demos: Sequence[Demonstration]) -> "Signals":
        """Shorten the frames until they resolve the motion, or the rows run out."""
        some = demos[:: -(-len(demos) // 16)]
        shortest = max(self.interval, sum(demo.duration for demo in demos) / _FRAME_BUDGET)
        signals = self
        while signals.step > shortest:
            if _turn([signals.frames(demo).motion for demo in some]) >= FRAMES_PER_TURN:
                break
            signals = replace(signals, step=signals.step / np.sqrt(2))
        return signals


def _alive(example: Demonstration, statistics: Floats) -> Bools:
    """Tell which channels hold more than a constant, white noise or a flickering last digit."""
    variance, jitter = statistics[:, :2].mean(axis=0)
    tick, span = statistics[:, 2].min(axis=0), statistics[:, 3].max(axis=0)
    size = np.abs(example.values[0])
    for columns in _same_unit(example.channels):
        size[columns] = size[columns].max()
    flickers = ((span < 4.5 * tick) & (span <= 0.01 * size)) | (span <= 1e-12 * size)
    # White noise has half the variance of its differences, and so has one wild reading.
    mostly = np.mean(statistics[:, 0] > statistics[:, 1], axis=0) > 0.5
    return ((variance > jitter) | mostly) & ~flickers


def _choose(channels: Sequence[Channel], alive: Bools) -> list[list[int]]:
    """Return the columns of each field of `Frames`, sorted by name."""

    def having(*roles: Role) -> list[int]:
        found = [i for i, channel in enumerate(channels) if channel.role in roles and alive[i]]
        # An arm is judged by what it did. A gripper stalls on what it holds, so by its command.
        preferred = [i for i in found if channels[i].command == (roles == (Role.GRIPPER,))]
        return sorted(preferred or found, key=lambda i: channels[i].name)

    if any(channel.role in POSE for channel in channels):
        motion = having(*POSE) or having(Role.GRIPPER)
    else:
        motion = having(Role.OTHER) or having(*Role)
    if not motion:
        raise KinemeError(
            "Nothing moves in these demonstrations: every joint and pose stays constant, or only "
            "jitters. Check the recording, and see what was read with `kineme inspect`."
        )
    context = [column for column in having(*_CONTEXT) if column not in motion]
    return [
        motion,
        having(Role.WRENCH),
        having(Role.GRIPPER),
        having(Role.OBJECT_POSITION),
        context,
    ]


def _scales(channels: Sequence[Channel], variance: Floats) -> Floats:
    """Return each channel's deviation, raised by that of the channels that share its unit.

    An axis that barely moves, or an idle second arm, then stays small.
    """
    shared = variance.copy()
    for columns in _same_unit(channels):
        shared[columns] = variance[columns].mean()
    return np.sqrt(variance + shared)


def _same_unit(channels: Sequence[Channel]) -> list[list[int]]:
    units: dict[tuple[Role, bool, str], list[int]] = {}
    for group in groups(channels):
        if group.role not in (Role.OTHER, Role.GRIPPER):
            units.setdefault((group.role, group.command, group.form), []).extend(group.columns)
    return list(units.values())


def _stroke(widths: Sequence[Floats]) -> float:
    """Return how far a gripper usually travels, in the demonstrations that use it."""
    # The median of three rows is free of lone wild readings.
    steady = [
        np.clip(w[1:-1], np.minimum(w[:-2], w[2:]), np.maximum(w[:-2], w[2:])) for w in widths
    ]
    variances, spans = np.array([(own.var(), np.ptp(own)) for own in steady]).T
    # The range of a long recording is set by its one widest opening. Its deviation is not.
    strokes = np.clip(2.5 * np.sqrt(variances), spans / 2, spans)
    return float(np.median(strokes[spans >= spans.max() / 4])) or 1.0


def _principal_axes(motion: Floats) -> Floats:
    if motion.shape[1] <= MOST_MOTION_AXES:
        return np.eye(motion.shape[1])
    return np.linalg.eigh(np.cov(motion.T))[1][:, -MOST_MOTION_AXES:].copy()


def _turn(motions: Sequence[Floats]) -> float:
    """Return the lag, in frames, at which the direction of motion has lost half its correlation."""
    velocities = [np.diff(motion, axis=0) for motion in motions]
    typical = np.abs(np.vstack(velocities)).mean() + 1e-300
    signs = [velocity / (np.abs(velocity) + typical) for velocity in velocities]
    lags = np.arange(int(FRAMES_PER_TURN) + 2)
    alike = np.array([sum(np.vdot(s[lag:], s[: len(s[lag:])]) for s in signs) for lag in lags])
    return float(np.interp(-alike[0] / 2, -np.minimum.accumulate(alike), lags))
