"""A small simulated task: out along x, up along z, and across along y."""

import numpy as np

from kineme.core.records import Segment

MOVES = {"out": 0, "up": 2, "across": 1}


def simulate(number):
    """Return (T, 4) rows of time, x, y and z, and their true segments."""
    random = np.random.default_rng(number)
    steps, segments, start = [], [], 0
    for skill, axis in MOVES.items():
        rows = int(random.integers(40, 60))
        speed = np.sin(np.linspace(0, np.pi, rows)) ** 2
        steps.append(np.outer(0.3 * speed / speed.sum(), np.eye(3)[axis]))
        segments.append(Segment(f"demo_{number}", start, start + rows, skill))
        start += rows
    path = np.concatenate(steps).cumsum(axis=0) + random.normal(0, 2e-4, (start, 3))
    return np.column_stack([np.arange(start) / 30, path]), segments


def truth(*numbers):
    return [segment for number in numbers for segment in simulate(number)[1]]


def write_rows(path, rows):
    np.savetxt(path, rows, "%.6f", ",", header="time,x,y,z", comments="")


def write_demos(folder, count):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        write_rows(folder / f"demo_{number}.csv", simulate(number)[0])
    return folder


def contents(folder):
    """Return the bytes of each file in a folder, hidden ones too."""
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}
