"""CSV, TSV and other text logs. Arrow parses them; odd cells get a slower second look."""

import re
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from kineme.core.errors import KinemeError
from kineme.formats import columnar
from kineme.formats.dialect import MISSING, is_number, sniff
from kineme.formats.options import Options
from kineme.formats.segments import find_header
from kineme.formats.spreadsheet import read_text
from kineme.formats.table import Piece, Table, unique

_HEAD_LINES = 100


def split(path: Path, name: str, options: Options) -> list[Piece]:
    """Return a text log as one piece."""
    return [Piece.of_file(path, name, _load)]


def is_aside(path: Path) -> bool:
    """Whether a file in a folder of demonstrations is a labels file or prose."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(2048).replace(b"\0", b"").decode("ascii", "ignore")
    if "start" in head.lower() and find_header(head):
        return True
    tail = head[len(head) // 2 :]
    prose = sum(map(str.isalpha, tail)) > 2 * sum(map(str.isdigit, tail)) and "\n" in head
    return (
        path.suffix.lower() not in (".csv", ".tsv")
        and prose
        and not head.startswith("version https://git-lfs")
    )


def _load(path: Path, name: str) -> list[Table]:
    text = read_text(path)
    head = [
        line[0].rstrip("\r\n")
        for line, _ in zip(
            re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text), range(_HEAD_LINES), strict=False
        )
    ]
    if find_header("\n".join(head[:5])):
        raise KinemeError("it is a labels file, not a recording.")
    dialect = sniff(head)
    names = unique(dialect.names)
    types = {
        name: pa.float64()
        if any(is_number(row[i]) for row in dialect.sample if i < len(row))
        else pa.string()
        for i, name in enumerate(names)
    }
    columns = csv.read_csv(
        pa.py_buffer(text.encode()),
        csv.ReadOptions(column_names=names, skip_rows=dialect.skip),
        csv.ParseOptions(delimiter=dialect.delimiter),
        csv.ConvertOptions(null_values=MISSING, decimal_point=dialect.decimal),
    )
    return [replace(columnar.as_table(columns, str(path), name), rate=dialect.rate)]
