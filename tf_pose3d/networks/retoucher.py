"""The retoucher draws the ear, hair and neck that a wide turn brings into view."""

import keras
from keras import KerasTensor, layers, ops

from tf_pose3d.networks.layers import conv, double, fold, residual, subpixel_head

SIZE = 128
GUIDE = 4  # channels: across and down the head's grid, the share that is real, and `free`
_PLACES = 48  # steps along each side of the head's grid


def _by_place(guide: KerasTensor, width: int) -> KerasTensor:
    """Reads a learned map of the head at every other pixel, which tells where an ear belongs."""
    steps = ops.cast(guide[:, ::2, ::2, :2] * (_PLACES - 1) + 0.5, "int32")
    table = layers.Embedding(_PLACES**2, width, embeddings_initializer="zeros")
    return 3 * table(steps[..., 1] * _PLACES + steps[..., 0])


def build(width: int) -> keras.Model:
    """Maps a [B, 128, 128, 3] turned head and its guide to [B, 128, 128, 4]: `keep` and `paint`."""
    drawn, guide = keras.Input((SIZE, SIZE, 3)), keras.Input((SIZE, SIZE, GUIDE))
    free = guide[..., 3:]
    tone = ops.sum(drawn * guide[..., 2:3], (1, 2)) / (ops.sum(guide[..., 2:3], (1, 2)) + 1e-3)
    x = conv(fold(ops.concatenate([drawn * 4 - 2, guide * 2 - 1], axis=-1), 2), width, 1)
    levels = [x + _by_place(guide, width)]
    for multiple in (2, 4, 5, 6):
        levels.append(conv(levels[-1], multiple * width, stride=2))
    x = residual(levels.pop())
    for skip in levels[::-1]:
        x = skip + double(layers.Conv2D(skip.shape[-1], 1)(x))
        x = x if skip is levels[0] else residual(x)
    gain, cover, colour = ops.split(subpixel_head(conv(x, width), 5), [1, 2], axis=-1)
    # Gain and colour are linear. Through a sigmoid they ran to its ends, and stuck there as specks.
    cover = free * ops.sigmoid(cover - 1)
    keep = (1 - cover) * (1 + 0.2 * free * gain)
    change = ops.concatenate([keep, cover * (tone[:, None, None] + 0.25 * colour)], axis=-1)
    return keras.Model((drawn, guide), change, name="retoucher")


def applied(drawn: KerasTensor, change: KerasTensor) -> KerasTensor:
    return change[..., :1] * drawn + change[..., 1:]
