"""Draw the bounded sample that skills are learned from. It depends on names, never on chance."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from kineme.core.errors import KinemeError, UnknownNameError
from kineme.core.progress import Progress, silent
from kineme.core.records import Demonstration, Segment
from kineme.formats import Skipped
from kineme.library.source import Source, aliases

SAMPLE_SIZE = 200
MOST_VALUES = 60_000_000
_MOST_TASKS = 1000

Item = TypeVar("Item", bound=Demonstration | Skipped)


class Sample(NamedTuple):
    """Some of a source's demonstrations.

    Attributes:
        items: In the source's order, with those that cannot be read.
        whole: Whether these are all that the source has.
    """

    items: list[Demonstration | Skipped]
    whole: bool

    @property
    def demos(self) -> list[Demonstration]:
        """Those that were read."""
        return [item for item in self.items if isinstance(item, Demonstration)]


def draw(source: Source, examples: Sequence[Segment] = (), progress: Progress = silent) -> Sample:
    """Read the examples' demonstrations, one of each task, and more in proportion to the tasks.

    Raises:
        KinemeError: If an example names no demonstration, or most of the sample cannot be read.
    """
    names = source.names
    tasks = [task for part in source.parts for task in part.tasks]
    size = max(SAMPLE_SIZE, min(len(set(tasks)), _MOST_TASKS))
    taught = _in_proportion((example.skill, example.demo) for example in examples)
    known = set(names)
    for name in taught:
        if known.isdisjoint(aliases(name)):
            raise UnknownNameError("demonstration", name, names)
    taught = taught[:SAMPLE_SIZE]
    chosen = [*dict.fromkeys(taught + _in_proportion(zip(tasks, names, strict=True))[:size])]

    found, cut_short = _read(source, chosen, progress)
    sample = Sample(found, whole=not cut_short and known <= set(chosen))
    failures = [item for item in found if isinstance(item, Skipped)]
    if len(failures) > len(sample.demos):
        # That is a fault of the whole set, or of the one file that the others are compared with.
        count = f" In all, {len(failures)} of the {len(found)} tried cannot be read."
        raise KinemeError(failures[0].reason + count * bool(sample.demos))
    for first, demo in pairwise(sample.demos):
        if demo.channels != first.channels:
            raise KinemeError(
                f"The channels of {demo.name} differ from those of {first.name}. "
                "Read them in one call of kineme.read, or learn from them apart."
            )
    if len(found) > len(chosen) + size:  # Some files held many demonstrations.
        kept = {*taught, *_in_proportion((demo.task, demo.name) for demo in sample.demos)[:size]}
        return Sample([demo for demo in sample.demos if demo.name in kept], whole=False)
    return sample


def within_budget(items: Iterable[Item]) -> Iterator[Item]:
    """Stop after the demonstration that fills the memory set aside for a sample."""
    values = 0
    for item in items:
        yield item
        values += item.values.size if isinstance(item, Demonstration) else 0
        if values >= MOST_VALUES:
            return


def _read(
    source: Source, names: Sequence[str], progress: Progress
) -> tuple[list[Demonstration | Skipped], bool]:
    """Read the earliest names first, and tell whether memory ran out before the last."""
    ranks = {alias: rank for rank, name in [*enumerate(names)][::-1] for alias in aliases(name)}
    queue = sorted(
        (min(ranks[name] for name in listed), place)
        for place, part in enumerate(source.parts)
        if (listed := ranks.keys() & set(part.names))
    )
    places: list[int] = []
    finished = False

    def items() -> Iterator[Demonstration | Skipped]:
        nonlocal finished
        for done, (_, place) in enumerate(queue):
            progress("Reading", done, len(queue))
            for item in source.parts[place].read(names):
                places.append(place)
                yield item
        finished = True

    found = list(within_budget(items()))
    progress("Reading", len(queue), len(queue))
    return [found[i] for i in sorted(range(len(found)), key=places.__getitem__)], not finished


def _in_proportion(members: Iterable[tuple[str, str]]) -> list[str]:
    """Order (group, name) pairs so that any first few cover the groups, and then share fairly."""
    groups: dict[str, set[str]] = defaultdict(set)
    for group, name in members:
        groups[group].add(name)
    order = sorted(
        (place / len(names), lot, name)
        for names in groups.values()
        for place, (lot, name) in enumerate(sorted((_lot(name), name) for name in names))
    )
    return [*dict.fromkeys(name for *_, name in order)]


def _lot(name: str) -> bytes:
    return hashlib.blake2b(ascii(name).encode(), digest_size=8).digest()
