"""`kineme record`: simulated demonstrations to try kineme on."""

from pathlib import Path
from typing import Annotated

import typer

from kineme.core.errors import KinemeError


def command(
    out: Annotated[Path, typer.Option("--out", "-o", help="A folder for demos/ and labels.csv.")],
    count: Annotated[int, typer.Option(min=1, max=10_000, help="How many to record.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other layouts.")] = 0,
) -> None:
    """Record a scripted operator doing pick-and-place on the simulated arm."""
    from kineme.formats import write_segments, write_table
    from kineme.sim import record

    demos, labels = out / "demos", out / "labels.csv"
    if demos.exists() or labels.exists():
        raise KinemeError(f"{out} already has demos or labels.csv. Choose another folder.")
    takes = record(count, seed)
    for demo, _ in takes:
        columns = [demo.times.round(4), *demo.values.T]
        write_table(demos / f"{demo.name}.csv", ["time", *demo.channel_names], columns)
    write_segments((labelling for _, labelling in takes), labels)
    print(f"Wrote {count} simulated demonstrations to {demos}, and their true labels to {labels}")
