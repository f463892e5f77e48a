"""The judge: an attribute classifier on photos. It scores edits, and never trains a generator."""

import keras
from keras import KerasTensor, layers

from tf_pose3d.networks.layers import dense
from tf_pose3d.networks.shape import CROP_SIZE, levels

# CelebA's names, then one that is model-labelled: whether the lenses of eyeglasses are dark.
LABELS = ("eyeglasses", "wearing_lipstick", "5_o_clock_shadow", "smiling", "bangs", "male", "dark")


class Thresholds(layers.Layer):
    """Holds the logit above which each label is given. They are set on validation faces."""

    def __init__(self) -> None:
        super().__init__(name="thresholds", dtype="float32")
        self.logits = self.add_weight(shape=(len(LABELS),), initializer="zeros", trainable=False)

    def call(self, x: KerasTensor) -> KerasTensor:
        return x - self.logits


def build(width: int) -> keras.Model:
    """Maps the shape network's [B, 128, 128, 3] crops to [B, 7] logits, less their thresholds."""
    crop = keras.Input((CROP_SIZE, CROP_SIZE, 3))
    x = dense(layers.Flatten()(levels(crop, width)[-1]), 2 * width)
    logits = layers.Dense(len(LABELS), kernel_initializer="zeros", dtype="float32")(x)
    return keras.Model(crop, Thresholds()(logits), name="judge")
