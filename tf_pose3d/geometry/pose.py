"""Head pose from a shape, and a shape at a pose.

Angles are (yaw, pitch, roll) in degrees. A frontal face takes pitch (nose up), then yaw (nose to
the picture's right), then roll (clockwise in the picture).
"""

import math
from typing import NamedTuple

import tensorflow as tf

from tf_pose3d.geometry import landmarks

RADIANS = math.pi / 180


class Pose(NamedTuple):
    """The similarity that carries the reference face onto a face in a photo."""

    scale: tf.Tensor  # [...], pixels between the reference's outer eye corners
    rotation: tf.Tensor  # [..., 3, 3]
    origin: tf.Tensor  # [..., 3], where the middle of the head lies

    def apply(self, points: tf.Tensor) -> tf.Tensor:
        """Moves [..., N, 3] points from the reference's frame to the photo's."""
        turned = tf.matmul(points, self.rotation, transpose_b=True)
        return turned * self.scale[..., None, None] + self.origin[..., None, :]

    def undo(self, points: tf.Tensor) -> tf.Tensor:
        """Moves [..., N, 3] points from the photo's frame to the reference's."""
        centred = (points - self.origin[..., None, :]) / self.scale[..., None, None]
        return tf.matmul(centred, self.rotation)

    def turned(self, angles: tf.Tensor) -> Pose:
        """Returns this pose at the absolute [..., 3] angles; a NaN angle stays as it is."""
        angles = tf.where(tf.math.is_nan(angles), to_angles(self.rotation), angles)
        return self._replace(rotation=from_angles(angles))


def from_angles(angles: tf.Tensor) -> tf.Tensor:
    """Returns the [..., 3, 3] rotation of [..., 3] angles."""
    # It takes a second to import, and a stored graph runs without it.
    from tensorflow_graphics.geometry.transformation import rotation_matrix_3d  # noqa: PLC0415

    return rotation_matrix_3d.from_euler(tf.gather(angles, [1, 0, 2], axis=-1) * RADIANS)


def to_angles(rotation: tf.Tensor) -> tf.Tensor:
    """Returns the [..., 3] angles of a [..., 3, 3] rotation, with pitch within 90 degrees.

    In profile, pitch and roll turn about one axis, and noise would give both large values that
    cancel. Past 70 degrees of yaw the roll therefore fades into the pitch.
    """
    branch = tf.where(rotation[..., 2, 2] < 0, -1.0, 1.0)
    across, down = branch * rotation[..., 0, 0], branch * rotation[..., 1, 0]
    trust = tf.clip_by_value((tf.sqrt(across**2 + down**2) - 0.14) / 0.2, 0.0, 1.0)
    roll = tf.atan2(down, across) * trust
    unroll = from_angles(roll[..., None] * tf.constant([0.0, 0.0, -1 / RADIANS]))
    level = unroll @ rotation
    yaw = tf.atan2(-level[..., 2, 0], level[..., 0, 0])
    pitch = tf.atan2(-level[..., 1, 2], level[..., 1, 1])
    return tf.stack([yaw, pitch, roll], axis=-1) / RADIANS


def fit(points: tf.Tensor, reference: tf.Tensor) -> Pose:
    """Returns the least-squares pose of [..., 468, 3] points against a [468, 3] reference."""
    source = tf.gather(reference, landmarks.RIGID)
    target = tf.gather(points, landmarks.RIGID, axis=-2)
    source_mean, target_mean = tf.reduce_mean(source, axis=0), tf.reduce_mean(target, axis=-2)
    source, target = source - source_mean, target - target_mean[..., None, :]
    values, left, right = tf.linalg.svd(tf.einsum("...ni,nj->...ij", target, source))
    handedness = tf.sign(tf.linalg.det(left) * tf.linalg.det(right))
    signs = tf.stack([tf.ones_like(handedness), tf.ones_like(handedness), handedness], axis=-1)
    rotation = tf.matmul(left * signs[..., None, :], right, transpose_b=True)
    scale = tf.reduce_sum(values * signs, axis=-1) / tf.reduce_sum(source**2)
    origin = target_mean - scale[..., None] * tf.linalg.matvec(rotation, source_mean)
    return Pose(scale, rotation, origin)
