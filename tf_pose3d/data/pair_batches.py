"""Batches of two photos of one person: of any two moments, or two views of one."""

import numpy as np
import tensorflow as tf

from tf_pose3d.data import crops, pictures
from tf_pose3d.data.records import Records
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import Layout
from tf_pose3d.networks.shape import CROP_SIZE

_REAL_TARGET = 3.0  # times as likely as a rendered one, which has the renderer's faults
_JITTER = 0.025


class PairBatches:
    """Holds one split in memory, as JPEGs. `shared` is what a pair shares: person or sitting."""

    def __init__(
        self, records: Records, split: str, layout: Layout, size: int, shared: str
    ) -> None:
        columns = records.whole(records.or_train(split))
        self._size, self._one_moment, self._mirror = size, shared == "sitting", layout.mirror
        self._photos, self._points = columns["photo"].numpy(), columns["points"].numpy()
        self._chances = np.where(columns["group"].numpy() == b"photo", _REAL_TARGET, 1.0)
        self._crops = crops.table(Crop.around_head(pose.fit(self._points, layout.reference)))
        _, member, sizes = np.unique(columns[shared], return_inverse=True, return_counts=True)
        groups = np.split(np.argsort(member, kind="stable"), np.cumsum(sizes)[:-1])
        self._groups = [group for group in groups if len(group) > 1]
        if not self._groups:
            raise InputError(f"{records.folder}: has no {shared} with two photos")

    def __call__(self, seed: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns [B, 2, 128, 128, 3] `crops`, source then target, and their `points`."""
        cuts, points = tf.numpy_function(self._batch, [seed], [tf.uint8, tf.float32], False)
        cuts = tf.ensure_shape(cuts, [self._size, 2, CROP_SIZE, CROP_SIZE, 3])
        points = tf.ensure_shape(points, [self._size, 2, *self._points.shape[1:]])
        return {"crops": tf.cast(cuts, tf.float32) / 255, "points": points}

    def _batch(self, seed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        random, count = np.random.default_rng(seed), len(self._groups)
        chosen = random.choice(count, self._size, replace=count < self._size)
        cuts, points = zip(*(self._pair(self._groups[i], random) for i in chosen), strict=True)
        return np.stack(cuts), np.stack(points)

    def _pair(self, group: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        chances = self._chances[group] / self._chances[group].sum()
        rows = random.choice(group, 2, replace=False, p=chances)[::-1]
        # Two views of one moment are varied alike, and two moments each in its own way.
        seeds = random.integers(2**63, size=2)[[0, 0 if self._one_moment else 1]]
        cuts = map(self._cut, rows, map(np.random.default_rng, seeds))
        return tuple(map(np.stack, zip(*cuts, strict=True)))

    def _cut(self, row: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        x, y, radius, tilt = self._crops[row]
        jitter, flip = random.normal(0, _JITTER, 4), random.random() < 0.5
        centre = (x, y) + radius * jitter[:2] / 2
        into = crops.axes(radius * np.exp(jitter[2]), tilt + jitter[3], flip)
        crop = crops.cut(pictures.decode(self._photos[row]), centre, into, CROP_SIZE)
        points = crops.placed(self._points[row], centre, into)
        return pictures.vary(crop, random), points[self._mirror] if flip else points
