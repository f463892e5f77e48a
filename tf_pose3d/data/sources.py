"""The data sets that records of faces are made from. Each turns one photo into one record."""

import functools
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tensorflow as tf

from tf_pose3d import attributes, photos, shards
from tf_pose3d.data import bu4dfe, celeba, foreign_shapes, labels, london, records
from tf_pose3d.editing import graphs
from tf_pose3d.editing.finding import PHOTO, POINTS, Finder
from tf_pose3d.errors import InputError, NoFaceError
from tf_pose3d.geometry import expression, pose, sampling, unwrap
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE, position_map
from tf_pose3d.store import Store

_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)
_MAPS = tf.TensorSpec([MAP_SIZE, MAP_SIZE, 3]), tf.TensorSpec([GRID_SIZE, GRID_SIZE, 1])


class Folder:
    """Any folder of photos, all for training, with the largest face of each."""

    needed: tuple[str, ...] = ()  # columns that the table must have
    derived: tuple[str, ...] = ()  # labels that `label` adds to the table's
    notes: tuple[str, ...] = ()

    def __init__(self, root: Path, table: Path | None, weights: Store) -> None:
        self.root, self.weights, self.layout = root, weights, weights.layout
        self.table = labels.read(table) if table else labels.Table([], {})
        if missing := [name for name in self.needed if name not in self.table.names]:
            raise InputError(f"{table}: has no column {', '.join(missing)}")
        self.attributes = list(dict.fromkeys([*self.derived, *self.table.names]))
        self.splits = self.list_photos()
        if not self.splits:
            raise InputError(f"{root}: not a folder with this data set's photos in it")
        if table and not any(labels.key(self.listed_as(n)) in self.table.rows for n in self.splits):
            raise InputError(f"{table}: its file column names no photo under {root}")
        stored = graphs.Graphs(weights.digest)

        def graph(name: str, step: Callable[..., Any], *specs: tf.TensorSpec) -> Callable[..., Any]:
            def trace() -> tf.types.experimental.ConcreteFunction:
                _ = self.finder  # Weights cannot be loaded while a graph is traced.
                return tf.function(step).get_concrete_function(*specs)

            return stored.get(name, trace)

        self._locate = graph(self.locate.__qualname__, self.locate, PHOTO)
        self._unwrap = graph("unwrap", self.unwrap, PHOTO, POINTS)
        row = tf.TensorSpec([len(self.row(next(iter(self.splits))))])
        columns = shards.fingerprint(type(self).__name__, self.table.names)[:12]
        self._measure = graph(f"measure.{columns}", self.measure, POINTS, *_MAPS, row)

    @functools.cached_property
    def finder(self) -> Finder:
        return Finder(self.weights)

    def list_photos(self) -> dict[str, str]:
        """Returns each photo's split, by its path under the root."""
        return {p.relative_to(self.root).as_posix(): "train" for p in photos.search(self.root)}

    def listed_as(self, name: str) -> str:
        return name

    def locate(self, photo: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the face's points, and whether there is one."""
        faces = self.finder(photo)
        return tf.concat([faces, self.layout.reference[None]], axis=0)[0], tf.size(faces) > 0

    def points(self, path: Path, photo: np.ndarray) -> tf.Tensor:
        points, found = self._locate(photo)
        if not found:
            raise NoFaceError("no face found")
        return points

    def unwrap(self, photo: tf.Tensor, points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        scale = pose.fit(points, self.layout.reference).scale
        return unwrap.unwrap(photo, self.layout.mesh(points), scale, self.layout)

    def face(self, path: Path, photo: np.ndarray) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns a photo's points, texture and visibility."""
        points = self.points(path, photo)
        texture, visibility = self._unwrap(photo, points)
        return points, texture, visibility

    def label(self, row: tf.Tensor, texture: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
        return row

    def measure(
        self, points: tf.Tensor, texture: tf.Tensor, visibility: tf.Tensor, row: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        """Returns the two maps as bytes, the angles and the labels."""
        head = pose.fit(points, self.layout.reference)
        maps = (
            tf.image.convert_image_dtype(x, tf.uint8, saturate=True) for x in (texture, visibility)
        )
        return *maps, pose.to_angles(head.rotation), self.label(row, texture, head.undo(points))

    def row(self, name: str) -> list[float]:
        unknown = [math.nan] * len(self.table.names)
        return self.table.rows.get(labels.key(self.listed_as(name)), unknown)

    def make(self, name: str) -> bytes:
        """Returns one photo's record, or raises InputError with the reason that it has none."""
        path = self.root / name
        points, *maps = self.face(path, photos.read(path).rgb)
        row = np.array(self.row(name), np.float32)
        texture, visibility, angles, known = self._measure(points, *maps, row)
        bgr = cv2.cvtColor(texture, cv2.COLOR_RGB2BGR)
        return records.serialised(
            {
                "name": os.fsencode(name),
                "texture": cv2.imencode(".jpg", bgr, _JPEG)[1].tobytes(),
                "visibility": cv2.imencode(".png", visibility)[1].tobytes(),
                "points": np.asarray(points),
                "angles": angles,
                "labels": known,
            }
        )

    def store(self, shard: shards.Shard, results: Iterator[bytes]) -> None:
        records.write_shard(shard.path, results)


class CelebA(Folder):
    """CelebA's aligned photos, in their official splits."""

    needed = celeba.NEEDED_LABELS
    derived = attributes.NAMES
    notes = (celeba.NOTE,)

    def __init__(self, root: Path, table: Path | None, weights: Store) -> None:
        super().__init__(root, table or celeba.label_file(root), weights)

    def list_photos(self) -> dict[str, str]:
        return celeba.splits(self.root)

    def listed_as(self, name: str) -> str:
        return Path(name).name

    def locate(self, photo: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        guess = Crop.around_box(tf.constant(celeba.FACE_BOX), tf.constant(0.0))
        # A second pass gains 0.02% of the eye distance where the first moves the crop by less.
        points, logit = self.finder.fitter(photo, guess, passes=2, settled=0.1)
        return points, logit > 0

    def label(self, row: tf.Tensor, texture: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
        given = dict(zip(self.table.names, tf.unstack(row), strict=True))
        known = given | celeba.clear_cases(given, texture, shape, self.layout)
        return tf.stack([known[name] for name in self.attributes])


class London(Folder):
    """The London Set's photos, split by person. Their folders say which ones smile."""

    derived = ("smile",)

    def list_photos(self) -> dict[str, str]:
        names = super().list_photos()
        return {name: london.split(name) for name in names if Path(name).name[:3].isdecimal()}

    def row(self, name: str) -> list[float]:
        return [float(london.smiling(name)), *super().row(name)]

    def label(self, row: tf.Tensor, texture: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
        smiling, *given = tf.unstack(row)
        smile = tf.where((smiling == 0) | expression.shows_teeth(shape), smiling, math.nan)
        known = {"smile": smile, **dict(zip(self.table.names, given, strict=True))}
        return tf.stack([known[name] for name in self.attributes])


class _Annotated(Folder):
    """Photos that each have a file of their shape beside them."""

    suffix: str

    def list_photos(self) -> dict[str, str]:
        listed = super().list_photos().items()
        return {
            n: split for n, split in listed if (self.root / n).with_suffix(self.suffix).exists()
        }


class W300LP(_Annotated):
    """300W-LP's unturned photos. The turned ones repeat their marks, which then do not fit."""

    suffix = ".mat"

    def list_photos(self) -> dict[str, str]:
        listed = super().list_photos().items()
        return {
            n: split for n, split in listed if Path(n).stem.endswith("_0") and "_Flip/" not in n
        }

    def points(self, path: Path, photo: np.ndarray) -> tf.Tensor:
        return foreign_shapes.from_300w_lp(path.with_suffix(self.suffix), self.layout)


class PRNet(_Annotated):
    """Photos with the position maps that PRNet made of them."""

    suffix = ".npy"

    def __init__(self, root: Path, table: Path | None, weights: Store) -> None:
        self.indices = foreign_shapes.prnet_indices(root)
        super().__init__(root, table, weights)

    def points(self, path: Path, photo: np.ndarray) -> tf.Tensor:
        return foreign_shapes.from_prnet(path.with_suffix(self.suffix), self.indices, self.layout)


class BU4DFE(_Annotated):
    """Scans. The photo is the scan's texture, and a texel is visible where the scan reaches."""

    suffix = ".wrl"

    def face(self, path: Path, photo: np.ndarray) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        scan = bu4dfe.read(path.with_suffix(self.suffix))
        points = tf.constant(bu4dfe.shape_of(scan, self.layout))
        mesh, scale = self.layout.mesh(points), pose.fit(points, self.layout.reference).scale
        uv, _ = bu4dfe.look_up(scan, position_map(mesh[None]).numpy().reshape(-1, 3))
        texture = sampling.bilinear(photo, np.float32(uv) * sampling.extent(photo)) / 255
        gaps = np.float32(bu4dfe.look_up(scan, mesh.numpy())[1]) / scale
        seen = sampling.smoothstep(gaps, 0.09, 0.06) * self.layout.vertex_validity
        return points, tf.reshape(texture, _MAPS[0].shape), tf.reshape(seen, _MAPS[1].shape)


DATASETS = {
    "folder": Folder,
    "celeba": CelebA,
    "london": London,
    "300w_lp": W300LP,
    "prnet": PRNet,
    "bu4dfe": BU4DFE,
}


def load(dataset: str, root: Path, table: Path | None, model: Path | None) -> Folder:
    return DATASETS[dataset](root, table, Store(model))
