"""Decide once what the columns mean, and turn every table into demonstrations by that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kineme.core.arrays import Bools, Floats
from kineme.core.channels import AXES, Channel, Role, groups
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.core.records import Demonstration
from kineme.formats import clock, evidence, roles
from kineme.formats.options import Options, Override, matches, matching
from kineme.formats.repair import repair, suspect_rows
from kineme.formats.table import Skipped, Table, left_out, listed
from kineme.formats.vocabulary import is_bookkeeping, words

_SAMPLE_ROWS = 2000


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
    def of(cls, table: Table, options: Options) -> "Layout":
        """Find the clock and the channels of a table."""
        for pattern in options.channels:
            matching(table.names, pattern.removeprefix("!"))
        time = _find_clock(table, options)
        columns, notes = _choose_columns(table, time, options)
        names = [table.names[column] for column in columns]
        order = options.quaternion_order or table.quaternion_order or "wxyz"
        channels = [
            replace(channel, role=table.roles.get(channel.name, channel.role))
            for channel in roles.from_names(names, order)
        ]
        channels = evidence.weigh(channels, _sample(table.values, columns), order)
        for override in options.roles:
            _override(channels, override, order)
        unnamed = [c.name for c in channels if c.axis == "qw" and words(c.name)[-1].isdigit()]
        if unnamed and not options.quaternion_order:
            notes += (
                f"Took quaternions to be in the order {order}, so that w is {listed(unnamed)}. "
                "Change that with --quaternion-order.",
            )
        if time and not options.time_column and time not in clock.named_clocks(table.names):
            notes += (
                f"Took {time} for the time, as it rises evenly. --time-column none keeps it.",
            )
        ignored = frozenset(table.names) - set(names)
        return cls(tuple(roles.tidy_parts(channels)), time, ignored, table.origin, options, notes)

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
                    own_times = np.arange(stop - start) / (rate or clock.ASSUMED_RATE)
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
            name
            for name, column in place.items()
            if name not in self.ignored
            and self.options.allows(name)
            and not is_bookkeeping(name)
            and np.isfinite(table.values[:, column]).any()
        ]
        if lacking or extra:
            ways = [f"lacks {listed(lacking)}"] * bool(lacking) + [f"adds {listed(extra)}"] * bool(
                extra
            )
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
            time = next(iter(clock.named_clocks(table.names)), None)
        times = clock.seconds(table.names, table.values, time) if time else table.times
        if rate := self.options.rate:
            note = f"Ignored the recorded times, as the rate was given as {rate:g} Hz."
            return None, rate, (note,) if times is not None else ()
        if times is None and table.rate is None:
            note = (
                f"Found no time column, and assumed {clock.ASSUMED_RATE:g} Hz. Set it with --rate."
            )
            return None, None, (note,)
        return times, table.rate, ()


def _episodes_with(marks: Bools, table: Table, skip: int) -> Bools:
    """Tell for each episode whether any of its rows, after the first `skip`, is marked."""
    rows = np.flatnonzero(marks)
    starts = np.searchsorted(rows, [episode.start + skip for episode in table.episodes])
    return np.searchsorted(rows, [episode.stop for episode in table.episodes]) > starts


def _find_clock(table: Table, options: Options) -> str | None:
    if options.time_column in table.names:
        return options.time_column
    if options.time_column not in (None, "none"):
        raise UnknownNameError("column", str(options.time_column), table.names)
    if options.time_column or table.times is not None:
        return None
    first = table.values[table.episodes[0].start : table.episodes[0].stop]
    named = clock.named_clocks(table.names)
    if named:
        # A date beside a time of day, or a stamp that was never set, hardly advances.
        advances = [
            np.count_nonzero(np.diff(first[:1000, table.names.index(n)]) > 0) for n in named
        ]
        return next(
            n for n, count in zip(named, advances, strict=True) if 2 * count >= max(advances)
        )
    unnamed = table.names[0] == "column.0" and len(table.names) > 1
    return table.names[0] if unnamed and clock.ticks_evenly(first[:, 0]) else None


def _choose_columns(
    table: Table, time: str | None, options: Options
) -> tuple[list[int], tuple[str, ...]]:
    """Return the columns that hold motion, and notes on the others."""
    first = table.values[table.episodes[0].start : table.episodes[0].stop]
    named = [*options.wanted, *(override.pattern for override in options.roles)]
    kept: list[int] = []
    dropped: dict[str, list[str]] = {}
    for column, name in enumerate(table.names):
        insisted = any(
            name == pattern or (is_bookkeeping(pattern) and matches(name, pattern))
            for pattern in named
        )
        if name == time:
            continue
        if not options.allows(name):
            why = "not chosen by --channels"
        elif not (
            np.isfinite(table.values[0, column]) or np.isfinite(table.values[:, column]).any()
        ):
            why = "empty"
        elif not insisted and (
            is_bookkeeping(name)
            or (
                roles.from_names([name], "wxyz")[0].role == Role.OTHER
                and evidence.is_counter(first[:, column])
            )
        ):
            why = "as clocks, counters or diagnostics"
        else:
            kept.append(column)
            continue
        dropped.setdefault(why, []).append(name)
    notes = tuple(note for why, names in dropped.items() for note in left_out(names, why))
    if not kept:
        raise KinemeError(" ".join([f"{table.origin} has no channels of motion.", *notes]))
    return kept, notes


def _sample(values: Floats, columns: Sequence[int]) -> Floats:
    """Return evenly spaced rows, in which each missing cell repeats the one above it."""
    sample = values[:: len(values) // _SAMPLE_ROWS + 1].take(columns, axis=1)
    known = np.abs(sample) < 1e30
    if known.all():
        return sample
    rows = np.where(known, np.arange(len(sample))[:, None], known.argmax(axis=0))
    return np.take_along_axis(np.where(known, sample, 0), np.maximum.accumulate(rows), axis=0)


def _override(channels: list[Channel], override: Override, quaternion_order: str) -> None:
    """Give the matching channels the user's role, and keep every vector whole."""
    columns = matching([channel.name for channel in channels], override.pattern)
    for group in groups(channels):
        if group.form and set(group.columns) - set(columns) and set(group.columns) & set(columns):
            for column in group.columns:
                channels[column] = replace(channels[column], role=Role.OTHER, axis="")
    if override.command is not None:
        for column in columns:
            channels[column] = replace(channels[column], command=override.command)
    if override.role is not None:
        _assign(channels, columns, override, quaternion_order)


def _assign(channels: list[Channel], columns: list[int], override: Override, order: str) -> None:
    role = override.role
    assert role is not None
    of_object = role in roles.OF_OBJECT.values()
    forms = {
        Role.POSITION: {3: ["vector"]},
        Role.ORIENTATION: {3: ["euler"], 4: ["quaternion"]},
        Role.WRENCH: {3: ["force"], 6: ["force", "torque"]},
    }
    plain = {value: key for key, value in roles.OF_OBJECT.items()}.get(role, role)
    posed = (*roles.OF_OBJECT, *roles.OF_OBJECT.values())
    vectors = [
        (g.form, list(g.columns), g.part)
        for g in groups(channels)
        if g.form
        and g.columns[0] in columns
        and (g.role == role or (g.role in posed and role in posed))
    ]
    rest = [c for c in columns if not any(c in members for _, members, _ in vectors)]
    if plain == Role.ORIENTATION and len(rest) not in (0, 3, 4):
        raise KinemeError(
            f"An orientation has 3 angles or a quaternion's 4 components, but "
            f"{override.pattern!r} matches {len(rest)} channels."
        )
    for column in rest:
        channels[column] = replace(channels[column], role=role, axis="")
    for form in forms.get(plain, {}).get(len(rest), []):
        members, rest = rest[: len(AXES[form])], rest[len(AXES[form]) :]
        vectors.append(
            (form, roles.in_axis_order(members, order) if len(members) == 4 else members, "")
        )
    for form, members, part in vectors:
        own = roles.OF_OBJECT[roles.role_of(form)] if of_object else roles.role_of(form)
        part = part or ("object" if of_object else "")
        command = channels[members[0]].command and not of_object
        others = {
            (c.role, c.command, c.part, c.axis) for i, c in enumerate(channels) if i not in members
        }
        while (own, command, part, AXES[form][0]) in others:
            part = f"{part or 'pose'}_2"
        for column, axis in zip(members, AXES[form], strict=True):
            channels[column] = Channel(channels[column].name, own, command, part, axis)
