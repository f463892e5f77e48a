"""The shape network's batches: labelled photos, cropped and varied afresh at every step."""

import cv2
import numpy as np
import tensorflow as tf

from tf_pose3d.data.records import Records
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import FLIP_X, Layout
from tf_pose3d.networks.shape import CROP_SIZE

# Each group's share of the faces in a batch: photos labelled by the teacher, the same turned by
# our renderer, and real profiles fitted to their marks.
SHARES = {b"photo": 0.58, b"turned": 0.32, b"profile": 0.10}
_NOT_A_FACE = 0.07
_FIRST_PASS = 0.3  # the share of crops as loose as a detector's box


class ShapeBatches:
    """Holds one split in memory, as JPEGs. A batch depends on its seed alone."""

    def __init__(self, records: Records, split: str, layout: Layout) -> None:
        columns = records.read(split).batch(records.manifest.counts[split]).get_single_element()
        self._mirror = layout.mirror
        self._photos = columns["photo"].numpy()
        self._points = columns["points"].numpy()
        crops = Crop.around_head(pose.fit(self._points, layout.reference))
        self._crops = np.column_stack([part.numpy() for part in crops])
        groups, member, sizes = np.unique(
            columns["group"].numpy(), return_inverse=True, return_counts=True
        )
        chances = (np.array([SHARES[group] for group in groups]) / sizes)[member]
        self._chances = chances / chances.sum()

    def batch(self, seed: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns uint8 [B, 128, 128, 3] crops, their [B, 468, 3] points, and [B] 'is a face'."""
        random = np.random.default_rng(seed)
        chosen = random.choice(len(self._photos), size, p=self._chances)
        is_face = random.random(size) > _NOT_A_FACE
        cuts = [self._cut(i, face, random) for i, face in zip(chosen, is_face, strict=True)]
        crops = [crop for crop, _ in cuts]
        varied = [_vary(crop, crops[i - 1], random) for i, crop in enumerate(crops)]
        return np.stack(varied), np.stack([p for _, p in cuts]), is_face.astype(np.float32)

    def at(self, seed: tf.Tensor, size: int) -> dict[str, tf.Tensor]:
        """`batch`, for use in a tf.data map."""
        crop, points, is_face = tf.numpy_function(
            self.batch, [seed, size], [tf.uint8, tf.float32, tf.float32], stateful=False
        )
        return {
            "crop": tf.cast(tf.ensure_shape(crop, [size, CROP_SIZE, CROP_SIZE, 3]), "float32")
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
        centre, cos, sin = (x, y) + offset * radius, np.cos(tilt + turn), np.sin(tilt + turn)
        into = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) / (radius * zoom)
        points = self._points[index]
        points = (points - (*centre, points[:, 2].mean())) @ into.T
        if random.random() < 0.5:
            into, points = into * FLIP_X[:, None], points[self._mirror] * FLIP_X
        # OpenCV puts a pixel's centre at whole coordinates, half a pixel from ours.
        linear = into[:2, :2] * CROP_SIZE / 2
        matrix = np.column_stack([linear, linear @ (0.5 - centre) + (CROP_SIZE - 1) / 2])
        photo = cv2.imdecode(np.frombuffer(self._photos[index], np.uint8), cv2.IMREAD_COLOR_RGB)
        if photo is None:
            raise InputError(f"record {index} holds no JPEG")
        crop = cv2.warpAffine(
            photo, matrix, (CROP_SIZE, CROP_SIZE), borderMode=cv2.BORDER_REPLICATE
        )
        return crop, points.astype(np.float32)


def _vary(crop: np.ndarray, other: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Covers part of a crop with part of another, and changes its sharpness, light and colour."""
    if random.random() < 0.25:
        crop = crop.copy()
        height, width = size = random.integers(12, 56, 2)
        (top, left), (from_top, from_left) = random.integers(0, CROP_SIZE - size, (2, 2))
        patch = other[::-1][from_top : from_top + height, from_left : from_left + width]
        crop[top : top + height, left : left + width] = patch
    sharpness = random.random()
    if sharpness < 0.15:
        crop = cv2.GaussianBlur(crop, (0, 0), random.uniform(0.6, 2.0))
    elif sharpness < 0.45:
        amount = random.uniform(0.3, 1.2)
        crop = cv2.addWeighted(crop, 1 + amount, cv2.blur(crop, (3, 3)), -amount, 0)
    saturation = 0.0 if random.random() < 0.08 else random.uniform(0.6, 1.3)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    mix *= np.exp(random.normal(-0.08, 0.22) + random.normal(0, 0.06, (3, 1)))
    crop = cv2.transform(crop, np.column_stack([mix, np.full(3, random.normal(4, 10))]))
    curve = np.linspace(0, 1, 256) ** np.exp(random.normal(0.05, 0.25))
    return cv2.LUT(crop, np.round(curve * 255).astype(np.uint8))
