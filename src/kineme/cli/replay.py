"""`kineme replay`: try a plan on the simulated arm."""

from pathlib import Path
from typing import Annotated

import typer

from kineme.core.errors import KinemeError


def command(
    trajectory: Annotated[Path, typer.Argument(help="A CSV file from plan, or a demonstration.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="An animation (.gif) or a picture (.png).")
    ] = None,
) -> None:
    """Run a plan on the simulated arm, and say where the cubes end up."""
    from kineme.formats import read
    from kineme.sim import layout_of, replay, supports

    plan, *others = read(trajectory)
    if others:
        raise KinemeError(f"{trajectory} holds {len(others) + 1} trajectories. Give one file.")
    for cube, support in supports(layout_of(replay(plan, out).values[-1])).items():
        print(f"{cube} stands on {support}")
    if out:
        print(f"Wrote {out}")
