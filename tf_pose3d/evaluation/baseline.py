"""Edits a photo with a trained 2D StarGAN or CycleGAN, for the paper's comparisons."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from tf_pose3d.attributes import PAPER_CODE
from tf_pose3d.editing import translation
from tf_pose3d.editing.finding import PHOTO
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import landmarks
from tf_pose3d.store import Store


class Baseline:
    def __init__(self, run_dir: Path) -> None:
        found = translation.Translator.among(("cyclegan_2d", "stargan_2d"), Store(run_dir))
        if found is None:
            raise InputError(f"{run_dir}: holds no cyclegan_2d.npz or stargan_2d.npz")
        self.translator = found
        specs = [PHOTO, tf.TensorSpec([landmarks.POINTS, 3]), tf.TensorSpec([], tf.int32)]
        self._run = tf.function(self._added, specs)

    def add(self, rgb: np.ndarray, points: tf.Tensor, name: str) -> np.ndarray:
        return self._run(rgb, points, list(PAPER_CODE).index(name)).numpy()

    def _added(self, photo: tf.Tensor, points: tf.Tensor, bit: tf.Tensor) -> tf.Tensor:
        """As with UV models, the generator's change is added to the photo's own pixels."""
        crop = translation.square(points, self.translator.layout)
        change = self.translator.change(crop.cut(photo, self.translator.size)[None], bit)[0]
        height, width = tf.shape(photo)[0], tf.shape(photo)[1]
        xy = tf.cast(tf.stack(tf.meshgrid(tf.range(width), tf.range(height)), -1), "float32") + 0.5
        inside = tf.reduce_max(tf.abs(crop.from_photo(xy)), axis=-1, keepdims=True) <= 1
        result = tf.cast(photo, tf.float32) + tf.where(inside, 255 * crop.read(change, xy), 0.0)
        return tf.saturate_cast(tf.round(result), tf.uint8)
