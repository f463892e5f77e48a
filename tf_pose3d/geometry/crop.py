"""The squares of a photo that the shape and matte networks see."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_pose3d.geometry import sampling
from tf_pose3d.geometry.pose import Pose

_SIDE = 2.6  # in eye distances
# In the reference's frame. It lies far enough back that the ear shows in profile.
_CENTRE = np.array([[0.0, 0.05, 0.7]], np.float32)
_CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (-1, 1, 0), (1, 1, 0)], np.float32)
_SIDE_TO_BOX = 1.3
HAIR_RADIUS = 2.1  # in eye distances


class Crop(NamedTuple):
    """A tilted square. Inside it, x and y run from -1 to 1, and z has the same scale."""

    centre: tf.Tensor  # [..., 2]
    radius: tf.Tensor  # [...], half a side
    tilt: tf.Tensor  # [...], radians clockwise

    @classmethod
    def around_box(cls, box: tf.Tensor, tilt: tf.Tensor) -> Crop:
        """The first guess, from a detector's [..., 4] box."""
        low, high = box[..., :2], box[..., 2:]
        return cls((low + high) / 2, tf.reduce_max(high - low, axis=-1) * _SIDE_TO_BOX / 2, tilt)

    @classmethod
    def around_head(cls, pose: Pose) -> Crop:
        """The crop in which a head stands upright, at one size whatever its pose."""
        down = pose.rotation[..., :2, 1]
        tilt = tf.atan2(-down[..., 0], down[..., 1])
        return cls(pose.apply(_CENTRE)[..., 0, :2], pose.scale * _SIDE / 2, tilt)

    @classmethod
    def around_hair(cls, pose: Pose) -> Crop:
        """The upright crop that holds the whole head, with its hair and neck."""
        return cls(pose.origin[..., :2], pose.scale * HAIR_RADIUS, cls.around_head(pose).tilt)

    def from_photo(self, xy: tf.Tensor) -> tf.Tensor:
        """Moves [..., 2] points from a photo to one crop of it."""
        cos, sin = tf.cos(self.tilt), tf.sin(self.tilt)
        x, y = tf.unstack((xy - self.centre) / self.radius, axis=-1)
        return tf.stack([cos * x + sin * y, cos * y - sin * x], axis=-1)

    def enter(self, points: tf.Tensor) -> tf.Tensor:
        """The inverse of `to_photo`."""
        return tf.concat([self.from_photo(points[..., :2]), points[..., 2:] / self.radius], axis=-1)

    def to_photo(self, points: tf.Tensor) -> tf.Tensor:
        """Moves [..., 3] points from one crop to its photo."""
        x, y, z = tf.unstack(points * self.radius, axis=-1)
        cos, sin = tf.cos(self.tilt), tf.sin(self.tilt)
        moved = [cos * x - sin * y + self.centre[0], sin * x + cos * y + self.centre[1], z]
        return tf.stack(moved, axis=-1)

    def read(self, picture: tf.Tensor, xy: tf.Tensor) -> tf.Tensor:
        """Samples an [S, S, C] picture of one crop at [..., 2] points of its photo."""
        return sampling.bilinear(picture, (self.from_photo(xy) + 1) * (picture.shape[0] / 2))

    def cut(self, photo: tf.Tensor, size: int | tf.Tensor) -> tf.Tensor:
        """Returns one crop of a uint8 photo as [size, size, 3], from 0 to 1."""
        corners = self.to_photo(_CORNERS)[:, :2]
        return sampling.square(photo, corners, size) / 255
