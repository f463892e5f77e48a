"""PRNet's encoder-decoder (Feng et al., 2018), the shape network's paper preset, at width 16."""

import keras
import numpy as np
from keras import KerasTensor, layers, ops

SIZE = 256
_REACH = 2.0  # of the position map, in half sides of the crop: the head's rim lies outside that
# PRNet does not say whether it sees a face. This logit leaves that to the detector.
_NO_OPINION = 3.0


def _normed(x: KerasTensor) -> KerasTensor:
    return layers.BatchNormalization(momentum=0.9, synchronized=True)(x)


def _conv(x: KerasTensor, width: int, kernel: int, stride: int = 1) -> KerasTensor:
    return layers.Conv2D(width, kernel, stride, "same", use_bias=False)(x)


def _residual(x: KerasTensor, width: int, stride: int) -> KerasTensor:
    inner = ops.relu(_normed(_conv(x, width // 2, 1)))
    inner = _conv(ops.relu(_normed(_conv(inner, width // 2, 4, stride))), width, 1)
    # Sliced, since oneDNN's gradient of a narrow 1 x 1 convolution with a stride corrupts memory.
    shortcut = x if stride == 1 else _conv(x[:, ::stride, ::stride], width, 1)
    return ops.relu(_normed(inner + shortcut))


def _deconv(x: KerasTensor, width: int, stride: int = 1) -> KerasTensor:
    return _normed(layers.Conv2DTranspose(width, 4, stride, "same", use_bias=False)(x))


class AtPoints(layers.Layer):
    """Reads [B, 256, 256, 3] maps bilinearly at [N, 2] map coordinates."""

    def __init__(self, uv: np.ndarray) -> None:
        super().__init__(dtype="float32")
        offsets = uv.T[..., None] * SIZE - 0.5 - np.arange(SIZE)
        self.across, self.down = np.maximum(1 - np.abs(offsets), 0).astype(np.float32)

    def call(self, maps: KerasTensor) -> KerasTensor:
        return ops.einsum("bnxc,nx->bnc", ops.einsum("byxc,ny->bnxc", maps, self.down), self.across)


def build(point_uv: np.ndarray, width: int) -> keras.Model:
    """Maps [B, 256, 256, 3] crops to the compact network's outputs, then the position map."""
    crop = keras.Input((SIZE, SIZE, 3))
    x = ops.relu(_normed(_conv(crop, width, 4)))
    for multiple in (2, 4, 8, 16, 32):
        x = _residual(_residual(x, multiple * width, 2), multiple * width, 1)
    x = ops.relu(_deconv(x, 32 * width))
    for multiple, count in ((16, 3), (8, 3), (4, 3), (2, 2), (1, 2)):
        for index in range(count):
            x = ops.relu(_deconv(x, multiple * width, 1 if index else 2))
    x = _deconv(ops.relu(_deconv(ops.relu(_deconv(x, 3)), 3)), 3)
    position = _REACH * (2 * ops.sigmoid(ops.cast(x, "float32")) - 1)
    logit = 0 * position[:, 0, 0, 0] + _NO_OPINION
    return keras.Model(crop, (AtPoints(point_uv)(position), logit, position), name="shape")
