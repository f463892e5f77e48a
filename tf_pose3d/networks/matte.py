"""The matte network says which pixels around a head are the person, and not background.

The cover network, built the same way, says which pixels of a face are something in front of it.
"""

import keras
from keras import layers

from tf_pose3d.networks.layers import (
    PlaceBias,
    conv,
    double,
    fold,
    residual,
    subpixel_head,
)

SIZE = 128


def build(width: int) -> keras.Model:
    """Maps [B, 128, 128, 3] crops to [B, 128, 128, 1] logits."""
    crop = keras.Input((SIZE, SIZE, 3))
    levels = [conv(fold(crop * 4 - 2, 2), width)]
    for multiple in (2, 3, 4, 6):
        levels.append(conv(levels[-1], multiple * width, stride=2))
    x = residual(PlaceBias()(levels.pop()))
    for skip in levels[::-1]:
        x = skip + double(layers.Conv2D(skip.shape[-1], 1)(x))
        x = x if skip is levels[0] else residual(x)
    return keras.Model(crop, 2 * subpixel_head(conv(x, width), 1), name="matte")
