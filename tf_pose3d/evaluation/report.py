"""Writes measured tables as JSON, and as one HTML page with their picture sheets."""

import base64
import html
import io
import json
import math
from pathlib import Path
from typing import Any

from PIL import Image

from tf_pose3d import files
from tf_pose3d.evaluation.bench import TILE, Table

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 82rem; margin: 2rem auto; padding: 0 1rem }
p { max-width: 50rem } img { max-width: 100%; margin-top: 1rem } table { border-collapse: collapse }
td, th { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #ccc }
td:first-child, th:first-child { text-align: left }
"""


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    return round(float(value), 2) if math.isfinite(value) else None


def _sheet(table: Table) -> str:
    rows = [row for row in table.sheet if row]
    if not rows:
        return ""
    sheet, file = Image.new("RGB", (TILE * max(map(len, rows)), TILE * len(rows))), io.BytesIO()
    for y, row in enumerate(rows):
        for x, tile in enumerate(row):
            sheet.paste(Image.fromarray(tile), (x * TILE, y * TILE))
    sheet.save(file, "JPEG", quality=92)
    source = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return f'<img alt="Samples, in the order of the table" src="{source}">'


def _tagged(tag: str, *texts: Any) -> str:
    return "".join(f"<{tag}>{html.escape('' if x is None else str(x))}</{tag}>" for x in texts)


def _section(table: Table) -> str:
    columns = list(dict.fromkeys(column for row in table.rows for column in row))
    lines = [_tagged("td", *(_plain(row.get(column)) for column in columns)) for row in table.rows]
    body = "".join(f"<tr>{line}</tr>" for line in (_tagged("th", *columns), *lines))
    heading = _tagged("h2", table.title) + _tagged("p", table.method)
    return f"{heading}<table>{body}</table>{_sheet(table)}"


def write(folder: Path, about: dict[str, Any], tables: list[Table]) -> None:
    """Writes `report.json` and `report.html`. `about` says what was measured, and with what."""
    described = [
        {
            "title": table.title,
            "method": table.method,
            "rows": [{key: _plain(value) for key, value in row.items()} for row in table.rows],
        }
        for table in tables
    ]
    with files.atomic(folder / "report.json") as path:
        path.write_text(json.dumps({**about, "tables": described}, indent=1))
    page = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><style>{_STYLE}</style>',
        *(_tagged(tag, "tf-pose3d evaluation") for tag in ("title", "h1")),
        _tagged("div", *(f"{key}: {value}" for key, value in about.items() if value)),
        *map(_section, tables),
    ]
    with files.atomic(folder / "report.html") as path:
        path.write_text("\n".join(page), "utf-8")
