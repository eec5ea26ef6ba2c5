"""NumPy and MATLAB files, and the named arrays of every other container."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kineme.formats.options import Options
from kineme.formats.table import (
    Episode,
    Piece,
    Table,
    block,
    join,
)


def split(path: Path, name: str, options: Options) -> list[Piece]:
    """Return a file of arrays as one piece."""
    return [Piece.of_file(path, name, _load)]


def _load(path: Path, name: str) -> list[Table]:
    return [as_table({"": np.load(path, allow_pickle=False)}, str(path), name, f"{name}/")]


def as_table(fields: Mapping[str, Any], origin: str, name: str, prefix: str) -> Table:
    """Join (T,) and (T, K) arrays into one episode, or (N, T, K) arrays into N of them."""
    stacked = all(array.ndim == 3 for array in fields.values())
    blocks = [
        block(key, array.reshape(-1, array.shape[-1]) if stacked else array)
        for key, array in fields.items()
    ]
    names, values = join(blocks)
    if not stacked:
        return Table(origin, names, values, [Episode(name, 0, len(values))])
    count, rows = next(iter(fields.values())).shape[:2]
    return Table(
        origin,
        names,
        values,
        [Episode(f"{prefix}demo_{n}", n * rows, (n + 1) * rows) for n in range(count)],
    )
