"""A small face recogniser, in the role that Light CNN has in CAPG-GAN's identity term."""

import keras
from keras import layers, ops

from tf_pose3d.networks.shape import CROP_SIZE, levels


def build(width: int) -> keras.Model:
    """Maps the shape network's [B, 128, 128, 3] crops to its last two layers, at unit length."""
    crop = keras.Input((CROP_SIZE, CROP_SIZE, 3))
    features = layers.Flatten()(levels(crop, width)[-1])
    outputs = features, layers.Dense(4 * width)(features)
    return keras.Model(
        crop, tuple(ops.normalize(ops.cast(x, "float32")) for x in outputs), name="embedder"
    )
