"""Turns photos into the records of UV maps that both GANs train on."""

import collections
import math
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import cv2
import tensorflow as tf
from tqdm import tqdm

from tf_pose3d import attributes, photos
from tf_pose3d.data import celeba, labels, london, records
from tf_pose3d.editing.finding import PHOTO, Finder
from tf_pose3d.errors import InputError, NoFaceError
from tf_pose3d.geometry import pose, unwrap
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.store import Store

Example = dict[str, records.Value]
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


class Folder:
    """Any folder of photos, all for training, with the largest face of each."""

    needed: tuple[str, ...] = ()  # columns that the table must have
    derived: tuple[str, ...] = ()  # labels that `label` adds to the table's
    notes: tuple[str, ...] = ()

    def __init__(self, root: Path, table: Path | None, weights: Store) -> None:
        self.root, self.layout = root, weights.layout
        self.table = labels.read(table) if table else labels.Table([], {})
        if missing := [name for name in self.needed if name not in self.table.names]:
            raise InputError(f"{table}: has no column {', '.join(missing)}")
        self.attributes = list(dict.fromkeys([*self.derived, *self.table.names]))
        self.splits = self.list_photos()
        if not self.splits:
            raise InputError(f"{root}: not a folder with photos in it")
        if table and not any(labels.key(self.listed_as(n)) in self.table.rows for n in self.splits):
            raise InputError(f"{table}: its first column names no photo under {root}")
        self.finder = Finder(weights)
        row = tf.TensorSpec([len(self.table.names)])
        self._measure = tf.function(self.measure).get_concrete_function(PHOTO, row)

    def list_photos(self) -> dict[str, str]:
        """Returns each photo's split, by its path under the root."""
        return {p.relative_to(self.root).as_posix(): "train" for p in photos.search(self.root)}

    def listed_as(self, name: str) -> str:
        return name

    def locate(self, photo: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the face's points, and whether there is one."""
        faces = self.finder(photo)
        return tf.concat([faces, self.layout.reference[None]], axis=0)[0], tf.size(faces) > 0

    def label(self, row: tf.Tensor, texture: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
        return row

    def measure(self, photo: tf.Tensor, row: tf.Tensor) -> dict[str, tf.Tensor]:
        points, found = self.locate(photo)
        head, mesh = pose.fit(points, self.layout.reference), self.layout.mesh(points)
        texture, visibility = unwrap.unwrap(photo, mesh, head.scale, self.layout)
        return {
            "found": found,
            "texture": tf.image.convert_image_dtype(texture, tf.uint8, saturate=True),
            "visibility": tf.image.convert_image_dtype(visibility, tf.uint8, saturate=True),
            "points": points,
            "angles": pose.to_angles(head.rotation),
            "labels": self.label(row, texture, head.undo(points)),
        }

    def example(self, name: str) -> Example:
        """Returns one photo's record, or raises InputError with the reason that it has none."""
        unknown = [math.nan] * len(self.table.names)
        row = self.table.rows.get(labels.key(self.listed_as(name)), unknown)
        rgb = photos.read(self.root / name).rgb
        measured = self._measure(tf.constant(rgb), tf.constant(row, tf.float32))
        values = {key: value.numpy() for key, value in measured.items()}
        if not values.pop("found"):
            raise NoFaceError("no face found")
        bgr = cv2.cvtColor(values["texture"], cv2.COLOR_RGB2BGR)
        values["texture"] = cv2.imencode(".jpg", bgr, _JPEG)[1].tobytes()
        values["visibility"] = cv2.imencode(".png", values["visibility"])[1].tobytes()
        return {"name": os.fsencode(name), **values}


class CelebA(Folder):
    """CelebA's aligned photos, in their official splits."""

    needed = celeba.NEEDED_LABELS
    derived = attributes.NAMES
    notes = (celeba.NOTE,)

    def __init__(self, root: Path, table: Path | None, weights: Store) -> None:
        super().__init__(root, table or root / celeba.LABELS, weights)

    def list_photos(self) -> dict[str, str]:
        return celeba.splits(self.root)

    def listed_as(self, name: str) -> str:
        return Path(name).name

    def locate(self, photo: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        guess = Crop.around_box(tf.constant(celeba.FACE_BOX), tf.constant(0.0))
        points, logit = self.finder.fitter(photo, guess, passes=2)
        return points, logit > 0

    def label(self, row: tf.Tensor, texture: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
        given = dict(zip(self.table.names, tf.unstack(row), strict=True))
        known = given | celeba.clear_cases(given, texture, shape, self.layout)
        return tf.stack([known[name] for name in self.attributes])


class London(Folder):
    """The London Set's photos, split by person."""

    def list_photos(self) -> dict[str, str]:
        names = super().list_photos()
        return {name: london.split(name) for name in names if Path(name).name[:3].isdecimal()}


DATASETS = {"folder": Folder, "celeba": CelebA, "london": London}


def _in_order(source: Folder) -> Iterator[tuple[str, Future[Example]]]:
    """Works on every core, but only a few photos ahead, so that memory stays flat."""
    workers = os.cpu_count() or 1
    ahead: collections.deque[tuple[str, Future[Example]]] = collections.deque()
    with ThreadPoolExecutor(workers + 1) as pool:
        for name in source.splits:
            ahead.append((name, pool.submit(source.example, name)))
            if len(ahead) > 4 * workers:
                yield ahead.popleft()
        yield from ahead


def write(source: Folder, out: Path) -> records.Manifest:
    """Writes a record for each photo with a face, and lists the others in the manifest."""
    manifest = records.Manifest("faces", source.layout.name, source.attributes)
    manifest.notes.extend(source.notes)
    with records.Writer(out, manifest) as writer:
        for name, example in tqdm(_in_order(source), "photos", len(source.splits), mininterval=1):
            try:
                writer.add(source.splits[name], example.result())
            except InputError as error:
                manifest.skipped[name] = str(error)
        if len(manifest.skipped) == len(source.splits):
            name, reason = next(iter(manifest.skipped.items()))
            raise InputError(f"{source.root}: no photo could be used ({name}: {reason})")
    return manifest
