"""What the stages hand to each other: a fitted face, and a change to it."""

import math
from typing import NamedTuple

import tensorflow as tf

from tf_pose3d.geometry import landmarks
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE


class Fitted(NamedTuple):
    """A face in a photo, with its texture."""

    points: tf.Tensor  # [468, 3]
    visibility: tf.Tensor  # [64, 64, 1]
    texture: tf.Tensor  # [256, 256, 3], completed
    clear: tf.Tensor  # [64, 64, 1]: 0 where a hand or the like is in front
    hair: tf.Tensor  # [3]: its colour, or NaN if that is not known

    @classmethod
    def bare(cls, points: tf.Tensor, visibility: tf.Tensor, texture: tf.Tensor) -> Fitted:
        """Returns a face of whose surroundings nothing is known."""
        return cls(points, visibility, texture, tf.ones_like(visibility), tf.fill([3], math.nan))


class Edit(NamedTuple):
    """A change to a face: colours become `keep * colour + paint`, and the mesh moves."""

    keep: tf.Tensor  # [256, 256, 3]
    paint: tf.Tensor  # [256, 256, 3]
    motion: tf.Tensor  # [V, 3], in the reference's frame
    lift: tf.Tensor  # the same, for how far the paint stands off the skin, which stays

    @classmethod
    def none(cls) -> Edit:
        size, still = (MAP_SIZE, MAP_SIZE, 3), tf.zeros([GRID_SIZE**2, 3])
        return cls(tf.ones(size), tf.zeros(size), still, still)

    def apply(self, texture: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(self.keep * texture + self.paint, 0.0, 1.0)

    def then(self, other: Edit) -> Edit:
        paint = other.keep * self.paint + other.paint
        moves = self.motion + other.motion, self.lift + other.lift
        return Edit(other.keep * self.keep, paint, *moves)


GRID, _MAP = tf.TensorSpec([GRID_SIZE, GRID_SIZE, 1]), tf.TensorSpec([MAP_SIZE, MAP_SIZE, 3])
FITTED = Fitted(tf.TensorSpec([landmarks.POINTS, 3]), GRID, _MAP, GRID, tf.TensorSpec([3]))
EDIT = Edit(_MAP, _MAP, *[tf.TensorSpec([GRID_SIZE**2, 3])] * 2)
