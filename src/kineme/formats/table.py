"""What every reader hands over: raw numbers under their recorded names."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kineme.core.arrays import Floats
from kineme.core.channels import Role
from kineme.core.errors import KinemeError, MissingExtraError

MOST_CHANNELS = 4096
MOST_ROWS = 50_000_000
MOST_VALUES = 500_000_000
"""Limits on what is read at once: one recording, or one run of episodes."""

WIDEST_VECTOR = 256
"""A wider field is an image, a scan or an embedding, and is never decoded."""

PART_ROWS = 65_536
"""About how many rows of a dataset of many episodes are read at once."""

Block = tuple[Sequence[str], NDArray[Any]]
"""Names of K columns, and their (T, K) values."""


class Episode(NamedTuple):
    """Rows [start, stop) of a table, which make one demonstration."""

    name: str
    start: int
    stop: int
    task: str = ""


@dataclass(frozen=True)
class Skipped:
    """A demonstration, or a file of them, that cannot be read. The reason names the file."""

    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class Table:
    """The numbers of one or more episodes, as recorded.

    Attributes:
        origin: The file, for messages.
        names: One for each column.
        values: (T, D), with NaN for missing cells. Nothing else refers to it.
        episodes: In order of rows.
        times: (T,) seconds, where the format has a clock apart from the columns.
        rate: Rows a second, where the format states it.
        quaternion_order: The format's convention for quaternions that do not name their axes.
        roles: Roles that the format's conventions give, by name.
        clocks: Columns whose type says that they are times, in seconds.
        notes: What the reader assumed or left out.
    """

    origin: str
    names: tuple[str, ...]
    values: Floats
    episodes: Sequence[Episode]
    times: Floats | None = None
    rate: float | None = None
    quaternion_order: str | None = None
    roles: Mapping[str, Role] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    clocks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Piece:
    """A bounded share of one source. Every reader's `split` returns these.

    Attributes:
        origin: The file or folder, for messages.
        names: The demonstrations in it, as far as is known without reading it.
        load: Reads it. Picklable, so that another process can.
        tasks: One for each name, if they are known without reading.
        size: Roughly its bytes on disk.
    """

    origin: str
    names: tuple[str, ...]
    load: Callable[[], Sequence[Table | Skipped]]
    tasks: tuple[str, ...] = ()
    size: int = 0

    @classmethod
    def of_file(cls, path: Path, name: str, load: Callable[..., Any], *more: Any) -> "Piece":
        """Stand for a whole file, which `load(path, name, *more)` reads."""
        size = path.stat().st_size
        return cls(
            str(path.absolute()), (name,), partial(load, path.absolute(), name, *more), size=size
        )

    @classmethod
    def failed(cls, path: Path, name: str, error: KinemeError) -> "Piece":
        """Stand for a file that cannot even be split, so that it does not cost the others."""
        return cls(str(path.absolute()), (name,), partial(list, [Skipped(name, str(error))]))


def block(name: str, array: NDArray[Any], labels: Sequence[str] | None = None) -> Block:
    """Name the columns of a (T,) or (T, K) array after it, and after its labels if they fit."""
    array = array[:, None] if array.ndim == 1 else array
    width = array.shape[1]
    if width == 1 and name:
        return [name], array
    if labels is None or len(set(labels)) != width:
        labels = [str(column) for column in range(width)]
    return [f"{name or 'column'}.{label}" for label in labels], array


def join(blocks: Sequence[Block]) -> tuple[tuple[str, ...], Floats]:
    """Set blocks of equal length side by side, under unique names."""
    names = unique(name for names, _ in blocks for name in names)
    if not names:
        raise KinemeError("it has no columns of numbers.")
    check_size(len(blocks[0][1]), len(names))
    if len(blocks) == 1:
        return names, np.require(blocks[0][1], np.float64, ["C", "W"])
    return names, np.concatenate([values for _, values in blocks], axis=1, dtype=np.float64)


def unique(names: Iterable[str]) -> tuple[str, ...]:
    """Number the repeats of a name: `x`, `x (2)`."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(result)


def check_size(rows: int, columns: int) -> None:
    """Refuse a table beyond the limits, before its memory is taken."""
    for count, most, what in [
        (columns, MOST_CHANNELS, "channels"),
        (rows, MOST_ROWS, "rows"),
        (rows * columns, MOST_VALUES, "values"),
    ]:
        if count > most:
            raise KinemeError(
                f"it has {count:,} {what}, and the limit is {most:,}. Save it in smaller files."
            )


def listed(names: Iterable[str], most: int = 6) -> str:
    """Join the first few names for a message."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def left_out(names: Sequence[str], why: str) -> tuple[str, ...]:
    """Return the note that says what was left out, if anything was."""
    return (f"Left out, {why}: {listed(names, 12)}.",) if names else ()


class UnreadableError(KinemeError):
    """A refusal that already names its file."""


@contextmanager
def reading(origin: str | Path) -> Iterator[None]:
    """Turn any failure to read a file into one message that names the file and the cause."""
    try:
        yield
    except (UnreadableError, MissingExtraError):
        raise
    # The formats' libraries raise errors of every type on damaged input.
    except Exception as error:
        raise UnreadableError(f"Cannot read {origin}: {_cause(Path(origin), error)}") from error


def _cause(path: Path, error: Exception) -> str:
    if isinstance(error, FileNotFoundError | PermissionError) and not error.__cause__:
        return f"{error.strerror or error}."
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(64)
        if not head:
            return "the file is empty."
        if head.startswith(b"version https://git-lfs"):
            return "it is a Git LFS pointer, not the data. Fetch the LFS files with `git lfs pull`."
    if isinstance(error, KinemeError):
        return str(error)
    detail = " ".join(str(error).split())[:200] or type(error).__name__
    return f"it is damaged, cut short, or not what its name says ({detail})."
