"""Asks the judge which attributes a face has."""

import tensorflow as tf

from tf_pose3d import attributes
from tf_pose3d.editing.finding import PHOTO
from tf_pose3d.geometry import landmarks, pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.networks import judge, shape
from tf_pose3d.store import Store


class Judge(tf.Module):
    def __init__(self, weights: Store) -> None:
        super().__init__()
        self.layout, self.network = weights.layout, weights.load("judge", judge.build)

    @tf.function(input_signature=[PHOTO, tf.TensorSpec([landmarks.POINTS, 3])])
    def __call__(self, photo: tf.Tensor, points: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns a probability for each of the judge's labels, and for each of our attributes."""
        crop = Crop.around_head(pose.fit(points, self.layout.reference)).cut(photo, shape.CROP_SIZE)
        logits = tf.reduce_mean(self.network(tf.stack([crop, crop[:, ::-1]])), axis=0)
        chances = tf.unstack(tf.sigmoid(tf.debugging.check_numerics(logits, "judge")))
        labels = dict(zip(judge.LABELS, chances, strict=True))
        worn, dark = labels["eyeglasses"], labels["dark"]
        ours = {attributes.find(name).name: labels[name] for name in judge.LABELS[:5]}
        return {**labels, **ours, "sunglasses": worn * dark, "glasses": worn * (1 - dark)}
