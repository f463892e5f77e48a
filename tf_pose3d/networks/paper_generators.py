"""3DA-GAN's generators as printed, on pictures from -1 to 1. The tables have a width of 64.

Inputs are `picture` [B, S, S, 3] and, where asked for, U_p as `position` [B, S, S, 3] and the
attribute `code` [B, 5].
"""

import keras
from keras import KerasTensor, layers, ops

from tf_pose3d.attributes import PAPER_CODE
from tf_pose3d.networks.paper_layers import conv, deconv, in_relu, residual

_CODE_SIDE = 8


def _inputs(size: int, position: bool, code: bool) -> tuple[dict[str, KerasTensor], KerasTensor]:
    maps = ("picture", "position") if position else ("picture",)
    inputs = {name: keras.Input((size, size, 3), name=name) for name in maps}
    stacked = ops.concatenate(list(inputs.values()), axis=-1)
    if code:
        inputs["code"] = keras.Input((len(PAPER_CODE),), name="code")
    return inputs, stacked


def _with_code(x: KerasTensor, inputs: dict[str, KerasTensor]) -> KerasTensor:
    """Joins the code to the third block's input, through two convolution blocks (section 3.3).

    The first spreads it into a map that varies: instance norm would cancel a tiled code.
    """
    if "code" not in inputs:
        return x
    width, code = max(x.shape[-1] // 4, 1), 2 * inputs["code"][:, None, None] - 1
    code = in_relu(conv(in_relu(deconv(code, width, _CODE_SIDE, _CODE_SIDE)), width, 3, 1, 1))
    return layers.Concatenate()([x, ops.image.resize(code, x.shape[1:3])])


def _output(x: KerasTensor, inputs: dict[str, KerasTensor], shortcut: bool) -> KerasTensor:
    """A `shortcut` is not in the tables. It spares a short run from learning to copy a picture."""
    x = ops.cast(x, "float32")
    return inputs["picture"] + 0.25 * x if shortcut else ops.tanh(x)


def stargan(width: int, size: int, position: bool = True, shortcut: bool = False) -> keras.Model:
    """Table 10."""
    inputs, x = _inputs(size, position, code=True)
    x = in_relu(conv(x, width, 7, 1, 3))
    x = in_relu(conv(x, 2 * width, 4, 2, 1))
    x = in_relu(conv(_with_code(x, inputs), 4 * width, 4, 2, 1))
    for _ in range(5):
        x = residual(x)
    x = in_relu(deconv(x, 2 * width, 4, 2))
    x = in_relu(deconv(x, width, 4, 2))
    return keras.Model(inputs, _output(deconv(x, 3, 7, 1), inputs, shortcut), name="stargan")


def cyclegan(
    width: int, size: int, position: bool = True, code: bool = True, shortcut: bool = False
) -> keras.Model:
    """Table 12. Its last row is a plain convolution, or the padding before it would not cancel."""
    inputs, x = _inputs(size, position, code)
    x = in_relu(conv(x, width, 7, 1, 3, reflect=True))
    x = in_relu(conv(x, 2 * width, 3, 2, 1))
    x = in_relu(conv(_with_code(x, inputs), 4 * width, 3, 2, 1))
    for _ in range(9):
        x = residual(x, reflect=True)
    x = in_relu(deconv(x, 2 * width, 3, 2))
    x = in_relu(deconv(x, width, 3, 2))
    return keras.Model(
        inputs, _output(conv(x, 3, 7, 1, 3, reflect=True), inputs, shortcut), name="cyclegan"
    )
