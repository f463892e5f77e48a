"""The judge's batches: real and turned photos, with their attributes."""

import numpy as np
import tensorflow as tf

from tf_pose3d.data import crops, pictures
from tf_pose3d.data.records import Records
from tf_pose3d.geometry import pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import Layout
from tf_pose3d.networks.shape import CROP_SIZE

_VARIED = 0.4  # Few, since lipstick and stubble are matters of colour and grain.


class JudgeBatches:
    """Holds one split in memory, as JPEGs. A batch depends on its seed alone."""

    def __init__(self, records: Records, split: str, layout: Layout, size: int) -> None:
        columns = records.whole(split)
        self._photos, self.labels = columns["photo"].numpy(), columns["labels"].numpy()
        self.real, self._size = columns["group"].numpy() == b"photo", size
        heads = pose.fit(columns["points"], layout.reference)
        self._crops = crops.table(Crop.around_head(heads))

    def __call__(self, seed: tf.Tensor) -> dict[str, tf.Tensor]:
        crop, labels = tf.numpy_function(self._batch, [seed], [tf.uint8, tf.float32], False)
        crop = tf.ensure_shape(crop, [self._size, CROP_SIZE, CROP_SIZE, 3])
        labels = tf.ensure_shape(labels, [self._size, self.labels.shape[1]])
        return {"crop": tf.cast(crop, tf.float32) / 255, "labels": labels}

    def _batch(self, seed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng(seed)
        chosen = random.integers(len(self._photos), size=self._size)
        cuts = [self.cut(i, random.normal(size=4), random.random() < 0.5) for i in chosen]
        varied = [
            pictures.vary(crop, random) if random.random() < _VARIED else crop for crop in cuts
        ]
        return np.stack(varied), self.labels[chosen]

    def cut(self, index: int, jitter: np.ndarray, flip: bool) -> np.ndarray:
        """Returns one crop, with its place, size and tilt off by [4] standard deviations."""
        x, y, radius, tilt = self._crops[index]
        into = crops.axes(radius * np.exp(0.04 * jitter[2]), tilt + 0.06 * jitter[3], flip)
        centre = (x, y) + 0.03 * radius * jitter[:2]
        return crops.cut(pictures.decode(self._photos[index]), centre, into, CROP_SIZE)
