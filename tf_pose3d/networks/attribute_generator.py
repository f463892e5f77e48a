"""3DA-GAN's compact generator (section 3.3): adds or removes one attribute in its window.

It predicts an edit, `keep * texture + paint`, instead of a new texture. The same edit applied to
the photo's own pixels keeps all the detail that it does not cover.
"""

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from tf_pose3d.geometry import landmarks
from tf_pose3d.networks.layers import (
    PlaceBias,
    conv,
    dense,
    double,
    fold,
    recolour,
    subpixel_head,
)

STYLE_SIZE = 8
STYLES = 8

# Lightness, then two hues that move more slowly: otherwise early paint comes in rainbow colours.
_TO_RGB = np.float32([[1.5, 1.5, 1.5], [0.5, 0.0, -0.5], [0.2, -0.4, 0.2]])


class Findings(layers.Layer):
    """Keeps what training measured beside the weights: typical styles, and the shape's motion."""

    def __init__(self) -> None:
        super().__init__(name="findings", dtype="float32")
        self.styles, self.motion = (
            self.add_weight(shape=shape, initializer="zeros", trainable=False)
            for shape in ((STYLES, STYLE_SIZE), (3, landmarks.POINTS, 3))
        )

    def call(self, x: KerasTensor) -> KerasTensor:
        return x


def build(mask: np.ndarray, tints: bool, width: int) -> keras.Model:
    """Builds a generator that changes nothing outside an [H, W, 1] mask.

    Inputs: `texture` [B, H, W, 3]; `colour` [B, 3], the person's own; `view` [B, 1], how far the
    window is turned to the camera; `style` [B, 8]. Outputs: `keep` and `paint`; `style`, the one
    it sees in the texture; and `raw`, the maps before their activations.
    """
    height, breadth, _ = mask.shape
    shapes = {"texture": (height, breadth, 3), "colour": (3,), "view": (1,), "style": (STYLE_SIZE,)}
    inputs = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
    texture, colour, view, style = inputs.values()
    # Relative to the person's own colour, dark and light faces look alike to the network.
    x = (texture - colour[:, None, None]) / (ops.mean(colour, axis=-1)[:, None, None, None] + 0.15)
    skips = [conv(fold(2 * x, 2), width)]
    for multiple in (2, 4, 4):
        skips.append(conv(skips[-1], multiple * width, stride=2))
    x = skips.pop()
    summary = dense(layers.Flatten()(conv(x, width, 1)), 4 * width)
    seen_style = layers.Dense(STYLE_SIZE, dtype="float32")(summary)
    code = layers.Concatenate()([summary, style, view, colour * 4 - 2])
    code = dense(code, 4 * width)
    spread = layers.Reshape((*x.shape[1:3], width))(dense(code, x.shape[1] * x.shape[2] * width))
    x = conv(layers.Concatenate()([x, spread]), 4 * width)
    for skip in reversed(skips):
        if x.shape[-1] != skip.shape[-1]:
            x = conv(x, skip.shape[-1])
        shift = layers.Dense(skip.shape[-1])(code)[:, None, None]
        x = conv(PlaceBias()(double(x) + skip + shift), skip.shape[-1])

    raw = subpixel_head(x, 3 if tints else 5)
    if tints:
        keep, paint = ops.exp(1.5 * ops.tanh(raw) * mask), ops.zeros_like(texture)
    else:
        matte, shade, change = ops.split(raw, [1, 2], axis=-1)
        # Stretched past 0 and 1, so that a matte can be wholly open or shut with finite logits.
        matte = ops.clip(1.1 * ops.sigmoid(2 * matte - 1) - 0.05, 0, 1) * mask
        keep = (1 - matte) * ops.exp(0.5 * ops.tanh(shade) * mask)
        paint = matte * recolour(colour, ops.matmul(change, _TO_RGB))
    seen_style = Findings()(ops.normalize(seen_style) * STYLE_SIZE**0.5)
    outputs = {"keep": keep, "paint": paint, "style": seen_style, "raw": raw}
    return keras.Model(inputs, outputs, name="attribute_generator")
