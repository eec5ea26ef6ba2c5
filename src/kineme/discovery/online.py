"""Label a live stream with a learned model's skills, one sample at a time."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.angles import matched
from kineme.core.arrays import Floats, Ints, as_floats
from kineme.core.channels import groups
from kineme.core.errors import KinemeError
from kineme.core.records import Segment
from kineme.discovery.chains import LINKS, backtrack, forward
from kineme.discovery.features import Setting

if TYPE_CHECKING:
    from kineme.discovery.model import SkillModel

_DELAY = 40
"""A frame's skill is settled once this many frames have followed it."""
_WINDOW = _DELAY + 20
"""Frames kept, so that the oldest unsettled one has the past that its features need."""
_UNSTEADY = 2
"""The newest frames lack a future to take velocities from, so they do not name the skill."""


class OnlineSegmenter:
    """Follows a stream in bounded memory.

    `skill` is the best guess for the present, and may be revised. The segments that `push` and
    `finish` return are settled, and together they cover every sample.
    """

    def __init__(self, model: SkillModel, name: str = "stream") -> None:
        self.skill: str | None = None
        self._model, self._name = model, name
        self._framer = _Framer(model)
        self._window: deque[Floats] = deque(maxlen=_WINDOW)
        self._setting: Setting | None = None
        # A stream may begin in the middle of any skill.
        self._totals = np.repeat(model.chains.order[-1, :-1], LINKS)
        # The first row and its time for each unsettled frame, and for the frame being filled.
        self._firsts = deque([(0, 0.0)])
        self._path: Ints = np.empty(0, np.int64)
        self._open = (0, 0.0, -1)

    def push(self, time: float, values: ArrayLike) -> list[Segment]:
        """Take one sample of all the model's channels, and return the segments that it settles."""
        settled = []
        for frame in self._framer.push(time, values):
            self._window.append(frame)
            self._firsts.append((self._framer.rows - 1, self._framer.elapsed))
            self._decode()
            if len(self._path) > _DELAY:
                settled += self._settle(*self._firsts.popleft(), self._path[0])
                self._path = self._path[1:]
        return settled

    def finish(self) -> list[Segment]:
        """End the stream, and return the segments that were still open."""
        settled = []
        for (row, time), skill in zip(self._firsts, self._path, strict=False):
            settled += self._settle(row, time, skill)
        self._path = self._path[:0]
        return settled + self._settle(self._framer.rows, self._framer.elapsed, -1)

    def _decode(self) -> None:
        """Find the best path through the unsettled frames, onwards from the settled ones."""
        model, count = self._model, len(self._firsts) - 1
        frames = model.signals.split(np.array(self._window))
        # The demonstration's centre and reach are not known yet, so the usual ones stand in.
        setting = self._setting or Setting.of(frames)._replace(
            centre=np.zeros(frames.motion.shape[1]), reach=model.features.reach
        )
        track = model.features.track(frames, setting)
        self._setting = setting._replace(grips=track.grips[-count])
        totals = np.vstack([self._totals, model.chains.scores(track.moments[-count:])])
        cut_costs = np.append(0.0, track.cut_costs[-count:])
        forward(totals, cut_costs, model.chains.order)
        states = np.empty(count + 1, np.int64)
        backtrack(totals, cut_costs, model.chains.order, int(totals[-1].argmax()), states)
        self._path = states[1:] // LINKS
        self.skill = model.names[self._path[max(count - 1 - _UNSTEADY, 0)]]
        if count > _DELAY:
            self._totals = totals[1] - totals[1].max()

    def _settle(self, row: int, time: float, skill: int) -> list[Segment]:
        """Note the skill from a row onwards, and return the segment that this ends, if any."""
        start, start_time, before = self._open
        if skill == before:
            return []
        self._open = row, time, skill
        if before < 0 or start == row:
            return []
        return [Segment(self._name, start, row, self._model.names[before], start_time, time)]


class _Framer:
    """Averages samples into frames as they arrive, as `Signals.frames` does for a recording."""

    def __init__(self, model: SkillModel) -> None:
        self.rows, self.elapsed = 0, 0.0
        self._signals = model.signals
        names = [channel.name for channel in model.channels]
        self._columns = [names.index(name) for name in model.signals.names]
        self._channels, self._groups = model.channels, groups(model.channels)
        self._began = self._filled = 0.0
        self._sample = self._sum = np.zeros(len(self._columns))

    def push(self, time: float, values: ArrayLike) -> list[Floats]:
        """Return the frames that a sample completes."""
        sample = as_floats(values, "The sample")
        if sample.shape != (width := len(self._channels),):
            raise KinemeError(f"A sample needs {width} values, not shape {sample.shape}.")
        if not np.isfinite(time) or (self.rows and time - self._began <= self.elapsed):
            raise KinemeError(f"Times must increase, but sample {self.rows} has {time}.")
        if not self.rows:
            self._began, self._sample = time, self._signals.wound(sample[None], self._channels)[0]
        sample = matched(sample[None], self._sample, self._groups)[0]
        before, after = self._unitless(self._sample), self._unitless(sample)
        # However long a silence, it is crossed in one window of frames.
        left = min((time - self._began - self.elapsed) / self._signals.step, _WINDOW)
        self.rows, self.elapsed, self._sample = self.rows + 1, time - self._began, sample
        frames = []
        while left > 0:
            taken = min(1 - self._filled, left)
            reached = before + (after - before) * taken / left
            self._sum = self._sum + (before + reached) / 2 * taken
            before, left, self._filled = reached, left - taken, self._filled + taken
            if self._filled > 1 - 1e-9:
                frames.append(self._sum)
                self._sum, self._filled = np.zeros(len(after)), 0.0
        return frames

    def _unitless(self, sample: Floats) -> Floats:
        return (sample[self._columns] - self._signals.offset) / self._signals.scale
