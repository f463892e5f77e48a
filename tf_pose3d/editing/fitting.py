"""From a box around a face to its 3D points."""

import functools

import tensorflow as tf

from tf_pose3d.geometry import pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.networks import shape
from tf_pose3d.store import Store

_SETTLED = 0.04  # about the jitter of the crops that the network trains on
_NO_FACE = 0.0  # Faces in a detector's box score about 9.


def _apart(a: Crop, b: Crop) -> tf.Tensor:
    moves = tf.norm(a.centre - b.centre) / b.radius, a.radius / b.radius - 1, a.tilt - b.tilt
    return tf.reduce_max(tf.abs(tf.stack(moves)))


class Fitter(tf.Module):
    def __init__(self, weights: Store) -> None:
        super().__init__()
        self.layout = weights.layout
        self.network = weights.load("shape", functools.partial(shape.build, self.layout))

    def __call__(
        self, photo: tf.Tensor, crop: Crop, passes: int, settled: float = _SETTLED
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the [468, 3] points of the face in a crop, and the logit of its being a face.

        Each pass crops around the last one's result, until that moves by less than `settled`, in
        radii, or is plainly no face. Depth is measured from the middle of the head.
        """
        points, logit = tf.zeros(self.layout.reference.shape), tf.constant(0.0)
        left = tf.constant(passes)
        while left > 0:
            picture = crop.cut(photo, self.network.input_shape[1])
            found, logits = self.network(picture[None])[:2]
            points = crop.to_photo(tf.debugging.check_numerics(found[0], "shape network"))
            logit = logits[0]
            head = pose.fit(points, self.layout.reference)
            points -= head.origin * (0, 0, 1)
            before, crop = crop, Crop.around_head(head)
            done = (_apart(before, crop) < settled) | (logit < _NO_FACE)
            left = tf.where(done, 0, left - 1)
        return points, logit
