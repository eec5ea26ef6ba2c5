"""Atomic writes: a reader sees the old file or the whole new one, whatever interrupts."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kineme.core.errors import KinemeError


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a draft path to write, which replaces `path` only if the block succeeds."""
    path = Path(path)
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise KinemeError(f"Cannot write {path}: {error.strerror or error}.") from error
