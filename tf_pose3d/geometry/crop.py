"""The square of a photo that the shape network sees."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_pose3d.geometry import sampling
from tf_pose3d.geometry.pose import Pose

_SIDE = 2.6  # in eye distances
_CENTRE = np.array(
    [[0.0, 0.05, 0.7]], np.float32
)  # in the reference's frame: the ear shows in profile
_SIDE_TO_BOX = 1.3


class Crop(NamedTuple):
    """A tilted square. Inside it, x and y run from -1 to 1, and z has the same scale."""

    centre: tf.Tensor  # [..., 2]
    radius: tf.Tensor  # [...], half a side
    tilt: tf.Tensor  # [...], radians clockwise

    @classmethod
    def around_box(cls, box: tf.Tensor, tilt: tf.Tensor) -> "Crop":
        """The first guess, from a detector's [..., 4] box."""
        low, high = box[..., :2], box[..., 2:]
        return cls((low + high) / 2, tf.reduce_max(high - low, axis=-1) * _SIDE_TO_BOX / 2, tilt)

    @classmethod
    def around_head(cls, pose: Pose) -> "Crop":
        """The crop in which a head stands upright, at one size whatever its pose."""
        down = pose.rotation[..., :2, 1]
        tilt = tf.atan2(-down[..., 0], down[..., 1])
        return cls(pose.apply(_CENTRE)[..., 0, :2], pose.scale * _SIDE / 2, tilt)

    def to_photo(self, points: tf.Tensor) -> tf.Tensor:
        """Moves [..., 3] points from one crop to its photo."""
        x, y, z = tf.unstack(points * self.radius, axis=-1)
        cos, sin = tf.cos(self.tilt), tf.sin(self.tilt)
        moved = [cos * x - sin * y + self.centre[0], sin * x + cos * y + self.centre[1], z]
        return tf.stack(moved, axis=-1)

    def cut(self, photo: tf.Tensor, size: int | tf.Tensor) -> tf.Tensor:
        """Returns one crop of a uint8 photo as [size, size, 3], from 0 to 1."""
        step = 2 / tf.cast(size, tf.float32)
        x, y = tf.meshgrid(*[(tf.cast(tf.range(size), tf.float32) + 0.5) * step - 1] * 2)
        xy = self.to_photo(tf.stack([x, y, tf.zeros_like(x)], axis=-1))[..., :2]
        return sampling.filtered(photo, xy, self.radius * step) / 255
