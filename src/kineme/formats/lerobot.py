"""LeRobot datasets, v2 and v3. Rows are grouped by their own `episode_index`, never by pointers."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kineme.core.arrays import Ints
from kineme.core.channels import Role
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.formats import columnar
from kineme.formats.options import Options, mentions
from kineme.formats.sources import natural
from kineme.formats.table import (
    PART_ROWS,
    WIDEST_VECTOR,
    Episode,
    Piece,
    Skipped,
    Table,
    UnreadableError,
    check_size,
    join,
    left_out,
    reading,
)

_FILES_IN_A_PART = 128
_BYTES_IN_A_ROW = 64
_INDICES = ("timestamp", "episode_index", "task_index")
_UNUSED = ("frame_index", "index")
_MOTORS_IN_AN_ARM = {r"so[-_]?(arm)?10[01]|koch": 6, r"aloha": 7}
"""Robots whose arms are known to end in a gripper, whatever the recorder named it."""


class Run(NamedTuple):
    """Rows [start, stop) of a data file, which belong to one episode."""

    episode: int
    file: Path
    start: int
    stop: int
    task: int


@dataclass(frozen=True)
class _Dataset:
    """What a worker needs to know of `meta/`."""

    root: Path
    prefix: str
    fps: float | None
    robot: str
    labels: Mapping[str, Sequence[str] | None]
    images: tuple[str, ...]

    def name(self, episode: int) -> str:
        return self.prefix + episode_name(episode)


def episode_name(episode: int) -> str:
    """Return the name of an episode's demonstration."""
    return f"episode_{episode:06d}"


def read_info(root: Path) -> dict[str, Any]:
    """Return `meta/info.json`."""
    path = root / "meta" / "info.json"
    with reading(path):
        info = json.loads(path.read_bytes())
        if not all(isinstance(feature, dict) for feature in info["features"].values()):
            raise KinemeError("its features are not those of a LeRobot dataset.")
        return info


def data_files(root: Path) -> list[Path]:
    """Return the files of frames, in order."""
    files = [file for file in root.glob("data/**/*.parquet") if not file.name.startswith(".")]
    if not files:
        raise UnreadableError(f"Cannot read {root}: it has no Parquet files under data/.")
    return sorted(files, key=lambda file: natural(str(file)))


def runs(file: Path) -> Iterator[Run]:
    """Find the episodes in a data file, from its index columns alone."""
    with reading(file), _open(file) as parquet:
        wanted = [name for name in _INDICES[1:] if name in parquet.schema_arrow.names]
        offset = 0
        for batch in parquet.iter_batches(1 << 20, columns=wanted, use_threads=False):
            table = pa.Table.from_batches([batch])
            episodes, tasks = _index(table, "episode_index"), _index(table, "task_index")
            for start, stop in _spans(episodes):
                yield Run(
                    int(episodes[start]), file, offset + start, offset + stop, int(tasks[start])
                )
            offset += len(batch)


def split(path: Path, name: str, options: Options) -> list[Piece]:
    """Return runs of whole episodes."""
    root = path.absolute()
    dataset, files, tasks = _describe(root, name), data_files(root), _tasks(root)
    for text in options.tasks:
        if not any(mentions(task, text) for task in tasks.values()):
            raise UnknownNameError("task", text, tasks.values())
    numbers = [re.fullmatch(r"episode_(\d+)", file.stem) for file in files]
    if all(numbers) and not options.tasks and options.episodes is None:
        # With one episode a file there is no need to open each of them twice.
        listed = _listed_tasks(root)
        whole = [Run(int(n[1]), f, 0, -1, 0) for n, f in zip(numbers, files, strict=True) if n]
        shares = [
            whole[at : at + _FILES_IN_A_PART] for at in range(0, len(whole), _FILES_IN_A_PART)
        ]
        return [_piece(dataset, share, listed) for share in shares]
    found: list[Run] = []
    failed = []
    for file in files:
        try:
            found += list(runs(file))
        except UnreadableError as error:
            failed.append(
                Piece.failed(file, dataset.prefix + file.relative_to(root).as_posix(), error)
            )
    found.sort(key=lambda run: run.episode)
    first_task = {run.episode: tasks.get(run.task, "") for run in reversed(found)}
    chosen = [run for run in found if options.selects(run.episode, first_task[run.episode])]
    return [_piece(dataset, share, first_task) for share in _shares(chosen)] + failed


def _describe(root: Path, name: str) -> _Dataset:
    info = read_info(root)
    features = info["features"]
    images = [
        key
        for key, feature in features.items()
        if feature.get("dtype") in ("video", "image")
        or np.prod(feature.get("shape") or 1) > WIDEST_VECTOR
    ]
    labels = {key: _flattened(feature.get("names")) for key, feature in features.items()}
    fps = float(info["fps"]) if info.get("fps") and 0 < float(info["fps"]) < np.inf else None
    return _Dataset(
        root, name and f"{name}/", fps, str(info.get("robot_type")), labels, tuple(images)
    )


def _flattened(names: Any) -> list[str]:
    """Return a feature's names, which may be a list, a dict of lists or of places, or null."""
    if isinstance(names, dict):
        if all(isinstance(place, int) for place in names.values()):
            return sorted(names, key=names.__getitem__)
        names = list(names.values())
    if isinstance(names, list):
        return [name for item in names for name in _flattened(item)]
    return [] if names is None else [str(names)]


def _tasks(root: Path) -> dict[int, str]:
    path = root / "meta" / "tasks.parquet"
    if path.exists():
        with reading(path), pq.ParquetFile(path) as file:
            rows = file.read().to_pylist()
            return {
                r["task_index"]: str(r.get("task", r.get("__index_level_0__", ""))) for r in rows
            }
    return {row["task_index"]: str(row["task"]) for row in _json_lines(path.with_suffix(".jsonl"))}


def _listed_tasks(root: Path) -> dict[int, str]:
    """Return each episode's task as a v2 dataset lists it."""
    rows = _json_lines(root / "meta" / "episodes.jsonl")
    return {row.get("episode_index"): "".join(_flattened(row.get("tasks"))[:1]) for row in rows}


def _json_lines(path: Path) -> list[Any]:
    with reading(path):
        lines = path.read_bytes().splitlines() if path.exists() else []
        return [json.loads(line) for line in lines if line.strip()]


def _shares(found: Sequence[Run]) -> Iterator[list[Run]]:
    """Gather runs into shares of bounded size, each with whole episodes."""
    share: list[Run] = []
    rows = 0
    for run in found:
        if share and rows >= _share_rows(share[-1].file) and run.episode != share[-1].episode:
            yield share
            share, rows = [], 0
        share.append(run)
        rows += run.stop - run.start
    if share:
        yield share


@lru_cache(maxsize=1)
def _share_rows(file: Path) -> int:
    """A row group is decoded whole, so a share that is much smaller would waste that work."""
    metadata = _footer(file, file.stat().st_mtime_ns)
    return int(np.clip(metadata.row_group(0).num_rows / 3, PART_ROWS, 6 * PART_ROWS))


def _piece(dataset: _Dataset, share: Sequence[Run], tasks: Mapping[int, str]) -> Piece:
    episodes = list(dict.fromkeys(run.episode for run in share))
    spans: dict[Path, Run] = {}
    for run in share:
        known = spans.setdefault(run.file, run)
        spans[run.file] = known._replace(
            start=min(known.start, run.start), stop=max(known.stop, run.stop)
        )
    chosen = None if share[0].stop < 0 else episodes
    load = partial(_load, dataset, list(spans.values()), chosen)
    size = sum(file.stat().st_size for file in spans)
    if chosen:
        size = min(size, _BYTES_IN_A_ROW * sum(run.stop - run.start for run in share))
    names, texts = map(dataset.name, episodes), (tasks.get(episode, "") for episode in episodes)
    return Piece(str(share[0].file), tuple(names), load, tuple(texts), size)


def _load(
    dataset: _Dataset, spans: Sequence[Run], chosen: list[int] | None
) -> list[Table | Skipped]:
    """Read rows from some files. Files of one schema are joined, since an episode may span them."""
    batches: list[list[pa.Table]] = []
    skipped: list[Table | Skipped] = []
    for span in spans:
        try:
            with reading(span.file):
                rows = _rows(dataset, span)
        except UnreadableError as error:
            if chosen is not None:
                raise
            skipped.append(Skipped(dataset.name(span.episode), str(error)))
            continue
        if not len(rows):
            skipped.append(Skipped(dataset.name(span.episode), f"{span.file} has no rows."))
        elif batches and rows.schema.equals(batches[-1][0].schema):
            batches[-1].append(rows)
        else:
            batches.append([rows])
    return [_table(dataset, pa.concat_tables(batch), chosen) for batch in batches] + skipped


def _rows(dataset: _Dataset, span: Run) -> pa.Table:
    with _open(span.file) if span.stop >= 0 else pq.ParquetFile(span.file) as file:
        wanted = [
            field.name
            for field in file.schema_arrow
            if field.name not in (*dataset.images, *_UNUSED)
            and not field.name.startswith("language_")
            and not columnar.is_bulky(field.type)
        ]
        if span.stop < 0:
            check_size(file.metadata.num_rows, len(wanted))
            return file.read(wanted, use_threads=False)
        check_size(span.stop - span.start, len(wanted))
        ends = _group_ends(span.file, span.file.stat().st_mtime_ns)
        first, last = np.searchsorted(ends, [span.start, span.stop - 1], side="right") - 1
        rows = file.read_row_groups(range(first, last + 1), wanted, use_threads=False)
        return rows.slice(span.start - ends[first], span.stop - span.start)


def _table(dataset: _Dataset, rows: pa.Table, chosen: list[int] | None) -> Table:
    episodes, tasks = _index(rows, "episode_index"), _index(rows, "task_index")
    clock = columnar.numbers(rows["timestamp"]) if "timestamp" in rows.column_names else None
    times = None if clock is None else clock.astype(np.float64).reshape(len(rows))
    # The state comes first, whichever way round the recorder wrote it.
    features = sorted(
        set(rows.column_names) - set(_INDICES),
        key=lambda n: (n != "observation.state", n.startswith("action"), n),
    )
    found, others = columnar.blocks(rows.select(features), dataset.labels)
    names, values = join(found)
    if (np.diff(episodes) < 0).any():
        order = np.argsort(episodes, kind="stable")
        episodes, tasks, values = episodes[order], tasks[order], values[order]
        times = None if times is None else times[order]
    texts, wanted = _task_texts(dataset.root), None if chosen is None else set(chosen)
    cut = [
        Episode(dataset.name(episodes[start]), start, stop, texts.get(int(tasks[start]), ""))
        for start, stop in _spans(episodes)
        if wanted is None or episodes[start] in wanted
    ]
    notes = left_out(dataset.images, "as images") + left_out(others, "as not numbers")
    return Table(
        str(dataset.root),
        names,
        values,
        cut,
        times,
        dataset.fps,
        "xyzw",
        _grippers(dataset, names),
        notes,
    )


_task_texts = _tasks


def _grippers(dataset: _Dataset, names: Sequence[str]) -> dict[str, Role]:
    grippers: dict[str, Role] = {}
    for robot, motors in _MOTORS_IN_AN_ARM.items():
        for feature in ("observation.state.", "action."):
            own = [name for name in names if name.startswith(feature)]
            known = re.search(robot, dataset.robot.lower()) and len(own) in (motors, 2 * motors)
            if known and not any("grip" in name.lower() for name in own):
                grippers |= dict.fromkeys(own[motors - 1 :: motors], Role.GRIPPER)
    return grippers


def _index(rows: pa.Table, name: str) -> Ints:
    if name == "task_index" and name not in rows.column_names:
        return np.zeros(len(rows), dtype=np.int64)
    values = columnar.numbers(rows[name]) if name in rows.column_names else None
    if values is None or (name == "episode_index" and rows[name].null_count):
        raise KinemeError(f"its frames lack {name}.")
    return values.reshape(len(rows)).astype(np.int64, copy=False)


def _spans(episodes: Ints) -> Iterator[tuple[int, int]]:
    cuts = (np.flatnonzero(episodes[1:] != episodes[:-1]) + 1).tolist()
    return zip([0, *cuts], [*cuts, len(episodes)], strict=True)


def _open(file: Path) -> pq.ParquetFile:
    return pq.ParquetFile(file, metadata=_footer(file, file.stat().st_mtime_ns))


@lru_cache(maxsize=2)
def _footer(file: Path, changed: int) -> pq.FileMetaData:
    """LeRobot writes a row group an episode, so a footer takes longer to parse than a part."""
    return pq.read_metadata(file)


@lru_cache(maxsize=2)
def _group_ends(file: Path, changed: int) -> Ints:
    metadata = _footer(file, changed)
    return np.cumsum([0, *(metadata.row_group(g).num_rows for g in range(metadata.num_row_groups))])
