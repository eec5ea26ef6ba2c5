"""NumPy and MATLAB files, and the named arrays of every other container."""

import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from kineme.core.errors import KinemeError
from kineme.formats.options import Options
from kineme.formats.sources import natural
from kineme.formats.table import (
    MOST_CHANNELS,
    WIDEST_VECTOR,
    Episode,
    Piece,
    Table,
    block,
    check_size,
    join,
    left_out,
)

_EPISODE = re.compile(r"(demo(nstration)?|episode|ep|traj(ectory)?|trial|rollout)s?[-_ ]?\d+", re.I)


def split(path: Path, name: str, options: Options) -> list[Piece]:
    """Return a file of arrays as one piece."""
    return [Piece.of_file(path, name, _load)]


def is_episode(key: str) -> bool:
    """Whether a key, such as `demo_3`, names one of several episodes."""
    return _EPISODE.fullmatch(key) is not None


def tables(tree: Any, origin: str, name: str, prefix: str) -> list[Table]:
    """Return the episodes in an array, or in nested dicts and lists of arrays.

    Args:
        tree: The arrays, which need not be read yet.
        origin: The file, for messages.
        name: The name of the episode, if there is one.
        prefix: What the name of each starts with, if there are several.
    """
    several = _episodes(tree)
    if not several:
        return [_table(dict(_leaves(tree, "")), origin, name, prefix)]
    return [
        _table(dict(_leaves(own, "")), origin, prefix + key, f"{prefix}{key}_")
        for key, own in several
    ]


def choose(fields: Mapping[str, Any]) -> tuple[list[str], tuple[str, ...]]:
    """Return the fields that have a short row of numbers at each time, and notes on the rest."""
    usable = {key: array.shape[0] for key, array in fields.items() if _is_series(array)}
    votes = Counter(rows for rows in usable.values() if rows > 1)
    rows = max(votes, key=lambda rows: votes[rows] * rows, default=1)
    kept = [key for key in usable if usable[key] == rows]
    check_size(rows, sum(math.prod(fields[key].shape[1:]) for key in kept))
    others = [f"{key or 'the array'} {fields[key].shape}" for key in fields if key not in kept]
    if not kept:
        raise KinemeError(
            " ".join(
                [
                    "it has no array of shape (rows, channels).",
                    *left_out(others, "by their shape or type"),
                ]
            )
        )
    return kept, left_out(others, "as they are not one short row of numbers at each time")


def _is_series(array: Any) -> bool:
    shape = array.shape or ()
    return (
        array.dtype.kind in "biuf"
        and len(shape) in (1, 2)
        and 0 < math.prod(shape[1:]) <= WIDEST_VECTOR
    )


def _load(path: Path, name: str) -> list[Table]:
    suffix = path.suffix.lower()
    if suffix == ".mat":
        return _load_matlab(path, name)
    if suffix == ".npy":
        return tables(_Stored.open(path.open, "rb"), str(path), name, f"{name}/")
    with zipfile.ZipFile(path) as archive:
        tree = {
            key.removesuffix(".npy"): _Stored.open(archive.open, key) for key in archive.namelist()
        }
        return tables(tree, str(path), name, f"{name}/")


@dataclass(frozen=True)
class _Stored:
    """An array in NumPy's format, of which only the header is read until it is chosen."""

    opener: Any
    key: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def open(cls, opener: Any, key: str) -> "_Stored":
        with opener(key) as file:
            short = npy.read_magic(file) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if short else npy.read_array_header_2_0)(
                file
            )
        return cls(opener, key, shape, dtype)

    def __array__(self, *_: Any, **__: Any) -> Any:
        with self.opener(self.key) as file:
            return npy.read_array(file, allow_pickle=False)


def _load_matlab(path: Path, name: str) -> list[Table]:
    from scipy.io import matlab

    if matlab.matfile_version(path)[0] == 2:
        raise KinemeError("it is in MATLAB's v7.3 format. Save it with -v7.")
    variables = matlab.whosmat(path)
    images = {
        key: np.broadcast_to(np.uint8(0), shape) for key, shape, _ in variables if len(shape) > 3
    }
    wanted = [key for key, _, _ in variables if key not in images]
    tree = matlab.loadmat(path, simplify_cells=True, variable_names=wanted)
    return tables({key: tree[key] for key in wanted} | images, str(path), name, f"{name}/")


def _episodes(tree: Any) -> list[tuple[str, Any]]:
    """Find a list of episodes, or keys such as `demo_0`, at any depth."""
    if isinstance(tree, list) or (isinstance(tree, np.ndarray) and tree.dtype == object):
        items = [item for item in np.ravel(tree)] if isinstance(tree, np.ndarray) else tree
        if all(isinstance(item, Mapping) or np.ndim(item) == 2 for item in items):
            return [(f"demo_{number}", item) for number, item in enumerate(items)]
    if not isinstance(tree, Mapping):
        return []
    keys = sorted(filter(is_episode, map(str, tree)), key=natural)
    if not keys and all(re.fullmatch(r"arr_\d+", str(key)) for key in tree):
        alike = len({array.shape[1:] for array in tree.values()}) == 1 < len(tree)
        keys = sorted(tree, key=natural) if alike and tree["arr_0"].shape[1:] else []
    return [(key, tree[key]) for key in keys] or next(
        filter(None, map(_episodes, tree.values())), []
    )


def _leaves(tree: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, Mapping):
        for key, value in tree.items():
            yield from _leaves(value, f"{path}/{key}".removeprefix("/"))
    elif not hasattr(tree, "dtype"):
        yield path, np.asarray(tree, dtype=None if np.isscalar(tree) else object)
    elif tree.dtype.names and not tree.dtype.hasobject:
        records = np.asarray(tree)
        yield from _leaves({key: records[key] for key in tree.dtype.names}, path)
    elif tree.dtype.hasobject and isinstance(tree, _Stored) and not path:
        raise KinemeError("it holds pickled objects, which kineme never loads. Save plain arrays.")
    else:
        yield path, tree


def _table(fields: dict[str, Any], origin: str, name: str, prefix: str) -> Table:
    """Join (T,) and (T, K) arrays into one episode, or (N, T, K) arrays into N of them."""
    numeric = {key: a.shape for key, a in fields.items() if a.dtype.kind in "biuf"}
    stacks = [
        s
        for key, s in numeric.items()
        if len(s) == 3 and fields[key].dtype.itemsize > 1 and s[1] > 4
    ]
    notes: tuple[str, ...] = ()
    spans: Sequence[int] = []
    if stacks and not any(
        len(s) == 2 and s[0] == stacks[0][0] and s != stacks[0][:2] for s in numeric.values()
    ):
        count, rows = stacks[0][:2]
        check_size(count * rows, min(stacks[0][2], MOST_CHANNELS))
        for key, shape in numeric.items():
            if shape[:2] == (count, rows) and len(shape) <= 3:
                fields[key] = np.asarray(fields[key]).reshape(count * rows, -1)
            elif shape == (rows,):
                fields[key] = np.tile(fields[key], count)
        spans = range(rows, count * rows + 1, rows)
    else:
        turned = [key for key, shape in numeric.items() if _lies_sideways(shape, numeric)]
        for key in turned:
            check_size(*numeric[key][::-1])
            fields[key] = np.asarray(fields[key]).T
        notes = ("Took time to run along the longer side of the arrays.",) if turned else ()
    if "episode_ends" in fields:
        spans = np.asarray(fields.pop("episode_ends")).tolist()
    rate = next(
        (
            float(np.asarray(fields.pop(key)))
            for key in ("rate", "fps", "fs")
            if numeric.get(key) == ()
        ),
        None,
    )
    kept, more = choose(fields)
    names, values = join([block(key, np.asarray(fields[key])) for key in kept])
    episodes = (
        cut(spans, len(values), f"{prefix}demo_{{}}".format)
        if len(spans)
        else [Episode(name, 0, len(values))]
    )
    return Table(
        origin,
        names,
        values,
        episodes,
        rate=rate if rate and rate > 0 else None,
        notes=notes + more,
    )


def cut(ends: Sequence[int], rows: int, name: Any) -> list[Episode]:
    """Return the episodes that end at cumulative row counts, each named by its number."""
    if list(ends) != sorted(ends) or ends[0] < 0 or ends[-1] != rows:
        raise KinemeError(f"its episode_ends do not rise to its number of rows, {rows}.")
    return [
        Episode(name(n), start, stop)
        for n, (start, stop) in enumerate(zip([0, *ends], ends, strict=False))
    ]


def _lies_sideways(shape: tuple[int, ...], all_shapes: Mapping[str, tuple[int, ...]]) -> bool:
    """Whether a matrix has its channels in rows, as is usual in MATLAB."""
    if len(shape) != 2 or shape[0] > WIDEST_VECTOR or shape[1] <= max(4 * shape[0], 32):
        return False
    return (
        not any(other[:1] == shape[:1] and other[-1] != shape[1] for other in all_shapes.values())
        or (shape[1],) in all_shapes.values()
    )
