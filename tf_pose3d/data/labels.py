"""Label tables: a column of file names, and a column for each attribute."""

import contextlib
import csv
import functools
import math
import unicodedata
from pathlib import Path
from typing import NamedTuple

from tf_pose3d import attributes, photos
from tf_pose3d.errors import InputError

_WORDS = {
    **dict.fromkeys(("yes", "y", "true"), 1.0),
    **dict.fromkeys(("no", "n", "false"), 0.0),
    **dict.fromkeys(("", "na", "n/a", "nan"), math.nan),
}
_NUMBERS = {1.0: 1.0, 0.0: 0.0, -1.0: 0.0}


class Table(NamedTuple):
    names: list[str]
    rows: dict[str, list[float]]  # 1, 0, or NaN for unknown, by `key` of the file's name


def key(name: str) -> str:
    """Returns a file's relative name as tables are matched: in any letter case, with any slash."""
    name = unicodedata.normalize("NFKC", name)  # macOS stores accents apart from their letters.
    return name.strip().replace("\\", "/").removeprefix("./").casefold()


def _cells(path: Path) -> list[tuple[int, list[str]]]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read as UTF-8 text ({error})") from error
    first = next((line for line in lines if line.strip()), "")
    if first.strip().isdigit():  # CelebA's own: a count, then a header without the file column
        rows = [[], ["file", *lines[1].split()], *(line.split() for line in lines[2:])]
    else:
        rows = list(
            csv.reader(lines, delimiter=max(",;\t", key=first.count), skipinitialspace=True)
        )
    stripped = ([cell.strip() for cell in row] for row in rows)
    return [(number, row) for number, row in enumerate(stripped, 1) if any(row)]


@functools.lru_cache(256)
def _value(cell: str) -> float | None:
    """Returns 1, 0, NaN for unknown, or None for what is no label."""
    with contextlib.suppress(KeyError, ValueError):
        return _NUMBERS[float(cell)]
    return _WORDS.get(cell.casefold())


def _columns(header: list[str], body: list[list[str]]) -> tuple[int, list[int]]:
    """Returns the column of file names, and those of labels. Notes and row numbers are neither."""
    first = body[0] if body else []
    file = next((i for i, x in enumerate(first) if Path(x).suffix.lower() in photos.SUFFIXES), 0)

    def holds_labels(index: int) -> bool:
        cells = (row[index] for row in body if row[index:] and row[index])
        kinds = {_value(cell) is not None for cell in cells}
        return index != file and bool(header[index] or index > file) and kinds != {False}

    return file, list(filter(holds_labels, range(len(header))))


def read(path: Path) -> Table:
    """Reads CelebA's list of attributes, or a table split by commas, semicolons or tabs."""
    (_, header), *body = _cells(path) or [(0, [])]
    while header and not header[-1]:
        header.pop()
    file, columns = _columns(header, [row for _, row in body])
    columns = columns or [index for index in range(len(header)) if index != file]
    names = [attributes.normalise(header[index]) for index in columns]
    if not names or len(set(names)) < len(names) or any(_value(x) is not None for x in names):
        raise InputError(
            f"{path}: the first row must name the file column and then each attribute once, "
            f"not {header}"
        )
    rows: dict[str, list[float]] = {}
    for number, row in body:
        if len(row) <= max(file, *columns) or any(row[len(header) :]):
            raise InputError(f"{path}, line {number}: {len(row) - 1} labels, not {len(header) - 1}")
        values = []
        for cell in (row[index] for index in columns):
            if (value := _value(cell)) is None:
                raise InputError(
                    f"{path}, line {number}: {cell!r} is not 1, 0, -1, yes, no, true or false"
                )
            values.append(value)
        if rows.setdefault(key(row[file]), values) != values:
            raise InputError(
                f"{path}, line {number}: {row[file]} is listed again with other labels"
            )
    return Table(names, rows)
