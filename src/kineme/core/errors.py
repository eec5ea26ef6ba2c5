"""The errors that kineme raises. Each says where, what, and how to fix it."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

_MOST_NAMES_LISTED = 40


class KinemeError(ValueError):
    """Input that kineme refuses. The command prints it and exits with status 2."""


class UnknownNameError(KinemeError):
    """A name that is not among the valid ones, which the message lists."""

    def __init__(self, kind: str, name: str, valid: Iterable[str]) -> None:
        self.kind, self.name, self.valid = kind, name, list(valid)
        super().__init__(kind, name, self.valid)

    def __str__(self) -> str:
        close = get_close_matches(str(self.name), self.valid, n=1)
        guess = f" Did you mean {close[0]!r}?" if close else ""
        listed = ", ".join(self.valid[:_MOST_NAMES_LISTED]) or "(none)"
        hidden = len(self.valid) - _MOST_NAMES_LISTED
        more = f" and {hidden} more" if hidden > 0 else ""
        return f"There is no {self.kind} {self.name!r}.{guess} Choose from: {listed}{more}."


class MissingExtraError(KinemeError):
    """An optional dependency that is not installed."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that provides it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name}, from kineme's '{extra}' extra. "
            f'In a clone of kineme, run: pip install ".[{extra}]"'
        ) from error
