"""The arguments that every command which reads recordings shares.

A command declares them by these types, and hands them to `keywords`:

    def command(data: Data, channels: Channels = None, rate: Rate = None, ...) -> None:
        recordings = scan(data, **keywords(channels, rate, ...))
"""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(
        name, metavar=metavar, help=text, rich_help_panel="Reading", show_default=False
    )


Data = Annotated[
    list[Path],
    typer.Argument(metavar="DATA...", help="Recordings: files, folders, bags or LeRobot datasets."),
]
Channels = Annotated[
    list[str] | None,
    _option("--channels", "GLOB", "Keep these channels or topics; '!GLOB' leaves out. Repeatable."),
]
Rate = Annotated[
    float | None, _option("--rate", "HZ", "Rows a second, in place of any recorded clock.")
]
Roles = Annotated[
    list[str] | None,
    _option(
        "--role", "GLOB=ROLE", "Set a role, as in j6=gripper or 'u*=joint:command'. Repeatable."
    ),
]
TimeColumn = Annotated[
    str | None, _option("--time-column", "NAME", "The column that holds the time, or 'none'.")
]
QuaternionOrder = Annotated[
    str | None,
    _option("--quaternion-order", "ORDER", "wxyz or xyzw, where the names do not tell."),
]
Tasks = Annotated[
    list[str] | None,
    _option("--task", "TEXT", "Keep the episodes whose task contains this. Repeatable."),
]
Episodes = Annotated[
    str | None, _option("--episodes", "RANGES", "Keep these episodes, as in 0-99,120.")
]


def keywords(
    channels: list[str] | None = None,
    rate: float | None = None,
    roles: list[str] | None = None,
    time_column: str | None = None,
    quaternion_order: str | None = None,
    tasks: list[str] | None = None,
    episodes: str | None = None,
) -> dict[str, Any]:
    """Return the options as keywords of `read` and `scan`."""
    for role in roles or ():
        if "=" not in role:
            raise typer.BadParameter(f"write GLOB=ROLE, not {role!r}.", param_hint="--role")
    return {
        "channels": channels or (),
        "rate": rate,
        "roles": dict(role.rsplit("=", 1) for role in roles or ()),
        "time_column": time_column,
        "quaternion_order": quaternion_order,
        "tasks": tasks or (),
        "episodes": episodes,
    }
