"""3DA-GAN's compact generator (section 3.3): adds or removes one attribute in its window.

It predicts an edit, `keep * texture + paint`, instead of a new texture. The same edit applied to
the photo's own pixels keeps all the detail that it does not cover.
"""

import math

import keras
import numpy as np
from keras import KerasTensor, layers, ops
from scipy import ndimage

from tf_pose3d.attributes import STYLES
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
from tf_pose3d.networks.strands import CHANNELS as STRAND_CHANNELS
from tf_pose3d.networks.strands import Strands

STYLE_SIZE = 16
_RIM, _CLARITY = 0.6, 0.12  # of a solid object: its rim's depth in logits, and what shows within

# Lightness, then two hues that move more slowly: otherwise early paint comes in rainbow colours.
_TO_RGB = np.array([[1.5, 1.5, 1.5], [0.3, 0.0, -0.3], [0.1, -0.2, 0.1]], np.float32)
_PALER = np.array([[1], [0.5], [0.5]], np.float32)


class Findings(layers.Layer):
    """Keeps what training measured beside the weights: typical styles, and the shape's motion."""

    def __init__(self) -> None:
        super().__init__(name="findings", dtype="float32")
        self.styles, self.motion = (
            self.add_weight(shape=shape, initializer="zeros", trainable=False)
            for shape in ((len(STYLES), STYLE_SIZE), (3, landmarks.POINTS, 3))
        )

    def call(self, x: KerasTensor) -> KerasTensor:
        return x


def _encode(texture: KerasTensor, colour: KerasTensor, width: int) -> list[KerasTensor]:
    """Returns features at a half, a quarter, an eighth and a sixteenth of the texture's size."""
    # Relative to the person's own colour, dark and light faces look alike to the network.
    own = ops.tile(colour, (1, 4))[:, None, None]
    levels = [
        conv((fold(texture, 2) - own) * (2 / (ops.mean(own, -1, keepdims=True) + 0.15)), width)
    ]
    for multiple in (2, 4, 4):
        levels.append(conv(levels[-1], multiple * width, stride=2))
    return levels


def _matte(logits: KerasTensor, mask: np.ndarray) -> KerasTensor:
    # Stretched past 0 and 1, so that a matte can be wholly open or shut with finite logits.
    return ops.clip(1.1 * ops.sigmoid(logits) - 0.05, 0, 1) * mask


def _cover(
    raw: KerasTensor, colour: KerasTensor, mask: np.ndarray, painted: np.ndarray
) -> tuple[KerasTensor, KerasTensor]:
    logits, shade, change = ops.split(raw, [1, 2], axis=-1)
    matte = _matte(2 * logits - 1, painted)
    keep = (1 - matte) * ops.exp(0.5 * ops.tanh(shade) * mask)
    return keep, matte * recolour(colour, ops.matmul(change, _TO_RGB))


def _smoothed(x: KerasTensor, *sizes: int) -> KerasTensor:
    for size in sizes:
        x = ops.average_pool(x, size, 1, "same")
    return x


def _solid(
    raw: KerasTensor, colour: KerasTensor, mask: np.ndarray, steepness: float
) -> tuple[KerasTensor, KerasTensor]:
    """`_cover` for a made object: a smooth outline and a rim, at the size of `mask`."""
    logits = ops.image.resize(_smoothed(raw[..., :1], 5, 3), mask.shape[:2], "bicubic")
    coarse = _smoothed(ops.average_pool(raw[..., 1:], 4, 4), 3)
    rim, change = ops.split(ops.image.resize(coarse, mask.shape[:2]), [1], axis=-1)
    matte, inside = (_matte(steepness * (logits - level), mask) for level in (0, _RIM))
    change = ops.matmul(change, _TO_RGB * _PALER) + 2 * rim * (1 - inside)
    matte -= _CLARITY * inside
    shadow = 0.3 * ops.sigmoid(logits + 1) * mask
    return (1 - matte) * (1 - shadow), matte * recolour(colour, change)


def _hair(
    raw: KerasTensor, colour: KerasTensor, mask: np.ndarray
) -> tuple[KerasTensor, KerasTensor]:
    """Starts as a full fringe, and is only ever lighter or darker than the person's own hair."""
    logits, shade = ops.split(raw, 2, axis=-1)
    down = np.linspace(0, 1, len(mask), dtype=np.float32)[:, None, None]
    matte = _matte(3 * logits + np.clip(25 * (0.68 - down), -4, 2.5), mask)
    return 1 - matte, matte * colour[:, None, None] * ops.exp(ops.tanh(shade))


def build(
    mask: np.ndarray,
    painted: np.ndarray,
    width: int,
    tints: bool = False,
    blind: bool = False,
    hair: bool = False,
    strands: bool = False,
    solid: bool = False,
) -> keras.Model:
    """Builds a generator that changes nothing outside `mask`, and only shades outside `painted`.

    Both are [H, W, 1].

    Inputs: `texture` [B, H, W, 3]; `colours` [B, 2, 3], of the person's skin and hair; `view`
    [B, 1], how far the window is turned to the camera; `style` [B, 16]. Outputs: `keep` and
    `paint`; `style`, the one it sees in the texture; `raw`, the maps before their activations.

    One that `tints` only filters colours. A `blind` one draws without looking at the texture. Paint
    starts from the colour of the skin, or of the `hair`. Hair drawn as `strands`, and a `solid`
    object, also come at twice the size, as `fine_keep` and `fine_paint`.
    """
    height, breadth, _ = mask.shape
    shapes = {
        "texture": (height, breadth, 3),
        "colours": (2, 3),
        "view": (1,),
        "style": (STYLE_SIZE,),
    }
    inputs = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
    texture, colours, view, style = inputs.values()
    colour = colours[:, int(hair)]
    given, levels, seen_style = [style, view, colour * 4 - 2], [], style
    if not blind:
        levels = _encode(texture, colour, width)
        given.append(dense(layers.Flatten()(conv(levels[-1], width, 1)), 4 * width))
        seen_style = layers.Dense(STYLE_SIZE, dtype="float32")(given[-1])
    code = dense(layers.Concatenate()(given), 4 * width)
    coarsest = (height // 16, breadth // 16, 2 * width)
    x = layers.Reshape(coarsest)(dense(code, math.prod(coarsest)))
    x = conv(layers.Concatenate()([x, levels.pop()]) if levels else x, 4 * width)
    for multiple in (4, 2, 1):
        if x.shape[-1] != multiple * width:
            x = conv(x, multiple * width)
        x = double(x + layers.Dense(multiple * width)(code)[:, None, None])
        x = x + levels.pop() if levels else x
        # At the finest level a learned map would mostly learn speckle.
        x = conv(PlaceBias()(x) if multiple > 1 else x, multiple * width)

    raw = subpixel_head(x, 3 if tints else STRAND_CHANNELS if strands else 2 if hair else 5)
    fine = {}
    doubled = ndimage.zoom(painted, (2, 2, 1), order=1, mode="nearest", grid_mode=True)
    if strands:
        keep, paint = Strands(painted)(raw, colour, style)
        fine["fine_keep"], fine["fine_paint"] = Strands(doubled, 0.2)(raw, colour, style)
    elif solid:  # The photos that it learns from are softer than most that it edits.
        keep, paint = _solid(raw, colour, painted, 4.0)
        fine["fine_keep"], fine["fine_paint"] = _solid(raw, colour, doubled, 10.0)
    elif tints:
        keep, paint = ops.exp(1.5 * ops.tanh(raw) * mask), 0 * raw
    else:
        keep, paint = _hair(raw, colour, painted) if hair else _cover(raw, colour, mask, painted)
    seen_style = Findings()(ops.normalize(seen_style) * STYLE_SIZE**0.5)
    outputs = {"keep": keep, "paint": paint, "style": seen_style, "raw": raw, **fine}
    return keras.Model(inputs, outputs, name="attribute_generator")
