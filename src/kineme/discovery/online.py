"""Label a live stream with a learned model's skills, one sample at a time."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Floats, Ints, as_floats
from kineme.core.channels import groups
from kineme.core.errors import KinemeError
from kineme.core.records import Segment
from kineme.discovery import chains as C
from kineme.discovery.chains import advance
from kineme.discovery.features import Track
from kineme.discovery.signals import Frames

if TYPE_CHECKING:
    from kineme.discovery.model import SkillModel

_WINDOW = 160
"""Frames kept to compute features from."""
_LOOK_AHEAD = 20
"""A frame's features count as final once this many frames have followed it."""
_LONGEST_DOUBT = 40
"""A final frame is given its skill after this many more, even if the best paths still differ."""


class OnlineSegmenter:
    """Follows a stream in bounded memory.

    `skill` is the best guess for the newest sample, and may change. The segments that `push` and
    `finish` return are settled, and together they cover every sample.
    """

    def __init__(self, model: SkillModel, name: str = "stream") -> None:
        self.skill: str | None = None
        self._model, self._name = model, name
        names = [channel.name for channel in model.channels]
        self._columns = [names.index(name) for name in model.signals.names]
        self._quaternions = [list(g.columns) for g in groups(model.channels) if g.form == "quaternion"]
        self._rows = 0
        self._began = self._now = 0.0
        self._sample = self._row = self._sum = self._signs = np.empty(0)
        self._window: deque[Floats] = deque(maxlen=_WINDOW)
        self._start: Frames | None = None
        self._frames = self._final = 0
        self._totals = np.empty(0)
        # For each frame whose skill is open: its first row and that row's time, and its pointers.
        self._firsts: deque[tuple[int, float]] = deque()
        self._origins: deque[Ints] = deque()
        self._open: tuple[int, float, int] | None = None

    def push(self, time: float, values: ArrayLike) -> list[Segment]:
        """Take one sample of all the model's channels, and return the segments that it settles."""
        sample = self._checked(time, values)
        signals = self._model.signals
        if not self._rows:
            self._began, self._signs = time, signals.signs(sample[self._columns])
            self._firsts.append((0, 0.0))
        row = (sample[self._columns] * self._signs - signals.offset) / signals.scale
        if not self._rows:
            self._row, self._sum = row, np.zeros(len(row))
        now, settled = time - self._began, []
        # A long silence is crossed in one window's worth of frames.
        skipped = max(int(now / signals.step) - self._frames - _WINDOW, 0) * signals.step
        self._frames += round(skipped / signals.step)
        self._now += skipped
        while self._now < now:
            edge = (self._frames + 1) * signals.step
            until = min(edge, now)
            reached = self._row + (row - self._row) * (until - self._now) / (now - self._now)
            self._sum += (self._row + reached) / 2 * (until - self._now) / signals.step
            self._row, self._now = reached, until
            if until == edge:
                self._firsts.append((self._rows, now))
                settled += self._close_frame()
        self._sample = sample
        self._rows += 1
        return settled

    def finish(self) -> list[Segment]:
        """End the stream, and return the segments that were still open."""
        if not self._window:
            return []
        track = self._track()
        while self._final:
            self._commit(track)
        settled = self._settle(0)
        if self._open and self._open[0] < self._rows:
            settled.append(self._segment(self._rows, self._now))
        self._open = None
        return settled

    def _checked(self, time: float, values: ArrayLike) -> Floats:
        sample = as_floats(values, "The sample").copy()
        if sample.shape != (len(self._model.channels),):
            raise KinemeError(
                f"A sample needs {len(self._model.channels)} values, not shape {sample.shape}."
            )
        if not np.isfinite(time) or (self._rows and time - self._began <= self._now):
            raise KinemeError(f"Times must increase, but sample {self._rows} has {time}.")
        for columns in self._quaternions if self._rows else ():
            sample[columns] *= np.copysign(1, sample[columns] @ self._sample[columns])
        return sample

    def _close_frame(self) -> list[Segment]:
        self._window.append(self._sum)
        self._sum = np.zeros(len(self._sum))
        self._frames += 1
        self._final += 1
        track = self._track()
        if self._final > _LOOK_AHEAD:
            self._commit(track)
        totals = self._totals
        for back in range(self._final, 0, -1):
            totals = self._step(totals, track, -back)[0]
        self.skill = self._model.names[int(totals.argmax()) // C.LINKS]
        return self._settle(_LONGEST_DOUBT)

    def _track(self) -> Track:
        frames = self._model.signals.split(np.array(self._window))
        self._start = self._start or frames
        return self._model.features.track(frames, self._start)

    def _commit(self, track: Track) -> None:
        """Take the oldest frame that is not yet final into the best paths."""
        self._totals, origins = self._step(self._totals, track, -self._final)
        self._origins.append(origins)
        self._final -= 1

    def _step(self, totals: Floats, track: Track, frame: int) -> tuple[Floats, Ints]:
        chains = self._model.chains
        scores = track.moments[frame] @ chains.emissions
        # A stream may begin in the middle of any skill.
        after, origins = np.repeat(chains.order[-1, :-1], C.LINKS), np.arange(len(scores))
        if len(totals):
            advance(totals - totals.max(), chains.order, track.cut_costs[frame], after, origins)
        return after + scores, origins

    def _settle(self, keep: int) -> list[Segment]:
        """Give all but the last `keep` final frames their skill on the best path."""
        if len(self._origins) <= keep:
            return []
        path = [int(self._totals.argmax())]
        for origins in reversed(self._origins):
            path.append(int(origins[path[-1]]))
        settled = []
        for state in path[-2::-1][: len(self._origins) - keep]:
            self._origins.popleft()
            row, time = self._firsts.popleft()
            if self._open and self._open[2] == state // C.LINKS:
                continue
            if self._open and self._open[0] < row:
                settled.append(self._segment(row, time))
            self._open = row, time, state // C.LINKS
        return settled

    def _segment(self, stop: int, stop_time: float) -> Segment:
        assert self._open
        start, start_time, skill = self._open
        return Segment(self._name, start, stop, self._model.names[skill], start_time, stop_time)
