"""Change points of a stream, one sample at a time."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Bools, Floats, as_floats, as_signal
from kineme.core.errors import KinemeError
from kineme.segmentation.checks import as_count
from kineme.segmentation.objective import SQUARED_ERRORS, Objective

# Each row where the present segment may have begun: the total before it, the row at which it is
# pruned, the unsettled cuts on the best way there, and the first of those or 0.
_START = np.dtype(
    [("row", np.int64), ("paid", float), ("expiry", float), ("cuts", object), ("next", np.int64)]
)


class OnlineChangePoints:
    """The search of `change_points`, in memory and time per sample bounded by `max_delay`.

    A cut is settled once no later sample can change it, or else by the best guess when it is
    `max_delay` rows old. Only in that case can the cuts differ from those of `change_points`.

    Args:
        like: A (T, D) recording like the stream, from which to take the noise and the default
            penalty. It is not needed for the "mean" and "trend" costs with a penalty.
        cost: As in `change_points`.
        penalty: As in `change_points`.
        min_length: The fewest rows in a segment.
        max_delay: The most rows between a cut and its report.
    """

    def __init__(
        self,
        like: ArrayLike | None = None,
        cost: str = "mean",
        penalty: float | None = None,
        min_length: int = 2,
        max_delay: int = 200,
    ) -> None:
        if like is None and (penalty is None or cost not in SQUARED_ERRORS):
            raise KinemeError(
                "Pass `like`, a recording to measure the noise on, or else a penalty and the "
                'cost "mean" or "trend".'
            )
        self._calibrate = partial(Objective.of, cost, inputs=0, penalty=penalty)
        self._min_length = as_count(min_length, "min_length")
        self._max_delay = as_count(max_delay, "max_delay", least=min_length)
        self._rows = 0
        self._starts = np.array([(0, 0.0, np.inf, (), 0)], _START)
        self._best: tuple[int, ...] = ()
        self._previous: Floats | None = None
        self._width = 0
        # The (S, starts) sums over the rows since each start.
        self._sums: Floats = np.zeros((0, 1))
        if like is not None:
            self._begin(as_signal(like, "like"))

    def push(self, sample: ArrayLike) -> list[int]:
        """Take the next (D,) sample, and return the cuts that it settles, counted in samples."""
        row = as_floats(np.reshape(sample, (1, -1)), f"sample {self._rows}")
        if not self._width:
            self._begin(as_signal(row, "sample 0"))
        if row.size != self._width:
            raise KinemeError(f"sample {self._rows} has {row.size} values, not {self._width}.")
        origin, added = self._objective.sums(row, self._rows, self._previous)
        self._sums += added[:, None]
        self._rows, self._previous = self._rows + 1, row[0].copy()
        if self._rows < self._min_length:
            return []

        starts, now = self._starts, self._rows
        costs = self._objective.cost.score(origin[None], 0, self._sums, np.empty_like(self._sums))
        totals = starts["paid"] + costs
        leader = np.where(starts["row"] <= now - self._min_length, totals, np.inf).argmin()
        self._best = starts["cuts"][leader]
        paid = totals[leader] + self._objective.penalty
        # Pruned as in the offline search: once a segment from here is long enough to replace it.
        starts["expiry"][(totals >= paid) & (starts["expiry"] == np.inf)] = now + self._min_length
        cuts = (*self._best, now)
        self._starts = np.append(starts, np.array([(now, paid, np.inf, cuts, cuts[0])], _START))
        self._sums = np.column_stack([self._sums, origin])
        return self._settle()

    def finish(self) -> list[int]:
        """Return the cuts that are still unsettled, as they stand if the stream ends here."""
        return list(self._best)

    def _begin(self, like: Floats) -> None:
        self._objective, self._width = self._calibrate(like), like.shape[1]
        self._sums = np.zeros((len(self._objective.products), 1))

    def _settle(self) -> list[int]:
        due = self._rows - self._max_delay
        if due > 0:
            agrees = (self._starts["next"] == due) == (self._best[:1] == (due,))
            if not agrees.all():
                # The start that was to replace a pruned one may be among those dropped.
                expiry = self._starts["expiry"]
                expiry[np.isin(expiry - self._min_length, self._starts["row"][~agrees])] = np.inf
                self._keep(agrees)
        self._keep(self._starts["expiry"] > self._rows + 1)

        settled = []
        while self._best and (self._starts["next"] == self._best[0]).all():
            settled.append(self._best[0])
            self._best = self._best[1:]
            for start in self._starts:
                start["cuts"] = start["cuts"][1:]
                start["next"] = start["cuts"][0] if start["cuts"] else 0
        return settled

    def _keep(self, kept: Bools) -> None:
        if not kept.all():
            self._starts, self._sums = self._starts[kept], self._sums[:, kept]
