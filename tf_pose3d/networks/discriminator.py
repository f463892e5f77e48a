"""The compact discriminator of both GANs: one trunk, with verdicts on patches and on the whole."""

import keras
from keras import layers, ops

from tf_pose3d.networks.layers import PlaceBias, conv, dense, fold

# 3DA-GAN's verdicts: a real texture (Q), a real one without and with the attribute (A), and
# whether the attribute is there at all.
QUALITY, WITHOUT, WITH, PRESENCE = range(4)


def build(size: tuple[int, int], verdicts: int, width: int) -> keras.Model:
    """Maps a [B, H, W, 3] texture and a [B, 1] view to logits: [B, patches, K] and [B, 1, K]."""
    texture, view = keras.Input((*size, 3)), keras.Input((1,))
    x = conv(conv(fold(texture * 4 - 2, 2), 2 * width), 3 * width, stride=2)
    x = conv(PlaceBias()(conv(x, 4 * width, stride=2)), 4 * width)
    patches = layers.Reshape((-1, verdicts))(layers.Conv2D(verdicts, 1)(x))
    x = layers.Flatten()(conv(conv(x, 4 * width, stride=2), 2 * width, 1))
    x = dense(layers.Concatenate()([dense(x, 4 * width), view]), 4 * width)
    whole = layers.Dense(verdicts, dtype="float32")(x)[:, None]
    return keras.Model((texture, view), (ops.cast(patches, "float32"), whole), name="discriminator")
