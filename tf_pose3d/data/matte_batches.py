"""The matte network's batches: heads with their teacher's mattes, some on another's background."""

import cv2
import numpy as np
import tensorflow as tf

from tf_pose3d.data import crops, pictures
from tf_pose3d.data.records import Records
from tf_pose3d.geometry import pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import Layout
from tf_pose3d.networks.matte import SIZE

_MOVED = 0.3  # the share of people who get another background


class MatteBatches:
    """Holds one split in memory, as files. A batch depends on its seed alone."""

    def __init__(self, records: Records, split: str, layout: Layout, size: int) -> None:
        columns = records.whole(split)
        self._photos, self._mattes = columns["photo"].numpy(), columns["matte"].numpy()
        heads, self._size = pose.fit(columns["points"], layout.reference), size
        self._crops = crops.table(Crop.around_hair(heads))
        # Side views are rare in the photos, and the ones that a turn most needs a matte for.
        chances = 1 + (np.minimum(abs(pose.to_angles(heads.rotation).numpy()[:, 0]), 55) / 22) ** 3
        self._chances = chances.astype(float) / chances.sum(dtype=float)

    def __call__(self, seed: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns each `crop`, its `matte`, and where that is `known`: inside the photo."""
        stack = tf.numpy_function(self._batch, [seed], tf.uint8, stateful=False)
        stack = tf.cast(tf.ensure_shape(stack, [self._size, SIZE, SIZE, 5]), tf.float32) / 255
        return {"crop": stack[..., :3], "matte": stack[..., 3:4], "known": stack[..., 4:]}

    def _batch(self, seed: np.ndarray) -> np.ndarray:
        random = np.random.default_rng(seed)
        chosen = random.choice(len(self._photos), self._size, p=self._chances)
        return np.stack([self._example(index, random) for index in chosen])

    def _example(self, index: int, random: np.random.Generator) -> np.ndarray:
        photo = pictures.decode(self._photos[index])
        matte = pictures.decode(self._mattes[index], cv2.IMREAD_GRAYSCALE)
        x, y, radius, tilt = self._crops[index]
        centre = (x, y) + random.normal(0, 0.04, 2) * radius
        radius *= np.exp(random.normal(-0.03, 0.06))
        into = crops.axes(radius, tilt + random.normal(0, 0.1), random.random() < 0.5)
        crop, truth = (crops.cut(picture, centre, into, SIZE) for picture in (photo, matte))
        known = crops.cut(np.full_like(matte, 255), centre, into, SIZE, cv2.BORDER_CONSTANT)
        if random.random() < _MOVED:
            other = pictures.decode(self._photos[random.integers(len(self._photos))])
            corner = cv2.resize(other[: random.integers(4, 70), :40], (SIZE, SIZE))
            alpha = truth / np.float32(255)
            crop = cv2.blendLinear(crop, corner, alpha, 1 - alpha)
        return np.dstack([pictures.vary(crop, random), truth, known])
