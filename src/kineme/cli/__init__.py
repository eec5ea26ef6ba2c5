"""The `kineme` command. Each module parses its arguments, calls the library, and prints."""

import atexit
import gc
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from kineme.core.errors import KinemeError

_REFUSED = 2


def build_app() -> typer.Typer:
    """Gather the `command` of each module of this package, under the module's name."""
    app = typer.Typer(
        help="Turn robot demonstrations into reusable skills.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(__path__):
        if command := getattr(import_module(f"{__name__}.{module.name}"), "command", None):
            app.command(module.name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command and exit: with 0, with 2 after a refusal, or with 130 after Ctrl-C."""
    # Imports leave many objects that never die. Sweeping them is a fifth of a short run's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        build_app()(arguments, prog_name="kineme")
    except (KinemeError, OSError) as error:
        print(f"kineme: {error}", file=sys.stderr)
        sys.exit(_REFUSED)
