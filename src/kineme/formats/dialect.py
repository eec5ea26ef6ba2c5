"""Work out from its first lines how a text log is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from kineme.core.errors import KinemeError
from kineme.formats.spreadsheet import unguard

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "na", "null", "NULL", "None", "none", "-", "--", "?")
COMMENT = ("#", "//")

_NUMBER = re.compile(r"[-+\u2212]?([.,]?\d[\d.,'\u00a0\u202f]*([eEdD][-+]?\d+)?|nan|inf)", re.I)
_DATED = re.compile(r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ,_]*)?\d\d?:\d\d.*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|(?:[mcuµnk]?(?:m|s|N|V|A|g|Nm|rad)|sec|deg|°|%|-|N[.·* ]m)(?:/s.*)?"
)


@dataclass(frozen=True)
class Dialect:
    """How to parse a text log.

    Attributes:
        delimiter: One character. A space stands for any run of blanks.
        decimal: The decimal mark.
        skip: The number of lines above the data.
        names: One for each column.
        sample: The first rows of data.
        rate: Rows a second, where the header states it.
    """

    delimiter: str
    decimal: str
    skip: int
    names: list[str]
    sample: list[list[str]]
    rate: float | None = None


def is_number(cell: str) -> bool:
    """Whether a cell is a number, in any locale."""
    return _NUMBER.fullmatch(cell) is not None


def is_dated(cell: str) -> bool:
    """Whether a cell is a time of day, with or without its date."""
    return _DATED.fullmatch(cell) is not None


def cells(line: str, delimiter: str) -> list[str]:
    """Split one line."""
    line = " ".join(line.split()) if delimiter == " " else line
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def sniff(lines: Sequence[str]) -> Dialect:
    """Find the delimiter, the header and the decimal mark, beneath any title or comments."""
    body = [line for line in lines if line.strip(" \t,;") and not line.startswith(COMMENT)]
    if not body:
        raise KinemeError("it has no rows of numbers.")
    delimiter = max("\t;,| ", key=lambda mark: _fit(body[-2:], mark))
    last = [cells(line, delimiter) for line in body[-3:]]
    width = Counter(map(len, reversed(last))).most_common(1)[0][0]
    rows: list[list[str]] = []
    header = None
    for number, line in enumerate(lines):
        commented = line.startswith(COMMENT)
        rows.append(row := cells(line.lstrip("#/ ") if commented else line, delimiter))
        if row[:2] == ["Frame", "Sub Frame"] and number >= 2:
            return _vicon(rows, lines, delimiter)
        values = sum(is_number(cell) or is_dated(cell) for cell in row)
        words = sum(cell not in MISSING for cell in row) - values
        if commented:
            header = number if header is None and len(row) == width and words > values else header
            header = (
                number
                if len(row) == width and not values and _only_comments(lines[:number])
                else header
            )
        elif _counts_columns(row) and header is None and len(body) > 1:
            header = number
        elif values and (values >= words or _same_kinds(row, last[-1])) and 2 * len(row) > width:
            if (
                header is not None
                or 2 * (values + words) >= sum(map(bool, last[-1]))
                or (len(row) == width > 1 and not any(rows[:-1]))
            ):
                break
        elif 2 * words >= min(width, len(row)) and 2 * len(row) > width and words:
            if header is None or not all(_UNIT.fullmatch(cell) for cell in row if cell):
                header = number
    else:
        raise KinemeError("it has no rows of numbers.")
    sample = [row, *last[-min(len(last), len(lines) - number - 1) or len(last) :]]
    sample = [row for row in sample if any(map(is_number, row)) or any(map(is_dated, row))]
    titles = (
        []
        if header is None or (_counts_columns(rows[header]) and all(rows[header]))
        else rows[header]
    )
    if delimiter == " " and header is not None:
        titles = (
            re.sub(r" ([(\[][^ ]*[)\]])", "\0\\1", " ".join(titles)).split(" ")
            if len(titles) > width
            else titles
        )
        titles = [title.replace("\0", " ") for title in titles]
    if header is not None and number - header == 2 and len(rows[header + 1]) == len(titles):
        units = [unit.strip("()[]") for unit in rows[header + 1]]
        titles = [
            f"{t} ({u})" if u in ("ms", "us", "µs", "ns") else t
            for t, u in zip(titles, units, strict=True)
        ]
    if titles and any(titles[len(row) :]) | any(row[len(titles) :]):
        raise KinemeError(
            f"line {number + 1} has {len(row)} cells, but the header in line {(header or 0) + 1} has {len(titles)}."
        )
    titles = [*titles, *[""] * len(row)][: len(row)]
    names = [
        unguard(title) if title and not title.isdigit() else f"column.{title or place}"
        for place, title in enumerate(titles)
    ]
    if header is not None and not titles[0] and len(titles) > 1 and titles[1]:
        names[0] = "index"  # as pandas writes it
    return Dialect(delimiter, _decimal_mark(lines[number:], delimiter), number, names, sample)


def _only_comments(lines: Sequence[str]) -> bool:
    return all(line.startswith(COMMENT) or not line.strip() for line in lines)


def _fit(lines: Sequence[str], delimiter: str) -> tuple[float, int]:
    """Score a delimiter by the share of cells that it leaves free of other delimiters."""
    if not all(delimiter in line.strip(" ") for line in lines):
        return 0.01 * (delimiter == ";"), 0
    found = [cell for line in lines for cell in cells(line, delimiter) if cell]
    good = sum(
        is_number(cell) or is_dated(cell) or not re.search(r"\d[,;\t| ]|[,;\t| ]\d", cell)
        for cell in found
    )
    numbers = sum(map(is_number, found))
    return (good / len(found) + (delimiter in "\t;") if numbers else 0), 0


def _same_kinds(row: Sequence[str], other: Sequence[str]) -> bool:
    return list(map(is_number, row)) == list(map(is_number, other))


def _counts_columns(row: Sequence[str]) -> bool:
    """Whether a row is the header 0, 1, 2 that pandas gives to unnamed columns."""
    titles = row[1:] if row and not row[0] else row
    return len(titles) > 2 and list(titles) == [str(place) for place in range(len(titles))]


def _decimal_mark(lines: Sequence[str], delimiter: str) -> str:
    """Take the mark from numbers that can be read only one way, unlike 1,234."""
    text = "\n".join(lines)
    if "," not in text or (delimiter == "," and '"' not in text):
        return "."
    found = [c for line in lines for c in cells(line, delimiter) if is_number(c)]
    if not any("," in cell for cell in found):
        return "."
    for cell in found:
        marks = re.findall(r"[.,]", cell)
        if len(set(marks)) == 2 or (
            len(marks) == 1 and not re.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3}", cell)
        ):
            return str(marks[-1])
    if delimiter == ";" and not any("." in cell for cell in found):
        return ","
    unsure = next(cell for cell in found if "," in cell)
    raise KinemeError(
        f"the comma in {unsure!r} may mark decimals or thousands. Save it with decimal points and "
        "no thousands separators."
    )


def _vicon(rows: list[list[str]], lines: Sequence[str], delimiter: str) -> Dialect:
    """Read Vicon's five header lines: a title, the rate, the objects, their axes, and units."""
    rate, objects, axes = rows[-3:]
    skip = len(rows) + 1
    sample = [cells(line, delimiter) for line in lines[skip : skip + 3]]
    names, owner = [], ""
    for place, axis in enumerate([*axes, *[""] * len(sample[0])][: len(sample[0])]):
        owner = (objects[place] if place < len(objects) else "") or owner
        names.append(f"{owner}.{axis}" if owner and axis else axis or f"column.{place}")
    decimal = _decimal_mark(lines[skip:], delimiter)
    return Dialect(delimiter, decimal, skip, names, sample, float(rate[0].replace(",", ".")))
