"""Many episodes, long recordings, more cores, and a cluster. It needs 3 GB of temporary space.

`python -m benchmarks.suites.scale 5000` runs it at a tenth of the size.
"""

import filecmp
import os
import signal
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from threading import Thread

import numpy as np
from distributed import LocalCluster

import kineme
from benchmarks.enlarged import FPS, PIPER, events, write_episodes, write_long
from benchmarks.harness import number, table
from benchmarks.processes import KINEME, cost
from kineme.formats import read_labellings

TOLERANCE = 0.5
LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}


def accuracy(segments, known, rate):
    """Return the share of picks with a cut within 0.5 s of both the grasp and the release."""
    cuts = {
        labelling.demo: np.array([segment.start for segment in labelling.segments])
        for labelling in read_labellings(segments)
    }
    misses = [abs(cuts[demo][:, None] - rows).min(axis=0).max() for demo, rows in known]
    return np.mean(np.array(misses) <= TOLERANCE * rate)


def inputs(count):
    """Write each input when its turn comes, and yield its name, path, known events and rate."""
    yield "55 real episodes", PIPER, events().items(), FPS
    for size in (55, count // 10, count):
        path = Path(f"episodes_{size}")
        yield f"{size:,} perturbed episodes", path, write_episodes(path, size).items(), FPS
    for minutes in (max(count // 8333, 1) * factor for factor in (1, 10)):
        path = Path(f"long_{minutes}.parquet")
        known = [(path.stem, rows) for rows in write_long(path, minutes)]
        yield f"{minutes} min at 1 kHz", path, known, 1000


def learning(count, results):
    for name, path, known, rate in inputs(count):
        out = f"out_{path.stem}"
        spent = cost(*KINEME, "learn", path, "-o", out, runs=1 if results else 2)
        results.append((spent, accuracy(f"{out}/segments.csv", known, rate), known))
        report = Path(out, "report.html").stat().st_size / 1e6
        yield [name, *spent, len(kineme.load(out)), f"{results[-1][1]:.1%}", report]


def streaming(count, results):
    data, out = f"episodes_{count}", f"out_episodes_{count}"
    for jobs in (1, 2):
        # With the small set's library, whose accuracy on the same episodes is then known too.
        label = ["label", "out_episodes_55", data, "-o", f"jobs_{jobs}.csv", "--jobs", jobs]
        results.append(cost(*KINEME, *label, runs=2))
        yield [f"`label --jobs {jobs}`", *results[-1]]
    assert filecmp.cmp("jobs_1.csv", "jobs_2.csv", shallow=False)
    yield ["`inspect`", *cost(*KINEME, "inspect", data)]
    segments = ["--segments", f"{out}/segments.csv"]
    yield ["`annotate`", *cost(*KINEME, "annotate", data, *segments, "-o", "annotated")]


def on_a_cluster(count, results):
    data, out = f"episodes_{count}", f"out_episodes_{count}"
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOCAL) as cluster:
        label = [*KINEME, "label", out, data, "--scheduler", cluster.scheduler_address, "-o"]
        victim = cluster.workers[0].pid

        def kill_midway():
            while not any(Path(".killed.csv.unfinished").glob("*/0")):
                time.sleep(0.02)
            os.kill(victim, signal.SIGKILL)

        Thread(target=kill_midway, daemon=True).start()
        for what, name in [("Two workers", "calm.csv"), ("One is killed midway", "killed.csv")]:
            seconds = cost(*label, name).seconds
            results.append(filecmp.cmp(name, f"{out}/segments.csv", shallow=False))
            yield [what, seconds, "yes" if results[-1] else "no"]
        assert cluster.workers[0].pid != victim


def main(count=50_000):
    learned, labelled, same = [], [], []
    table(
        "learn with its defaults, as a whole process with its workers",
        ["Input", "s", "Peak MB", "Skills", "Grasp and release found", "Report MB"],
        learning(count, learned),
    )
    table(f"{count:,} episodes", ["Command", "s", "Peak MB"], streaming(count, labelled))
    table(
        f"label on a Dask cluster, {count // 10:,} episodes",
        ["Run", "s", "Same segments"],
        on_a_cluster(count // 10, same),
    )
    (_, _, tenth, whole, short, long), found, known = zip(*learned, strict=True)
    paired = accuracy("jobs_1.csv", known[3], FPS)
    bounds = [
        (f"Peak MB for {count:,} episodes", whole.megabytes, "at most", 2000),
        ("Time for ten times the episodes", whole.seconds / tenth.seconds, "at most", 12),
        ("Time for ten times the length", long.seconds / short.seconds, "at most", 12),
        ("Two cores against one", labelled[0].seconds / labelled[1].seconds, "at least", 1.7),
        ("Accuracy in %, against the real episodes", 100 * found[3], "at least", 100 * found[0]),
        ("And against the library of 55, on the same", 100 * found[3], "at least", 100 * paired),
        ("Cluster runs with the same segments", sum(same), "at least", 2),
    ]
    table("Targets", ["Measure", "Result", "Target"], (judged(*bound) for bound in bounds))


def judged(what, value, side, bound):
    met = value <= bound if side == "at most" else value >= bound
    return [what, value, f"{side} {number(bound)}, {'met' if met else 'missed'}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main(*map(int, sys.argv[1:]))
