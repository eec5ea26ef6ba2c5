"""Demonstrations on disk or in memory, behind one interface that reads them a part at a time."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kineme.core.errors import KinemeError
from kineme.core.records import Demonstration
from kineme.formats import Part, Skipped, scan

# Enough work to dwarf the cost of handing it to a worker and of saving its result.
_BATCH_BYTES = 1 << 20


@dataclass(frozen=True)
class Held:
    """A demonstration in memory, or one that failed to load, with the interface of a `Part`."""

    demo: Demonstration | Skipped

    @property
    def names(self) -> tuple[str, ...]:
        """Its name."""
        return (self.demo.name,)

    @property
    def tasks(self) -> tuple[str, ...]:
        """Its task."""
        return ("" if isinstance(self.demo, Skipped) else self.demo.task,)

    @property
    def size(self) -> int:
        """Its bytes."""
        return 0 if isinstance(self.demo, Skipped) else self.demo.values.nbytes

    def read(self, only: Collection[str] | None = None) -> list[Demonstration | Skipped]:
        """Return it, if it is wanted."""
        return [self.demo] if only is None or self.demo.name in only else []


@dataclass(frozen=True)
class Source:
    """Demonstrations that are found, and read only when asked for.

    Attributes:
        parts: In a stable order.
        paths: The files and dataset folders behind them.
    """

    parts: Sequence[Part | Held]
    paths: tuple[Path, ...] = ()

    @classmethod
    def of(cls, data: Any, **reading: Any) -> "Source":
        """Take demonstrations, or anything that `kineme.read` takes along with its keywords."""
        items = list(data) if isinstance(data, Iterator) else data
        if isinstance(items, Demonstration):
            items = [items]
        if isinstance(items, list | tuple) and any(isinstance(i, Demonstration) for i in items):
            if not all(isinstance(item, Demonstration) for item in items):
                raise KinemeError("Give either demonstrations or things to read, not a mixture.")
            source = cls([Held(demo) for demo in items])
        else:
            recordings = scan(items, **reading)
            source = cls(recordings.parts, recordings.paths)
        name, count = Counter(source.names).most_common(1)[0]
        if count > 1:
            raise KinemeError(f"{count} demonstrations are named {name}. Give each its own name.")
        return source

    @property
    def names(self) -> list[str]:
        """The demonstrations' names. A file that must be read to know them gives its own."""
        return [name for part in self.parts for name in part.names]

    def read(self, names: Collection[str]) -> Iterator[Demonstration]:
        """Yield the named demonstrations that can be read."""
        wanted = {alias for name in names for alias in aliases(name)}
        for part in self.parts:
            if not wanted.isdisjoint(part.names):
                yield from (demo for demo in part.read(names) if isinstance(demo, Demonstration))

    def batches(self) -> Iterator[list[Part | Held]]:
        """Gather small parts into runs that are worth a trip to a worker."""
        batch: list[Part | Held] = []
        size = 0
        for part in self.parts:
            batch.append(part)
            size += part.size
            if size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def stamps(self) -> Iterator[str]:
        """Yield lines that change if any file, or the way that it is read, changes."""
        yield repr(next((p.layout.options for p in self.parts if isinstance(p, Part)), None))
        for path in self.paths:
            for file in _files(path.absolute()):
                status = file.stat() if file.exists() else None
                yield f"{file} {status and (status.st_size, status.st_mtime_ns)}"


def aliases(name: str) -> tuple[str, str]:
    """Return the names under which a part may list a demonstration: its own, or its file's."""
    return name, name.rpartition("/")[0]


def _files(path: Path) -> Iterator[Path]:
    yield from [path] * path.is_file()
    for folder, folders, files in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(files))
