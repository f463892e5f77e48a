"""The shape network's batches: labelled photos, cropped and varied afresh at every step."""

import numpy as np
import tensorflow as tf

from tf_pose3d.data import crops, disguises, pictures
from tf_pose3d.data.records import Records
from tf_pose3d.geometry import pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import Layout

# Each group's share of the faces in a batch, and how often it is shown in mirror image. The teacher
# is not symmetric, so a photo is flipped only with the points that it gave for the flipped photo.
GROUPS = {
    b"photo": (0.37, 0.0),
    b"mirrored": (0.37, 1.0),
    b"turned": (0.22, 0.5),
    b"profile": (0.04, 0.5),
}
_NOT_A_FACE = 0.04
_FIRST_PASS = 0.12  # the share of crops as loose as a detector's box
_DISGUISED = 0.1


class ShapeBatches:
    """Holds one split in memory, as JPEGs. A batch depends on its seed alone."""

    def __init__(self, records: Records, split: str, layout: Layout, side: int) -> None:
        columns, self._side = records.whole(split), side
        self._mirror = layout.mirror
        self._photos = columns["photo"].numpy()
        self._points = columns["points"].numpy()
        self._crops = crops.table(Crop.around_head(pose.fit(self._points, layout.reference)))
        groups, member, sizes = np.unique(
            columns["group"].numpy(), return_inverse=True, return_counts=True
        )
        shares, flips = np.array([GROUPS[group] for group in groups]).T
        chances, self._flips = (shares / sizes)[member], flips[member]
        self._chances = chances / chances.sum()

    def batch(self, seed: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns uint8 [B, S, S, 3] crops, their [B, 468, 3] points, and [B] 'is a face'."""
        random = np.random.default_rng(seed)
        chosen = random.choice(len(self._photos), size, p=self._chances)
        is_face = random.random(size) > _NOT_A_FACE
        cuts = [self._cut(i, face, random) for i, face in zip(chosen, is_face, strict=True)]
        varied = [_vary(*cut, cuts[i - 1][0], random) for i, cut in enumerate(cuts)]
        return np.stack(varied), np.stack([p for _, p in cuts]), is_face.astype(np.float32)

    def at(self, seed: tf.Tensor, size: int) -> dict[str, tf.Tensor]:
        """`batch`, for use in a tf.data map."""
        crop, points, is_face = tf.numpy_function(
            self.batch, [seed, size], [tf.uint8, tf.float32, tf.float32], stateful=False
        )
        return {
            "crop": tf.cast(tf.ensure_shape(crop, [size, self._side, self._side, 3]), "float32")
            / 255,
            "points": tf.ensure_shape(points, [size, *self._points.shape[1:]]),
            "is_face": tf.ensure_shape(is_face, [size]),
        }

    def _cut(
        self, index: int, is_face: bool, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        x, y, radius, tilt = self._crops[index]
        if not is_face:  # hair, clothes, background, or a small part of a face
            zoom, angle = random.uniform(0.15, 0.55), random.uniform(0, 2 * np.pi)
            shift = random.uniform(1.0 if zoom > 0.3 else 0.0, 1.5)
            offset, turn = shift * np.array([np.cos(angle), np.sin(angle)]), random.normal(0, 1)
        elif random.random() < _FIRST_PASS:
            offset, zoom = random.normal(0, 0.13, 2), np.exp(random.normal(0, 0.15))
            turn = random.normal(0, 0.42)
        else:
            offset, zoom = random.normal(0, 0.025, 2), np.exp(random.normal(0, 0.03))
            turn = random.normal(0, 0.05)
        centre, flip = (x, y) + offset * radius, random.random() < self._flips[index]
        into = crops.axes(radius * zoom, tilt + turn, flip)
        points = crops.placed(self._points[index], centre, into)
        crop = crops.cut(pictures.decode(self._photos[index]), centre, into, self._side)
        return crop, points[self._mirror] if flip else points


def _vary(
    crop: np.ndarray, points: np.ndarray, other: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    if random.random() < _DISGUISED:
        disguise = disguises.ALL[random.integers(len(disguises.ALL))]
        crop = disguise(crop, (points[:, :2] + 1) * len(crop) / 2 - 0.5, other, random)
    return pictures.vary(crop, random, often=0.55)
