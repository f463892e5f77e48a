"""TC-GAN's generator at the paper's size (section 4). No table gives it, so it is Newell's."""

import keras
from keras import KerasTensor, layers, ops

from tf_pose3d.networks.paper_layers import conv, residual

SIZE = 256
_WIDTHS = (2, 4, 4, 4, 4, 4)  # from 128 texels down to 4, in units of the first layer's


def _hourglass(x: KerasTensor, widths: list[int]) -> KerasTensor:
    inner = residual(conv(layers.MaxPool2D()(x), widths[0], 1, 1, 0))
    inner = _hourglass(inner, widths[1:]) if widths[1:] else residual(inner)
    return residual(x) + layers.UpSampling2D()(conv(residual(inner), x.shape[-1], 1, 1, 0))


def build(width: int) -> keras.Model:
    """Eq. 3's generator of U_t, its mirror image and U_p, with the compact one's interface.

    It draws the whole texture, so the fill's gain is zero and the visibility goes unused.
    """
    partial, seen, position = (keras.Input((SIZE, SIZE, channels)) for channels in (3, 1, 3))
    x = ops.concatenate([2 * partial - 1, 2 * ops.flip(partial, 2) - 1, position], axis=-1)
    x = _hourglass(conv(x, width, 7, 1, 3), [width * multiple for multiple in _WIDTHS])
    texture = ops.sigmoid(ops.cast(conv(ops.relu(x), 3, 3, 1, 1), "float32"))
    fill = ops.concatenate([0 * seen * texture, texture], axis=-1)
    return keras.Model((partial, seen, position), fill, name="tc_gan")
