"""Multiplies a folder of people along pose and attribute, as in the paper's Figure 8."""

import csv
import functools
import io
import json
import math
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tf_pose3d import attributes, files, jobs, photos, shards
from tf_pose3d.data import records
from tf_pose3d.editor import Editor, explained
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import arcface, landmarks
from tf_pose3d.request import Augmentation

TABLE = "faces.csv"
_WORK = ".augment"  # the folder that says what a run was asked for, and how far it is
_TEXTS = "source", "identity", "attributes"
_SHARD_SIZE = 200  # photos
_WARP = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REPLICATE}
_FORMULA = tuple("=+-@\t\r")  # A spreadsheet would run a cell that starts with one of these.


class Row(NamedTuple):
    file: str  # under the output folder: the picture, or the shard that holds it
    source: str  # under the source folder
    identity: str
    yaw: float
    pitch: float
    roll: float
    attributes: str


def _central(faces: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Returns the face that a photo is of, going by its size and its distance from the middle."""
    low, high = faces[..., :2].min(axis=1), faces[..., :2].max(axis=1)
    offsets = (low + high - shape[1::-1]) / 2
    return faces[np.argmax((high - low).prod(axis=1) - 2 * (offsets**2).sum(axis=1))]


def _write_table(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with (
        files.atomic(path) as partial,
        partial.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        csv.writer(file).writerows(rows)


def _as_text(row: Row) -> Row:
    def guarded(cell: str, guard: str) -> str:
        return guard + cell if cell.startswith(_FORMULA) else cell

    file, source = guarded(row.file, "./"), guarded(row.source, "./")
    return row._replace(file=file, source=source, identity=guarded(row.identity, "'"))


class Augmenter:
    """A `shards.Job`. The file of each shard is its part of the table."""

    def __init__(self, editor: Editor, root: Path, out: Path, asked: Augmentation) -> None:
        self.editor, self.root, self.out, self.asked = editor, root, out, asked
        found = jobs.sources([root], out)
        if found[0].problem:
            raise InputError(f"{root}: {found[0].problem}")
        names = jobs.output_names(found, lambda _: ".jpg")
        self.names = {s.name.as_posix(): name for s, name in zip(found, names, strict=True)}

    def views(self, rgb: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, str, np.ndarray]]:
        """Yields the angles, the attribute and the aligned crop of each view of a photo's face."""
        asked, stages, pipeline = self.asked, self.editor.stages, self.editor.pipeline
        faces = self.editor.chosen(rgb, self.editor.make_request())
        # The head is cut out at the crops' scale first, so a large photo costs no more to turn.
        photo, points = stages.portrait(rgb, _central(faces, rgb.shape), asked.size)
        code = functools.partial(
            attributes.code, remove=(), strength=1.0, known=pipeline.attributes
        )
        fitted, heads = pipeline.prepare(photo, [points], code(asked.attributes), redrawn=True)
        # Each edit is made once, and each turn once. The edits are then drawn on the turned photos.
        edits = {
            name: pipeline.change(fitted(0), code(name), np.zeros(3), seed)
            for name in asked.attributes
        }
        for yaw in asked.yaws:
            angles = np.array([[yaw, math.nan, math.nan]], np.float32)
            shown, moved = stages.posed(points, angles[0])
            marks = moved[list(landmarks.IBUG_68), :2]
            pictures = {
                "": (bare := pipeline.draw(photo, fitted, heads, code(()), angles, 0, False))
            }
            for name, edit in edits.items():
                pictures[name] = stages.lay(bare, stages.in_place(bare, moved, edit))
            for name, picture in pictures.items():
                crop = arcface.crop(picture, marks, asked.size, **_WARP)
                yield arcface.upright(shown, marks), name, crop

    @explained()
    def make(self, name: str) -> list[tuple[Row, bytes]]:
        photo, made = photos.read(self.root / name), []
        identity = name.partition("/")[0] if "/" in name else ""
        # Each photo has a style of its own, which it keeps at every yaw and in any folder's order.
        seed = zlib.crc32(os.fsencode(f"{self.asked.seed} {name}")) >> 1
        for angles, attribute, crop in self.views(photo.rgb, seed):
            yaw, pitch, roll = (round(float(angle), 2) + 0.0 for angle in angles)
            output = self.names[name].with_suffix("")
            file = f"{output.as_posix()}.yaw{yaw:+g}.{attribute or 'plain'}.jpg"
            photos.encode(picture := io.BytesIO(), photos.Photo(crop, None, photo.colour_profile))
            made.append(
                (Row(file, name, identity, yaw, pitch, roll, attribute), picture.getvalue())
            )
        return made

    def store(self, shard: shards.Shard, results: Iterator[list[tuple[Row, bytes]]]) -> None:
        rows, name = [], f"faces-{shard.path.stem}.tfrecord"

        def examples() -> Iterator[bytes]:
            for row, picture in (each for result in results for each in result):
                rows.append(row._replace(file=name))
                texts = {key: os.fsencode(getattr(row, key)) for key in _TEXTS}
                yield records.serialised({"image": picture, "pose": np.array(row[3:6]), **texts})

        if self.asked.records:
            records.write_shard(self.out / name, examples())
        else:
            for row, picture in (each for result in results for each in result):
                rows.append(row)
                with files.atomic(self.out / row.file) as partial:
                    partial.write_bytes(picture)
        _write_table(shard.path, map(_as_text, rows))


def load(model: Path | None, root: Path, out: Path, asked: Augmentation) -> Augmenter:
    return Augmenter(Editor(model), root, out, asked)


def _claim(out: Path, about: str) -> None:
    """Makes sure that `out` is new, or holds an earlier run of the same command."""
    note = out / _WORK / "asked.json"
    if note.is_file() and note.read_text() != about:
        raise InputError(f"{out}: holds a run with other options or weights; choose another --out")
    if not note.is_file() and out.is_dir() and set(out.iterdir()) - {note.parent}:
        raise InputError(f"{out}: is not empty; choose another --out")
    with files.atomic(note) as partial:
        partial.write_text(about)


def write(job: Augmenter, run: shards.Runner = shards.locally) -> dict[str, str]:
    """Writes every photo's views, then the table. Returns the reason for each photo left out."""
    about = json.dumps([str(job.root.resolve()), job.asked._asdict(), job.editor.weights.digest])
    _claim(job.out, about)
    names, plan = list(job.names), []
    for index, start in enumerate(range(0, len(names), _SHARD_SIZE)):
        part = names[start : start + _SHARD_SIZE]
        inputs = [(name, str(job.names[name]), shards.stamp(job.root / name)) for name in part]
        path = job.out / _WORK / f"{index:05d}.csv"
        plan.append(shards.Shard(path, part, shards.fingerprint(about, inputs)))
    skipped = shards.finish(job, plan, run)
    with files.atomic(job.out / TABLE) as partial, partial.open("wb") as table:
        table.write(f"{','.join(Row._fields)}\r\n".encode())
        table.writelines(shard.path.read_bytes() for shard in plan)
    return skipped
