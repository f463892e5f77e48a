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
        self.layout = weights.layout
        self.network = weights.load("shape", functools.partial(shape.build, self.layout))

    def __call__(self, photo: tf.Tensor, crop: Crop, passes: int) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the [468, 3] points of the face in a crop, and the logit of its being a face.

        Each pass crops around the last one's result. Depth is measured from the middle of the head.
        """
        points, logit = tf.zeros(self.layout.reference.shape), tf.constant(0.0)
        for _ in tf.range(passes):
            picture = crop.cut(photo, self.network.input_shape[1])
            found, logits = self.network(picture[None])[:2]
            points = crop.to_photo(tf.debugging.check_numerics(found[0], "shape network"))
            logit = logits[0]
            head = pose.fit(points, self.layout.reference)
            points -= head.origin * (0, 0, 1)
            crop = Crop.around_head(head)
        return points, logit
