"""What commands print. Results go to standard output; notes and progress to standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from kineme.core.progress import Progress


def print_notes(notes: Iterable[str]) -> None:
    """Print each distinct note once."""
    for note in dict.fromkeys(notes):
        print(f"Note: {note}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print a table whose cells stay plain text. Floats get three significant digits."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(title=title or None, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row))
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Yield a callback that draws one bar per stage, or logs each stage if not on a terminal."""
    with (_bars if sys.stderr.isatty() else _log)() as progress:
        yield progress


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as bars:

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield update


@contextmanager
def _log() -> Iterator[Progress]:
    from time import monotonic

    last: dict[str, float] = {}

    def update(stage: str, done: int, total: int) -> None:
        if stage not in last or monotonic() - last[stage] > 10:
            print(f"{stage}: {done} of {total}" if stage in last else stage, file=sys.stderr)
            last[stage] = monotonic()

    yield update
