"""Label tables: a column of file names, then a column for each attribute."""

import csv
import math
import unicodedata
from pathlib import Path
from typing import NamedTuple

from tf_pose3d import attributes
from tf_pose3d.errors import InputError

_VALUES = {
    **dict.fromkeys(("1", "+1", "1.0", "yes", "y", "true"), 1.0),
    **dict.fromkeys(("0", "-1", "0.0", "-1.0", "no", "n", "false"), 0.0),
    "": math.nan,
}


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


def read(path: Path) -> Table:
    """Reads CelebA's list of attributes, or a table split by commas, semicolons or tabs."""
    (_, header), *body = _cells(path) or [(0, [])]
    while header and not header[-1]:
        header.pop()
    names = [attributes.normalise(name) for name in header[1:]]
    if not names or not all(names) or len(set(names)) < len(names) or set(names) & set(_VALUES):
        raise InputError(
            f"{path}: the first row must name the file column and then each attribute once, "
            f"not {header}"
        )
    rows: dict[str, list[float]] = {}
    for number, (name, *cells) in body:
        if len(cells) < len(names) or any(cells[len(names) :]):
            raise InputError(f"{path}, line {number}: {len(cells)} labels, not {len(names)}")
        if unknown := [cell for cell in cells if cell.casefold() not in _VALUES]:
            raise InputError(
                f"{path}, line {number}: {unknown[0]!r} is not 1, 0, -1, yes, no, true or false"
            )
        values = [_VALUES[cell.casefold()] for cell in cells[: len(names)]]
        if rows.setdefault(key(name), values) != values:
            raise InputError(f"{path}, line {number}: {name} is listed again with other labels")
    return Table(names, rows)
