"""Zarr replay buffers, as Diffusion Policy and UMI write them: all episodes end to end."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from kineme.core.errors import KinemeError, require
from kineme.formats.arrays import choose, cut
from kineme.formats.options import Options
from kineme.formats.table import PART_ROWS, Episode, Piece, Table, block, check_size, join


def split(path: Path, name: str, options: Options) -> list[Piece]:
    """Return runs of episodes."""
    path = path.absolute()
    with _open(path) as root:
        if "meta/episode_ends" not in root or "data" not in root:
            raise KinemeError("it is not a replay buffer, with data/ and meta/episode_ends.")
        fields = {key: _describe(root, key) for key in _keys(path)}
        keys, notes = choose(fields)
        check_size(root["meta/episode_ends"].shape[0], 1)
        ends = root["meta/episode_ends"][:].tolist()
    if not ends:
        raise KinemeError("it has no episodes.")
    episodes = cut(ends, fields[keys[0]].shape[0], lambda number: f"{name}/episode_{number:06d}")
    chosen = [episode for episode in episodes if options.selects_name(episode.name)]
    shares = [list(share) for _, share in groupby(chosen, lambda e: e.start // PART_ROWS)]
    return [
        Piece(
            str(path),
            tuple(episode.name for episode in share),
            partial(_load, path, keys, share, notes),
            size=8 * len(keys) * (share[-1].stop - share[0].start),
        )
        for share in shares
    ]


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    zarr = require("zarr", "zarr")
    kind = zarr.storage.LocalStore if path.is_dir() else zarr.storage.ZipStore
    with kind(path, read_only=True) as store:
        yield zarr.open_group(store, mode="r")


def _keys(path: Path) -> list[str]:
    """List the arrays by name, since opening one of images needs the codec that packed them."""
    data = path / "data" if path.is_dir() else zipfile.Path(path, "data/")
    keys = [child.name for child in data.iterdir() if child.is_dir()]
    return sorted(keys, key=lambda key: ("action" in key, key))


def _describe(root: Any, key: str) -> Any:
    """Return something with an array's shape and dtype."""
    try:
        item = root["data"][key]
    except ValueError:
        if not any(word in key for word in ("rgb", "image", "img", "camera", "depth")):
            raise
        item = None
    return item if hasattr(item, "shape") else SimpleNamespace(shape=(), dtype=np.dtype(object))


def _load(
    path: Path, keys: Sequence[str], share: Sequence[Episode], notes: tuple[str, ...]
) -> list[Table]:
    start, stop = share[0].start, share[-1].stop
    with _open(path) as root:
        names, values = join([block(key, root["data"][key][start:stop]) for key in keys])
    episodes = [Episode(name, first - start, last - start) for name, first, last, _ in share]
    return [Table(str(path), names, values, episodes, notes=notes)]
