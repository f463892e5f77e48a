"""TC-GAN's generator (section 3.2): an hourglass with skip links that fills hidden texels."""

import keras
from keras import KerasTensor, layers, ops

from tf_pose3d.networks import hourglass
from tf_pose3d.networks.layers import (
    PlaceBias,
    conv,
    double,
    recolour,
    residual,
    subpixel_head,
)

SIZE = 128


def _hourglass(x: KerasTensor, widths: list[int]) -> KerasTensor:
    """Newell's recursion: work at half the size, and add the result to a link at this size."""
    inner = PlaceBias()(conv(x, widths[0], stride=2))
    if widths[1:]:
        inner = _hourglass(inner, widths[1:])
    return x + double(layers.Conv2D(x.shape[-1], 1)(residual(inner)))


def build(width: int, template: bool = False, preset: str = "compact") -> keras.Model:
    """Maps U_t, its visibility and U_p, each [B, 128, 128, C], to a fill for `blend`.

    The fill is a gain on the mirror image of U_t and a paint to add. Applied to a larger map, it
    carries the visible side's detail across. A `template` is a learned map under the paint: the
    average eyes, nose and mouth, finer than the hourglass draws them.
    """
    if preset == "paper":
        return hourglass.build(width)
    partial, seen, position = (keras.Input((SIZE, SIZE, channels)) for channels in (3, 1, 3))
    mean = ops.sum(partial, axis=(1, 2)) / (ops.sum(seen, axis=(1, 2)) + 1e-3)
    known = ops.concatenate([(partial - seen * mean[:, None, None]) * 4, seen], axis=-1)
    x = conv(ops.concatenate([known, ops.flip(known, 2), position], axis=-1), 2 * width, 2, 2)
    x = x + layers.Dense(2 * width)(mean - 0.5)[:, None, None]
    x = _hourglass(x, [3 * width, 4 * width, 5 * width, 6 * width])
    gain, trust, colour = ops.split(subpixel_head(conv(x, width), 7), [3, 4], axis=-1)
    trust = ops.sigmoid(trust + 2)
    if template:
        colour = PlaceBias(dtype="float32")(colour)
    paint = (1 - trust * ops.flip(seen, 2)) * recolour(mean, colour)
    fill = ops.concatenate([trust * ops.exp(ops.tanh(gain)), paint], axis=-1)
    return keras.Model((partial, seen, position), fill, name="tc_gan")


def blend(partial: KerasTensor, seen: KerasTensor, fill: KerasTensor) -> KerasTensor:
    """Returns the completed texture, in which visible texels are kept exactly."""
    return partial + (1 - seen) * (fill[..., :3] * ops.flip(partial, 2) + fill[..., 3:])
