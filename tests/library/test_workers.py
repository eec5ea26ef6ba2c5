import os
import signal
import time

import psutil
import pytest

from kineme import KinemeError
from kineme.library.workers import Workers


def where(number):
    return number, os.getpid()


def die_in_a_worker(parent):
    if os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)


def refuse_in_a_worker(parent):
    if os.getpid() != parent:
        raise KinemeError("refused")


@pytest.fixture
def eager(monkeypatch):
    """Start workers however little work there is."""
    monkeypatch.setattr("kineme.library.workers._SECONDS_WORTH_WORKERS", 0)


def test_a_small_job_starts_no_workers():
    assert list(Workers(4).map(where, range(50))) == [(n, os.getpid()) for n in range(50)]


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_keep_their_order_and_jobs_bounds_the_processes(eager, jobs):
    numbers, processes = zip(*Workers(jobs).map(where, range(50)), strict=True)
    assert (numbers, len(set(processes))) == (tuple(range(50)), jobs)


@pytest.mark.parametrize(
    ("function", "message"), [(die_in_a_worker, "was killed"), (refuse_in_a_worker, "^refused$")]
)
def test_trouble_in_a_worker_is_a_refusal(eager, function, message):
    with pytest.raises(KinemeError, match=message):
        list(Workers(2).map(function, [os.getpid()] * 6))


def test_an_interruption_ends_busy_workers(eager):
    def workers():
        return [p for p in psutil.Process().children() if "LokyProcess" in " ".join(p.cmdline())]

    def batch(parent):
        if os.getpid() == parent and workers():
            raise KeyboardInterrupt
        if os.getpid() != parent:
            time.sleep(600)

    with pytest.raises(KeyboardInterrupt):
        list(Workers(2).map(batch, [os.getpid()] * 6))
    assert not workers()


def test_two_jobs_label_as_one_does(library, folder, small_batches, eager):
    assert list(library.label(folder, jobs=2)) == list(library.labels)


def test_a_cluster_labels_as_one_process_does_though_a_worker_is_killed(
    library, folder, small_batches, monkeypatch
):
    distributed = pytest.importorskip("distributed")
    # Little is handed out ahead, so that work is left when the worker dies.
    monkeypatch.setattr("kineme.library.workers._MOST_BATCHES_AHEAD", 3)
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        victim = cluster.workers[0].pid

        def kill(stage, done, total):
            if done == 3:
                os.kill(victim, signal.SIGKILL)

        monkeypatch.setattr("kineme.formats.Part.read", lambda *_: pytest.fail("read here"))
        labels = library.label(folder, scheduler=cluster.scheduler_address, progress=kill)
        assert not psutil.pid_exists(victim)
    assert list(labels) == list(library.labels)
