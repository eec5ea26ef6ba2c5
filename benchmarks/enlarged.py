"""Large simulated inputs, made by perturbing the 55 real Piper episodes."""

import csv
import json
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import kineme
from benchmarks.harness import DATA
from kineme.core.arrays import interpolate

PIPER = DATA / "recordings" / "lerobot3_piper"
FPS = 15
FRAMES = 300
EPISODES_IN_A_FILE = 5_000  # About LeRobot's 100 MB.


@cache
def originals():
    return kineme.read(PIPER)


@cache
def events():
    """Return the rows of the grasp and the release, by episode."""
    with PIPER.with_name("lerobot3_piper_events.csv").open() as file:
        return {r["demo"]: (int(r["grasp"]), int(r["release"])) for r in csv.DictReader(file)}


def perturbed(number, frames=FRAMES):
    """Return an episode's values, and the rows of its events if they are known.

    Its pace varies by up to 20%. Each channel gets a gain (2%), an offset (2%) and noise (0.1%).
    """
    demo, random = originals()[number % len(originals())], np.random.default_rng(number)
    phase, turns = np.linspace(0, 1, frames), np.pi * random.integers(1, 4)
    rows = (phase + random.uniform(-0.2, 0.2) * np.sin(turns * phase) / turns) * (len(demo) - 1)
    values = interpolate(rows, np.arange(len(demo), dtype=float), demo.values)
    mean, size = demo.values.mean(axis=0), demo.values.std(axis=0)
    gain, offset = random.normal(0, 0.02, (2, len(mean)))
    values += (values - mean) * gain + size * (offset + random.normal(0, 0.001, values.shape))
    known = events().get(demo.name)
    return values, known and tuple(np.searchsorted(rows, known).tolist())


def write_episodes(root, count):
    """Write perturbed episodes as a LeRobot v3 dataset, and return their events by name."""
    known, episodes = {}, []
    for file, first in enumerate(range(0, count, EPISODES_IN_A_FILE)):
        numbers = np.arange(first, min(first + EPISODES_IN_A_FILE, count))
        values = np.empty((len(numbers), FRAMES, 13), np.float32)
        for place, number in enumerate(numbers.tolist()):
            values[place], known[f"episode_{number:06d}"] = perturbed(number)
        frames = np.tile(np.arange(FRAMES), len(numbers))
        table = {
            "action": pa.FixedSizeListArray.from_arrays(values[..., 7:].ravel(), 6),
            "observation.state": pa.FixedSizeListArray.from_arrays(values[..., :7].ravel(), 7),
            "timestamp": (frames / FPS).astype(np.float32),
            "frame_index": frames,
            "episode_index": numbers.repeat(FRAMES),
            "index": numbers.repeat(FRAMES) * FRAMES + frames,
            "task_index": np.zeros_like(frames),
        }
        # LeRobot writes one row group an episode.
        path = root / f"data/chunk-000/file-{file:03d}.parquet"
        _write(pa.table(table), path, row_group_size=FRAMES, use_dictionary=False)
        episodes += [_episode(number, file) for number in numbers.tolist()]
    _write(pa.Table.from_pylist(episodes), root / "meta/episodes/chunk-000/file-000.parquet")
    (root / "meta/tasks.parquet").write_bytes((PIPER / "meta/tasks.parquet").read_bytes())
    info = json.loads((PIPER / "meta/info.json").read_text())
    info["features"] = {k: f for k, f in info["features"].items() if f["dtype"] != "video"}
    info |= {"total_episodes": count, "total_frames": count * FRAMES, "video_path": None}
    (root / "meta/info.json").write_text(json.dumps(info | {"splits": {"train": f"0:{count}"}}))
    return {name: rows for name, rows in known.items() if rows}


def write_long(path, minutes):
    """Write perturbed episodes of 20 s end to end at 1 kHz, and return their events' rows."""
    names, rows, known = originals()[0].channel_names, 20_000, []
    schema = pa.schema([(name, pa.float64()) for name in ("time", *names)])
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for number in range(3 * minutes):
            values, found = perturbed(number, rows)
            times = (number * rows + np.arange(rows)) / 1000
            writer.write_table(pa.table([times, *values.T], schema=schema))
            known += [tuple(number * rows + row for row in found)] if found else []
    return known


def _episode(number, file):
    return {
        "episode_index": number,
        "tasks": [originals()[0].task],
        "length": FRAMES,
        "data/chunk_index": 0,
        "data/file_index": file,
        "dataset_from_index": number * FRAMES,
        "dataset_to_index": (number + 1) * FRAMES,
        "meta/episodes/chunk_index": 0,
        "meta/episodes/file_index": 0,
    }


def _write(table, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)
