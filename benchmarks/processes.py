"""Time whole processes, and watch their memory."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from threading import Event, Thread
from typing import NamedTuple

import psutil

KINEME = (sys.executable, "-m", "kineme")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*command, runs=1, **options):
    """Return a command's best time, and the peak of its and its workers' resident memory."""
    costs = [_once([str(word) for word in command], options) for _ in range(runs)]
    return Cost(min(c.seconds for c in costs), max(c.megabytes for c in costs))


def _once(command, options):
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        ended, samples = Event(), [0]
        watcher = Thread(target=_watch, args=(psutil.Process(process.pid), samples, ended))
        watcher.start()
        status = process.wait()
        seconds = time.perf_counter() - began
        ended.set()
        watcher.join()
        if status:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()}")
    return Cost(seconds, max(samples) / 1e6)


def _watch(process, samples, ended):
    family = [process]
    while not ended.wait(0.02):
        with suppress(psutil.Error):
            if len(samples) % 25 == 0:  # Listing processes is too slow to do every time.
                family = [process, *process.children(recursive=True)]
        samples.append(sum(map(_resident, family)))


def _resident(process):
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0
