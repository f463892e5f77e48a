"""Asks the judge which attributes a face has."""

import keras
import numpy as np
import tensorflow as tf

from tf_pose3d import attributes
from tf_pose3d.geometry import pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import Layout
from tf_pose3d.networks import judge, shape


def chances(network: keras.Model, photo: tf.Tensor, points: tf.Tensor, layout: Layout) -> tf.Tensor:
    """Returns a probability for each of the judge's labels."""
    crop = Crop.around_head(pose.fit(points, layout.reference)).cut(photo, shape.CROP_SIZE)
    logits = tf.reduce_mean(network(tf.stack([crop, crop[:, ::-1]])), axis=0)
    return tf.sigmoid(tf.debugging.check_numerics(logits, "judge"))


def named(chances: np.ndarray) -> dict[str, float]:
    """Returns those probabilities by name, with one for each of our attributes."""
    labels = dict(zip(judge.LABELS, chances.tolist(), strict=True))
    worn, dark = labels["eyeglasses"], labels["dark"]
    ours = {attributes.find(name).name: labels[name] for name in judge.LABELS[:5]}
    return {**labels, **ours, "sunglasses": worn * dark, "glasses": worn * (1 - dark)}
