"""From a box around a face to its 3D points."""

import functools

import tensorflow as tf

from tf_pose3d.geometry import pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.networks import shape
from tf_pose3d.store import Store


class Fitter(tf.Module):
    def __init__(self, weights: Store) -> None:
        super().__init__()
        layout = self.layout = weights.layout
        self.network = weights.load(
            "shape", functools.partial(shape.build, layout.mean, layout.basis)
        )

    def __call__(self, photo: tf.Tensor, crop: Crop, passes: int) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the [468, 3] points of the face in a crop, and the logit of its being a face.

        Each pass crops around the last one's result, and averages the crop with its mirror image.
        Depth is measured from the middle of the head.
        """
        points, logit = tf.zeros(self.layout.reference.shape), tf.constant(0.0)
        for _ in tf.range(passes):
            picture = crop.cut(photo, shape.CROP_SIZE)
            both, logits = self.network(tf.stack([picture, picture[:, ::-1]]))
            both = tf.debugging.check_numerics(both, "shape network")
            points = crop.to_photo((both[0] + self.layout.flip(both[1])) / 2)
            logit = tf.reduce_mean(logits)
            head = pose.fit(points, self.layout.reference)
            points -= head.origin * (0, 0, 1)
            crop = Crop.around_head(head)
        return points, logit
