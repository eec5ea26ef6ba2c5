"""Decide once what the columns mean, and turn every table into demonstrations by that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kineme.core.arrays import Bools, Floats
from kineme.core.channels import Channel, Role
from kineme.core.errors import KinemeError
from kineme.core.records import Demonstration
from kineme.formats import choosing, clock, evidence, overrides, roles
from kineme.formats.options import Options
from kineme.formats.repair import LARGEST, repair, suspect_rows
from kineme.formats.table import Skipped, Table, listed
from kineme.formats.vocabulary import is_bookkeeping, words

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Layout:
    """The channels that all demonstrations read together share.

    Attributes:
        channels: The columns to keep, in order.
        clock: The time column, if there is one.
        ignored: The columns that were seen and not kept.
        origin: The file that this was decided on.
        options: The user's choices.
        notes: What was assumed or left out.
    """

    channels: tuple[Channel, ...]
    clock: str | None
    ignored: frozenset[str]
    origin: str
    options: Options
    notes: tuple[str, ...]

    @classmethod
    def of(cls, tables: Sequence[Table], options: Options) -> "Layout":
        """Find the clock and the channels, from a few tables that have rows."""
        tables = choosing.majority(tables, options)
        first = tables[0]
        time = choosing.time_column(first, options)
        names, notes = choosing.motion(tables, time, options)
        order = options.quaternion_order or first.quaternion_order or "wxyz"
        channels = [
            replace(channel, role=first.roles.get(channel.name, channel.role))
            for channel in roles.from_names(names, order)
        ]
        channels = evidence.weigh(channels, _sample(tables, names), order)
        for override in options.roles:
            overrides.apply(channels, override, order)
        notes += _guesses(channels, time, first, options)
        ignored = frozenset(name for table in tables for name in table.names) - set(names)
        return cls(tuple(roles.tidy_parts(channels)), time, ignored, first.origin, options, notes)

    def demonstrations(self, table: Table) -> list[Demonstration | Skipped]:
        """Cut a table into its episodes, repaired where they need it."""
        try:
            values = self._values(table)
        except KinemeError as error:
            return [Skipped(episode.name, str(error)) for episode in table.episodes]
        times, rate, notes = self._times(table)
        notes = table.notes + self.notes + notes
        timed = times is not None or rate is not None
        flawed = _episodes_with(suspect_rows(values, self.channels), table, 0)
        stalled = flawed & False
        if times is not None:
            steps = np.diff(times, prepend=times[:1])
            stalled = _episodes_with(~((steps > 0) & (steps < np.inf)), table, 1)
        results: list[Demonstration | Skipped] = []
        for (name, start, stop, task), bad_values, bad_times in zip(
            table.episodes, flawed.tolist(), stalled.tolist(), strict=True
        ):
            # A view would keep the whole table alive for as long as one episode is.
            own = values if stop - start == len(values) else values[start:stop].copy()
            own_notes = notes
            try:
                if stop == start:
                    raise KinemeError("it has no rows.")
                if times is None or stop - start == 1:
                    own_times = np.arange(stop - start) / (rate or self.options.assumed_rate)
                elif bad_times:
                    own_times, note = clock.mend(times[start:stop])
                    own_notes += (note,)
                else:
                    own_times = times[start:stop] - times[start]
                if bad_values:
                    own_notes += tuple(repair(own_times, own, self.channels))
            except KinemeError as error:
                results.append(Skipped(name, f"Cannot read {name} in {table.origin}: {error}"))
            else:
                results.append(
                    Demonstration(name, own_times, own, self.channels, task, timed, own_notes)
                )
        return results

    def _values(self, table: Table) -> Floats:
        """Return the columns of this layout, or say how the table's differ."""
        place = {name: column for column, name in enumerate(table.names)}
        lacking = [channel.name for channel in self.channels if channel.name not in place]
        columns = [place.pop(channel.name, 0) for channel in self.channels]
        extra = [
            n
            for n in place.keys() - self.ignored
            if self.options.allows(n) and not is_bookkeeping(n)
        ]
        extra = (
            [n for n in choosing.filled_names(table) if n in extra]
            if extra and len(table.values)
            else []
        )
        if lacking or extra:
            ways = [
                f"{way} {listed(own, 4)}"
                for way, own in [("lacks", lacking), ("adds", extra)]
                if own
            ]
            raise KinemeError(
                f"The channels of {table.origin} differ from those of {self.origin}: it "
                f"{' and '.join(ways)}. Read them apart, or choose shared ones with --channels."
            )
        if columns == list(range(columns[0], columns[0] + len(columns))):
            return np.ascontiguousarray(table.values[:, columns[0] : columns[-1] + 1])
        return table.values.take(columns, axis=1)

    def _times(self, table: Table) -> tuple[Floats | None, float | None, tuple[str, ...]]:
        """Return the table's clock, or else its rate if that is known, and notes."""
        time = self.clock if self.clock in table.names else None
        if time is None and table.times is None and not self.options.time_column:
            time = next(iter(table.clocks or clock.named_clocks(table.names)), None)
        times = clock.seconds(table.names, table.values, time) if time else table.times
        if rate := self.options.rate:
            note = f"Ignored the recorded times, as the rate was given as {rate:g} Hz."
            return None, rate, (note,) if times is not None else ()
        if times is None and table.rate is None:
            assumed = self.options.assumed_rate
            return None, None, (f"Found no clock, and assumed {assumed:g} Hz. Set it with --rate.",)
        return times, table.rate, ()


def _guesses(
    channels: Sequence[Channel], time: str | None, table: Table, options: Options
) -> tuple[str, ...]:
    """Say what was decided without a name to go by, and how to decide otherwise."""
    notes = []
    if time and not (options.time_column or table.clocks or clock.named_clocks(table.names)):
        notes.append(
            f"Took {time} for the time, as it rises evenly. Undo that with --time-column none."
        )
    scalars = [c.name for c in channels if c.axis == "qw" and words(c.name)[-1].isdigit()]
    if scalars and not options.quaternion_order:
        notes.append(
            f"Took {listed(scalars)} for a quaternion's w. Change that with --quaternion-order."
        )
    grippers = [c.name for c in channels if c.role == Role.GRIPPER != roles.scalar(c.name).role]
    if grippers and not options.roles:
        notes.append(f"Took {listed(grippers)} for a gripper. Change that with --role.")
    return tuple(notes)


def _episodes_with(marks: Bools, table: Table, skip: int) -> Bools:
    """Tell for each episode whether any of its rows, after the first `skip`, is marked."""
    rows = np.flatnonzero(marks)
    starts = np.searchsorted(rows, [episode.start + skip for episode in table.episodes])
    return np.searchsorted(rows, [episode.stop for episode in table.episodes]) > starts


def _sample(tables: Sequence[Table], names: Sequence[str]) -> Floats:
    """Return evenly spaced rows, in which each missing cell repeats the one above it."""
    step = sum(len(table.values) for table in tables) // _SAMPLE_ROWS + 1
    columns = {own: [own.index(name) for name in names] for own in {t.names for t in tables}}
    sample = np.concatenate([t.values[::step].take(columns[t.names], axis=1) for t in tables])
    known = np.abs(sample) < LARGEST
    if known.all():
        return sample
    rows = np.where(known, np.arange(len(sample))[:, None], known.argmax(axis=0))
    return np.take_along_axis(np.where(known, sample, 0), np.maximum.accumulate(rows), axis=0)
