import io
import os
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

from kineme.cli import console
from tests.library.recordings import write_demos

NUMERICAL = {"numpy", "numba", "scipy", "sklearn", "pyarrow", "pandas", "plotly", "h5py"}


def run(*arguments):
    """Run the command in a new process, and return its output and the packages it imported."""
    command = [sys.executable, "-X", "importtime", "-m", "kineme", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("command", [[], ["learn"]])
def test_help_imports_no_numerical_library(command):
    text, imported = run(*command, "--help")
    assert "Usage: kineme" in text
    assert "typer" in imported
    assert not imported & NUMERICAL


def test_a_small_job_runs_in_new_processes_without_the_slow_imports(tmp_path):
    data, out = write_demos(tmp_path / "data", 3), tmp_path / "out"
    _, learning = run("learn", data, "-o", out)
    _, labelling = run("label", out, data, "-o", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == (out / "segments.csv").read_text()
    assert not (learning | labelling) & {"sklearn", "pandas", "scipy.signal", "loky", "distributed"}


def test_the_version_is_the_packages(kineme):
    assert kineme("--version").out == f"kineme {version('kineme')}\n"


def test_a_system_error_is_a_refusal(kineme, monkeypatch):
    monkeypatch.setattr("kineme.library.load", lambda _: os.listdir("absent"))  # noqa: PTH208
    status, _, message = kineme("label", "out", "data", "-o", "segments.csv")
    assert status == 2
    assert "absent" in message


def test_ctrl_c_stops_quietly(kineme, monkeypatch):
    monkeypatch.setattr("kineme.library.load", lambda _: signal.raise_signal(signal.SIGINT))
    assert kineme("label", "out", "data", "-o", "segments.csv") == (130, "", "")


def test_cells_are_not_markup(capsys):
    console.print_table(["[b]Skill"], [["[/red] :smile:"]])
    printed = capsys.readouterr().out
    assert "[b]Skill" in printed
    assert "[/red] :smile:" in printed


@pytest.mark.parametrize(("terminal", "shown"), [(True, "100%"), (False, "Labelling\n")])
def test_progress_is_a_bar_on_a_terminal_and_a_line_in_a_log(monkeypatch, terminal, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    with console.progress_bars() as progress:
        for done in range(100):
            progress("Labelling", done, 99)
    assert shown in stream.getvalue()
    assert terminal or stream.getvalue() == shown
